"""Keeps Python's garbage collector away from the objects that TensorFlow's import makes.

The collector searches them again and again during the import, and several times more when the
process ends. That is 40% of the time of a short test. The runner cannot import TensorFlow itself
with the collector off, since a test may first set variables that TensorFlow reads, or not need it.
"""

from __future__ import annotations

import gc
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Sequence


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            super().exec_module(module)
        finally:
            gc.freeze()  # What the test makes from here on is collected as usual.
            if was_enabled:
                gc.enable()


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == "tensorflow" else None
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def install() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())
