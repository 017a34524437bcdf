"""`tfop bazel-test`: `bazel test` on the targets that the project chose for CI."""

from __future__ import annotations

import argparse

from tfop import settings
from tfop.commands import workspace_flag
from tfop.configure.session import Workspace
from tfop.errors import TfopError
from tfop.probe import repository
from tfop.util import locks
from tfop.workspace import bazel_runner, choices

_TESTS_FAILED, _NO_TESTS = 3, 4  # Bazel's exit codes.
_KEY = "`test-targets` in [tool.tfop]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    workspace_flag.add(parser)


def run(arguments: argparse.Namespace) -> None:
    root = repository.find_root(arguments.workspace)
    listed = settings.read_test_targets(root / "pyproject.toml")
    if listed == []:
        print(f"Bazel runs no test, since {_KEY} is empty.")
        return
    with locks.lock_folder(root):
        request = choices.resolve(settings.NOTHING, root)
        workspace = Workspace(root, [request])
        workspace.configure(request)
        words = ["test", "--test_output=errors", "--", *(listed or ["//..."])]
        code, output, log = bazel_runner.attempt(root, *words, elsewhere=workspace.elsewhere)
    print(output, end="", flush=True)
    if code == _NO_TESTS and listed is None:
        print("The project has no Bazel test. Its targets build.")
    elif code == _NO_TESTS:
        raise TfopError(f"{_KEY} names no test.", "Correct it, or write [] to run none.")
    elif code == _TESTS_FAILED:
        raise TfopError(
            "Some of Bazel's tests fail. Their output is above.",
            f'Correct them, or leave one out with "-//PACKAGE:NAME" after "//..." in {_KEY}.',
        )
    elif code:
        raise bazel_runner.explain_failure("test", code, log, is_shown=True)
