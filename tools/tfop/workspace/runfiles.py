"""Has Bazel build an op_wheel, and finds the files that it lays out: the op_wheel's runfiles."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tfop.errors import TfopError
from tfop.util import process

_SCRIPT = "op_wheel"
_NAME_ONE = "Name an op_wheel with --wheel-target."


def format_command(label: str, scratch: Path, options: Sequence[str] = ()) -> list[str]:
    """Returns the Bazel command that builds, and writes a script for `locate` into `scratch`."""
    # Unlike `build`, `run` lays the runfiles out whatever the user's options say.
    return ["run", *options, f"--script_path={scratch / _SCRIPT}", "--", label]


def locate(label: str, scratch: Path) -> tuple[Path, str]:
    """Returns the runfiles of the workspace, and the name of the manifest among them."""
    answer = process.run([str(scratch / _SCRIPT), "--locate"], fix=_NAME_ONE).output.split("\0")
    if len(answer) != 4:
        raise TfopError(f"{label} is not an op_wheel.", _NAME_ONE)
    return Path(answer[1]), answer[2]
