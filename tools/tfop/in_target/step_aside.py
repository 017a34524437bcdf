"""Lets tests that lie inside a package's source folder run against the installed package.

`tfop test` copies a project's tests into a folder of their own, with this file. A test with
relative imports needs an `__init__.py` beside it there, and Python would take that for the package.
So each of those calls `load_installed`, which puts the installed package in its place. Nothing is
written into that package, and its `__path__` stays as it is.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import inspect
import json
import os
import sys
from typing import Any

RUNNING = "TFOP_RUNNING_TEST"  # A variable with the name of the module that is run.
HELPERS = "_tfop_helpers.json"  # Beside this file: the names of the modules that serve tests.
_HERE = os.path.dirname(os.path.realpath(__file__))
_IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_frozen_importlib_external", __name__)
_installed_folders: list[str] = []


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(folder, ""))


def _is_asked_by_the_wheel() -> bool:
    """Returns whether the import that is under way stands in one of the installed files."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _IMPORT_SYSTEM:
        frame = frame.f_back
    if not frame:
        return False
    return any(_is_inside(frame.f_code.co_filename, folder) for folder in _installed_folders)


def _find_installed(name: str) -> importlib.machinery.ModuleSpec | None:
    elsewhere = [entry for entry in sys.path if not _is_inside(entry, _HERE)]
    return importlib.machinery.PathFinder.find_spec(name, elsewhere)


class _TestFinder:
    """Finds the running test and its helpers under the installed package's name, and no other."""

    def __init__(self) -> None:
        with open(os.path.join(_HERE, HELPERS), encoding="utf-8") as file:
            self._helpers = set(json.load(file))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if path is None:
            # The tests' folders are on sys.path, but the wheel's users will not have them.
            if (
                _is_asked_by_the_wheel()
                and importlib.machinery.PathFinder.find_spec(name)
                and not _find_installed(name)
            ):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return None
        # Some wheels hold their tests too. It is still the project's that were asked for.
        is_run = name == os.environ.get(RUNNING) or name.endswith(".conftest")
        if not (is_run or name in self._helpers):
            return None
        if not is_run and importlib.machinery.PathFinder.find_spec(name, path):
            return None
        if _is_asked_by_the_wheel():
            return None  # Its users would not have that module.
        folder = os.path.join(_HERE, *name.split(".")[:-1])
        # One of the other finders is pytest's, which makes a failed `assert` show its values.
        others = [finder for finder in sys.meta_path if finder is not self]
        specs = (
            finder.find_spec(name, [folder]) for finder in others if hasattr(finder, "find_spec")
        )
        return next(filter(None, specs), None)


def load_installed(name: str) -> None:
    """Replaces the package `name`, which is being imported, by the installed one."""
    spec = _find_installed(name)
    if not spec:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    if not any(isinstance(finder, _TestFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _TestFinder())
    _installed_folders.extend(map(os.path.realpath, spec.submodule_search_locations or []))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if spec.origin and spec.loader:  # A namespace package has no code.
        spec.loader.exec_module(module)
