"""Finds a module of the project that a Bazel test took from anywhere but what Bazel built.

The built files come first on sys.path. So this happens only if the test's `deps` or `import_roots`
lack the module, and the environment has the project's wheel or an editable install of it.
"""

from __future__ import annotations

import json
import os
import sys
import types
from typing import Iterable, Iterator

from . import discovery

_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_FIX = "Add its library to the test's `deps`, and its package's parent folder to `import_roots`."


def _is_inside(path: str, folders: Iterable[str]) -> bool:
    return path.startswith(tuple(os.path.join(folder, "") for folder in folders))


def _list_modules() -> Iterator[tuple[str, str]]:
    """Yields the name and the file of each imported module, without waking a lazy one."""
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), types.ModuleType):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str) and os.path.isabs(file):
                yield name, file


class Project:
    def __init__(self, sources: str | None, listing: str) -> None:
        with open(listing, "rb") as file:
            installed = json.load(file)  # installed_packages.py writes it.
        self._sources, self._built = sources, os.getcwd()
        self._trees = [os.path.dirname(self._built), os.path.dirname(os.environ["PWD"])]
        self._wheel_files = set(installed["in_tfops_wheels"])
        # The folders whose changes Bazel notices, and which may lie among the sources.
        self._watched = [sys.prefix, sys.base_prefix]
        self._roots: list[str] = []
        if sources:
            self._watched = [one for one in self._watched if not _is_inside(sources + "/", [one])]
            self._watched += [os.path.join(sources, path) for path in installed["in_workspace"]]
            roots = {os.path.relpath(path) for path in sys.path if _is_inside(path, [self._built])}
            if not os.path.exists(os.path.join(sources, "src/__init__.py")):
                roots.add("src")
            self._roots = [os.path.join(sources, root) for root in (".", *roots)]

    def _list_built_files(self) -> list[str]:
        paths = []
        for parent, folders, names in os.walk(self._built):
            if parent == self._built and "external" in folders:  # Bazel 6 and 7 repeat them here.
                folders.remove("external")
            paths += [f"{parent}/{name}" for name in names]
        return paths

    def _is_undeclared_source(self, name: str, path: str) -> bool:
        """Returns whether a module at this path in the workspace was read behind Bazel's back."""
        # A test may find a helper that it declares through Path(__file__).resolve().
        is_single = os.path.basename(path) == name + ".py"
        is_helper = is_single and os.path.exists(os.path.join(self._built, path))
        return not (is_helper or any(map(discovery.is_unsearched, path.split("/"))))

    def find_stray(self) -> tuple[str, str] | None:
        """Returns the cause and the fix, if the test has imported such a module."""
        tops = {
            os.path.splitext(entry)[0]
            for root in filter(os.path.isdir, self._roots)
            for entry in os.listdir(root)
        }
        built = self._list_built_files() if self._wheel_files else []
        for name, file in _list_modules():
            is_package = os.path.basename(file) == "__init__.py"
            path = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
            if _is_inside(file, self._trees) or file == os.path.join(_STANDARD_LIBRARY, path):
                continue
            if (
                self._sources
                and _is_inside(file, [self._sources])
                and not _is_inside(file, self._watched)
            ):
                is_own = self._is_undeclared_source(name, os.path.relpath(file, self._sources))
            else:
                is_own = (
                    name.partition(".")[0] in tops
                    and any(os.path.isfile(os.path.join(root, path)) for root in self._roots)
                ) or (path in self._wheel_files and any(one.endswith("/" + path) for one in built))
            if is_own:
                return f"The test imported {name} from {file}, and not from Bazel's build.", _FIX
        return None


def find_project(files: list[str]) -> Project | None:
    """Returns the project of a test that Bazel runs, given some of the test's files."""
    listing = os.environ.pop("TFOP_INSTALLED_PACKAGES", None)
    if not listing:
        return None
    # Bazel gives a test links to its sources. A generated file leads into bazel-out instead.
    real = {path: os.path.realpath(path) for path in files if os.path.islink(path)}
    roots = [there[: -len(path) - 1] for path, there in real.items() if there.endswith("/" + path)]
    return Project(next((root for root in roots if "/bazel-out/" not in root), None), listing)
