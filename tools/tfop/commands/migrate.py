"""`tfop migrate`: what an existing op repository must change, and what is ready afterwards."""

from __future__ import annotations

import argparse
import sys
import textwrap
from pathlib import Path

from tfop import api, releases, settings
from tfop.commands import workspace_flag
from tfop.errors import TfopError
from tfop.migrate import readiness, wheel_setup
from tfop.migrate.workflow import migrate
from tfop.probe import bazel, hints, repository


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--write",
        action="store_true",
        help="change the files, configure, and build and load the op libraries",
    )
    parser.add_argument(
        "--packaging",
        action="store_true",
        help="also move the op libraries and tests to tfop's rules, and set up the wheel",
    )

    project = parser.add_argument_group("project")
    workspace_flag.add(project)
    project.add_argument(
        "--tfop-requirement",
        metavar="SPEC",
        help="with --packaging, the pip requirement by which a build installs tfop",
    )

    settings.add_flags(parser, ["python", "hermetic", "cuda", "offline"])


def _say(*lines: str) -> None:
    """Prints to standard error. The diff alone is on standard output, for `git apply`."""
    print(*lines, sep="\n", file=sys.stderr)


def _list(title: str, labels: list[str], explanation: str = "") -> None:
    if labels:
        _say(title, *(f"  {label}" for label in labels))
    if explanation:
        _say(textwrap.indent(explanation, "    "))


def _find_ignored_pin(root: Path) -> TfopError | None:
    """Returns the error for a Bazel that cannot read what was migrated for the pinned one."""
    fixed, pinned = bazel.find_fixed_version(root), bazel.read_pinned_version(root)
    if not fixed or not pinned or not pinned[0].isdigit():
        return None
    if not releases.parse_release(pinned)[0] < 8 <= releases.parse_release(fixed)[0]:
        return None
    return TfopError(
        f"The repository pins Bazel {pinned}. {bazel.find()} is Bazel {fixed} itself, which "
        "ignores that pin and does not read WORKSPACE.",
        f"Put bazelisk on PATH in its place, or name a Bazel {pinned} in TFOP_BAZEL.",
    )


def _report_readiness(root: Path, arguments: argparse.Namespace) -> int:
    try:
        configured = api.configure(root, settings.read_flags(vars(arguments)))
    except TfopError as error:
        reason = _find_ignored_pin(root) or error
        cause = f"The files are migrated, but configure fails. {reason.cause}"
        raise TfopError(cause, f"{reason.fix}\nThen run this command again.") from None
    libraries, stable, package = readiness.analyse(root, configured.tensorflow, arguments.packaging)
    _list("Ready, which means built and loaded:", libraries.passed)
    for obstacle in [*libraries.obstacles, *package.obstacles]:
        _list("Not ready:", *obstacle)
    if not libraries.passed and not libraries.obstacles:
        _say("Bazel finds no op library here: no cc_binary has `linkshared`.")
    _list("With `stable_abi = True`, one build of these would serve every release:", stable.passed)
    for obstacle in stable.obstacles:
        _list("Not for the stable ABI:", *obstacle)
    if not libraries.passed or libraries.obstacles or package.obstacles:
        return 1
    command = ["wheel"] if arguments.packaging else ["migrate", "--packaging"]
    _say(f"Next: {hints.run_in(root, hints.format_tfop(*command))}")
    return 0


def run(arguments: argparse.Namespace) -> int:
    root = repository.find_root(arguments.workspace)
    request = wheel_setup.Request(settings.read_flags(vars(arguments)), arguments.tfop_requirement)
    result = migrate(root, arguments.write, request if arguments.packaging else None)
    sys.stdout.buffer.write(result.diff)
    sys.stdout.flush()
    if result.notes:
        _say("Left for you:", *(textwrap.indent(note, "  ") for note in result.notes))
    if not result.changed:
        _say("No file needs a change that tfop can make.")
    elif arguments.write:
        _say(f"Changed {', '.join(result.changed)}")
    else:
        more = ["--packaging"] if arguments.packaging else []
        command = hints.run_in(root, hints.format_tfop("migrate", "--write", *more))
        _say(f"Nothing was written. Next: {command}")
    return _report_readiness(root, arguments) if arguments.write else 0
