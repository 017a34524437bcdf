"""Tells a module that was left out of a wheel from one that its requirements will bring."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from email.parser import HeaderParser
from functools import cached_property
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfop.audit.findings import Finding, finding
from tfop.audit.trials import quoting
from tfop.binary import contents
from tfop.facts import Failure, TensorFlow
from tfop.probe import python
from tfop.util.files import read

# Common modules whose distribution's name does not hold theirs.
_DISTRIBUTIONS = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "google": "protobuf",
    "grpc": "grpcio",
    "pil": "pillow",
    "pkg-resources": "setuptools",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
}


def _holds(folder: Path, module: str) -> bool:
    path = folder.joinpath(*module.split("."))
    if path.is_dir():
        return True
    names = (each.name for each in path.parent.glob(f"{path.name}.*"))
    return any(re.fullmatch(r"\w+\.(pyc?|(.+\.)?so)", name) for name in names)


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yields those that run whenever their module or function does, so none under if or try."""
    for node in body:
        yield node
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.With)):
            yield from _statements(node.body)


def _imported(path: Path, package: Sequence[str]) -> Iterator[str]:
    """Yields every dotted name that a file may need as a module."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(path.read_bytes()).body
    except (SyntaxError, ValueError, RecursionError):
        return  # It may be for a newer Python than tfop's. The real import judges it.
    for node in _statements(body):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package):
            base = list(package[: len(package) + 1 - node.level]) if node.level else []
            module = ".".join([*base, *filter(None, [node.module])])
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names if alias.name != "*")


class Imports:
    """For the packages at `root`, whose wheel has the .dist-info folder `info`."""

    def __init__(self, root: Path, info: Path, target: TensorFlow) -> None:
        self._root, self._info, self._target = root, info, target

    @cached_property
    def _declared(self) -> dict[str, metadata.Distribution | None]:
        """Maps each requirement that applies to the target to its installation there."""
        where = python.ask(self._target.python, "locate")
        full = ".".join(map(str, where["version"]))
        markers = {"python_full_version": full, "python_version": full.rpartition(".")[0]}
        headers = HeaderParser().parsestr(read(self._info / "METADATA"))
        extras = ["", *headers.get_all("Provides-Extra", [])]
        found = {}
        for line in headers.get_all("Requires-Dist", []):
            with contextlib.suppress(InvalidRequirement):
                wanted = Requirement(line)
                marker = wanted.marker
                if not marker or any(marker.evaluate(markers | {"extra": e}) for e in extras):
                    installed = metadata.distributions(name=wanted.name, path=where["path"])
                    found[str(canonicalize_name(wanted.name))] = next(iter(installed), None)
        return found

    def _is_required(self, module: str) -> bool:
        """Returns whether a requirement has the module, or by its name will have it."""
        parts = module.split(".")
        dotted = [str(canonicalize_name("-".join(parts[: n + 1]))) for n in range(len(parts))]
        # Within a package that the wheel has itself, the first word says nothing.
        names = dotted[1:] if _holds(self._root, parts[0]) else dotted
        names += [_DISTRIBUTIONS[name] for name in names if name in _DISTRIBUTIONS]
        for name, installed in self._declared.items():
            if installed:
                files = (
                    re.sub(r"\..*", "", str(file)).split("/") for file in installed.files or []
                )
                if any(file[: len(parts)] == parts for file in files):
                    return True
            elif any(re.search(f"(^|-|^py){re.escape(each)}($|-)", name) for each in names):
                return True
        return False

    def unpacked(self, sources: Sequence[Path]) -> list[Finding]:
        """Reads the packed Python for imports of modules that lie only below `sources`.

        A real import would miss those in functions, behind an absent requirement, or that
        the environment happens to have.
        """
        standard = getattr(sys, "stdlib_module_names", sys.builtin_module_names)
        found: dict[str, str] = {}
        for path in (each for each in contents.files(self._root) if each.suffix == ".py"):
            inside = path.relative_to(self._root)
            for module in _imported(path, inside.parent.parts):
                stems = [folder.joinpath(*module.split(".")) for folder in sources]
                files = [file for stem in stems for file in (f"{stem}.py", stem / "__init__.py")]
                if (
                    module.partition(".")[0] not in standard
                    and any(Path(file).is_file() for file in files)
                    and not _holds(self._root, module)
                    and not self._is_required(module)
                ):
                    found.setdefault(module, f"{module}, imported by {inside}")
        cause = "The wheel's Python imports modules of this project that were not packed."
        return [finding("module-not-packed", cause, list(found.values()))] if found else []

    def fault(self, failure: Failure) -> Finding | None:
        """Returns what is wrong with a failed import, unless only a requirement is absent."""
        missing, cause = failure.missing_module, f"`import {failure.name}` fails."
        if not missing:
            return quoting("import-failed", cause, failure.message)
        if self._is_required(missing):
            return None
        absent = [name for name, installed in self._declared.items() if not installed]
        fix = "Pack it if it is the project's, or list its distribution in `dependencies`."
        if absent:
            fix += f" If {' or '.join(absent)} has it, install that, so that it can be verified."
        cause += f" It needs {missing}, which is not in the wheel, nor among its requirements."
        return finding("module-not-packed", cause, fix=fix)
