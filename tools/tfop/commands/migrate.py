"""`tfop migrate`: what an existing op repository must change, as a diff."""

from __future__ import annotations

import argparse
import sys

from tfop.commands import workspace_flag
from tfop.migrate.migration import migrate
from tfop.probe import hints, repository


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--write", action="store_true", help="change the files, instead of only printing a diff"
    )
    workspace_flag.add(parser)


def run(arguments: argparse.Namespace) -> None:
    def suggest(*words: str) -> str:
        return hints.run_in(repository.find_root(arguments.workspace), hints.format_tfop(*words))

    result = migrate(arguments.workspace, arguments.write)
    # The diff alone is on standard output, so that `git apply` takes it.
    sys.stdout.buffer.write(result.diff)
    sys.stdout.flush()
    lines = ["Left for you:", *(f"  {note}" for note in result.notes)] if result.notes else []
    if not result.changed:
        lines.append("No file needs a change that tfop can make.")
    elif arguments.write:
        lines.append(f"Changed {', '.join(result.changed)}\nNext: {suggest('configure')}")
    else:
        lines.append(f"Nothing was written. Next: {suggest('migrate', '--write')}")
    print("\n".join(lines), file=sys.stderr)
