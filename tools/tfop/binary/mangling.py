"""Reads C++ symbol names, which compilers encode ("mangle") as the Itanium ABI says."""

from __future__ import annotations

import ctypes
import functools
import re
from typing import Any, NamedTuple

_MAX_LENGTH = 1000  # The demangler recurses, and its output can grow exponentially.
_LIBSTDCXX_NAME = re.compile(
    r"std::(?!initializer_list)(\w+<|(string|[io]stream|ios_base|locale|thread)\b|_[A-Z_])"
)


class Name(NamedTuple):
    """The qualified name in a symbol."""

    namespace: str  # The outermost one, or "".
    parts: tuple[str, ...]  # The mangled names inside it, without Abseil's release.

    @property
    def text(self) -> str:
        return "".join(self.parts)


def parse(symbol: str) -> Name:
    """Returns a symbol's qualified name, up to any template arguments."""
    start = re.match(r"_Z(?:T[VISHW]|GV|Thn?\d+_)?(N[rVKRO]*)?", symbol)
    if not start:
        return Name("", ())
    position, parts = start.end(), []
    while length := re.compile(r"\d{1,4}").match(symbol, position):
        end = length.end() + int(length[0])
        parts.append(symbol[position:end])
        position = end
        if not start[1]:
            return Name("", tuple(parts))
    if special := re.compile(r"[CD]\d|[a-z][a-zA-Z]").match(symbol, position):
        parts.append(special[0])  # A constructor, destructor or operator.
    if symbol.startswith(("St", "Ss", "Sa", "So", "Si"), start.end()):
        return Name("std", ())
    inner = [part for part in parts[1:] if not re.match(r"\d+lts_", part)]
    return Name(parts[0].lstrip("0123456789") if parts else "", tuple(inner))


def find_abseil_release(text: str) -> str | None:
    """Returns the Abseil release that a symbol names, such as lts_20230802."""
    if namespace := re.search(r"4absl(\d\d)(lts_\w+)", text):
        return namespace[2][: int(namespace[1])]
    # Its C functions have no namespace, and Microsoft's compiler puts a namespace last.
    other = re.search(r"\bAbsl\w+_(lts_[\d_]+)|(lts_[\d_]+)@absl@", text)
    return other[1] or other[2] if other else None


@functools.cache
def _open_demangler() -> Any:
    """Returns the C++ runtime's own demangler, or None if there is none."""
    for name in ("libstdc++.so.6", "libc++abi.dylib"):
        try:
            function = ctypes.CDLL(name)["__cxa_demangle"]
        except (OSError, AttributeError):
            continue
        function.restype = ctypes.c_char_p
        return function
    return None


@functools.cache
def demangle(symbol: str) -> str:
    """Returns a symbol as C++ spells it, or unchanged if it cannot be demangled."""
    function = _open_demangler() if symbol.startswith("_Z") and len(symbol) < _MAX_LENGTH else None
    readable = function(symbol.encode(), None, None, None) if function else None
    return readable.decode(errors="replace") if readable else symbol


def strip_string_abi(symbol: str) -> str:
    """Returns a spelling of the symbol that is the same under both std::string ABIs."""
    text = re.sub(r" |\[abi:cxx11\]|__cxx11::", "", demangle(symbol))
    return text.replace("basic_string<char,std::char_traits<char>,std::allocator<char>>", "string")


def strip_standard(symbol: str) -> str:
    """Returns a spelling of the symbol that is also the same under C++14 and C++17.

    From C++17 on, Abseil's string_view, optional and variant are the standard library's.
    """
    text = strip_string_abi(symbol)
    text = text.replace("basic_string_view<char,std::char_traits<char>>", "string_view")
    return re.sub(r"absl::(lts_\w+::)?(?=string_view|optional|variant|any\b)", "std::", text)


def find_cxx_library(symbol: str) -> str | None:
    """Returns the C++ library whose types a symbol names, if it names any.

    libc++ keeps its types in the namespace std::__1. The few outside it, such as std::exception,
    have the same names in both libraries.
    """
    text = demangle(symbol)
    if re.search(r"St3__1|std::__1::", text):
        return "libc++"
    return "libstdc++" if "cxx11" in text or _LIBSTDCXX_NAME.search(text) else None


def has_typed_template_argument(symbol: str) -> bool:
    """Returns whether a symbol names the type of a non-type template argument.

    clang does so from version 18 on, after `Tn`, and gcc does not.
    """
    return bool(re.search(r"I\w*Tn(NSt|N[0-9S]|P|T\d*_|[a-z]L)", symbol))
