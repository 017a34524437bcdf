"""Runs Bazel in a workspace."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.errors import TfopError, tells_of_full_disk
from tfop.probe.bazel import find
from tfop.probe.repository import find_separate_state
from tfop.util import events, quoting, signals, terminal, textfiles
from tfop.workspace import write

_QUOTED = 40  # Lines of the log, from the first error on.
_KEPT = 20_000  # Lines from its end, to explain a failure by.
# How Bazel's client, and then bazelisk, say that they cannot make their folders.
_NO_FOLDER = re.compile(r"FATAL: .*(mkdir|[Oo]utput base|install base)|could not create directory")
# For a build that the user did not ask for: their next commit might take the bazel-* links.
NO_LINKS = "--experimental_convenience_symlinks=ignore"


class Outcome(NamedTuple):
    code: int
    output: str
    log: list[str]


def quote_first_error(log: Sequence[str]) -> str:
    """Returns Bazel's first error with the lines that continue it, or else the end of the log."""
    lines = list(itertools.dropwhile(lambda line: not line.startswith("ERROR"), log))
    if not lines:
        return "\n".join(log[-5:])
    continuing = (" ", "\t", "Error", "Traceback")
    more = itertools.takewhile(lambda line: line.startswith(continuing), lines[1:])
    return "\n".join([lines[0], *more][:_QUOTED])


def _quote_errors(log: Sequence[str]) -> str:
    """Returns the log from Bazel's first error on, less warnings that would hide the compiler's."""
    lines = list(itertools.dropwhile(lambda line: not line.startswith("ERROR"), log))
    first = next((index for index, line in enumerate(lines) if index and "error: " in line), 0)
    if first > _QUOTED // 2:
        lines[1 : first - _QUOTED // 4] = ["..."]
    return "".join(f"\n  {line}" for line in lines[:_QUOTED])


def explain_failure(command: str, code: int, log: Sequence[str], is_shown: bool) -> TfopError:
    """Returns the error for a failed command. It quotes the log, unless that `is_shown` already."""
    from tfop.catalogue.findings import make_error
    from tfop.logs import causes

    quote = "" if is_shown else _quote_errors(log)
    cause = f"`bazel {command}` failed (exit {code}).{quote}"
    if full := next(filter(tells_of_full_disk, log), None):
        return TfopError(
            f"`bazel {command}` found a disk full:\n  {full[:600]}",
            "Free some space there. Bazel's output folder takes the most: `bazel clean --expunge` "
            "empties it, and `startup --output_user_root=FOLDER` in .bazelrc moves it.",
        )
    if refusal := next(filter(_NO_FOLDER.search, log[-5:]), None):
        return TfopError(
            f"Bazel cannot make its folders, which lie in ~/.cache by default:\n  {refusal}",
            "Make that place writable, or set XDG_CACHE_HOME to a folder that is. An older Bazel "
            "needs `startup --output_user_root=FOLDER` in .bazelrc instead.",
        )
    findings = causes.explain("\n".join(log), None, "bazel").findings
    return (
        make_error(findings[:3], cause, "bazel")
        if findings
        else TfopError(cause, "Correct what the first error above names.")
    )


def _redirect(root: Path, elsewhere: Path) -> list[str]:
    """Returns Bazel's program, and options that swap `elsewhere` for the generated folder."""
    from tfop.util import bazelrc

    line = f"import {quoting.quote_rc(str(elsewhere / 'bazelrc'))}"
    own = textfiles.read_bytes(root / ".bazelrc")
    swapped = bazelrc.replace_tfops_import(own, line)
    write.replace_file(elsewhere / "workspace.bazelrc", swapped)
    # Bazel reads the home folder's file after the workspace's, and both before any that is named.
    files = [elsewhere / "workspace.bazelrc", Path.home() / ".bazelrc"]
    if elsewhere == find_separate_state():
        files.append(elsewhere.with_name("bazelrc"))  # The options of whoever set TFOP_STATE.
    program = elsewhere / "bazel" if (elsewhere / "bazel").is_file() else find(root)
    options = [f"--bazelrc={file}" for file in files if os.path.isfile(file)]
    return [str(program), "--noworkspace_rc", "--nohome_rc", *options]


def _choose_display_options() -> list[str]:
    """Returns the options that suit Bazel's log to its reader."""
    if events.LISTENER.get() is not terminal.show:
        return ["--color=no", "--curses=no"]  # Errors are quoted from this log.
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return []
    # The log passes through a pipe, so Bazel must be told that it may redraw the terminal.
    options = [f"--terminal_columns={shutil.get_terminal_size().columns}", "--curses=yes"]
    return options if os.environ.get("NO_COLOR") else [*options, "--color=yes"]


def attempt(root: Path, command: str, *arguments: str, elsewhere: Path | None = None) -> Outcome:
    """Runs a Bazel command, which may fail. Its log is reported."""
    start = _redirect(root, elsewhere) if elsewhere else [find(root)]
    log: deque[str] = deque(maxlen=_KEPT)
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            [*start, command, *_choose_display_options(), *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
        ) as child:
            try:
                for data in child.stderr or []:
                    log.append(data.decode(errors="replace").rstrip("\n"))
                    events.report("log", log[-1])
            except signals.Terminated:
                child.terminate()  # Ctrl-C reaches Bazel by itself, and this signal may not.
                raise
        output.seek(0)
        return Outcome(child.returncode, os.fsdecode(output.read()), list(log))


def ask(root: Path, command: str, *arguments: str) -> Outcome:
    """Runs a Bazel command for its answer. It may fail, and its log is not reported."""
    with events.send_to(lambda event: None):
        return attempt(root, command, *arguments)


def run(root: Path, command: str, *arguments: str, elsewhere: Path | None = None) -> str:
    """Runs a Bazel command, and returns its standard output. Its log is reported."""
    code, output, log = attempt(root, command, *arguments, elsewhere=elsewhere)
    if code:
        raise explain_failure(command, code, log, events.LISTENER.get() is terminal.show)
    return output
