"""The bundles of tools that --hermetic fetches. `tools/dev/lock.py` pins them in `locks/`."""

from __future__ import annotations

import os
import platform
import shutil
import sys
import time
import zipfile
from pathlib import Path

from tfop import releases
from tfop.errors import TfopError
from tfop.toolchain.conda import Bundle
from tfop.util import process
from tfop.util.files import read_if_present

LOCKS = Path(__file__).with_name("locks")
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


def _list_clang_specs(version: str) -> list[str]:
    major = version.partition(".")[0]
    return [f"{name} =={version}" for name in (f"clang-{major}", "lld", f"llvm-tools-{major}")]


# Each bundle's conda packages. The sysroot, which holds the old C and C++ libraries that ops are
# built against, is a bundle of its own, because clang itself needs a newer libstdc++ to run.
SPECS = {
    "clang": _list_clang_specs(releases.CLANG),
    "clang-libcxx": [
        *_list_clang_specs(releases.LIBCXX_CLANG),
        *(f"{name} =={releases.LIBCXX}" for name in ("libcxx-devel", "libcxx")),
    ],
    "sysroot": [
        "sysroot_{platform} 2.17.*",
        *(f"{name}-devel_{{platform}} =={releases.LIBSTDCXX}" for name in ("libstdcxx", "libgcc")),
        *(f"{name}-ng =={releases.LIBSTDCXX}" for name in ("libstdcxx", "libgcc")),
        f"llvm-openmp =={releases.CLANG}",
    ],
    "cuda": [
        f"cuda-version {releases.HERMETIC_CUDA}.*",
        *(f"cuda-{name}" for name in ("nvcc-impl", "cudart-dev", "cudart-static")),
    ],
    **{
        name: [f"cuda-version {releases.HERMETIC_CUDA}.*", f"lib{name}-dev"]
        for name in releases.CUDA_LIBRARIES
    },
    "gcc": ["gxx_impl_{platform} 13.4.*"],  # The host compiler for nvcc.
    "runtimes": [f"compiler-rt =={releases.CLANG}"],
    "runtimes-libcxx": [f"compiler-rt =={releases.LIBCXX_CLANG}"],
    "python": [f"python {releases.WORKER_PYTHON}.*"],  # For the compiler's wrapper, on a worker.
}
_LIBRARIES = r"lib/[^/]*\.so[\d.]*"
_LLVM_TOOLS = "ar|cov|dwp|libtool-darwin|nm|objcopy|objdump|strip|symbolizer"
_CLANG_FILES = rf"bin/(clang.*|.*lld.*|llvm-({_LLVM_TOOLS})-\d+)|lib/clang/.*|{_LIBRARIES}"
# Of these bundles, only the files that match are kept. They are then the same bytes in any cache,
# so that a build farm gets each of them once, from whichever machine.
_FILES_TO_KEEP = {
    "clang": _CLANG_FILES,
    "clang-libcxx": rf"{_CLANG_FILES}|include/c\+\+/v1/(?!__cxx03/).*|lib/libc\+\+(abi)?\.a",
    "sysroot": r"(include|lib/gcc)/.*|\w+-conda-linux-gnu/(include|sysroot/(usr/)?(include|lib\d*))"
    rf"(?!/(locale|gconv)/)(/.*)?|{_LIBRARIES}",
    "cuda": rf"(bin|nvvm|targets)/.*|{_LIBRARIES}",
    **dict.fromkeys(releases.CUDA_LIBRARIES, r"targets/.*"),
    "gcc": r"bin/.*-(as|gcc)|libexec/.*/(as|cc1|cc1plus)|.*/bin/as|(lib/gcc|\w+-conda-linux-gnu)/"
    rf"(.*/)?include(-fixed)?/.*|{_LIBRARIES}",
    "python": r"bin/python3\.\d+|lib/python3\.\d+/"
    rf"(?!site-packages|test/|idlelib|config-|_sysconfig).*\.(py|so)|{_LIBRARIES}",
    "protoc": r"bin/protoc(-[\d.]+)?|include/.*\.proto|lib/lib(?!gomp|itm|quad)[^/]*\.so[\d.]*",
    "runtimes": r"lib/clang/\d+/(include/sanitizer/.*|lib/.*/libclang_rt\.(asan|profile).*)",
}
BAZEL_LAUNCHER = "launcher/bazel"
# This replaces conda-forge's wrapper, which splits arguments at spaces. It sets --install_base,
# because Bazel's helper programs find their libraries only where the package unpacked them.
_LAUNCHER = """#!/bin/sh
home=$(dirname "$(dirname "$(readlink -f "$0")")")
export JAVA_HOME="$home/lib/jvm"
[ "$1" != --version ] || exec "$home/bin/bazel-real" "$1"
exec "$home/bin/bazel-real" --install_base="$home/{installation}" "$@"
"""


def finish_bazel(prefix: Path) -> None:
    """Makes a freshly installed Bazel package usable, and writes its launcher."""
    (installation,) = filter(Path.is_dir, prefix.glob("share/bazel/install/*"))
    # Bazel calls its installation corrupt unless the files are dated nine years ahead or more.
    future = time.time() + 40 * 365 * 86400
    for path in filter(Path.is_file, installation.rglob("*")):
        os.utime(path, (future, future))
    launcher = prefix / BAZEL_LAUNCHER
    launcher.parent.mkdir()
    launcher.write_text(_LAUNCHER.format(installation=installation.relative_to(prefix)))
    launcher.chmod(0o755)


def _finish_sysroot(prefix: Path) -> None:
    """Gives the OpenMP runtime a folder of its own, and makes -lgomp name that runtime too."""
    (prefix / releases.HERMETIC_OPENMP).parent.mkdir()
    shutil.copy(prefix / "lib/libomp.so", prefix / releases.HERMETIC_OPENMP)
    # With two runtimes, omp_get_thread_num() would ask the one that started no thread.
    (prefix / "lib/libgomp.so").unlink(missing_ok=True)
    (prefix / "lib/libgomp.so").symlink_to("libomp.so")


def _finish_libcxx(prefix: Path) -> None:
    """Gives libc++'s archives a folder of their own, away from the libraries that clang runs on.

    There are no archives for another CPU. Empty ones stand for them, so an op for that CPU has
    only what TensorFlow's own library exports of libc++.
    """
    own, other = (prefix / releases.HERMETIC_LIBCXX / name for name in ("own", "other"))
    for folder in (own, other):
        folder.mkdir(parents=True)
    for archive in prefix.glob("lib/libc++*.a"):
        archive.rename(own / archive.name)
        (other / archive.name).write_text("!<arch>\n")
    for library in prefix.glob("lib/libc++*.so*"):
        library.unlink()


def _finish_gcc(prefix: Path) -> None:
    """Lets the assembler find its libraries on a worker, where the links to it are copies."""
    for assembler in prefix.glob("*/bin/as"):
        folder = assembler.parents[1] / "lib"
        folder.mkdir(exist_ok=True)
        for library in prefix.glob("lib/libz*.so.1"):
            (folder / library.name).symlink_to(f"../../lib/{library.name}")


def _finish_python(prefix: Path) -> None:
    """Replaces the standard library by one archive of bytecode, which Python looks for by itself.

    On a worker the sources would have new dates, and each action would compile them again.
    """
    version = releases.WORKER_PYTHON
    library = prefix / f"lib/python{version}"
    archive = library.with_name(f"python{version.replace('.', '')}.zip")
    options = ["-b", "-qq", "-s", str(library), "--invalidation-mode=unchecked-hash", str(library)]
    command = [f"{prefix}/bin/python{version}", "-I", "-S", "-B", "-m", "compileall", *options]
    process.run(command, fix="Try again.", timeout=600)
    with zipfile.ZipFile(archive, "w") as packed:
        for path in sorted(library.rglob("*.pyc")):
            packed.writestr(zipfile.ZipInfo(str(path.relative_to(library))), path.read_bytes())
    for path in [*library.rglob("*.pyc"), *library.rglob("*.py")]:
        path.unlink()


_FINISHERS = {
    "bazel": finish_bazel,
    "clang-libcxx": _finish_libcxx,
    "gcc": _finish_gcc,
    "python": _finish_python,
    "sysroot": _finish_sysroot,
}


def detect_platform() -> str:
    """Returns conda's name for this machine's platform, such as linux-64."""
    if sys.platform != "linux" or platform.machine() not in PLATFORMS:
        raise TfopError(
            f"--hermetic has no toolchain for {sys.platform} on {platform.machine()}, only for "
            "Linux on x86-64 and aarch64.",
            "Pass --no-hermetic to use this machine's compiler.",
        )
    return PLATFORMS[platform.machine()]


def _list_specs(name: str) -> list[str]:
    kind, _, version = name.partition("-")
    if kind == "bazel":
        return [f"bazel =={version}"]
    if kind == "protoc":
        # conda-forge skips some patch releases. library/protos.py tries an earlier one instead.
        return [f"libprotobuf >={version.rpartition('.')[0]},<={version}"]
    return SPECS[name]


def describe_bundle(name: str, for_platform: str | None = None) -> Bundle:
    """Returns the bundle `name`, which is a key of `SPECS`, bazel-VERSION or protoc-VERSION.

    A bundle that has no lock file, as for the protoc of a new TensorFlow, is solved when fetched.
    """
    subdir = for_platform or detect_platform()
    kind = name.partition("-")[0]
    return Bundle(
        name,
        [spec.format(platform=subdir) for spec in _list_specs(name)],
        read_if_present(LOCKS / subdir / f"{name}.txt").splitlines(),
        _FINISHERS.get(name) or _FINISHERS.get(kind),
        _FILES_TO_KEEP.get(name) or _FILES_TO_KEEP.get(kind, ""),
    )
