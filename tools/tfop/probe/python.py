"""Finds the target Python, the one that has TensorFlow, and asks it questions."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfop.errors import InputError, TfopError
from tfop.in_target import inspector
from tfop.util import process

_FIX = "Name a Python 3.7 or newer with --python or PYTHON_BIN_PATH."


def find(python: str | None) -> str:
    """Returns the path of an interpreter, given its name, its path or its environment's folder."""
    if python is None:
        return sys.executable
    program = shutil.which(os.path.join(python, "bin", "python") if os.sep in python else python)
    program = program or shutil.which(python)
    if not program:
        raise InputError(f"{python} is not a program that can be run.", _FIX)
    return os.path.abspath(program)


def ask(python: str, question: str, *arguments: str) -> dict[str, Any]:
    """Returns the answer of in_target/inspector.py to a question, as `python` runs it.

    Whatever else the interpreter prints, such as a banner or a warning, is ignored.
    """
    is_quick = question == "locate"
    fix = _FIX if is_quick else f"Check that `{python} -c 'import tensorflow'` works."
    variables = {"TF_CPP_MIN_LOG_LEVEL": "2", **os.environ}
    result = process.run(
        [python, inspector.__file__, question, *arguments],
        fix=fix,
        timeout=20 if is_quick else 600,
        env=variables,
    )
    _, marker, rest = result.output.rpartition(inspector.MARKER)
    try:
        answer: dict[str, Any] = json.JSONDecoder().raw_decode(rest if marker else "")[0]
    except ValueError:
        if is_quick:
            cause = (
                f"{python} did not answer as Python 3.7 or newer would (exit code {result.code})."
            )
            raise InputError(cause + result.format_tail(3), fix) from None
        cause = f"{python} failed while importing or using TensorFlow (exit code {result.code})."
        error = TfopError(cause + result.format_tail(), fix)
        raise explain_failure(error, python, variables) from None
    return answer


def explain_failure(error: TfopError, python: str, variables: Mapping[str, str]) -> TfopError:
    """Returns `error`, or a better one if TensorFlow fails because a dependency is too new.

    `variables` are those with which `python` failed.
    """
    from tfop.probe import import_failure  # Its imports would slow every configure.

    try:
        location = ask(python, "locate")
        if not location["package"]:
            return error
        site = Path(location["package"]).parent
        return import_failure.explain(error, python, site, location["path"], variables)
    except (TfopError, OSError, ValueError):  # Such as a package's broken metadata.
        return error
