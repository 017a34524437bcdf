"""Reads Starlark with Python's parser, whose grammar includes Starlark's."""

from __future__ import annotations

import ast
import contextlib
import functools
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tfop.errors import InputError

_LABEL = re.compile(r"(?:@@?([\w.-]*))?(?://([^:\s]*))?(?::(\S+))?")


class Label(NamedTuple):
    repository: str  # Empty for the workspace itself.
    package: str
    name: str

    @property
    def in_repository(self) -> str:
        return f"//{self.package}:{self.name}"

    @property
    def path(self) -> str:
        return posixpath.join(self.package, self.name)

    def __str__(self) -> str:
        return f"@{self.repository}{self.in_repository}"


def parse_label(text: str, package: str = "") -> Label | None:
    """Returns the label that a string is, in a file of `package`."""
    match = _LABEL.fullmatch(text)
    if not match or not any(match.groups()):
        return None
    repository, written, name = match.groups()
    if written is None:
        return Label(repository, "", repository) if repository else Label("", package, name)
    return Label(repository or "", written, name or posixpath.basename(written))


@functools.cache
def parse(name: str, data: bytes) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(data.decode("latin-1")).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = f"{name} is not valid Starlark: {error}."
        raise InputError(cause, "Correct that line, and save the file as UTF-8.") from None


def parse_if_valid(name: str, data: bytes) -> list[ast.stmt]:
    """Returns no statements for a template or a broken file. Bazel reports one that is in use."""
    with contextlib.suppress(InputError):
        return parse(name, data)
    return []


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))


def read_string(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def list_strings(nodes: Iterable[ast.AST]) -> list[str]:
    return list(filter(None, map(read_string, walk(nodes))))


def list_labels(nodes: Iterable[ast.AST], package: str = "") -> list[Label]:
    labels = (parse_label(text, package) for text in list_strings(nodes))
    return [label for label in labels if label]


def list_variables(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in walk(nodes) if isinstance(node, ast.Name)}


def list_calls(nodes: Iterable[ast.AST]) -> list[ast.Call]:
    return [node for node in walk(nodes) if isinstance(node, ast.Call)]


def read_call(statement: ast.stmt) -> ast.Call | None:
    """Returns the call that a statement consists of."""
    value = statement.value if isinstance(statement, ast.Expr) else None
    return value if isinstance(value, ast.Call) else None


def name_function(call: ast.Call) -> str:
    """Returns `f` for a call of f or of native.f."""
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def list_arguments(call: ast.Call, keyword: str) -> list[str]:
    """Returns the strings in a keyword argument."""
    return list_strings(argument for argument in call.keywords if argument.arg == keyword)


def read_name(call: ast.Call) -> str:
    """Returns the `name` that a call gives, if that is a plain string."""
    return "".join(read_string(key.value) for key in call.keywords if key.arg == "name")


class Load(NamedTuple):
    file: Label
    names: dict[str, str]  # Each name here, with its name in that file.


def read_load(statement: ast.stmt, package: str = "") -> Load | None:
    call = read_call(statement)
    if not call or name_function(call) != "load" or not call.args:
        return None
    text = read_string(call.args[0])
    names = {name: name for name in map(read_string, call.args[1:])}
    names |= {str(alias.arg): read_string(alias.value) for alias in call.keywords}
    return Load(parse_label(text, package) or Label("", package, text), names)
