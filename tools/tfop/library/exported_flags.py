"""Gives Make, CMake and other build tools the flags of a tfop build."""

from __future__ import annotations

import os
import re
import shutil
from typing import NamedTuple

from tfop.facts import Compiler, TensorFlow
from tfop.plan import compile_flags, include_tree
from tfop.probe import compiler, headers, repository, tensorflow
from tfop.settings import Settings
from tfop.toolchain import user_cache
from tfop.toolchain.selection import ToolFinder
from tfop.util import events
from tfop.workspace import choices

# The flags are for any compiler. clang would refuse this option of gcc's, but ignores a specs file.
_SPECS = f"*cc1plus:\n+ {compile_flags.OWN_STATICS}\n"
_CXX_DRIVERS = {"gcc": "g++", "clang": "clang++", "cc": "c++"}


class Flags(NamedTuple):
    compiler: list[str]  # The command that compiles and links C++.
    compiling: list[str]
    linking: list[str]


def _list_compile_flags(target: TensorFlow) -> list[str]:
    tree = include_tree.lay_out_tensorflow(target, headers.probe(target), None)
    try:
        home = user_cache.store_headers(tree.files | {"gcc.specs": _SPECS}, tree.links)
    except OSError as error:
        events.report(
            "warning",
            f"Cannot write {user_cache.locate()}: {error.strerror}. These flags lack old idioms "
            "and moved headers. Name another folder in TFOP_CACHE.",
        )
        abseil = target.separate_headers.get("absl")
        folders = [target.include_dir, *([os.path.dirname(abseil)] if abseil else [])]
        return compile_flags.list_tensorflow_flags(target, folders)
    folders = [tree.links.get(root, f"{home}/{root}") for root in tree.roots]
    flags = compile_flags.list_tensorflow_flags(target, folders)
    flags += [compile_flags.NO_DEPRECATIONS, "-idirafter", f"{home}/{include_tree.LAST}"]
    if target.soname:
        flags += [f"-specs={home}/gcc.specs", "-Wno-unused-command-line-argument"]
    return flags


def _find_cxx_driver(host: Compiler) -> list[str]:
    """Returns the compiler's command with g++ for gcc and the like, where that is installed."""

    def replace(word: str) -> str:
        sibling = re.sub(r"\b(gcc|clang|cc)(?=[-.\d]*$)", lambda name: _CXX_DRIVERS[name[1]], word)
        return sibling if shutil.which(sibling) else word

    return list(map(replace, host.command))


def list_flags(flags: Settings, with_compiler: bool, xla: bool = False) -> Flags:
    settings = choices.resolve(flags, repository.find_root()).settings
    target = tensorflow.probe(settings)
    compiling, linking = _list_compile_flags(target), compile_flags.list_link_flags(target, xla)
    if not (with_compiler or settings.hermetic):
        return Flags([], compiling, linking)
    host = compiler.adapt_to(ToolFinder(settings).find_compiler(), target)
    own_compiling, own_linking = compile_flags.list_compiler_flags(target, host)
    if settings.hermetic:
        return Flags(_find_cxx_driver(host), own_compiling + compiling, own_linking + linking)
    # The other flags suit any compiler, so what only this one takes is part of its command.
    return Flags(_find_cxx_driver(host) + own_compiling, compiling, linking)
