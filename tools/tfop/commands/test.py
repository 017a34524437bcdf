"""`tfop test`: a project's tests, against its installed wheel."""

from __future__ import annotations

import argparse
from pathlib import Path

from tfop.commands import workspace_flag
from tfop.errors import InputError, TfopError
from tfop.release.file_runs import add_up
from tfop.release.installed_tests import Outcome, run_tests
from tfop.util import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "named",
        metavar="WHEEL|PATH",
        nargs="+",
        help="wheels to test, and the test files, folders or FILE::TEST to run (default: "
        "`test-paths` in [tool.tfop], or all). The words after `--` go to pytest",
    )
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

    running = parser.add_argument_group("where and how the tests run")
    workspace_flag.add(running)
    running.add_argument(
        "-j",
        "--jobs",
        type=int,
        metavar="N",
        help="test files to run at once (default: one for each usable core, or with pytest's "
        "options, one)",
    )


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Parses the words before `--`. Wheels and paths may stand between the options."""
    end = words.index("--") if "--" in words else len(words)
    arguments, unknown = parser.parse_known_intermixed_args(words[:end])
    if unknown:
        raise InputError(
            f"tfop test has no option {unknown[0]}.",
            "Put pytest's options after `--`. --help lists tfop's own.",
        )
    arguments.pytest_words = words[end + 1 :]
    return arguments


def _name(outcome: Outcome) -> str:
    return f"{outcome.wheel.name} on TensorFlow {outcome.release}"


def _require_passed(outcomes: list[Outcome]) -> None:
    failed = [
        f"\n  {test} with {_name(outcome)}"
        for outcome in outcomes
        for test, counts in outcome.counts.items()
        if counts.failed
    ]
    if failed:
        raise TfopError(
            "These tests fail with the installed wheel:" + "".join(failed),
            "Their output is above. If one passes under Bazel, the wheel may lack a file or a "
            "requirement. Name a package that only the tests need with --with, and move a module "
            "that only they import into a folder named `tests`.",
        )
    for outcome in outcomes:
        total = add_up(outcome.counts.values())
        if not total.passed:
            why = f"all {total.skipped} were skipped" if total.skipped else "none was chosen"
            raise TfopError(
                f"No test ran with {_name(outcome)}: {why}.",
                "Add `-- -rs` to see why tests are skipped, and name a package that they need with "
                "--with. Check any paths and pytest's options too.",
            )


def run(arguments: argparse.Namespace) -> None:
    wheels = [Path(word) for word in arguments.named if word.endswith(".whl")]
    paths = [word for word in arguments.named if not word.endswith(".whl")]
    if not wheels:
        raise InputError("No .whl file is named.", "Name one, as in `tfop test dist/*.whl`.")
    outcomes = run_tests(
        wheels,
        arguments.workspace,
        arguments.tensorflow,
        arguments.requirements,
        paths,
        arguments.pytest_words,
        arguments.jobs,
    )
    for outcome in outcomes:
        total = add_up(outcome.counts.values())
        line = f"{_name(outcome)}: {total.describe()}"
        if outcome.changed:
            line += ", but the sources changed since it was built"
        is_good = total.passed and not total.failed and not outcome.changed
        terminal.say(line, "green" if is_good else "yellow")
    _require_passed(outcomes)
