"""Finds registrations that the linker dropped, and ops that have no kernel.

A linker takes an object from a static library only if other code uses one of its symbols. Nothing
uses those of a source that only registers a kernel, so the linker drops it, and says nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.binary import elf, static_libraries
from tfop.catalogue.findings import Finding, make_finding
from tfop.facts import Loaded, LoadTest
from tfop.formats import Role
from tfop.util import events

# These names are searched for in a file's bytes, which works for ELF, Mach-O and PE alike.
_FOR_KERNELS = [b"kernel_factory17OpKernelRegistrar12InitInternal", b"TF_RegisterKernelBuilder"]
_FOR_OPS = [b"11register_op19OpDefBuilderWrapper", b"11register_op20OpDefBuilderReceiver"]
_FOR_OPS += [b"TF_RegisterOpDefinition"]
_FOR_XLA = [b"10tensorflow14XlaOpRegistrar"]
# gcc and clang put a source's global constructors into one function, whose name starts so.
_INITIALISER = re.compile(rb"_GLOBAL__sub_I_[^\0]+\0")
_ELSEWHERE = b"tfop-kernels-elsewhere"  # toolchain/cpu_features.h leaves this note on request.


class Registrant(NamedTuple):
    """An object that registers ops or kernels, and that the linker was free to drop."""

    name: str
    content: bytes

    def mentions(self, ops: Collection[str]) -> bool:
        return any(f"{op}\0".encode() in self.content for op in ops)

    def calls(self, functions: list[bytes]) -> bool:
        return any(function in self.content for function in functions)


def _read_objects(name: str, path: Path) -> Iterator[Registrant]:
    if static_libraries.is_archive(path):
        for member, content in static_libraries.read_members(path):
            yield Registrant(f"{name} ({member})", content)
    elif path.is_file():
        yield Registrant(f"{name} ({path.name})", path.read_bytes())


def list_registrants(droppable: Sequence[tuple[str, Path]]) -> list[Registrant]:
    """Picks them from archives and objects, each given with the name that the user knows."""
    return [
        member
        for name, path in droppable
        for member in _read_objects(name, path)
        if member.calls(_FOR_KERNELS + _FOR_OPS + _FOR_XLA)
    ]


def _find_outnumbered(
    library: Path, registrants: list[Registrant], kept: Sequence[Path]
) -> set[bytes]:
    """Returns the initialisers that the library has less often than its inputs do.

    Two sources of one name, such as cpu/kernel.cc and gpu/kernel.cc, give theirs the same name.
    """
    contents = {member.content for member in registrants} | {path.read_bytes() for path in kept}
    wanted = Counter(name for one in contents for name in set(_INITIALISER.findall(one)))
    repeated = [name for name, count in wanted.items() if count > 1]
    symbols = elf.Library(library).list_all_symbols() if repeated and elf.is_elf(library) else []
    # Link-time optimisation gives the second of two names a number.
    counts = {name: sum(one.startswith(name[:-1]) for one in symbols) for name in repeated}
    return {name for name, count in counts.items() if 0 < count < wanted[name]}


def check_dropped(
    libraries: Mapping[str, Path],
    registrants: list[Registrant],
    kept: Sequence[Path],
    test: LoadTest,
) -> list[Finding]:
    """Returns a finding if the one library lacks registrants that it needs, and warns of others.

    `kept` are the objects that the linker had to take.
    """
    if not registrants:
        return []
    ((name, path),) = libraries.items()
    linked = set(_INITIALISER.findall(path.read_bytes()))
    outnumbered = _find_outnumbered(path, registrants, kept)

    def is_dropped(member: Registrant) -> bool:
        # A stripped library names no initialiser. Then only the op that is left without a kernel
        # shows what happened.
        has_only_kernels = member.calls(_FOR_KERNELS) and not member.calls(_FOR_OPS)
        if has_only_kernels and member.mentions(test.ops_without_kernel):
            return True
        own = _INITIALISER.findall(member.content)
        return bool(linked and own) and (linked - outnumbered).isdisjoint(own)

    dropped = list(filter(is_dropped, registrants))
    ops = {op for library in test.libraries for op in library.ops}
    ops |= {kernel.op for library in test.libraries for kernel in library.kernels}
    # An archive may hold the kernels of other libraries too, beside a helper that this one wants.
    is_harmless = ops and not test.ops_without_kernel
    if dropped and (not is_harmless or any(member.mentions(ops) for member in dropped)):
        names = list(dict.fromkeys(member.name for member in dropped))
        return [make_finding("registration-dropped", names, library=name)]
    for member in dropped:
        events.report(
            "warning",
            f"The linker left the ops or kernels of {member.name} out of {name}. If you want "
            "them, link that whole: with `alwayslink = True` in Bazel, or else --whole-archive.",
        )
    return []


def is_excused(path: Path) -> bool:
    """Returns whether a library says that this build of it may lack its ops' kernels."""
    return _ELSEWHERE in path.read_bytes()


def check_ops(libraries: Sequence[Loaded], without_kernel: Collection[str]) -> list[Finding]:
    """Returns a finding for each library that defines some of these ops."""
    findings = []
    for library in libraries:
        if ops := [op for op in library.ops if op in without_kernel]:
            findings.append(make_finding("op-without-kernel", ops, library=library.name))
    return findings


def check_wheel(test: LoadTest, root: Path, roles: Mapping[str, Role]) -> list[Finding]:
    """Returns the ops that lack kernels although the whole wheel at `root` is loaded."""
    if not test.ops_without_kernel or "unchecked-op" in roles.values():
        return []  # A library that was not loaded may hold any kernel.
    if any(_FOR_XLA[0] in (root / library.name).read_bytes() for library in test.libraries):
        return []  # TensorFlow does not list XLA's kernels.
    needing = [
        library
        for library in test.libraries
        if roles.get(library.name) != "op-or-empty" and not is_excused(root / library.name)
    ]
    return check_ops(needing, test.ops_without_kernel)
