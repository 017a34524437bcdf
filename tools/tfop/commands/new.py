"""`tfop new`: a project that builds, tests and packages as it stands."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from pathlib import Path

from tfop import pins, settings
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.probe import origin, python, tensorflow
from tfop.scaffold import layout, names
from tfop.settings import Settings
from tfop.workspace import write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="new or empty; it names the package")
    parser.add_argument("--op", metavar="NAME", default="MyOp", help="the first op (default MyOp)")
    parser.add_argument("--cuda", action="store_true", help="with a GPU kernel")
    parser.add_argument("--tfop-requirement", metavar="SPEC", help="how the project installs tfop")
    settings.add_flags(parser, ["python"])


def check_op(op: str, chosen: Settings) -> TensorFlow | None:
    """Refuses an op that TensorFlow has. Returns that TensorFlow, if there is one to ask."""
    try:
        target = tensorflow.probe(chosen)
    except TfopError as error:
        if chosen.python:
            raise
        print(
            f"warning: {op} was not checked against TensorFlow's ops. {error.cause}",
            file=sys.stderr,
        )
        return None
    names.require_unregistered(op, python.ask(target.python, "ops")["ops"])
    return target


def run(arguments: argparse.Namespace) -> None:
    root = Path(os.path.abspath(arguments.folder))
    package, op = names.package(root.name), names.op(arguments.op)
    # A repository or an environment made beforehand is no content.
    if root.is_file() or {path.name for path in root.glob("*")} - {".git", ".venv"}:
        raise InputError(f"{root} is not an empty folder.", "Choose a new or empty one.")
    requirement = origin.requirement(arguments.tfop_requirement)
    target = check_op(op, settings.load({"python": arguments.python}, root))
    pin = pins.pin(target.distribution, [target.version]) if target else None
    write.create_files(root, layout.project_files(package, op, arguments.cuda, requirement, pin))
    print(f"Created {package} with the op {package}.{names.snake_case(op)} in {root}")
    print(f"Next: cd {shlex.quote(arguments.folder)} && python configure.py && bazel test //...")
