"""Gives Make and other build tools the flags of a tfop build."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.cc_wrapper import nvcc_compile
from tfop.errors import InputError
from tfop.facts import Compiler, TensorFlow, Toolkit
from tfop.library import direct_build, runtime
from tfop.plan import compile_flags, include_tree
from tfop.plan.direct_commands import BuildOptions, Commands, list_last_link_flags
from tfop.probe import compiler, tensorflow
from tfop.settings import Settings
from tfop.toolchain import user_cache
from tfop.toolchain.selection import ToolFinder
from tfop.util import events, locks
from tfop.workspace import choices

# The flags are for any compiler. clang would refuse this option of gcc's, but ignores a specs file.
_SPECS = f"*cc1plus:\n+ {compile_flags.OWN_STATICS}\n"
_CXX_DRIVERS = {"gcc": "g++", "clang": "clang++", "cc": "c++"}


class Flags(NamedTuple):
    compiler: list[str]  # The command that compiles and links C++.
    compiling: list[str]
    linking: list[str]


def _list_compile_flags(target: TensorFlow, toolkit: Toolkit | None, stable_abi: bool) -> list[str]:
    flags = compile_flags.choose(target, stable_abi).every_source
    tree = direct_build.lay_out_headers(target, toolkit, stable_abi)
    try:
        home = user_cache.store_headers(tree.files | {"gcc.specs": _SPECS}, tree.links)
    except OSError as error:
        if toolkit or stable_abi:
            raise
        events.report(
            "warning",
            f"Cannot write {user_cache.locate()}: {error.strerror}. These flags lack old idioms "
            "and moved headers, and record no CPU features. Name another folder in TFOP_CACHE.",
        )
        abseil = target.separate_headers.get("absl")
        folders = [target.include_dir, *([os.path.dirname(abseil)] if abseil else [])]
        return flags + compile_flags.list_tensorflow_flags(target, folders)
    folders = [tree.links.get(root, f"{home}/{root}") for root in tree.roots]
    flags += compile_flags.list_tensorflow_flags(target, folders, stable_abi)
    flags += compile_flags.list_noting_flags(str(home))
    flags += compile_flags.WITH_CUDA_FLAGS if toolkit else []
    flags += [] if stable_abi else ["-idirafter", f"{home}/{include_tree.LAST}"]
    if target.soname and not compile_flags.uses_libcxx(target, stable_abi):
        flags += [f"-specs={home}/gcc.specs", "-Wno-unused-command-line-argument"]
    return flags


def _find_cxx_driver(host: Compiler) -> list[str]:
    """Returns the compiler's command with g++ for gcc and the like, where that is installed."""

    def replace(word: str) -> str:
        sibling = re.sub(r"\b(gcc|clang|cc)(?=[-.\d]*$)", lambda name: _CXX_DRIVERS[name[1]], word)
        return sibling if shutil.which(sibling) else word

    return list(map(replace, host.command))


def _resolve(flags: Settings, stable_abi: bool) -> Settings:
    """Returns the settings. CUDA is on only if a flag says so, whatever a workspace remembers."""
    settings = choices.resolve_for_library(flags, stable_abi)
    return dataclasses.replace(settings, cuda=bool(flags.cuda))


def list_nvcc_command(flags: Settings) -> list[str]:
    """Returns the command that compiles a CUDA source, less its -c and -o."""
    settings = _resolve(dataclasses.replace(flags, cuda=True), stable_abi=False)
    commands = direct_build.plan_commands(settings, BuildOptions())
    assert commands.gpu
    if commands.uses_libcxx:
        raise InputError(
            f"TensorFlow {commands.machine.tensorflow.version} is built with libc++, whose headers "
            "nvcc cannot read.",
            "Build the CUDA sources with `tfop build`, CMake or Bazel, which give them to clang.",
        )
    own, options = nvcc_compile.split(commands.list_shared_options("cuda"))
    options += ["-idirafter", f"{commands.headers_home}/{include_tree.LAST}"]
    host = (commands.machine.cuda_host or commands.machine.compiler).command
    digest = hashlib.sha256(repr([host, options]).encode()).hexdigest()[:16]
    folder = Path(commands.headers_home, f"nvcc-{digest}")
    folder.mkdir(exist_ok=True)
    with locks.lock_folder(folder):
        wrapper = next(map(str, folder.glob("*++")), None)
        wrapper = wrapper or nvcc_compile.write_host_wrapper(str(folder), host, options)
    return [commands.gpu.toolkit.nvcc, *commands.gpu.nvcc_flags, *own, "-ccbin", wrapper]


def _store_runtime(commands: Commands) -> Path:
    """Returns the runtime's archive. It stays beside the headers, since a Makefile may name it."""
    archive = Path(commands.headers_home, "runtime", runtime.identify(commands), runtime.ARCHIVE)
    if not archive.is_file():
        runtime.provide(commands, archive)
    return archive


def list_flags(
    flags: Settings,
    with_compiler: bool,
    xla: bool = False,
    stable_abi: bool = False,
    copts: Sequence[str] = (),
    links: bool = True,
) -> Flags:
    """Returns the flags, with the user's `copts`. Only a caller that `links` needs the runtime."""
    settings = _resolve(flags, stable_abi)
    target = tensorflow.probe(settings)
    if settings.cuda or stable_abi:
        commands = direct_build.plan_commands(settings, BuildOptions(stable_abi, copts=copts))
        archive = _store_runtime(commands) if stable_abi and links else None
        linking = direct_build.list_link_flags(commands, xla, archive)
        toolkit = commands.gpu.toolkit if commands.gpu else None
    else:  # These flags need no compiler on this machine.
        linking = compile_flags.list_link_flags(target, xla) + list_last_link_flags(target, False)
        toolkit = None
    linking = compile_flags.choose(target, stable_abi).linking + linking
    compiling = [*_list_compile_flags(target, toolkit, stable_abi), *copts]
    if not (with_compiler or settings.hermetic):
        return Flags([], compiling, linking)
    host = compiler.adapt_to(ToolFinder(settings).find_compiler(), target)
    objection = compile_flags.find_objection(target, host)
    if objection and not stable_abi:
        raise objection
    own_compiling, own_linking = compile_flags.list_compiler_flags(target, host, stable_abi)
    if settings.hermetic:
        return Flags(_find_cxx_driver(host), own_compiling + compiling, own_linking + linking)
    # The other flags suit any compiler, so what only this one takes is part of its command.
    return Flags(_find_cxx_driver(host) + own_compiling, compiling, linking)
