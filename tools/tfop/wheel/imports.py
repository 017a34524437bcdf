"""Checks a wheel's Python for imports that would fail where it is installed."""

from __future__ import annotations

import ast
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tfop.binary.contents import Contents
from tfop.check.findings import Finding, make_finding
from tfop.facts import Failure
from tfop.in_target import isolation
from tfop.wheel.required_modules import Requirements


def _has_module(folder: Path, module: str) -> bool:
    path = folder.joinpath(*module.split("."))
    if path.is_dir():
        return True
    names = (file.name for file in path.parent.glob(f"{path.name}.*"))
    return any(re.fullmatch(r"\w+\.(pyc?|(.+\.)?so)", name) for name in names)


def _walk_unconditional(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yields the statements of modules and functions, but none under `if` or `try`."""
    for node in body:
        yield node
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.With)):
            yield from _walk_unconditional(node.body)


def _parse(path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return ast.parse("")  # It may be for a newer Python than tfop's. The target compiles it.


def _list_imports(path: Path, package: Sequence[str]) -> Iterator[str]:
    """Yields every dotted name that a file may need as a module."""
    for node in _walk_unconditional(_parse(path).body):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package):
            base = list(package[: len(package) + 1 - node.level]) if node.level else []
            module = ".".join([*base, *filter(None, [node.module])])
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names if alias.name != "*")


def _list_sources(contents: Contents) -> list[Path]:
    return [path for path in contents.files if path.suffix == ".py"]


def find_unpacked(
    contents: Contents, sources: Sequence[Path], requirements: Requirements
) -> list[Finding]:
    """Reads the wheel's Python for imports of modules that lie only below `sources`.

    A real import would miss those in functions, and in modules that no package imports.
    """
    standard = getattr(sys, "stdlib_module_names", sys.builtin_module_names)
    users: dict[str, Path] = {}
    for path in _list_sources(contents):
        inside = path.relative_to(contents.root)
        for module in _list_imports(path, inside.parent.parts):
            stems = [folder.joinpath(*module.split(".")) for folder in sources]
            files = [file for stem in stems for file in (f"{stem}.py", stem / "__init__.py")]
            is_own = module.partition(".")[0] not in standard and any(map(os.path.isfile, files))
            if is_own and not _has_module(contents.root, module):
                users.setdefault(module, inside)
    # Nothing is fetched for these: an index may have a stranger's package of a sibling's name.
    lacking = [module for module in users if not requirements.has_file_of(module)]
    examples = [f"{module}, imported by {users[module]}" for module in lacking]
    if not examples:
        return []
    return [make_finding("module-not-packed/own", examples, advice=requirements.advise())]


def check_syntax(contents: Contents) -> list[Finding]:
    """Compiles the modules with tfop's own Python, for a wheel that cannot be imported here."""
    findings, root = [], str(contents.root)
    for module, path in isolation.list_modules(root):
        try:
            isolation.parse(path, root)
        except (SyntaxError, ValueError) as error:
            quote = f"{type(error).__name__}: {error}"
            findings.append(make_finding("import-failed", quote=quote, module=module))
    return findings


def find_direct_loads(contents: Contents, libraries: Collection[str]) -> Iterator[str]:
    """Yields the lines that would open one of these op libraries without the loader."""
    for path in _list_sources(contents):
        nodes = [] if path.name == "_tfop_loader.py" else list(ast.walk(_parse(path)))
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
        # tf.load_library has other uses, and numpy has a function of that name.
        names_one = any(text.endswith(name) for text in texts for name in libraries)
        functions = {"load_op_library", *(["load_library"] if names_one else [])}
        for node in nodes:
            names = [alias.name for alias in node.names] if isinstance(node, ast.ImportFrom) else []
            names += [node.attr] if isinstance(node, ast.Attribute) else []
            if isinstance(node, (ast.ImportFrom, ast.Attribute)) and functions.intersection(names):
                yield f"{path.relative_to(contents.root)}:{node.lineno}"


def is_foreign(failure: Failure, root: Path) -> bool:
    """Returns whether an import fails for want of a package that the wheel does not have."""
    missing = failure.missing_module
    return bool(missing and not _has_module(root, missing.partition(".")[0]))


def explain_failure(failure: Failure, requirements: Requirements) -> Finding:
    module, missing = failure.name, failure.missing_module
    if missing:
        advice = requirements.advise()
        entry = "module-not-packed/imported"
        return make_finding(entry, module=module, missing=missing, advice=advice)
    entry = "import-failed/file" if "FileNotFoundError" in failure.message else "import-failed"
    return make_finding(entry, quote=failure.message, module=module)
