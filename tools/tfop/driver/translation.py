"""Reads what a compiler's `-E -dD` prints, and describes the precompiled header by it."""

from __future__ import annotations

import bisect
import collections
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from . import declarations
from .declarations import STRING, WORD, Declaration

# The header is made with this macro, and serves sources without it too: it only adds code.
THREADS = "EIGEN_USE_THREADS"
DIRECTIVE = re.compile(r"\n(#(?:define|undef) (\w+).*)")
_MARKER = re.compile(r'\n# (\d+) "(.*)"( [12])?.*')
_NOT_CODE = re.compile(rf"{STRING}|/\*(?s:.*?)\*/|//.*|#\s*include\s*<.*>")


class Piece(NamedTuple):
    """Output of one file, up to where it includes another."""

    path: str
    line: int  # In that file.
    is_new: bool  # Whether the piece before it included it.
    start: int
    end: int


def pieces(text: str) -> list[Piece]:
    heads: list[tuple[str, int, bool, int]] = []
    for marker in _MARKER.finditer(text):
        if marker[3] or not heads or marker[2] != heads[-1][0]:
            heads.append((marker[2], int(marker[1]), marker[3] == " 1", marker.start()))
    ends = [head[3] for head in heads[1:]] + [len(text)]
    return [Piece(*head, end) for head, end in zip(heads, ends)]


def is_predefined(piece: Piece) -> bool:
    return piece.path.startswith("<")


def predefined(text: str, parts: list[Piece]) -> dict[str, str]:
    """Returns the macros of the compiler and its command line."""
    early = "".join(text[part.start : part.end] for part in parts if is_predefined(part))
    found = {name: line for line, name in DIRECTIVE.findall(early)}
    return {name: line for name, line in found.items() if line.startswith("#define")}


def code_of(path: str) -> str:
    """Returns a file without its comments and strings. Its lines keep their numbers."""
    text = Path(path).read_text("latin-1")
    return _NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), text)


def _table(rows: Iterable[tuple[str, Any]]) -> str:
    grouped: dict[str, list[Any]] = {}
    for key, value in rows:
        grouped.setdefault(key, []).append(value)
    return "\n".join(sorted(f"{key} {json.dumps(values)}" for key, values in grouped.items()))


def _macros(text: str, parts: list[Piece]) -> list[tuple[str, str]]:
    """Returns each #define and #undef under its macro's name, less those that are undone.

    Files that are read again and again, such as protobuf's port_def.inc, set macros for a while and
    put the earlier ones back. They do so after the precompiled header too.
    """
    entered = collections.Counter(part.path for part in parts if part.is_new)
    found = [
        (name, line, entered[part.path] > 1)
        for part in parts
        for line, name in DIRECTIVE.findall(text, part.start, part.end)
    ]
    last = {name: line for name, line, repeats in found if repeats}
    undone = {name for name, line in last.items() if line.startswith("#undef")}
    return [(name, line) for name, line, repeats in found if not (repeats and name in undone)]


def describe(text: str, options: list[str]) -> str:
    """Returns the text of a `Description`, for the preprocessed header."""
    parts = pieces(text)
    files = sorted({part.path for part in parts if Path(part.path).is_file()})
    body = "".join(text[part.start : part.end] for part in parts if not is_predefined(part)) + "\n"
    words = {word for path in files for word in WORD.findall(code_of(path))}
    imported = sorted(declarations.imported(body, lead="\n"))  # Indented ones are in functions.
    sections = [
        json.dumps([options, files, predefined(text, parts), imported]),
        "\n".join(dict.fromkeys(line for line in body.split("\n") if not line.startswith("# "))),
        "\n".join(sorted(f"{word} []" for word in words)),
        _table(_macros(text, parts)),
        _table((each.name, each[1:]) for each in declarations.find(body)),
    ]
    return "\0".join(sections)


class Description:
    """What the precompiled header holds. Every compile reads it, so its tables stay sorted text."""

    def __init__(self, text: str) -> None:
        facts, lines, *tables = text.split("\0")
        self.options: list[str]
        self.files: list[str]
        self.predefined: dict[str, str]
        self.imported: list[str]
        self.options, self.files, self.predefined, self.imported = json.loads(facts)
        self.lines = set(lines.split("\n"))
        self._words, self._macros, self._names = (table.split("\n") for table in tables)

    @staticmethod
    def _row(table: list[str], key: str) -> Any:
        index = bisect.bisect(table, key + " ")
        name, _, value = table[index].partition(" ") if index < len(table) else ("", "", "")
        return json.loads(value) if name == key else None

    def mentions(self, word: str) -> bool:
        return word != THREADS and self._row(self._words, word) is not None

    def directives(self, macro: str) -> list[str]:
        """Returns each #define and #undef of the macro, in order."""
        return [] if macro == THREADS else self._row(self._macros, macro) or []

    def declarations(self, name: str) -> list[Declaration]:
        return [Declaration(name, *rest) for rest in self._row(self._names, name) or []]
