"""The flags that point a compiler at the hermetic sysroot, and at nothing else."""

from __future__ import annotations

from pathlib import Path

from tfop import platforms, releases
from tfop.cc_wrapper import agreement
from tfop.facts import Compiler, TensorFlow
from tfop.util import marks

# toolchain/cc opens the bundles as these, so that no output names the cache: a precompiled
# header or an object from a remote cache then fits on any machine.
OPENED = {"home": "/proc/self/fd/8", "clang": "/proc/self/fd/9", "runtimes": "/proc/self/fd/7"}
LINK = "sysroot"  # In the generated folder, for a debugger.

_DEBUGGING = f"-fdebug-prefix-map={{home}}={marks.FOLDER}/current/{LINK}"
OPENMP_OPTIONS = ["-fopenmp", "-fopenmp=libomp", "-lgomp", "-lomp"]  # Each links the one runtime.


def _describe_sysroot(target: TensorFlow) -> platforms.Sysroot:
    return (
        target.platform.sysroot if target.platform else platforms.describe_own_sysroot(target.cpu)
    )


def list_targeting(target: TensorFlow) -> list[str]:
    """Returns the flags of both a compile and a link."""
    sysroot = _describe_sysroot(target)
    return ["--no-default-config", f"--target={sysroot.triple}", f"--sysroot={sysroot.root}"]


def list_compiling(target: TensorFlow, compiler: Compiler, with_libcxx: bool) -> list[str]:
    sysroot = _describe_sysroot(target)
    headers = ["{clang}/include/c++/v1"] if with_libcxx else sysroot.cxx_headers
    return [
        f"-resource-dir={{clang}}/lib/clang/{releases.parse_release(compiler.version)[0]}",
        "--start-no-unused-arguments",  # For C.
        *(f"-stdlib++-isystem{folder}" for folder in headers),
        "--end-no-unused-arguments",
        # With the headers named, clang has no use for -stdlib=libc++ until it links.
        *(["-Wno-unused-command-line-argument"] if with_libcxx else []),
        *sysroot.compile_flags,
        *([f"{agreement.PLATFORM}{target.platform_name}"] if target.platform else []),
    ]


def list_linking(target: TensorFlow) -> list[str]:
    flags = ["-fuse-ld=lld", *_describe_sysroot(target).link_flags]
    if target.holds_libcxx:
        flags.append(
            f"-L{{clang}}/{releases.HERMETIC_LIBCXX}/{'other' if target.platform else 'own'}"
        )
    return flags


def list_hosting(target: TensorFlow) -> list[str]:
    """Returns the flags for gcc as nvcc's host."""
    sysroot = _describe_sysroot(target)
    return [
        f"--sysroot={sysroot.root}",
        "-nostdinc++",
        *(f"-isystem{folder}" for folder in sysroot.cxx_headers),
        "-fno-canonical-system-headers",
        "-D__remove_cv=__remove_cv_alias",  # An alias in libstdc++ 8, and gcc 13's keyword.
    ]


def make_absolute(flags: list[str], compiler: Compiler) -> list[str]:
    """Returns the flags for a command outside Bazel."""
    places = {"home": compiler.sysroot, "clang": Path(compiler.command[0]).parents[1]}
    return [flag.format_map(places) for flag in flags]


def make_relative(flags: list[str]) -> list[str]:
    """Returns the flags for toolchain/cc."""
    return [flag.format_map(OPENED) for flag in [*flags, _DEBUGGING]]
