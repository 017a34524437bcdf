"""Checks that nothing in a project already has one of the names that a new op needs."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from tfop.errors import InputError
from tfop.scaffold.op_kinds import NewOp
from tfop.util import textfiles
from tfop.util.files import read_if_present, walk_project

_SUFFIXES = (".c", ".cc", ".cpp", ".cu", ".cxx", ".h", ".hpp", ".inc")
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*")|/\*.*?\*/|//[^\n]*""", re.S)
_FIX = "Choose another name for the op."


def _list_bound_names(path: Path) -> set[str]:
    """Returns the names that a Python file defines or imports at its top level."""
    try:
        body = ast.parse(textfiles.read_text(path)).body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {error}.", "Correct that line.") from None
    bound_names = set()
    while body:
        node = body.pop()
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            bound_names.add(node.name)
        elif isinstance(node, ast.alias):
            bound_names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound_names.add(node.id)
        else:
            body += ast.iter_child_nodes(node)  # type: ignore[arg-type]
    return bound_names


def require_free(root: Path, package: str, op: NewOp) -> None:
    """Raises an error if a name of the op, of what it exports or of its folder is in use."""
    registration = re.compile(rf'\bREGISTER_OP\s*\(\s*"({"|".join(op.list_ops())})"')
    sources = (path for path in walk_project(root) if path.name.lower().endswith(_SUFFIXES))
    for path in sources:
        text = read_if_present(path)
        if op.name not in text:
            continue
        if found := registration.search(_STRING_OR_COMMENT.sub(r"\1", text)):
            raise InputError(f"{path} already registers an op named {found[1]}.", _FIX)
    # In the package, a function, a folder and a module of one name hide each other.
    init_file = root / package / "__init__.py"
    bound_names = _list_bound_names(init_file)
    for name in (*op.list_exports(), f"{op.function}_op"):
        paths = [init_file.with_name(name), init_file.with_name(f"{name}.py")]
        clashes = [str(path) for path in paths if path.exists()]
        if name in bound_names:
            clashes.append(f"the `{name}` in {init_file}")
        if clashes:
            fix = f"{_FIX} If that is left from an op that you deleted, delete it too."
            raise InputError(f"The op's {package}.{name} would hide {clashes[0]}.", fix)
