"""Decides the compile and link options of every build.

To add an option, find out who needs it:

- Any compiler: add it to a group in `choose`. For example, a warning for all sources goes into
  `every_source`, and a macro that TensorFlow's headers must see into `_list_macros`.
- Only gcc, or only clang: add it to a group in `choose_for_compiler`.
- Only one operating system: add it to that system's flags in systems.py.
- Only the compiler that --hermetic fetches: add it in hermetic_flags.py.

`Options` and `CompilerOptions` say what each group is for. Bazel (bazel_toolchain.py), `tfop build`
(direct_commands.py), CMake and `tfop flags` each pick whole groups, so none of them needs a change.
Then test the option in tests/unit/plan/test_compile_flags.py, and renew the stored copies of the
generated files with `UPDATE_GOLDEN=1 pytest tests/unit/workspace`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tfop import systems
from tfop.cc_wrapper import agreement
from tfop.errors import TfopError
from tfop.facts import Compiler, TensorFlow
from tfop.loader import loader_cpu
from tfop.plan import hermetic_flags

# Without it, gcc makes the static data of an inline function or a template one for the whole
# process, so that two libraries with a class of one name would share it.
OWN_STATICS = "-fno-gnu-unique"
# gcc calls a pointer to a nested C function through code on the stack. The link makes the stack
# non-executable, so that call would crash.
_NO_CODE_ON_STACK = "-Werror=trampolines"
NOTES_HEADER = "toolchain/cpu_features.h"  # Its path among the generated headers.
WITH_CUDA_FLAGS = ["-DGOOGLE_CUDA=1"]  # For every source of a library that has CUDA sources.
# Several packages may each bring an XLA bridge, whose classes must stay apart.
BRIDGE_FLAGS = ["-fvisibility=hidden", "-fvisibility-inlines-hidden"]
NVCC_FLAGS = ["-nvcc_options=relaxed-constexpr"]  # For the CUDA sources themselves.
# TensorFlow exports the CUDA runtime's functions too. Every build links the toolkit's runtime whole
# and with these flags, so that it wins in any link order, and the op exports none of it.
CUDA_RUNTIME_FLAGS = ["-Wl,--exclude-libs,libcudart_static.a", "-ldl", "-lpthread", "-lrt"]


@dataclass(frozen=True)
class Options:
    """The options that any compiler takes, in named groups."""

    every_source: list[str]  # Of C and of C++.
    cxx: list[str]  # For all C++ that is linked into an op: its standard and its C++ library.
    macros: list[str]  # For a source with TensorFlow's headers. They lack the -D.
    optimising: list[str]
    reproducible: list[str]  # For outputs that are cached.
    linking: list[str]
    stripping: list[str]
    tensorflow_needs: list[str]  # What follows TensorFlow's framework in a link.
    system_libraries: list[str]  # The end of a link.


@dataclass(frozen=True)
class CompilerOptions:
    """The options that only one compiler takes."""

    every_source: list[str]
    debugging: list[str]
    reproducible: list[str]
    linking: list[str]


def split_version(tensorflow: TensorFlow) -> list[str]:
    """Returns major, minor, patch and suffix."""
    match = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?\.?((?:a|b|rc|dev)\d+)?", tensorflow.version)
    major, minor, patch, suffix = match.groups() if match else ("0", "0", "0", "")
    return [major, minor, patch or "0", f"-{suffix}" if suffix else ""]


def _list_macros(tensorflow: TensorFlow) -> list[str]:
    """Returns the macros that code must see to agree with this TensorFlow."""
    # Without NDEBUG, inline checks disagree with the release build and abort at random.
    macros = [f"_GLIBCXX_USE_CXX11_ABI={tensorflow.string_abi}", *tensorflow.defines, "NDEBUG"]
    macros += ["NDEBUG_SANITIZER"]  # A sanitizer would change the layout of Abseil's hash tables.
    if not tensorflow.has_version_macros:
        # Otherwise `#if TF_MINOR_VERSION >= 16` takes the old branch in silence.
        major, minor, patch, _ = split_version(tensorflow)
        macros += [f"TF_MAJOR_VERSION={major}", f"TF_MINOR_VERSION={minor}"]
        macros += [f"TF_PATCH_VERSION={patch}"]
    return macros


def uses_libcxx(target: TensorFlow, stable_abi: bool) -> bool:
    """Returns whether an op takes its C++ library from TensorFlow. A stable one never does."""
    return target.holds_libcxx and not stable_abi


def choose(target: TensorFlow, stable_abi: bool = False) -> Options:
    """Returns the options of an op for this TensorFlow."""
    system = target.operating_system
    if stable_abi:
        cxx, needs = [agreement.STABLE_STANDARD, *system.stable_compile_flags], []
    else:
        cxx, needs = [f"-std={target.cxx_standard}", *target.compile_options], target.link_options
    if uses_libcxx(target, stable_abi):
        cxx.append(systems.USE_LIBCXX)
        # The compiler adds a shared libc++ by itself. With --as-needed the op does not load that.
        needs = [*needs, systems.USE_LIBCXX, *systems.LIBCXX_ARCHIVES, "-Wl,--as-needed"]
    return Options(
        every_source=[
            "-fstack-protector",
            "-fno-omit-frame-pointer",
            # Many BUILD files add it. Their sources can then share the precompiled header.
            "-pthread",
            "-Werror=return-type",  # Such a function runs on into whatever code follows it.
            # New releases deprecate Status and errors::*, and old ones lack what replaces them.
            # Each use would print a dozen lines.
            "-Wno-deprecated-declarations",
            *system.compile_flags,
        ],
        cxx=cxx,
        macros=_list_macros(target),
        optimising=["-g0", "-O2", "-ffunction-sections", "-fdata-sections"],
        reproducible=[
            "-Wno-builtin-macro-redefined",
            *(f'-D__{name}__="redacted"' for name in ("DATE", "TIME", "TIMESTAMP")),
        ],
        linking=system.link_flags,
        stripping=[system.strip_flag],
        tensorflow_needs=needs,
        system_libraries=system.link_libs,
    )


def choose_for_compiler(target: TensorFlow, compiler: Compiler) -> CompilerOptions:
    is_elf = target.operating_system.binary_format == "ELF"
    if is_elf and not target.holds_libcxx and target.cxx11_abi not in compiler.string_abis:
        raise TfopError(
            f"{compiler.command[-1]} ignores -D_GLIBCXX_USE_CXX11_ABI=1, which TensorFlow "
            f"{target.version} needs. The compiler of manylinux2014 and CentOS 7 does that.",
            "Build in a manylinux_2_28 image, or name another compiler with --compiler.",
        )
    linking = [f"-fuse-ld={compiler.linker}"] if is_elf and compiler.linker else []
    # For prebuilt archives, and gcc as nvcc's host. GNU ld lacks the option.
    linking += ["-Wl,--no-gnu-unique"] if is_elf and compiler.linker in ("gold", "lld") else []
    if compiler.family == "clang":
        return CompilerOptions(
            every_source=[],
            # clang would leave the members of Tensor to TensorFlow's own, absent debug info.
            debugging=["-g", "-fstandalone-debug"],
            reproducible=["-no-canonical-prefixes"],  # It keeps linked headers' paths relative.
            linking=linking,
        )
    return CompilerOptions(
        # gcc's garbage collector runs often on TensorFlow's headers and frees little. Delaying it
        # trades about 200 MB for a seventh of the time, and does not change the code.
        every_source=[
            *([OWN_STATICS, _NO_CODE_ON_STACK] if is_elf else []),
            "--param=ggc-min-heapsize=524288",
        ],
        debugging=["-g"],
        reproducible=["-no-canonical-prefixes", "-fno-canonical-system-headers"],
        linking=linking,
    )


def find_objection(target: TensorFlow, compiler: Compiler) -> TfopError | None:
    """Returns why this compiler can build only stable ops for this TensorFlow, if that is so."""
    if not target.holds_libcxx or compiler.has_libcxx:
        return None
    lack = "cannot use" if compiler.family == "gcc" else "has no headers or no archives of"
    return TfopError(
        f"TensorFlow {target.version} is built with libc++, so an op needs that C++ library too, "
        f"and {compiler.family} {compiler.version} {lack} it.",
        "Add --hermetic, which fetches clang with libc++. Or install those yourself (`apt-get "
        "install clang libc++-dev libc++abi-dev`), and name clang with --compiler, or in CMake "
        "with CMAKE_CXX_COMPILER. Ops on the stable ABI build with any compiler.",
    )


def list_tensorflow_flags(
    target: TensorFlow, folders: Sequence[str], stable_abi: bool = False
) -> list[str]:
    """Returns the options of a C++ source with TensorFlow's headers, which lie in `folders`."""
    options = choose(target, stable_abi)
    return [
        *(word for folder in folders for word in ("-isystem", folder)),
        *options.cxx,
        "-fPIC",
        *(f"-D{macro}" for macro in [*options.macros, agreement.THREADS]),
    ]


def list_link_flags(target: TensorFlow, xla: bool = False) -> list[str]:
    """Returns the options that link TensorFlow's libraries."""
    paths = [target.framework, (target.cc_library or target.pywrap_library) if xla else None]
    places = [os.path.split(path) for path in paths if path]
    folders = list(dict.fromkeys(f"-L{folder}" for folder, _ in places))
    if not target.soname:
        stems = (name.removeprefix("lib").removesuffix(".dylib") for _, name in places)
        return [*folders, *(f"-l{stem}" for stem in stems)]
    # Where --as-needed is the default, a library would be dropped if it came before the sources.
    names = (f"-l:{name}" for _, name in places)
    return [*folders, "-Wl,--push-state,--no-as-needed", *names, "-Wl,--pop-state"]


def list_mangling_flags(compiler: Compiler) -> list[str]:
    return ["-fclang-abi-compat=17"] if compiler.must_mangle_as_17 else []


def list_compiler_flags(
    target: TensorFlow, compiler: Compiler, stable_abi: bool = False
) -> tuple[list[str], list[str]]:
    """Returns what this compiler needs outside Bazel, for compiling and for linking."""
    if not compiler.sysroot:
        return list_mangling_flags(compiler), []
    compiling, linking = (
        hermetic_flags.make_absolute(hermetic_flags.list_targeting(target) + flags, compiler)
        for flags in (
            hermetic_flags.list_compiling(target, compiler, uses_libcxx(target, stable_abi)),
            hermetic_flags.list_linking(target),
        )
    )
    return compiling + list_mangling_flags(compiler), linking


def list_cpu_macros(target: TensorFlow) -> dict[str, str]:
    """Returns the CPU features that the loader checks, each with the compiler's macro for it."""
    if not target.operating_system.note:
        return {}
    if target.cpu == "x86_64":
        names = (name for word in loader_cpu.X86_FEATURES.values() for name in word.values())
        return {name: f"__{name.upper()}__" for name in names}
    names = (name for word in loader_cpu.ARM_FEATURES.values() for name in word.values())
    return {name: f"__ARM_FEATURE_{name.upper()}" for name in names}


def list_noting_flags(headers_home: str) -> list[str]:
    """Returns the options with which an object notes its CPU features."""
    return ["-include", f"{headers_home}/{NOTES_HEADER}"]


def name_on_worker(compiler: Compiler) -> list[str]:
    """Returns the command that a remote worker finds on its PATH, without ccache or the like."""
    last_program = max(index for index, word in enumerate(compiler.command) if os.path.isabs(word))
    return [os.path.basename(compiler.command[last_program]), *compiler.command[last_program + 1 :]]


def choose_gcov(compiler: Compiler) -> list[str]:
    """Returns the command that reads this compiler's coverage files, which differ by version."""
    if compiler.family == "clang":
        return [compiler.tools.get("llvm-cov", "llvm-cov"), "gcov"]
    return [compiler.tools.get("gcov", "gcov")]
