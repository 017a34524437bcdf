"""Finds code that was compiled with the other of Linux's C++ libraries, libstdc++ and libc++."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfop import releases
from tfop.binary import elf, mangling
from tfop.check.findings import Finding, make_finding
from tfop.check.resolver import Resolver, Scope
from tfop.facts import TensorFlow

_MOST_SEARCHES = 24


def is_of_other_library(target: TensorFlow, symbol: str) -> bool:
    """Returns whether a symbol names types of the C++ library that TensorFlow does not have."""
    return bool(target.cxx_library) and mangling.find_cxx_library(symbol) not in (
        None,
        target.cxx_library,
    )


def name_other(target: TensorFlow) -> str:
    return releases.LIBSTDCXX_NAME if target.holds_libcxx else releases.LIBCXX_NAME


def explain(target: TensorFlow, symbols: Sequence[str]) -> Finding:
    """Reports missing symbols that name the other library's types."""
    entry = "cxx-library/needs-libcxx" if target.holds_libcxx else "cxx-library/needs-libstdcxx"
    return make_finding(entry, list(map(mangling.demangle, symbols)), target=target)


def _list_namesakes(data: bytes, symbol: str) -> Iterator[str]:
    """Yields the symbols in a file that have this one's name, with any parameters."""
    name = mangling.parse(symbol)
    if name.parts:
        start = symbol[: symbol.find(name.parts[-1]) + len(name.parts[-1])]
        yield from map(bytes.decode, re.findall(re.escape(start.encode()) + rb"\w*", data))


def explain_prebuilt(
    target: TensorFlow, symbols: Sequence[str], files: Sequence[Path]
) -> tuple[list[Finding], list[str]]:
    """Finds the libraries and archives that have missing symbols, with the other library's types.

    Returns a finding for each such file, and the symbols that none explains.
    """
    findings, explained = [], set()
    wanted = [symbol for symbol in symbols if not is_of_other_library(target, symbol)]
    for path in files if wanted else []:
        data = path.read_bytes()
        found = [
            symbol
            for symbol in wanted[:_MOST_SEARCHES]
            if symbol.encode() + b"\0" not in data
            and any(is_of_other_library(target, other) for other in _list_namesakes(data, symbol))
        ]
        if found:
            names, other = list(map(mangling.demangle, found)), name_other(target)
            findings.append(
                make_finding(
                    "cxx-library/prebuilt", names, file=path.name, other=other, target=target
                )
            )
            explained.update(found)
    return findings, [symbol for symbol in symbols if symbol not in explained]


def _throws_with_gccs_unwinder(library: elf.Library) -> bool:
    return any(
        symbol.name.startswith("_Unwind_") or symbol.name == "__cxa_throw"
        for symbol in library.imports
        if (symbol.version or "").startswith(("GCC_", "CXXABI_"))
    )


def check_one_runtime(resolver: Resolver, scope: Scope) -> list[Finding]:
    """Finds the shared libraries whose exceptions would crash an op that uses TensorFlow's libc++.

    Such a library loads. But it throws with gcc's unwinder, and the op catches with TensorFlow's.
    No exception leaves a C function, so only a library whose C++ functions the op calls counts.
    """
    library, *others = scope.libraries
    if not resolver.tensorflow.holds_libcxx or resolver.framework not in others:
        return []
    names = [symbol.name for symbol in library.imports if symbol.name.startswith("_Z")]
    if not any("St3__1" in name for name in names):
        return []  # It uses TensorFlow's C API alone, and has a runtime of its own.
    names = [name for name in names if not resolver.framework.defines(name)]
    return [
        make_finding("cxx-library/second-runtime", called, file=other.path.name)
        for other in others
        if (called := [mangling.demangle(name) for name in names if other.defines(name)])
        and _throws_with_gccs_unwinder(other)
    ]
