"""Imports a wheel's modules, as the last part of a load test.

It runs in an environment that holds the wheel and what that requires, so Python itself says what
is missing.
"""

from __future__ import annotations

import ast
import importlib
import importlib.util
import os
import site
import sys
import warnings
from functools import partial
from typing import Callable, Iterator, Sequence

# With these a script changes what it can import.
_TURNING_POINTS = {("sys", "path"), ("sys", "modules"), ("site", "addsitedir")}

COMMAND = "The command "  # It starts the reported name of a console script, and of no module.


def parse(root: str, file: str) -> ast.Module:
    """Returns a file's syntax tree. It compiles the file too, since parsing misses some errors."""
    with open(os.path.join(root, file), "rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        source = stream.read()
        compile(source, file, "exec", dont_inherit=True)
        return ast.parse(source, file)


def _is_turning_point(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return (node.value.id, node.attr) in _TURNING_POINTS
    return False


def _list_certain_imports(tree: ast.Module) -> Iterator[tuple[str, list[str]]]:
    """Yields each module that a file imports whenever it runs, and the names that it takes."""
    has_own_path = False  # From then on, only a relative import is sure to mean what it says.
    for statement in tree.body:
        if isinstance(statement, ast.Import) and not has_own_path:
            yield from ((alias.name, []) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and (statement.level or not has_own_path):
            names = [alias.name for alias in statement.names if alias.name != "*"]
            yield "." * statement.level + (statement.module or ""), names
        elif isinstance(statement, ast.Raise):
            return
        elif not isinstance(statement, (ast.AsyncFunctionDef, ast.ClassDef, ast.FunctionDef)):
            has_own_path = has_own_path or any(map(_is_turning_point, ast.walk(statement)))


def _import_for(path: str, package: str, name: str, parts: Sequence[str]) -> None:
    """Imports the module `name` and takes `parts` from it, as the file at `path` would."""
    try:
        module = importlib.import_module(name, package)
        for part in parts:
            if hasattr(module, part):
                continue
            inner = f"{module.__name__}.{part}"
            if not (hasattr(module, "__path__") and importlib.util.find_spec(inner)):
                raise ImportError(f"cannot import name {part!r} from {module.__name__!r}")
            importlib.import_module(inner)
    except ModuleNotFoundError as error:
        is_for_another_system = error.name in getattr(sys, "stdlib_module_names", [])
        is_beside_script = os.path.exists(os.path.join(os.path.dirname(path), f"{error.name}.py"))
        if not (is_for_another_system or is_beside_script):
            raise


def main(
    report: Callable[..., None],
    root: str,
    sources: dict[str, str],
    modules: list[str],
    tests: list[str],
    extras: str,
    commands: list[tuple[str, str, str]],
) -> None:
    """Compiles all of a wheel's Python, imports `modules`, and tries the imports of the rest.

    Args:
        report: Prints an event of the load test.
        root: The folder in which the wheel is installed.
        sources: The wheel's Python files in that folder, by their dotted names.
        modules: Those that are meant to be imported. Any other may be a script, and must not run.
        tests: Those that are tests, and so may import what the wheel does not require.
        extras: A folder with the packages of the wheel's extras, which no top-level module gets.
        commands: The wheel's console scripts, each with its module and the name that it calls.
    """
    imports: dict[str, list[tuple[str, list[str]]]] = {}
    failed = []

    def attempt(name: str, step: Callable[[], object]) -> None:
        report("importing", name=name)
        try:
            step()
        except BaseException as error:
            failed.append(name)
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            text = f"{type(error).__name__}: {error}"
            report("unimportable", name=name, ending="error", message=text, missing_module=missing)

    def read_imports(name: str) -> None:
        imports[name] = list(_list_certain_imports(parse(root, sources[name])))

    for name in sources:
        attempt(name, partial(read_imports, name))
    for name in modules:
        if "." not in name:
            attempt(name, partial(importlib.import_module, name))
    site.addsitedir(extras)
    for name in modules:
        if "." in name:
            attempt(name, partial(importlib.import_module, name))
    if failed:  # Most other modules would only repeat that failure.
        return
    for command, module, function in commands:
        attempt(COMMAND + command, partial(_import_for, root, "", module, [function]))
    skipped = {*tests, *sys.modules}
    for name, file in sources.items():
        if name in skipped:
            continue
        path, package = os.path.join(root, file), os.path.dirname(file).replace("/", ".")
        # Each import is tried alone, so that one which fails hides no other.
        for module, parts in imports[name]:
            attempt(name, partial(_import_for, path, package, module, parts))
