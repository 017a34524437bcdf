"""Describes the platforms that --target builds for: each one's sysroot, emulator and limits.

After a change of a platform's packages, run `tools/dev/lock.py targets`. What differs between
operating systems in any build, native or not, is in systems.py.
"""

from __future__ import annotations

import fnmatch
import platform as host
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from tfop import releases
from tfop.errors import InputError
from tfop.releases import Release
from tfop.systems import LINUX, MACOS, WINDOWS, System

# What a build may use, and a platform may lack.
Feature = Literal["cuda", "extension", "openmp", "ordinary", "proto", "serving"]


@dataclass(frozen=True)
class Sysroot:
    """The options that point the hermetic clang at the C and C++ libraries in `{home}`."""

    triple: str
    root: str  # The folder with the C library.
    cxx_headers: list[str]
    link_flags: list[str]
    compile_flags: list[str] = field(default_factory=list)


def _list_libstdcxx_headers(folder: str, triple: str) -> list[str]:
    return [folder, f"{folder}/{triple}", f"{folder}/backward"]


# TensorFlow needs newer symbols than the sysroot's, and gets them from the machine. The libraries
# are what newer releases of glibc have built in.
_LINUX_LINK_FLAGS = [
    "-Wl,--allow-shlib-undefined",
    "-Wl,--push-state,--as-needed,-lstdc++fs,-ldl,-lrt,-lutil,--pop-state",
]


def describe_own_sysroot(machine: str) -> Sysroot:
    """Describes the sysroot of a hermetic build for this machine."""
    triple, version = f"{machine}-conda-linux-gnu", releases.LIBSTDCXX
    return Sysroot(
        triple=triple,
        root=f"{{home}}/{triple}/sysroot",
        cxx_headers=_list_libstdcxx_headers(f"{{home}}/{triple}/include/c++/{version}", triple),
        compile_flags=["-idirafter{home}/include"],  # For omp.h.
        link_flags=[
            f"--gcc-install-dir={{home}}/lib/gcc/{triple}/{version}",
            "-L{home}/lib",
            *_LINUX_LINK_FLAGS,
        ],
    )


@dataclass(frozen=True)
class Emulator:
    """Runs a platform's Python on Linux. That lies in the conda environment `{runtime}`."""

    programs: list[str]  # The names that it may have on PATH.
    package: str  # Debian's.
    python: str  # The interpreter's path in the runtime.
    options: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    search_paths: dict[str, str] = field(default_factory=dict)  # Variables that gain a folder.
    # The arguments of a run that sets up the folder `{state}`, if it needs one.
    setup: list[str] = field(default_factory=list)
    # The arguments of a run that starts its servers, which must not inherit Python's pipes.
    warm_up: list[str] = field(default_factory=list)
    needs_pipes: bool = False  # Whether its Python cannot print into a file or a terminal.


@dataclass(frozen=True)
class Platform:
    """A value of --target."""

    name: str
    system: System
    machine: str  # As Python and a wheel's tag have it there.
    legacy_cpu: str  # For Bazel's --cpu, which older `select`s ask for.
    uv_name: str
    conda_subdir: str
    tags: list[str]  # Patterns for the platform tag of anyone's wheel. The first fits tfop's.
    github_runner: str
    oldest_tensorflow: Release  # The first that `pip install tensorflow` gives there, and fits.
    sysroot: Sysroot
    packages: list[str]  # conda-forge's for the sysroot, as SUBDIR/SPEC.
    kept: str  # A pattern for those of their files that a build needs.
    lacks: dict[Feature, str]  # Each with the reason.
    emulator: Emulator | None = None
    runtime_packages: list[str] = field(default_factory=list)  # Those besides Python.
    runtime_kept: str = ".*"
    runtime_libraries: list[str] = field(default_factory=list)  # Where ld.so looks in the runtime.
    archiver: str = "llvm-ar"
    oldest_bazel: int = releases.OLDEST_BAZEL[0]
    bazel_options: list[str] = field(default_factory=list)

    @property
    def markers(self) -> dict[str, str]:
        return self.system.markers | {"platform_machine": self.machine}

    @property
    def is_this_machine(self) -> bool:
        return (sys.platform, host.machine()) == (self.system.name, self.machine)


_NOT_CROSS_BUILT: dict[Feature, str] = {
    "cuda": "TensorFlow's wheels for it have no CUDA",
    "extension": "that needs the headers and the library of that platform's Python",
    "openmp": "tfop has no OpenMP runtime for it",
    "serving": "a server's own build compiles the ops that it links",
}
_GCC = releases.CROSS_GCC
_ARM, _MINGW = "aarch64-conda-linux-gnu", "x86_64-w64-mingw32"
_ARM_GCC, _MINGW_GCC = (f"{{home}}/lib/gcc/{triple}/{_GCC}" for triple in (_ARM, _MINGW))
_MICROSOFT_RUNTIME = "ucrtbase,msvcp140,msvcp140_1,vcruntime140,vcruntime140_1,concrt140"

LINUX_AARCH64 = Platform(
    name="linux-aarch64",
    system=LINUX,
    machine="aarch64",
    legacy_cpu="aarch64",
    uv_name="aarch64-manylinux_2_34",
    conda_subdir="linux-aarch64",
    tags=["*linux*_aarch64"],
    github_runner="ubuntu-24.04-arm",
    oldest_tensorflow=(2, 10),
    sysroot=Sysroot(
        triple=_ARM,
        root=f"{{home}}/{_ARM}/sysroot",
        cxx_headers=_list_libstdcxx_headers(f"{_ARM_GCC}/include/c++", _ARM),
        # toolchain/cross_bundles.py says why a part of libstdc++ is linked statically.
        link_flags=[
            f"--gcc-install-dir={_ARM_GCC}",
            "-Wl,--exclude-libs=libstdc++.a",
            *_LINUX_LINK_FLAGS,
        ],
    ),
    packages=[
        "noarch/sysroot_linux-aarch64 2.17.*",
        "noarch/kernel-headers_linux-aarch64 4.18.*",
        *(f"noarch/{name}-devel_linux-aarch64 =={_GCC}" for name in ("libgcc", "libstdcxx")),
        "linux-aarch64/libgcc 15.2.*",
    ],
    kept=rf"lib/gcc/.*|lib/libgcc_s\.so\.1|{_ARM}/sysroot/(usr/)?(include|lib\d*)"
    r"(?!/(locale|gconv)/)(/.*)?",
    lacks=_NOT_CROSS_BUILT,
    emulator=Emulator(
        programs=["qemu-aarch64", "qemu-aarch64-static"],
        package="qemu-user",
        python="bin/python3",
        # With -0, Python starts its child processes through the emulator too.
        options=["-cpu", "neoverse-n1", "-L", f"{{runtime}}/{_ARM}/sysroot", "-0", "{launcher}"],
        search_paths={"LD_LIBRARY_PATH": "{runtime}/lib"},
    ),
    runtime_packages=["sysroot_linux-aarch64 2.34.*", "libstdcxx"],
    runtime_kept=r"bin/python3[\d.]*|lib/python3[^/]*/.*|lib/[^/]*\.so[\d.]*"
    rf"|{_ARM}/sysroot/(lib|lib64/[^/]*)",
    runtime_libraries=["lib", f"{_ARM}/sysroot/lib64"],
)
WINDOWS_X86_64 = Platform(
    name="windows-x86_64",
    system=WINDOWS,
    machine="AMD64",
    legacy_cpu="x64_windows",
    uv_name="x86_64-pc-windows-msvc",
    conda_subdir="win-64",
    tags=["win_amd64"],
    github_runner="windows-2025",
    oldest_tensorflow=WINDOWS.stable_since,
    sysroot=Sysroot(
        triple=_MINGW,
        root=f"{{home}}/{_MINGW}/sysroot/usr",
        cxx_headers=_list_libstdcxx_headers(f"{_MINGW_GCC}/include/c++", _MINGW),
        compile_flags=["-femulated-tls"],  # As gcc compiled libstdc++.
        link_flags=[f"-B{_MINGW_GCC}", f"-L{_MINGW_GCC}"],
    ),
    packages=[
        *(f"noarch/mingw-w64-ucrt-x86_64-{name}-git 12.*" for name in ("crt", "headers")),
        "noarch/mingw-w64-ucrt-x86_64-winpthreads-git 12.*",
        *(f"noarch/{name}-devel_win-64 =={_GCC}" for name in ("libgcc", "libstdcxx")),
    ],
    kept=".*",
    lacks=_NOT_CROSS_BUILT
    | {
        "ordinary": "TensorFlow for Windows exports only its C API for ops",
        "proto": "TensorFlow for Windows does not export its protobuf",
    },
    emulator=Emulator(
        programs=["wine", "wine64"],
        package="wine",
        python="python.exe",
        variables={
            "WINEPREFIX": "{state}",
            "WINEPATH": "{runtime}/Library/bin",
            "WINEDEBUG": "-all",
            # NumPy 2 crashes with wine's own C library. A crash must not wait for a debugger.
            "WINEDLLOVERRIDES": f"{_MICROSOFT_RUNTIME}=n,b;winedbg.exe,mscoree,mshtml,"
            "winemenubuilder.exe=d",
        },
        setup=["winecfg", "-v", "win10"],
        warm_up=["cmd", "/c", "exit"],
        needs_pipes=True,
    ),
)
MACOS_ARM64 = Platform(
    name="macos-arm64",
    system=MACOS,
    machine="arm64",
    legacy_cpu="darwin_arm64",
    # That feature links Objective-C's runtime, which is in Apple's SDK.
    bazel_options=["--features=-macos_default_link_flags"],
    uv_name="aarch64-apple-darwin",
    conda_subdir="osx-arm64",
    tags=["macosx_*_arm64", "macosx_*_universal2"],
    github_runner="macos-15",
    oldest_tensorflow=(2, 13),
    sysroot=Sysroot(
        triple=f"arm64-apple-macos{releases.OLDEST_MACOS}",
        root="{home}",
        cxx_headers=["{home}/include/c++/v1"],
        # The headers are those of a newer macOS, and mark what the oldest one lacks.
        compile_flags=[
            "-idirafter{home}/lib/zig/libc/include/any-macos-any",
            "-Werror=unguarded-availability-new",
        ],
        link_flags=["-L{home}/stubs", "-Wl,-adhoc_codesign"],
    ),
    packages=["linux-64/zig_impl_linux-64 ==0.15.2", "osx-arm64/libcxx ==16.0.6"],
    kept=r"include/c\+\+/v1/.*|lib/libc\+\+.*\.dylib"
    r"|lib/zig/libc/(darwin|include/\w+-macos-\w+)/.*",
    lacks=_NOT_CROSS_BUILT | {"proto": "its code would be a second library, which no test loads"},
    archiver="llvm-libtool-darwin",
    oldest_bazel=7,  # 6 gives the archiver an option that only Apple's has.
)
PLATFORMS = {platform.name: platform for platform in (LINUX_AARCH64, WINDOWS_X86_64, MACOS_ARM64)}
OWN_CPU = "x86_64"
OWN = f"linux-{OWN_CPU}"  # Only it builds for the others. As a target, it means --hermetic.

# What is refused, and the fix.
_FEATURES: dict[Feature, tuple[str, str]] = {
    "cuda": ("CUDA kernels", "Add --no-cuda."),
    "extension": ("a Python extension", "Leave it out there, with a `select` on @platforms."),
    "openmp": ("code that uses OpenMP", "Leave -fopenmp out there, with a `select` on @platforms."),
    "ordinary": (
        "an op on TensorFlow's C++ API",
        "Turn the stable ABI on: `stable_abi = True` in its rule, or `tfop build --stable-abi`.",
    ),
    "proto": ("an op_proto_library", "Leave it out there, with a `select` on @platforms."),
    "serving": ("ops for a server to link", "Add --no-for-tf-serving."),
}


def explain_lack(platform: Platform, feature: Feature) -> InputError:
    what, fix = _FEATURES[feature]
    return InputError(
        f"tfop cannot build {what} for {platform.name}: {platform.lacks[feature]}.", fix
    )


def refuse_lack(platform: Platform | None, feature: Feature) -> None:
    """Raises an error if a build for `platform` cannot have the feature."""
    if platform and feature in platform.lacks:
        raise explain_lack(platform, feature)


def parse_name(text: str) -> str:
    """Returns the name of the target that a user wrote. Letter case, `-` and `_` do not matter."""
    names = [OWN, *PLATFORMS]
    for name in names:
        if name.replace("_", "-") == text.strip().lower().replace("_", "-"):
            return name
    raise InputError(f"{text!r} is not a target.", f"Name one of {', '.join(names)}.")


def find_foreign(tags: Collection[str]) -> Platform | None:
    """Returns the platform of a wheel with these platform tags, unless that is this machine."""
    for platform in PLATFORMS.values():
        if any(fnmatch.filter(tags, pattern) for pattern in platform.tags):
            return None if platform.is_this_machine else platform
    return None


def find_target(name: str | None) -> Platform | None:
    """Returns the platform that --target names, unless that is this machine."""
    own = f"{sys.platform}-{host.machine()}"
    if not name or name == own or (name in PLATFORMS and PLATFORMS[name].is_this_machine):
        return None
    if own != OWN:
        raise InputError(
            f"tfop builds for other platforms only on {OWN}, and this is {own}.",
            "Build there, or for this machine pass --target=.",
        )
    return PLATFORMS[name]
