"""Has a worker start TensorFlow while the sources compile, so that no check waits for that."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tfop.check.resolver import Resolver
from tfop.probe import load_test
from tfop.workspace import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", type=Path, help="an empty file, on which each check depends")


def run(arguments: argparse.Namespace) -> None:
    target = state.load(Path(os.environ["TFOP_FOLDER"])).tensorflow
    if arguments.standby and not target.platform:
        arguments.standby.prepare(load_test.describe_launch(target, quick=True))
        Resolver(target)  # It remembers what it reads of TensorFlow's libraries.
    arguments.output.touch()
