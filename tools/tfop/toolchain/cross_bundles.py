"""The bundles of another platform: the sysroot to compile with, and the Python to load ops in."""

from __future__ import annotations

import json
import re
from pathlib import Path

from tfop import platforms
from tfop.platforms import Platform
from tfop.toolchain.conda import Bundle
from tfop.toolchain.tool_bundles import LOCKS
from tfop.util.files import read_if_present

PYTHONS = ["3.10", "3.11"]  # Between them, they run every TensorFlow that --target builds for.
# What libc++ 16 has, and that of macOS 12 lacks.
_NEWER_THAN_MACOS = re.compile(r"8to_charsEPcS0_[def]|12format_error|verbose_abort|St3__13pmr")


def _finish_aarch64(prefix: Path) -> None:
    """Makes an op take from the system only what an old libstdc++ has, and hold the rest itself.

    conda-forge has no libstdc++ for this platform that is as old as the systems that TensorFlow
    runs on. Red Hat's toolsets, which build TensorFlow's own wheels, solve that in the same way.
    """
    from tfop.binary import manylinux_policy, symbol_versions

    old_versions = manylinux_policy.list_baseline_versions("aarch64")
    (folder,) = prefix.glob("lib/gcc/*/*")
    for library in (folder / "libstdc++.so.6", prefix / "lib/libgcc_s.so.1"):
        limited = symbol_versions.limit(library.read_bytes(), old_versions)
        (folder / library.name).unlink(missing_ok=True)
        (folder / library.name).write_bytes(limited)
    for name, script in {
        "libstdc++.so": "GROUP(libstdc++.so.6 libstdc++.a)\n",
        "libgcc_s.so": "GROUP(libgcc_s.so.1 -lgcc)\n",
    }.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(script)
    # Otherwise <iostream> would link a second std::cout, and a second set of locales.
    (config,) = folder.glob("include/c++/*/bits/c++config.h")
    with config.open("a") as file:
        file.write("#undef _GLIBCXX_USE_INIT_PRIORITY_ATTRIBUTE\n")


def _finish_macos(prefix: Path) -> None:
    """Writes the text stubs that stand for macOS's own libraries when an op is linked."""
    from tfop.binary import images

    libraries = [path for path in prefix.glob("lib/libc++*.dylib") if not path.is_symlink()]
    names = {f"_{name}" for path in libraries for name in images.read(path).exports}
    library = {
        "target_info": [{"target": "arm64-macos"}],
        "install_names": [{"name": "/usr/lib/libc++.1.dylib"}],
        "exported_symbols": [
            {"text": {"global": sorted(n for n in names if not _NEWER_THAN_MACOS.search(n))}}
        ],
    }
    stubs = prefix / "stubs"
    stubs.mkdir()
    (stubs / "libc++.tbd").write_text(json.dumps({"tapi_tbd_version": 5, "main_library": library}))
    for name in ("System", "dl", "m", "pthread"):  # On macOS, all are one library.
        (stubs / f"lib{name}.tbd").symlink_to("../lib/zig/libc/darwin/libSystem.tbd")
    # These headers forbid std::format, and under C++20 their own <chrono> then does not compile.
    # The stub above still lacks what std::format needs, so an op that uses it is refused.
    with (prefix / "include/c++/v1/__availability").open("a") as file:
        file.write("#undef _LIBCPP_AVAILABILITY_FORMAT\n#define _LIBCPP_AVAILABILITY_FORMAT\n")


_FINISHERS = {
    platforms.LINUX_AARCH64.name: _finish_aarch64,
    platforms.MACOS_ARM64.name: _finish_macos,
}


def _read_lock(platform: Platform, name: str) -> list[str]:
    return read_if_present(LOCKS / "targets" / platform.name / f"{name}.txt").splitlines()


def describe_sysroot(platform: Platform) -> Bundle:
    pinned, finish = _read_lock(platform, "sysroot"), _FINISHERS.get(platform.name)
    return Bundle(f"sysroot-{platform.name}", platform.packages, pinned, finish, platform.kept)


def describe_runtime(platform: Platform, python: str) -> Bundle:
    """Describes the platform's Python of this version, with the system's libraries."""
    name, specs = f"python-{python}", [f"python {python}.* *_cpython", *platform.runtime_packages]
    pinned, kept = _read_lock(platform, name), platform.runtime_kept
    return Bundle(f"{name}-{platform.name}", specs, pinned, None, kept, platform.conda_subdir)
