"""Plans Bazel's C++ toolchain, from the groups of options in compile_flags.py."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from tfop import platforms, systems
from tfop.cc_wrapper import pch
from tfop.facts import Compiler, TensorFlow
from tfop.plan import compile_flags, hermetic_flags, precompiled_chain

_BAZEL_CPUS = {"ppc64le": "ppc", "armv7l": "arm"}
# Shell patterns for the compiler's arguments. The first that matches a command applies.
_CUDA, _COMPILING, _LINKING = '*" -x cuda "* | *" -xcuda "*', '*" -c "*', "*"
_COMPILING_WITH_LIBCXX = f'*" {systems.USE_LIBCXX} "*"-c "*'


@dataclass(frozen=True)
class Toolchain:
    os: str
    cpu: str
    host_os: str  # Where the compiler runs.
    host_cpu: str
    include_dirs: list[str]
    flags: dict[str, list[str]]
    tools: dict[str, str]
    precompiled: dict[str, object]  # What private/precompiled.bzl needs to know.
    wrapped: dict[str, list[str]]  # A shell pattern of commands, and the flags that they gain.


def _plan_wrapper_flags(target: TensorFlow, compiler: Compiler) -> dict[str, list[str]]:
    """Returns the flags that the wrapper adds, since Bazel's would reach nvcc's host too."""
    mangling = compile_flags.list_mangling_flags(compiler)
    if not compiler.sysroot:
        return {_COMPILING: mangling} if mangling else {}

    def list_compiling(with_libcxx: bool) -> list[str]:
        compiling = hermetic_flags.list_compiling(target, compiler, with_libcxx)
        return [*hermetic_flags.list_targeting(target), *compiling, *mangling]

    # Beside libc++, stable ops and the build's own tools still use libstdc++. And clang itself
    # compiles the CUDA sources, so there is no gcc to point at the sysroot.
    if target.holds_libcxx:
        flags = {_COMPILING_WITH_LIBCXX: list_compiling(True)}
    else:
        flags = {_CUDA: hermetic_flags.list_hosting(target)}
    flags[_COMPILING] = list_compiling(False)
    flags[_LINKING] = list_compiling(False) + hermetic_flags.list_linking(target)
    return {pattern: hermetic_flags.make_relative(words) for pattern, words in flags.items()}


def _plan_precompiled(target: TensorFlow, compiler: Compiler) -> dict[str, object]:
    # ccache and its like store no compile that has a precompiled header. Behind one of them, only
    # --config=pch turns the headers on.
    is_on_request = compiler.family == "gcc" and compiler.has_launcher
    return {
        "links": list(map(asdict, precompiled_chain.list_links(target, compiler))),
        "making_flags": precompiled_chain.list_making_flags(
            at_once=precompiled_chain.pays_at_once(compiler)
        ),
        "off_flag": pch.OFF,
        "request_flag": pch.AT_ONCE if is_on_request else None,
        "use_define": pch.USE.removeprefix("-D"),
    }


def make(tensorflow: TensorFlow, compiler: Compiler) -> Toolchain:
    """Plans the toolchain. The groups that differ for a stable op go into the rc file instead."""
    system, build_system = tensorflow.operating_system, tensorflow.build_system
    shared = compile_flags.choose(tensorflow)
    own = compile_flags.choose_for_compiler(tensorflow, compiler)
    cpu = _BAZEL_CPUS.get(tensorflow.cpu, tensorflow.cpu)
    # A cached compile may name the headers of the same compiler at another path.
    movable = any(not folder.startswith("/usr/") for folder in compiler.include_dirs)
    folders = ["/"] if movable else compiler.include_dirs
    tools = compiler.tools | build_system.tools
    if compiler.sysroot:
        folders = list(hermetic_flags.OPENED.values())
        tools = {name: f"bin/{name}" for name in tools}
    return Toolchain(
        os=system.bazel_name,
        cpu=cpu,
        host_os=build_system.bazel_name,
        host_cpu=platforms.OWN_CPU if tensorflow.platform else cpu,
        include_dirs=folders,
        tools=tools,
        precompiled=_plan_precompiled(tensorflow, compiler),
        wrapped=_plan_wrapper_flags(tensorflow, compiler),
        flags={
            # Bazel's users expect -Wall. Most sources of other builds were never written for it.
            "compile_flags": ["-Wall", *shared.every_source, *own.every_source],
            "coverage_compile_flags": ["--coverage"],
            "coverage_link_flags": ["--coverage"],
            "dbg_compile_flags": own.debugging,
            "link_flags": [*own.linking, *shared.linking],
            "link_libs": shared.system_libraries,
            "opt_compile_flags": [*shared.optimising, "-DNDEBUG"],
            "opt_link_flags": shared.stripping,
            "unfiltered_compile_flags": [*own.reproducible, *shared.reproducible],
        },
    )
