"""Configures a workspace for the environment that has its editable install."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from pathlib import Path

from tfop import settings
from tfop.configure.session import Workspace
from tfop.develop.records import Install
from tfop.settings import Choices
from tfop.workspace import choices


def _is_same_environment(first: str, second: str) -> bool:
    """Returns whether two interpreters are one, such as an environment's python and python3."""
    folders = {os.path.realpath(os.path.dirname(python)) for python in (first, second)}
    return len(folders) == 1 and os.path.realpath(first) == os.path.realpath(second)


def name_python(python: str, stored: Choices | None) -> str | None:
    """Returns the --python that builds for `python`: none, if that is the workspace's anyway.

    The install then shares the workspace's own configuration, so an import and `bazel test` do not
    make Bazel analyse everything anew in turn.
    """
    usual = sys.executable
    if stored:
        runner = os.path.join(stored.variables.get(choices.RUNNER, ""), "bin/python")
        usual = stored.values.get("python", runner)
    return None if _is_same_environment(usual, python) else python


def apply(request: choices.Resolved, root: Path, python: str) -> Path:
    """Configures a workspace whose lock is held, and returns the folder that was written."""
    workspace = Workspace(root, [request])
    workspace.configure(request._replace(settings=replace(request.settings, python=python)))
    return workspace.generated


def configure(install: Install, python: str) -> Path:
    """Configures for an import. The variables of the importing process change no setting."""
    root = Path(install.workspace)
    stored = choices.read_stored(root)
    named = name_python(python, stored)
    values = install.own_settings if stored else install.all_settings
    flags = replace(settings.read_flags(values), python=named, target="")
    earlier = stored.drop_python() if stored and named else stored
    variables = stored.variables if stored else {choices.RUNNER: sys.prefix}
    chosen, remembered = settings.choose(flags, root, variables, earlier)
    return apply(choices.Resolved(chosen, Choices(remembered.values, variables), {}), root, python)
