"""Checks a wheel's Python for imports that would fail where it is installed."""

from __future__ import annotations

import ast
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from tfop.binary.contents import Contents
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import stable_symbols
from tfop.errors import TfopError
from tfop.facts import Failure
from tfop.in_target import import_wheel
from tfop.loader import loader_jit
from tfop.util.wording import list_few
from tfop.wheel.verify.required_packages import Requirements


def _name_modules(contents: Contents) -> set[str]:
    """Returns the dotted names of the wheel's modules, packages and namespace packages."""
    names = set()
    for path in contents.files:
        *folders, file = path.relative_to(contents.root).parts
        names |= {".".join(folders[: depth + 1]) for depth in range(len(folders))}
        if module := re.fullmatch(r"(\w+)\.(pyc?|(.+\.)?so)", file):
            names.add(".".join([*folders, module[1]]))
    return names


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


def name_sources(contents: Contents) -> dict[str, str]:
    """Returns the paths of the wheel's Python files, by the names under which they import."""
    paths = (path.relative_to(contents.root) for path in _list_sources(contents))
    sources = {}
    for path in paths:
        parts = path.with_suffix("").parts
        if all(map(str.isidentifier, parts)):
            sources[".".join(parts).removesuffix(".__init__")] = path.as_posix()
    return sources


def find_unpacked(
    contents: Contents, sources: Sequence[Path], requirements: Requirements
) -> list[Finding]:
    """Reads the wheel's Python for imports of modules that lie only below `sources`.

    A real import would miss those in functions, and in modules that no package imports.
    """
    standard = getattr(sys, "stdlib_module_names", sys.builtin_module_names)
    packed, users = _name_modules(contents), {}
    for path in _list_sources(contents) if sources else []:
        inside = path.relative_to(contents.root)
        for module in _list_imports(path, inside.parent.parts):
            if module not in packed and module not in users:
                users[module] = inside
    examples = []
    for module, user in users.items():
        stems = [folder.joinpath(*module.split(".")) for folder in sources]
        files = [file for stem in stems for file in (f"{stem}.py", f"{stem}/__init__.py")]
        source = next(filter(os.path.isfile, files), None)
        if not source or module.partition(".")[0] in standard:
            continue
        # Another wheel of the workspace may have it. An editable one lists no files, but it cannot
        # add to a package of this wheel's.
        is_inside = (contents.root / module.replace(".", "/")).with_name("__init__.py").exists()
        is_editable = not is_inside and requirements.may_serve(Path(source))
        if not (is_editable or requirements.has_module(module)):
            examples.append(f"{module}, imported by {user}")
    if not examples:
        return []
    advice = requirements.advise(requirements.with_extras.unmet)
    return [make_finding("module-not-packed/own", examples, advice=advice)]


def check_syntax(contents: Contents) -> list[Finding]:
    """Compiles the modules with tfop's own Python, for a wheel that cannot be imported here."""
    findings = []
    for module, file in name_sources(contents).items():
        try:
            import_wheel.parse(str(contents.root), file)
        except (SyntaxError, ValueError) as error:
            quote = f"{type(error).__name__}: {error}"
            findings.append(
                make_finding("import-failed", quote=quote, subject=f"`import {module}`")
            )
    return findings


def _is_tfops(node: ast.AST) -> bool:
    """Returns whether a node is `tfop.NAME` or `from tfop import NAME`."""
    if isinstance(node, ast.ImportFrom):
        return node.module == "tfop"
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "tfop"


def list_direct_loads(
    files: Iterable[Path], libraries: Collection[str] = (), allows_tfop: bool = False
) -> list[tuple[Path, int]]:
    """Returns the lines of Python files that would open an op library without the loader.

    Args:
      files: where to look.
      libraries: the op libraries' file names. In a file that names one, `load_library` counts too.
      allows_tfop: whether `tfop.load_op_library` counts as the loader.
    """
    places = []
    for path in files:
        is_candidate = not path.name.startswith("_tfop_") and b"_library" in path.read_bytes()
        nodes = list(ast.walk(_parse(path))) if is_candidate else []
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
        # tf.load_library has other uses, and numpy has a function of that name.
        names_one = any(text.endswith(name) for text in texts for name in libraries)
        functions = {"load_op_library", *(["load_library"] if names_one else [])}
        for node in nodes:
            names = [alias.name for alias in node.names] if isinstance(node, ast.ImportFrom) else []
            names += [node.attr] if isinstance(node, ast.Attribute) else []
            # TensorFlow also has a module load_library, whose import opens nothing.
            is_module = getattr(node, "module", "") == "tensorflow.python.framework"
            if is_module or (allows_tfop and _is_tfops(node)):
                continue
            if isinstance(node, (ast.ImportFrom, ast.Attribute)) and functions.intersection(names):
                places.append((path, node.lineno))
    return sorted(set(places))


def find_direct_loads(
    contents: Contents, libraries: Collection[str], allows_tfop: bool = False
) -> Iterator[str]:
    """Yields those lines of a wheel's modules, as in `my_ops/library.py:7`."""
    for path, line in list_direct_loads(_list_sources(contents), libraries, allows_tfop):
        yield f"{path.relative_to(contents.root)}:{line}"


def refuse_direct_loads(places: Sequence[str]) -> None:
    """Refuses these lines in a wheel that has a copy of its libraries for each TensorFlow."""
    if places:
        raise TfopError(
            f"{list_few(places, 3)} loads an op library by its path. A wheel for several "
            "TensorFlows has one copy for each, in other folders.",
            'Write `from ._tfop_loader import load` and `load("NAME.so")` there, or build a wheel '
            "for each TensorFlow. `tfop migrate --packaging` gives the exact lines.",
        )


def check_plain_loads(contents: Contents) -> list[Finding]:
    """Returns a finding for each library that would lose shapes or its bridge as it is loaded."""
    findings = []
    for library in contents.libraries:
        codes = ["shapes-lost"] if stable_symbols.needs_loader(library) else []
        codes += ["bridge-not-loaded"] if library.defines(loader_jit.SETTINGS) else []
        if not codes:
            continue
        name = library.path.name
        texts = (path.read_bytes() for path in _list_sources(contents))
        # The plain call may be for another library, if a module gives this one to the loader.
        given = re.compile(rb"\bload\(\s*[\"'][^\"']*" + re.escape(os.fsencode(name)))
        if any(b"_tfop_loader" in text and given.search(text) for text in texts):
            continue
        if places := list(find_direct_loads(contents, [name], allows_tfop=True)):
            findings += [make_finding(code, places, library=library.label) for code in codes]
    return findings


def explain_failure(failure: Failure, advice: str) -> Finding:
    """`advice` is for a module that is missing."""
    is_command = failure.name.startswith(import_wheel.COMMAND)
    subject = failure.name if is_command else f"`import {failure.name}`"
    if missing := failure.missing_module:
        entry = "module-not-packed/command" if is_command else "module-not-packed/imported"
        return make_finding(entry, subject=subject, missing=missing, advice=advice)
    entry = "import-failed/file" if "FileNotFoundError" in failure.message else "import-failed"
    return make_finding(entry, quote=failure.message, subject=subject)
