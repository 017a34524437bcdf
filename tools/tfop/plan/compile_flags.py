"""Decides the compile and link options that all builds share. To add one, add it here.

`make` has the options of every source, and `list_tensorflow_flags` those that TensorFlow needs.
Bazel gets them through the generated toolchain. direct_commands.py makes commands of them for
builds without Bazel, and hermetic_flags.py adds what points a fetched compiler at its sysroot.
An option that only one operating system needs stands with that system, in platforms.py.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tfop import platforms
from tfop.cc_wrapper import agreement
from tfop.errors import TfopError
from tfop.facts import Compiler, TensorFlow
from tfop.in_target import loader
from tfop.plan import hermetic_flags

_BAZEL_CPUS = {"ppc64le": "ppc", "armv7l": "arm"}
# Without it, gcc makes the static data of an inline function or a template one for the whole
# process, so that two libraries with a class of one name would share it.
OWN_STATICS = "-fno-gnu-unique"
# New releases deprecate Status and errors::*, and old ones lack what replaces them. Each use would
# print a dozen lines.
NO_DEPRECATIONS = "-Wno-deprecated-declarations"
WITH_CUDA_FLAGS = ["-DGOOGLE_CUDA=1"]  # For every source of a library that has CUDA sources.
NVCC_FLAGS = ["-nvcc_options=relaxed-constexpr"]  # For the CUDA sources themselves.


@dataclass(frozen=True)
class Toolchain:
    os: str
    cpu: str
    host_os: str  # Where the compiler runs.
    host_cpu: str
    include_dirs: list[str]
    flags: dict[str, list[str]]
    tools: dict[str, str]
    precompile: str  # The compiler family to precompile headers for, or "".
    wrapped: dict[str, list[str]]  # A shell pattern of commands, and the flags that they gain.


def split_version(tensorflow: TensorFlow) -> list[str]:
    """Returns major, minor, patch and suffix."""
    match = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?\.?((?:a|b|rc|dev)\d+)?", tensorflow.version)
    major, minor, patch, suffix = match.groups() if match else ("0", "0", "0", "")
    return [major, minor, patch or "0", f"-{suffix}" if suffix else ""]


def list_defines(tensorflow: TensorFlow) -> list[str]:
    """Returns the macros that code must see to agree with this TensorFlow."""
    # Without NDEBUG, inline checks disagree with the release build and abort at random.
    macros = [f"_GLIBCXX_USE_CXX11_ABI={tensorflow.cxx11_abi}", *tensorflow.defines, "NDEBUG"]
    macros += ["NDEBUG_SANITIZER"]  # A sanitizer would change the layout of Abseil's hash tables.
    if not tensorflow.has_version_macros:
        # Otherwise `#if TF_MINOR_VERSION >= 16` takes the old branch in silence.
        major, minor, patch, _ = split_version(tensorflow)
        macros += [f"TF_MAJOR_VERSION={major}", f"TF_MINOR_VERSION={minor}"]
        macros += [f"TF_PATCH_VERSION={patch}"]
    return macros


def list_tensorflow_flags(
    target: TensorFlow, folders: Sequence[str], stable_abi: bool = False
) -> list[str]:
    """Returns the options for TensorFlow's headers, which lie in `folders`."""
    return [
        *(word for folder in folders for word in ("-isystem", folder)),
        f"-std={max(target.cxx_standard, 'c++17') if stable_abi else target.cxx_standard}",
        "-fPIC",
        *(f"-D{macro}" for macro in list_defines(target)),
        f"-D{agreement.THREADS}",
        *(target.operating_system.stable_compile_flags if stable_abi else []),
    ]


def list_link_flags(target: TensorFlow, xla: bool = False) -> list[str]:
    paths = [target.framework, (target.cc_library or target.pywrap_library) if xla else None]
    places = [os.path.split(path) for path in paths if path]
    folders = list(dict.fromkeys(f"-L{folder}" for folder, _ in places))
    if not target.soname:
        stems = (name.removeprefix("lib").removesuffix(".dylib") for _, name in places)
        return [*folders, *(f"-l{stem}" for stem in stems)]
    # Where --as-needed is the default, a library would be dropped if it came before the sources.
    names = (f"-l:{name}" for _, name in places)
    return [*folders, "-Wl,--push-state,--no-as-needed", *names, "-Wl,--pop-state"]


def _list_mangling_flags(compiler: Compiler) -> list[str]:
    return ["-fclang-abi-compat=17"] if compiler.must_mangle_as_17 else []


def list_compiler_flags(target: TensorFlow, compiler: Compiler) -> tuple[list[str], list[str]]:
    """Returns what this compiler needs outside Bazel, for compiling and for linking."""
    if not compiler.sysroot:
        return _list_mangling_flags(compiler), []
    compiling, linking = (
        hermetic_flags.make_absolute(hermetic_flags.list_targeting(target) + flags, compiler)
        for flags in (hermetic_flags.list_compiling(target), hermetic_flags.list_linking(target))
    )
    return compiling + _list_mangling_flags(compiler), linking


def _plan_wrapper_flags(target: TensorFlow, compiler: Compiler) -> dict[str, list[str]]:
    """Returns the flags that the wrapper adds, since Bazel's would reach nvcc's host too."""
    cuda, compiling = '*" -x cuda "* | *" -xcuda "*', '*" -c "*'
    if not compiler.sysroot:
        return {compiling: _list_mangling_flags(compiler)} if _list_mangling_flags(compiler) else {}
    own = hermetic_flags.list_targeting(target) + hermetic_flags.list_compiling(target)
    own += _list_mangling_flags(compiler)
    return {
        cuda: hermetic_flags.make_relative(hermetic_flags.list_hosting(target)),
        compiling: hermetic_flags.make_relative(own),
        "*": hermetic_flags.make_relative(own + hermetic_flags.list_linking(target)),
    }


def list_cpu_macros(target: TensorFlow) -> dict[str, str]:
    """Returns the CPU features that the loader checks, each with the compiler's macro for it."""
    if not target.operating_system.note:
        return {}
    if target.cpu == "x86_64":
        names = (name for word in loader.X86_FEATURES.values() for name in word.values())
        return {name: f"__{name.upper()}__" for name in names}
    names = (name for word in loader.ARM_FEATURES.values() for name in word.values())
    return {name: f"__ARM_FEATURE_{name.upper()}" for name in names}


def name_on_worker(compiler: Compiler) -> list[str]:
    """Returns the command that a remote worker finds on its PATH, without ccache or the like."""
    last_program = max(index for index, word in enumerate(compiler.command) if os.path.isabs(word))
    return [os.path.basename(compiler.command[last_program]), *compiler.command[last_program + 1 :]]


def choose_gcov(compiler: Compiler) -> list[str]:
    """Returns the command that reads this compiler's coverage files, which differ by version."""
    if compiler.family == "clang":
        return [compiler.tools.get("llvm-cov", "llvm-cov"), "gcov"]
    return [compiler.tools.get("gcov", "gcov")]


def make(tensorflow: TensorFlow, compiler: Compiler) -> Toolchain:
    """Plans the toolchain. Its flags are those of Bazel's own Unix toolchain, with a few more."""
    system, build_system = tensorflow.operating_system, tensorflow.build_system
    is_elf, cpu = system.binary_format == "ELF", _BAZEL_CPUS.get(tensorflow.cpu, tensorflow.cpu)
    if is_elf and tensorflow.cxx11_abi not in compiler.string_abis:
        raise TfopError(
            f"{compiler.command[-1]} ignores -D_GLIBCXX_USE_CXX11_ABI=1, which TensorFlow "
            f"{tensorflow.version} needs. The compiler of manylinux2014 and CentOS 7 does that.",
            "Build in a manylinux_2_28 image, or name another compiler with --compiler.",
        )
    link = system.link_flags
    if is_elf:
        link = [f"-fuse-ld={compiler.linker}", *link] if compiler.linker else [*link]
        # For prebuilt archives, and gcc as nvcc's host. GNU ld lacks the option.
        link += ["-Wl,--no-gnu-unique"] if compiler.linker in ("gold", "lld") else []
    # Both keep the paths of linked headers relative, as Bazel needs them.
    relative = ["-no-canonical-prefixes"]
    relative += ["-fno-canonical-system-headers"] if compiler.family == "gcc" else []
    # gcc's garbage collector runs often on TensorFlow's headers and frees little. Delaying it
    # trades about 200 MB for a seventh of the time, and does not change the code.
    heap = ["--param=ggc-min-heapsize=524288"] if compiler.family == "gcc" else []
    # A cached compile may name the headers of the same compiler at another path.
    movable = any(not folder.startswith("/usr/") for folder in compiler.include_dirs)
    folders = ["/"] if movable else compiler.include_dirs
    tools = compiler.tools | build_system.tools
    if compiler.sysroot:
        folders = list(hermetic_flags.OPENED.values())
        tools = {name: f"bin/{name}" for name in tools}
    # With -pthread, which many BUILD files add, their sources can share the precompiled header.
    common = ["-fstack-protector", "-Wall", "-fno-omit-frame-pointer", "-pthread"]
    common += ["-Werror=return-type"]  # Such a function runs on into whatever code follows it.
    common += [NO_DEPRECATIONS, *system.compile_flags]
    common += [OWN_STATICS] if is_elf and compiler.family == "gcc" else []
    return Toolchain(
        os=system.bazel_name,
        cpu=cpu,
        host_os=build_system.bazel_name,
        host_cpu=platforms.OWN_CPU if tensorflow.platform else cpu,
        include_dirs=folders,
        tools=tools,
        precompile=compiler.family if build_system.precompiles else "",
        wrapped=_plan_wrapper_flags(tensorflow, compiler),
        flags={
            "compile_flags": common + heap,
            "coverage_compile_flags": ["--coverage"],
            "coverage_link_flags": ["--coverage"],
            # clang would leave the members of Tensor to TensorFlow's own, absent debug info.
            "dbg_compile_flags": ["-g", *["-fstandalone-debug"] * (compiler.family == "clang")],
            "link_flags": link,
            "link_libs": system.link_libs,
            "opt_compile_flags": [
                "-g0",
                "-O2",
                "-DNDEBUG",
                "-ffunction-sections",
                "-fdata-sections",
            ],
            "opt_link_flags": [system.strip_flag],
            "unfiltered_compile_flags": [
                *relative,
                "-Wno-builtin-macro-redefined",
                *(f'-D__{name}__="redacted"' for name in ("DATE", "TIME", "TIMESTAMP")),
            ],
        },
    )
