"""Resolves the settings of every command, with the choices that configure remembers."""

from __future__ import annotations

import dataclasses
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from tfop import settings
from tfop.errors import InputError
from tfop.probe import repository
from tfop.settings import Choices, Settings
from tfop.util import events, marks, stored_json
from tfop.util.files import read_if_present
from tfop.workspace import state

RUNNER = "sys.prefix"  # Among the stored variables: the environment that ran configure.
_FRESH = "Run configure again with --fresh."


class Resolved(NamedTuple):
    settings: Settings
    choices: Choices  # What a configure would store.
    remembered: dict[str, str]  # The settings that only the stored choices gave.

    def report_remembered(self) -> None:
        """Tells the user which settings were remembered, written as flags."""
        words = []
        for name, value in self.remembered.items():
            key = name.replace("_", "-")
            if settings.OPTIONS[name].kind != "SWITCH":
                words += [f"--{key}", value]
            else:
                words += [f"--{key}" if settings.parse_switch(value, key) else f"--no-{key}"]
        if words:
            text = f"Remembered: {shlex.join(words)} (configure --fresh forgets that)"
            events.report("log", text)


def _locate_generated(root: Path) -> Path:
    return repository.find_separate_state() or root / marks.FOLDER


def read_stored(root: Path) -> Choices | None:
    """Returns what the workspace was configured with, if it was."""
    path = _locate_generated(root) / "current" / state.CHOICES
    if not path.is_file():
        return None
    return stored_json.parse(Choices, read_if_present(path), state.CHOICES, _FRESH)


def is_run_from_elsewhere(root: Path) -> bool:
    """Returns whether another environment's Python ran the last configure."""
    stored = read_stored(root)
    return bool(stored and stored.variables.get(RUNNER, sys.prefix) != sys.prefix)


def _warn_of_lost_paths(remembered: dict[str, str]) -> None:
    """Names each remembered program or folder that is gone.

    It is no error yet, since this command may not need it. If it does, its own error cannot tell
    where the value came from.
    """
    for name, value in remembered.items():
        is_path = settings.OPTIONS[name].kind in ("DIR", "PATH")
        program = value.partition(" ")[0]  # As in `ccache gcc`.
        if is_path and not (os.path.exists(value) or shutil.which(program)):
            flag = "--" + name.replace("_", "-")
            events.report(
                "warning",
                f"Configure remembered {flag} {shlex.quote(value)}, which is gone. "
                f"`tfop configure {flag}=` forgets that setting, and --fresh forgets all.",
            )


def resolve(
    flags: Settings,
    root: Path,
    *,
    fresh: bool = False,
    keeps_target: bool = True,
    keeps_platform: bool = False,
) -> Resolved:
    """Returns the settings for the workspace at `root`.

    Args:
      flags: what the command line or the caller gave.
      root: the workspace, or any folder.
      fresh: whether to forget all the stored choices.
      keeps_target: whether the stored Python holds where nothing names another.
      keeps_platform: whether a stored --target holds. Most commands work for this machine.
    """
    if flags.target is None and not keeps_platform:
        flags = dataclasses.replace(flags, target="")
    stored = None if fresh else read_stored(root)
    plain = settings.choose(flags, root)[1]
    resolved, choices = settings.choose(flags, root, earlier=stored)
    if stored and (not keeps_target or resolved.python != stored.values.get("python")):
        resolved, choices = settings.choose(flags, root, earlier=stored.drop_python())
    remembered = {
        name: value for name, value in choices.values.items() if plain.values.get(name) != value
    }
    _warn_of_lost_paths(remembered)
    variables = choices.variables | {RUNNER: sys.prefix}
    return Resolved(resolved, Choices(choices.values, variables), remembered)


def resolve_for_library(flags: Settings, stable_abi: bool) -> Settings:
    """Returns the settings for a build without Bazel. A stable library is never for the GPU."""
    if stable_abi and flags.cuda:
        raise InputError("The stable ABI has no GPU kernels.", "Leave out --cuda or --stable-abi.")
    resolved = resolve(flags, repository.find_root()).settings
    return dataclasses.replace(resolved, cuda=False) if stable_abi else resolved
