"""Pins the tools that --hermetic and --target fetch to today's builds.

Usage: lock.py PLATFORM [BUNDLE...], with conda's name for a build machine, or lock.py targets.
"""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rattler
from rattler.package import BuildString

from tfop import platforms, releases
from tfop.errors import TfopError
from tfop.toolchain import cross_bundles, fetcher, mirrors, tool_bundles

# The releases of protobuf in TensorFlow's wheels. Any other is solved when a user needs it.
_PROTOCS = ["3.8.0", "3.9.2", "3.21.9", "5.28.3", "6.31.1", "6.33.6"]
# A lock must suit every machine of its platform, so its packages may require no more than this.
_OLDEST_SYSTEM = {"__glibc": "2.17", "__linux": "3.10", "__unix": "0"}
# What the emulators of each platform offer.
_EMULATED_SYSTEMS = {
    "linux-aarch64": _OLDEST_SYSTEM | {"__glibc": "2.34"},
    "win-64": {"__win": "10"},
}


class Channel:
    def __init__(self, url: str, cache: Path) -> None:
        self._url = url
        self._gateway = rattler.Gateway(cache_dir=cache, client=fetcher.make_client())

    def solve(
        self, specs: Sequence[str], subdir: str, system: dict[str, str]
    ) -> list[rattler.RepoDataRecord]:
        """Returns the packages of `specs` with all that they need, on a machine with `system`."""
        present = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(package), rattler.Version(version), BuildString("0")
            )
            for package, version in system.items()
        ]
        subdirs: list[Any] = [subdir, "noarch"]
        return asyncio.run(
            rattler.solve(
                [self._url],
                specs,
                gateway=self._gateway,
                platforms=subdirs,
                virtual_packages=present,
            )
        )

    def find_newest(self, package: str) -> rattler.RepoDataRecord:
        """Returns the newest build that fits SUBDIR/SPEC, without what it needs."""
        subdir: Any
        subdir, _, spec = package.partition("/")
        lists = asyncio.run(self._gateway.query([self._url], [subdir], [spec], recursive=False))
        records = [record for listed in lists for record in listed]
        return max(records, key=lambda record: (record.version, record.build_number))


def write_lock(path: Path, records: list[rattler.RepoDataRecord]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(fetcher.format_lock(records))


def lock_tools(channel: Channel, subdir: str, names: Sequence[str]) -> None:
    versioned = [f"protoc-{version}" for version in _PROTOCS]
    versioned += [f"bazel-{releases.PINNED_BAZEL}", f"bazel-{releases.WORKSPACE_BAZEL}"]
    for name in names or [*tool_bundles.SPECS, *versioned]:
        is_library = name in releases.CUDA_LIBRARIES
        # No program of the bundle runs on libc++, and TensorFlow's wheels with it need as much.
        needs_newer_glibc = is_library or name == "clang-libcxx"
        system = _OLDEST_SYSTEM | ({"__glibc": "2.28"} if needs_newer_glibc else {})
        specs = tool_bundles.describe_bundle(name, subdir).specs
        if name == f"bazel-{releases.PINNED_BAZEL}":
            # It depends on two tools for Java targets, which tfop's builds never run.
            bazel = channel.find_newest(f"{subdir}/{specs[0]}")
            needs = [spec for spec in bazel.depends if not spec.startswith(("ijar", "singlejar"))]
            records = [bazel, *channel.solve(needs, subdir, system)]
        else:
            records = channel.solve(specs, subdir, system)
        # The runtimes depend on a second clang, and clang 22 on them. Few builds need them.
        if name.startswith(("clang", "runtimes")):
            records = [
                record
                for record in records
                if record.file_name.startswith("compiler-rt") == name.startswith("runtimes")
            ]
        if is_library:  # They take the system's C++ runtime, and no op compiles at run time.
            wanted = ("cuda-version", "libcu", "libnvjitlink")
            records = [record for record in records if record.file_name.startswith(wanted)]
        write_lock(tool_bundles.LOCKS / subdir / f"{name}.txt", records)


def lock_targets(channel: Channel) -> None:
    for platform in platforms.PLATFORMS.values():
        folder, subdir = tool_bundles.LOCKS / "targets" / platform.name, platform.conda_subdir
        write_lock(folder / "sysroot.txt", list(map(channel.find_newest, platform.packages)))
        for version in cross_bundles.PYTHONS if platform.emulator else []:
            specs = cross_bundles.describe_runtime(platform, version).specs
            records = channel.solve(specs, subdir, _EMULATED_SYSTEMS[subdir])
            write_lock(folder / f"python-{version}.txt", records)


def main(platform: str, *names: str) -> None:
    route = mirrors.find_route()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(route.list_variables(Path(cache)))
        channel = Channel(route.channel, Path(cache))
        if platform == "targets":
            lock_targets(channel)
        else:
            lock_tools(channel, platform, names)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:] or [tool_bundles.detect_platform()])
    except TfopError as error:
        sys.exit(f"error: {error}")
