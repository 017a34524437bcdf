"""Pins the tools that --hermetic fetches to today's builds. Usage: lock.py PLATFORM [BUNDLE...]"""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import rattler
from rattler.package import BuildString

from tfop.errors import TfopError
from tfop.toolchain import bundles, fetcher, mirrors

# The releases of protobuf in TensorFlow's wheels. Any other is solved when a user needs it.
_PROTOCS = ["3.8.0", "3.9.2", "3.21.9", "5.28.3", "6.31.1"]
# A lock must suit every machine of its platform, so its packages may require no more than this.
_OLDEST_SYSTEM = {"__glibc": "2.17", "__linux": "3.10", "__unix": "0"}


async def solve(name: str, platform: str, channel: str, cache: Path) -> str:
    """Returns the text of a bundle's lock file."""
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(package), rattler.Version(version), BuildString("0")
        )
        for package, version in _OLDEST_SYSTEM.items()
    ]
    platforms: list[Any] = [platform, "noarch"]
    records = await rattler.solve(
        [channel],
        bundles.describe_bundle(name, platform).specs,
        gateway=rattler.Gateway(cache_dir=cache, client=fetcher.make_client()),
        platforms=platforms,
        virtual_packages=system,
    )
    if name == "runtimes":  # They depend on a second clang, and do not use it.
        records = [record for record in records if record.file_name.startswith("compiler-rt")]
    return fetcher.format_lock(records)


def main(platform: str, *names: str) -> None:
    all_names = [*bundles.SPECS, *(f"protoc-{version}" for version in _PROTOCS)]
    route = mirrors.find_route()
    (bundles.LOCKS / platform).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(route.list_variables(Path(cache)))
        for name in names or all_names:
            text = asyncio.run(solve(name, platform, route.channel, Path(cache)))
            (bundles.LOCKS / platform / f"{name}.txt").write_text(text)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:] or [bundles.detect_platform()])
    except TfopError as error:
        sys.exit(f"error: {error}")
