"""The tools that --hermetic provides. `tools/dev/lock.py` pins them in `locks/`."""

from __future__ import annotations

import os
import platform
import sys
import time
from pathlib import Path

from tfop import releases
from tfop.errors import TfopError
from tfop.provide.conda import Bundle
from tfop.util.files import read

LOCKS = Path(__file__).with_name("locks")
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
# The sysroot is apart from clang, which itself runs on a newer libstdc++.
SPECS = {
    "clang": [f"{name} =={releases.CLANG}" for name in ("clang-19", "lld", "llvm-tools-19")],
    "sysroot": [
        "sysroot_{platform} 2.17.*",
        *(f"{name}-devel_{{platform}} =={releases.LIBSTDCXX}" for name in ("libstdcxx", "libgcc")),
        *(f"{name}-ng =={releases.LIBSTDCXX}" for name in ("libstdcxx", "libgcc")),
    ],
    "bazel": [f"bazel =={releases.PINNED_BAZEL}"],
    "cuda": [
        f"cuda-version {releases.PROVIDED_CUDA}.*",
        *(f"cuda-{name}" for name in ("nvcc-impl", "cudart-dev", "cudart-static")),
    ],
    "gcc": ["gxx_impl_{platform} 13.4.*"],  # As nvcc's host.
}
BAZEL_LAUNCHER = "launcher/bazel"
# conda-forge's own wrapper splits arguments at spaces. Bazel's helpers find their libraries only
# in the installation that the package has unpacked.
_LAUNCHER = """#!/bin/sh
home=$(dirname "$(dirname "$(readlink -f "$0")")")
export JAVA_HOME="$home/lib/jvm"
[ "$1" != --version ] || exec "$home/bin/bazel-real" "$1"
exec "$home/bin/bazel-real" --install_base="$home/{installation}" "$@"
"""


def finish_bazel(prefix: Path) -> None:
    (installation,) = filter(Path.is_dir, prefix.glob("share/bazel/install/*"))
    # Bazel calls its installation corrupt unless the files are dated nine years ahead or more.
    ahead = time.time() + 40 * 365 * 86400
    for path in filter(Path.is_file, installation.rglob("*")):
        os.utime(path, (ahead, ahead))
    launcher = prefix / BAZEL_LAUNCHER
    launcher.parent.mkdir()
    launcher.write_text(_LAUNCHER.format(installation=installation.relative_to(prefix)))
    launcher.chmod(0o755)


def this_platform() -> str:
    if sys.platform != "linux" or platform.machine() not in PLATFORMS:
        raise TfopError(
            f"--hermetic has no toolchain for {sys.platform} on {platform.machine()}, only for "
            "Linux on x86-64 and aarch64.",
            "Pass --no-hermetic to use this machine's compiler.",
        )
    return PLATFORMS[platform.machine()]


def bundle(name: str, for_platform: str | None = None) -> Bundle:
    chosen = for_platform or this_platform()
    return Bundle(
        name,
        [spec.format(platform=chosen) for spec in SPECS[name]],
        read(LOCKS / chosen / f"{name}.txt").splitlines(),
        finish_bazel if name == "bazel" else None,
    )
