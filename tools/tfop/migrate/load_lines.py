"""Finds each call of tf.load_op_library, and writes the lines that should take its place."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from tfop.migrate import old_content, starlark, survey
from tfop.migrate.survey import Files
from tfop.util import textfiles
from tfop.util.files import walk_project
from tfop.util.quoting import quote_string
from tfop.wheel.verify import imports

_NAMES_LIBRARY = re.compile(r"""\w\.so["']""")
_CALL_LINES = 4  # A call's argument lies within so many lines of it.


def _list_loaders(files: Files) -> dict[str, str]:
    """Returns the folder of each op library's loader, by the library's path."""
    loaders = {}
    for package, call in survey.list_build_calls(files):
        is_tfops = starlark.name_function(call) == "op_py_library"
        for text in starlark.list_arguments(call, "ops") if is_tfops else []:
            label = starlark.parse_label(text, package) or starlark.Label("", package, text)
            loaders[label.path.removesuffix(".so") + ".so"] = package
    return loaders


def _read_prefix(files: Files) -> str:
    """Returns the wheel's `strip_prefix`."""
    statements = (one for name in survey.BUILDS for one in survey.list_statements(files, name))
    calls = starlark.list_calls(statements)
    wheels = (call for call in calls if starlark.name_function(call) == "op_wheel")
    return next(
        (one for call in wheels for one in starlark.list_arguments(call, "strip_prefix")), ""
    )


def _format_lines(prefix: str, library: str, home: str, is_exact: bool) -> list[str]:
    module = posixpath.relpath(home or ".", prefix or ".").replace("/", ".")
    call = f"load({quote_string(posixpath.relpath(library, home))})"
    if is_exact:
        return [f"from {module}._tfop_loader import load", call]
    return [
        f"from {module}._tfop_loader import load, load_all",
        f"load(PATH), with a path from {home}/ on, as in {call}; or load_all()",
    ]


def _list_candidates(libraries: list[str], call: str, module: str) -> list[str]:
    """Returns the libraries that the call names, or else those that its module does, or all."""
    in_call = [one for one in libraries if posixpath.basename(one) in call]
    if in_call or _NAMES_LIBRARY.search(call):  # It may name one that no loader serves.
        return in_call
    return [one for one in libraries if posixpath.basename(one) in module] or libraries


def list_notes(files: Files, root: Path) -> list[str]:
    """Returns a note for each such call in a Python package."""
    loaders, prefix = _list_loaders(files), _read_prefix(files)
    modules = [
        path
        for path in walk_project(root)
        if path.suffix == ".py"
        and path.is_file()
        and old_content.find_top_package(root, path.parent.relative_to(root).as_posix())
    ]
    notes = []
    for path, line in imports.list_direct_loads(modules, list(map(posixpath.basename, loaders))):
        name, lines = path.relative_to(root).as_posix(), textfiles.read_text(path).split("\n")
        call = "\n".join(lines[line - 1 : line + _CALL_LINES])
        candidates = _list_candidates(list(loaders), call, "\n".join(lines))
        note = f"{name}:{line}: loads an op library by its path. A wheel for several TensorFlows"
        if not candidates:
            advice = "List the library in the `ops` of an op_py_library in its Python package."
            notes.append(f"{note} needs tfop's loader there. {advice}")
            continue
        library = max(candidates, key=lambda one: len(posixpath.commonpath([one, name])))
        new = _format_lines(prefix, library, loaders[library], len(candidates) == 1)
        notes.append("\n  ".join([f"{note} needs this import and call in its place:", *new]))
    return notes
