"""Changes single words and arguments in a Starlark file, and leaves every other byte as it is."""

from __future__ import annotations

import ast
import itertools
import os
import re
from typing import Union

from tfop.migrate import starlark
from tfop.util.quoting import quote_starlark

_Placed = Union[ast.expr, ast.stmt, ast.keyword]
_COMMA = re.compile(rb"[ \t]*,?[ \t]*")
_REST_OF_LINE = re.compile(rb"(#[^\r\n]*)?\r?\n")
_BEFORE_ON_LINE = re.compile(rb"(?:\A|(?<=\n))[ \t]*\Z")


class Editor:
    """Collects edits by the nodes of a file, and `finish` then makes them all."""

    def __init__(self, name: str, data: bytes) -> None:
        self.statements = starlark.parse_if_valid(name, data)
        self._data, self._lines = data, data.splitlines(keepends=True)
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]
        self._edits: list[tuple[int, int, str]] = []

    def _locate(self, line: int, column: int) -> int:
        # The parser reads each byte as a letter, and counts columns in those letters' UTF-8.
        before = self._lines[line - 1].decode("latin-1").encode()[:column]
        return self._starts[line - 1] + len(before.decode())

    def _find_span(self, node: _Placed) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        start = self._locate(node.lineno, node.col_offset)
        return start, self._locate(node.end_lineno, node.end_col_offset)

    def read(self, node: _Placed) -> bytes:
        return self._data[slice(*self._find_span(node))]

    def replace(self, node: _Placed, text: str) -> None:
        self._edits.append((*self._find_span(node), text))

    def remove(self, item: _Placed) -> None:
        """Removes an argument or an element with its comma, and any lines of its own."""
        start, end = self._find_span(item)
        comma = _COMMA.match(self._data, end)
        end = comma.end() if comma else end
        before = _BEFORE_ON_LINE.search(self._data[:start])
        after = _REST_OF_LINE.match(self._data, end)
        self._edits.append(
            (before.start(), after.end(), "") if before and after else (start, end, "")
        )

    def _insert_before(self, item: _Placed, text: str) -> None:
        """Adds an argument or an element. It gets a line of its own if `item` has one."""
        start = self._find_span(item)[0]
        if before := _BEFORE_ON_LINE.search(self._data[:start]):
            self._edits.append((before.start(), before.start(), f"{before[0].decode()}{text},\n"))
        else:
            self._edits.append((start, start, f"{text}, "))

    def add_to_list(self, call: ast.Call, keyword: str, label: str) -> None:
        """Adds a label to a list that a call takes. The call must have another keyword."""
        value = next((one.value for one in call.keywords if one.arg == keyword), None)
        listed = quote_starlark([label])
        if value is None:
            self._insert_before(call.keywords[-1], f"{keyword} = {listed}")
        elif isinstance(value, ast.List) and value.elts:
            self._insert_before(value.elts[0], quote_starlark(label))
        elif isinstance(value, ast.List):
            self.replace(value, listed)
        else:
            start, end = self._find_span(value)
            brackets = "()" if isinstance(value, (ast.IfExp, ast.BoolOp)) else ("", "")
            self._edits += [(start, start, brackets[0]), (end, end, f"{brackets[1]} + {listed}")]

    def add_load(self, file: str, names: dict[str, str]) -> None:
        """Loads names from a file. `names` maps each name here to the one that it has there."""
        plain = [quote_starlark(name) for name in sorted(names) if names[name] == name]
        aliases = [f"{name} = {quote_starlark(old)}" for name, old in names.items() if old != name]
        for statement in self.statements:
            load, call = starlark.read_load(statement), starlark.read_call(statement)
            if load and call and str(load.file) == file and len(call.args) > 1:
                new = [word for word in plain if word[1:-1] not in load.names] + aliases
                end = self._find_span(call.args[-1])[1]
                self._edits.append((end, end, "".join(f", {word}" for word in new)))
                return
        line = f"load({', '.join([quote_starlark(file), *plain, *aliases])})\n"
        code = [
            one for one in self.statements if not starlark.read_string(getattr(one, "value", one))
        ]
        if not code:
            gap = "" if self._data[-1:] in (b"", b"\n") else "\n"
            self._edits.append((len(self._data), len(self._data), gap + line))
            return
        # The comments just above a statement stay with it.
        index = code[0].lineno - 1
        while index and self._lines[index - 1].startswith(b"#"):
            index -= 1
        index = index or code[0].lineno - 1  # But those at the very top are the file's licence.
        gap = "" if starlark.read_load(code[0]) else "\n"
        self._edits.append((self._starts[index], self._starts[index], line + gap))

    def finish(self) -> bytes:
        line_end = b"\r\n" if b"\r\n" in self._data else b"\n"
        pieces, position = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self._data[position:start], os.fsencode(text).replace(b"\n", line_end)]
            position = end
        return b"".join([*pieces, self._data[position:]])
