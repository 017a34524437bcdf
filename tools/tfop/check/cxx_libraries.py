"""Finds code that was compiled with the other of Linux's C++ libraries, libstdc++ and libc++."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tfop import releases
from tfop.binary import elf, mangling, tensorflow_names
from tfop.catalogue.findings import Finding, make_finding
from tfop.check.resolver import Resolver, Scope
from tfop.facts import TensorFlow

_MOST_SEARCHES = 24
_SYMBOL = re.compile(rb"\0(_Z\w+)(?=\0)")  # In a table of strings.
_PERSONALITY = "__gxx_personality_v0"  # Every C++ runtime has this function.
_RUNTIME_NAME = re.compile(r"lib(std)?c\+\+")


def is_of_other_library(target: TensorFlow, symbol: str) -> bool:
    """Returns whether a symbol names types of the C++ library that TensorFlow does not have."""
    return bool(target.cxx_library) and mangling.find_cxx_library(symbol) not in (
        None,
        target.cxx_library,
    )


def list_notes(target: TensorFlow, library: elf.Library) -> list[str]:
    """Warns of a second class named absl::string_view, in a sentence that lacks its subject.

    From C++17 on, that name is an alias of std::string_view in TensorFlow's headers, so no symbol
    has it. One that does comes from a source with a class of its own. The linker notices a plain
    call between the two, but not a virtual one. It is no error, since the two may never meet.
    """
    if not target.abseil or target.cxx_standard.endswith(("11", "14")):
        return []
    names = library.read_section(".strtab") or library.read_section(".dynstr")
    place = names.find(b"4absl11string_view")
    if place < 0:
        return []
    symbol = names[names.rfind(b"\0", 0, place) + 1 : names.find(b"\0", place)]
    example = mangling.demangle(symbol.decode(errors="replace"))
    return [
        f"has a class absl::string_view of its own, as in {example}. "
        f"In TensorFlow {target.version} that name means std::string_view, so a call that passes "
        "one for the other can crash. Remove that class, and include absl/strings/string_view.h."
    ]


def name_other(target: TensorFlow) -> str:
    return releases.LIBSTDCXX_NAME if target.holds_libcxx else releases.LIBCXX_NAME


def explain(target: TensorFlow, symbols: Sequence[str]) -> Finding:
    """Reports missing symbols that name the other library's types."""
    entry = "cxx-library/needs-libcxx" if target.holds_libcxx else "cxx-library/needs-libstdcxx"
    return make_finding(entry, list(map(mangling.demangle, symbols)), target=target)


def _list_namesakes(data: bytes, symbol: str) -> Iterator[str]:
    """Returns the symbols in a file that have this one's name, with any parameters."""
    parts = mangling.parse(symbol).parts
    start = symbol[: symbol.find(parts[-1]) + len(parts[-1])] if parts else symbol
    return map(bytes.decode, re.findall(re.escape(start.encode()) + rb"\w*", data))


def _report_prebuilt(target: TensorFlow, path: Path, symbols: Iterable[str]) -> Finding:
    names, other = list(map(mangling.demangle, symbols)), name_other(target)
    return make_finding("cxx-library/prebuilt", names, file=path.name, other=other, target=target)


def explain_prebuilt(
    target: TensorFlow, symbols: Sequence[str], files: Sequence[Path]
) -> list[Finding]:
    """Finds the libraries and archives whose other C++ library makes symbols go missing.

    Such a file either needs one of those symbols, or has it with the other library's types.
    """
    if not symbols:
        return []
    findings, symbols = [], symbols[:_MOST_SEARCHES]
    for path in files:
        data = path.read_bytes()
        explained = [
            symbol
            for symbol in symbols
            if any(is_of_other_library(target, other) for other in _list_namesakes(data, symbol))
            and (f"{symbol}\0".encode() in data) == is_of_other_library(target, symbol)
        ]
        if explained:
            findings.append(_report_prebuilt(target, path, explained))
    return findings


def _is_from_gcc(data: bytes) -> bool:
    """Tells by the notes that compilers leave in a file. Only clang's code has libc++."""
    return b"GCC: (" in data and b"clang version" not in data and b"St3__1" not in data


def _may_pass_objects(symbol: str) -> bool:
    """Returns whether a symbol is more than a plain function of numbers and pointers to them."""
    plain = re.fullmatch(r"_Z(\d+)(\w+)", symbol)
    return not plain or not re.fullmatch(r"[a-zKPRV]+", plain[2][int(plain[1]) :])


def _check_archives(resolver: Resolver, library: elf.Library) -> list[Finding]:
    """Finds C++ from gcc that was linked into the op.

    No symbol need be missing then: a struct of the user's has the same name with either library's
    string in it, and another layout.
    """
    findings = []
    linked = set(_SYMBOL.findall(library.path.read_bytes())) if resolver.archives else set()
    for path in resolver.archives:
        data = path.read_bytes()
        shared = sorted(linked.intersection(_SYMBOL.findall(data))) if _is_from_gcc(data) else []
        if risky := list(filter(_may_pass_objects, map(bytes.decode, shared))):
            findings.append(_report_prebuilt(resolver.tensorflow, path, risky))
    return findings


def _throws_with_gccs_unwinder(library: elf.Library) -> bool:
    return any(
        symbol.name.startswith("_Unwind_") or symbol.name == "__cxa_throw"
        for symbol in library.imports
        if (symbol.version or "").startswith(("GCC_", "CXXABI_"))
    )


def _check_shared_library(
    target: TensorFlow, other: elf.Library, called: list[str]
) -> list[Finding]:
    """Checks a library that the op links, and of which it calls the C++ functions `called`."""
    if other.defines(_PERSONALITY) and not _RUNTIME_NAME.match(other.path.name):
        # Its own calls and TensorFlow's then reach whichever of the two runtimes comes first.
        return [make_finding("cxx-library/exported-runtime", file=other.path.name)]
    if called and _throws_with_gccs_unwinder(other):  # The op catches with TensorFlow's unwinder.
        names = list(map(mangling.demangle, called))
        return [make_finding("cxx-library/second-runtime", names, file=other.path.name)]
    risky = list(filter(_may_pass_objects, called))
    is_mixed = risky and _is_from_gcc(other.path.read_bytes())
    return [_report_prebuilt(target, other.path, risky)] if is_mixed else []


def check_one_runtime(resolver: Resolver, scope: Scope) -> list[Finding]:
    """Finds what would load beside TensorFlow's libc++, and then crash or misread objects."""
    library, *others = scope.libraries
    if not resolver.tensorflow.holds_libcxx or resolver.framework not in others:
        return []
    names = [symbol.name for symbol in library.imports if symbol.name.startswith("_Z")]
    if not any("St3__1" in name for name in names):
        return []  # It uses TensorFlow's C API alone, and has a runtime of its own.
    names = [name for name in names if not resolver.framework.defines(name)]
    findings = _check_archives(resolver, library)
    for other in others:
        if not tensorflow_names.is_library(other.path.name):
            called = list(filter(other.defines, names))
            findings += _check_shared_library(resolver.tensorflow, other, called)
    return findings
