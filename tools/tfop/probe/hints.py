"""Writes the commands that tfop suggests, so that they work as typed in the user's shell."""

from __future__ import annotations

import importlib.util
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from tfop import releases


def name_program(path: str | Path) -> str:
    """Returns a program's name if PATH leads to it, and otherwise its path."""
    name = os.path.basename(path)
    found = shutil.which(name)
    # The files are not compared, since the Python of every environment links to the same one.
    if found and os.path.samefile(os.path.dirname(found) or ".", os.path.dirname(path)):
        return shlex.quote(name)
    return shlex.quote(str(path))


def format_tfop(*words: str) -> str:
    """Returns the command that runs this tfop, after what --hermetic needs installed."""
    script, python = Path(sysconfig.get_path("scripts"), "tfop"), name_program(sys.executable)
    program = name_program(script) if script.is_file() else f"{python} -m tfop"
    command = f"{program} {shlex.join(words)}"
    if "--hermetic" in words and not importlib.util.find_spec("rattler"):
        return f"{python} -m pip install {shlex.join(releases.HERMETIC_EXTRA)} && {command}"
    return command


def run_in(folder: Path, command: str) -> str:
    """Returns `command`, after a `cd` if `folder` is not the current one."""
    if folder.resolve() == Path.cwd():
        return command
    is_below = Path.cwd() in folder.resolve().parents
    path = os.path.relpath(folder.resolve()) if is_below else str(folder)
    if path.startswith("-"):  # cd would take it for an option.
        path = f"./{path}"
    return f"cd {shlex.quote(path)} && {command}"
