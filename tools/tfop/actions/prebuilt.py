"""The check that Bazel runs on the prebuilt libraries of an op, in a build for another platform."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tfop.catalogue.findings import refuse
from tfop.check import linkage
from tfop.workspace import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mark", type=Path, help="the file to write if all of them fit")
    parser.add_argument("libraries", type=Path, nargs="+")


def run(arguments: argparse.Namespace) -> None:
    target = state.load(Path(os.environ["TFOP_FOLDER"])).tensorflow
    libraries = {str(path): path for path in arguments.libraries}
    refuse(linkage.check_platform(libraries, target), builder="bazel")
    arguments.mark.touch()
