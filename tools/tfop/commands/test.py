"""`tfop test`: a project's tests, against its installed wheel."""

from __future__ import annotations

import argparse
from pathlib import Path

from tfop.commands import workspace_flag
from tfop.errors import TfopError
from tfop.util import terminal
from tfop.wheel import installed_tests


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wheel", metavar="WHEEL", type=Path, help="the wheel to install and test")
    parser.add_argument(
        "--tensorflow",
        metavar="LIST",
        help="releases to install with uv, such as 2.22,nightly (default: those of the wheel)",
    )
    parser.add_argument(
        "--with",
        dest="requirements",
        action="append",
        default=[],
        metavar="REQUIREMENT",
        help="a package that the tests need, besides pytest and the `test` extra and group",
    )
    workspace_flag.add(parser)


def run(arguments: argparse.Namespace) -> None:
    outcomes = installed_tests.run_tests(
        arguments.wheel, arguments.workspace, arguments.tensorflow, arguments.requirements
    )
    if failed := [outcome for outcome in outcomes if not outcome.passed]:
        raise TfopError(
            "These tests fail with the installed wheel:"
            + "".join(f"\n  {test} on TensorFlow {release}" for release, test, _ in failed),
            "Their output is above. If one passes under Bazel, the wheel may lack a file or a "
            "requirement. Name a package that only the tests need with --with.",
        )
    versions = ", ".join(dict.fromkeys(outcome.release for outcome in outcomes))
    terminal.say(f"All test files pass on TensorFlow {versions}", "green")
