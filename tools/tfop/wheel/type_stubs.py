"""Writes type stubs for the ops that each package's loader gives."""

from __future__ import annotations

import os
import re
from pathlib import Path

from tfop.binary.contents import Contents
from tfop.facts import Function, Loaded
from tfop.util.files import read_if_present
from tfop.util.quoting import quote_string

_NAME = "_tfop_loader.pyi"
_HEAD = '''"""What `load` gives for each op library. tfop made this from the ops' definitions."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

import tensorflow as tf

def __getattr__(name: str) -> Any: ...
def load_all() -> dict[str, Any]:
    """Loads every op library of the wheel, and returns each by the name that `load` takes."""
'''
_ATTRIBUTES = {"string": "str | bytes", "int": "int", "float": "float", "bool": "bool"}
_ATTRIBUTES |= {"type": "tf.DType", "name": "str | None"}


def _annotate(kind: str) -> str:
    listed = re.fullmatch(r"list\((\w+)\)", kind)
    return f"Sequence[{_annotate(listed[1])}]" if listed else _ATTRIBUTES.get(kind, "Any")


def _render_result(function: Function, owner: str) -> tuple[str, list[str]]:
    """Returns the annotation, and the lines that define it."""
    kinds = {
        name: "list[tf.Tensor]" if is_list else "tf.Tensor"
        for name, is_list in function.outputs.items()
    }
    if len(kinds) < 2:
        return next(iter(kinds.values()), "Any"), []
    name = f"{owner}{function.op}"
    fields = ", ".join(f"({quote_string(field)}, {kind})" for field, kind in kinds.items())
    return name, [f"{name} = NamedTuple({quote_string(name)}, [{fields}])"]


def _render_class(functions: list[Function], owner: str) -> list[str]:
    results, body = [], []
    for function in functions:
        result, lines = _render_result(function, owner)
        results += lines
        parameters = [
            f"{name}: {_annotate(kind)}{' = ...' if name in function.optional else ''}"
            for name, kind in function.parameters.items()
        ]
        for name, start in ((function.name, []), (function.op, ["*"])):
            body += ["    @staticmethod"]
            body += [f"    def {name}({', '.join(start + parameters)}) -> {result}:"]
            body += [f"        {quote_string(function.doc)}"]
    if all(function.name != "supports_jit" for function in functions):
        body += ["    @staticmethod", "    def supports_jit(*ops: str) -> bool: ..."]
    return ["", *results, f"class {owner}:", *body]


def _render_stub(libraries: dict[str, list[Function]]) -> str:
    lines, overloads = [], []
    for index, (name, functions) in enumerate(sorted(libraries.items())):
        lines += _render_class(functions, f"_Ops{index}")
        overloads.append(f"def load(name: Literal[{quote_string(name)}]) -> _Ops{index}: ...")
    overloads.append("def load(name: str) -> Any: ...")
    return _HEAD + "\n".join([*lines, "", *(f"@overload\n{line}" for line in overloads), ""])


def is_generated(path: Path) -> bool:
    """Returns whether a file is a stub of tfop's, such as `tfop develop` puts among the sources."""
    return path.name == _NAME and "tfop made this" in read_if_present(path).partition("\n")[0]


def render(contents: Contents, libraries: list[Loaded]) -> dict[Path, str]:
    """Returns the stub of each loader that has ops, by its path below the root of `contents`."""
    root, stubs = contents.root, {}
    for record, variants in contents.records.items():
        folders = [os.path.normpath(record.parent / variant.folder) for variant in variants]
        own = {}
        for library in libraries:
            path = root / library.name
            for home in [str(record.parent)] if path in contents.stable_libraries else folders:
                if library.functions and path.is_relative_to(home):
                    own[str(path.relative_to(home))] = library.functions
        if own:
            stubs[record.with_name(_NAME)] = _render_stub(own)
    return stubs


def write(contents: Contents, libraries: list[Loaded]) -> None:
    """Adds stubs to the packages of an unpacked wheel, unless they bring their own."""
    files = render(contents, libraries)
    for stub in list(files):
        # PEP 561 wants the mark in the outermost package that is no namespace.
        folders = [folder for folder in stub.parents if contents.root in folder.parents]
        packages = [folder for folder in folders if (folder / "__init__.py").exists()]
        files |= {package / "py.typed": "" for package in packages[-1:] or folders[:1]}
    for path, text in files.items():
        if not os.path.lexists(path):
            path.write_text(text, encoding="utf-8")
