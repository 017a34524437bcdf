"""`tfop migrate`: what an existing op repository must change, and what is ready afterwards."""

from __future__ import annotations

import argparse
import shlex
import sys
import textwrap
from pathlib import Path

from tfop import api, settings
from tfop.commands import workspace_flag
from tfop.errors import TfopError
from tfop.migrate import readiness
from tfop.migrate.migration import migrate
from tfop.probe import hints, repository


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--write",
        action="store_true",
        help="change the files, configure, and ask Bazel which op libraries are ready",
    )
    workspace_flag.add(parser)
    settings.add_flags(parser, ["python", "hermetic", "cuda", "offline"])


def _say(*lines: str) -> None:
    """Prints to standard error. The diff alone is on standard output, for `git apply`."""
    print(*lines, sep="\n", file=sys.stderr)


def _report_readiness(root: Path, arguments: argparse.Namespace) -> int:
    try:
        configured = api.configure(root, settings.read_flags(vars(arguments)))
    except TfopError as error:
        cause = f"The files are migrated, but configure fails. {error.cause}"
        raise TfopError(cause, f"{error.fix} Then run `tfop migrate --write` again.") from None
    result = readiness.analyse(root)
    if result.ready:
        _say("Ready to build:", *(f"  {label}" for label in result.ready))
    for obstacle in result.obstacles:
        _say("Not ready:", *(f"  {label}" for label in obstacle.labels))
        _say(textwrap.indent(obstacle.explanation, "    "))
    if not result.ready and not result.obstacles:
        _say("Bazel finds no op library here: no cc_binary has `linkshared`.")
    if result.ready:
        command = f"{configured.bazel_command} build {shlex.join(result.ready)}"
        _say(f"Next: {hints.run_in(root, command)}")
    return 0 if result.ready and not result.obstacles else 1


def run(arguments: argparse.Namespace) -> int:
    root = repository.find_root(arguments.workspace)
    result = migrate(root, arguments.write)
    sys.stdout.buffer.write(result.diff)
    sys.stdout.flush()
    if result.notes:
        _say("Left for you:", *(textwrap.indent(note, "  ") for note in result.notes))
    if not result.changed:
        _say("No file needs a change that tfop can make.")
    elif arguments.write:
        _say(f"Changed {', '.join(result.changed)}")
    else:
        command = hints.run_in(root, hints.format_tfop("migrate", "--write"))
        _say(f"Nothing was written. Next: {command}")
    return _report_readiness(root, arguments) if arguments.write else 0
