"""The flags that point a compiler at the hermetic sysroot and libstdc++, and at nothing else."""

from __future__ import annotations

from pathlib import Path

from tfop import releases
from tfop.facts import Compiler
from tfop.util import marks

# toolchain/cc opens the bundles as these, so that no output names the cache: a precompiled
# header or an object from a remote cache then fits on any machine.
OPENED = {"home": "/proc/self/fd/8", "clang": "/proc/self/fd/9", "runtimes": "/proc/self/fd/7"}
LINK = "sysroot"  # In the generated folder, for a debugger.

_CXX = f"{{home}}/{{triple}}/include/c++/{releases.LIBSTDCXX}"
_LIBSTDCXX = [_CXX, f"{_CXX}/{{triple}}", f"{_CXX}/backward"]
_SYSROOT = "--sysroot={home}/{triple}/sysroot"
_DEBUGGING = f"-fdebug-prefix-map={{home}}={marks.FOLDER}/current/{LINK}"
TARGETING = ["--no-default-config", "--target={triple}", _SYSROOT]
COMPILING = [
    f"-resource-dir={{clang}}/lib/clang/{releases.parse_release(releases.CLANG)[0]}",
    "--start-no-unused-arguments",  # For C.
    *(f"-stdlib++-isystem{folder}" for folder in _LIBSTDCXX),
    "--end-no-unused-arguments",
    "-idirafter{home}/include",  # For omp.h.
]
LINKING = [
    f"--gcc-install-dir={{home}}/lib/gcc/{{triple}}/{releases.LIBSTDCXX}",
    "-L{home}/lib",
    "-fuse-ld=lld",
    # TensorFlow needs newer symbols than the sysroot's, and gets them from the machine.
    "-Wl,--allow-shlib-undefined",
    # What newer releases of libstdc++ and glibc have built in.
    "-Wl,--push-state,--as-needed,-lstdc++fs,-ldl,-lrt,-lutil,--pop-state",
]
OPENMP_OPTIONS = ["-fopenmp", "-fopenmp=libomp", "-lgomp", "-lomp"]  # Each links the one runtime.
# For gcc as nvcc's host.
HOSTING = [_SYSROOT, "-nostdinc++", *(f"-isystem{folder}" for folder in _LIBSTDCXX)]
HOSTING += ["-fno-canonical-system-headers"]
HOSTING += ["-D__remove_cv=__remove_cv_alias"]  # An alias in libstdc++ 8, and gcc 13's keyword.


def make_absolute(flags: list[str], compiler: Compiler, cpu: str) -> list[str]:
    """Returns the flags for a command outside Bazel."""
    places = {"home": compiler.sysroot, "clang": Path(compiler.command[0]).parents[1]}
    return [flag.format(triple=f"{cpu}-conda-linux-gnu", **places) for flag in flags]


def make_relative(flags: list[str], cpu: str) -> list[str]:
    """Returns the flags for toolchain/cc."""
    return [flag.format(triple=f"{cpu}-conda-linux-gnu", **OPENED) for flag in [*flags, _DEBUGGING]]
