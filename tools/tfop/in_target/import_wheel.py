"""Imports a wheel's modules, as the last part of a load test."""

from __future__ import annotations

import importlib
import os
import runpy
import sys
from functools import partial
from typing import Any, Callable


def _try_module(report: Any, name: str, step: Callable[[], object]) -> bool:
    """Runs one step for a module, reports any failure, and returns whether it succeeded."""
    report("importing", name=name)
    try:
        step()
    except BaseException as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        message = f"{type(error).__name__}: {error}"
        report("unimportable", name=name, ending="error", message=message, missing_module=missing)
        return False
    return True


def main(
    report: Any, root: str, modules: list[str], required: list[str], optional: list[str]
) -> None:
    """Compiles every source below `root`, imports `modules`, and tries the others' imports.

    A top-level package may import only the `required` modules. A subpackage may belong to an extra,
    so it may import the `optional` ones too.
    """
    isolation, root = (
        runpy.run_path(os.path.join(os.path.dirname(__file__), "isolation.py")),
        os.path.abspath(root),
    )
    sources = dict(isolation["list_modules"](root))
    successes = [
        _try_module(report, name, partial(isolation["parse"], sources[name], root))
        for name in sources
    ]
    sys.path.insert(0, root)
    allowed = set(required)
    isolation["restrict_imports"](root, allowed)
    for name in sorted(modules, key=lambda name: "." in name):
        allowed.update(optional if "." in name else [])
        successes.append(_try_module(report, name, partial(importlib.import_module, name)))
    allowed.update(optional)
    for name, path in sources.items() if all(successes) else []:
        _try_module(
            report,
            name.replace(".__init__", ""),
            partial(isolation["run_leading_imports"], name, path, root),
        )
