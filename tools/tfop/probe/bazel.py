"""Finds Bazel, and its version."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
from pathlib import Path

from tfop import releases
from tfop.errors import TfopError
from tfop.util import marks, process

_INSTALL = (
    "Install bazelisk (`npm install -g @bazel/bazelisk`) or Bazel "
    f"{releases.BAZEL_RANGE}, and put it on PATH or name it in TFOP_BAZEL."
)


class AbsentError(TfopError):
    """The machine has no Bazel, and none is named."""


def find(root: Path | None = None) -> str:
    """The one that was provided for the workspace at `root` comes last, even if it is on PATH."""
    named = os.environ.get("TFOP_BAZEL")
    folders = [each for each in os.get_exec_path() if Path(each).name != marks.FOLDER]
    folders.append(os.path.dirname(sys.executable))
    for name in [named] if named else ["bazel", "bazelisk"]:
        if found := shutil.which(name, path=os.pathsep.join(folders)):
            return os.path.abspath(found)
    if named:
        raise TfopError(f"{named} was not found.", _INSTALL)
    if root and (root / marks.FOLDER / "bazel").is_file():
        return str(root / marks.FOLDER / "bazel")
    raise AbsentError("Bazel was not found.", f"{_INSTALL} With --hermetic, tfop fetches one.")


def version(root: Path, program: str | None = None) -> str:
    program = program or find()
    result = process.run([program, "--version"], fix=_INSTALL, timeout=600, cwd=str(root))
    found = re.search(r"^bazel (\d+\.\d+\.\w+)", result.output, re.M)
    if not found:
        raise TfopError(f"{program} does not tell its version.{result.tail(3)}", _INSTALL)
    return found[1]


def fixed_version(root: Path) -> str | None:
    """Returns the version of a Bazel on PATH that ignores .bazelversion, if there is one."""
    with contextlib.suppress(TfopError, OSError):
        with open(find(), "rb") as program:
            # Asking bazelisk could start a download.
            is_bazelisk = b"bazelisk" in program.read(8 << 20).lower()
        return None if is_bazelisk else version(root)
    return None
