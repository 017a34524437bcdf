"""Searches the installed TensorFlow for a header, a C++ name or an op, without importing it."""

from __future__ import annotations

import ast
import difflib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tfop.util.files import read_if_present

# Where the classes that ops use are declared. Reading all headers would take many seconds.
_API_FOLDERS = """tensorflow/core/framework tensorflow/core/platform tensorflow/core/lib
tensorflow/core/util tensorflow/core/common_runtime tensorflow/stream_executor tensorflow/tsl
tensorflow/compiler/xla/stream_executor tsl xla/tsl xla/stream_executor absl"""
_COMMENT = re.compile(r"//.*")


def _walk(include: str, folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(os.path.join(include, folder)):
        folders.sort()
        start = os.path.relpath(parent, include)
        yield from (os.path.normpath(f"{start}/{name}") for name in sorted(names))


def find_headers(include: str, name: str) -> list[str]:
    """Returns the headers whose paths end in the whole of `name`, the shortest first."""
    return sorted((path for path in _walk(include, "") if f"/{path}".endswith(f"/{name}")), key=len)


def find_similar_headers(include: str, name: str) -> list[str]:
    """Returns the headers in the same folder whose names are nearly this one."""
    folder, base = os.path.split(name)
    path = os.path.join(include, folder)
    present = os.listdir(path) if os.path.isdir(path) else []
    return [f"{folder}/{other}" for other in difflib.get_close_matches(base, present, 2, 0.85)]


@functools.cache
def _read_api(include: str) -> dict[str, str]:
    paths = (path for folder in _API_FOLDERS.split() for path in _walk(include, folder))
    return {
        path: read_if_present(Path(include, path))
        for path in paths
        if path.endswith(".h") and not path.endswith(".pb.h")
    }


def find_declarations(include: str, name: str) -> list[str]:
    """Returns the headers that declare a type, a macro or a free function of this name."""
    word = re.escape(name)
    declares = re.compile(
        rf"(?m)^(?:(?:class|struct|enum(?: class)?) (?:\w+ )?{word}\b[^;\n]*$|using {word} =|"
        rf"using [\w:]+::{word};|typedef .* {word};|#\s*define {word}\b|\w[^=(\n]*[ *&]{word}\()"
    )
    return [
        path for path, text in _read_api(include).items() if name in text and declares.search(text)
    ]


def list_class_words(include: str, name: str) -> tuple[str, set[str]]:
    """Returns the header that defines a class, and the names in it that may be its members."""
    defines = re.compile(rf"(?ms)^(?:class|struct) (?:\w+ )?{re.escape(name)}\b[^;]*?\{{(.*?)^\}};")
    for path, text in _read_api(include).items():
        body = defines.search(text) if name in text else None
        if body:
            return path, set(re.findall(r"\b(\w+) ?[(;=]", _COMMENT.sub("", body[1])))
    return "", set()


@functools.cache
def list_built_in_ops(include: str) -> frozenset[str]:
    """Returns the ops of tf.raw_ops, from that module's source."""
    paths = Path(include).parent.glob("_api/v?/raw_ops/__init__.py")
    trees = (ast.parse(read_if_present(path)) for path in paths)
    imports = (node for tree in trees for node in tree.body if isinstance(node, ast.ImportFrom))
    return frozenset(alias.name for node in imports for alias in node.names)
