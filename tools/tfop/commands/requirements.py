"""`tfop requirements`: prints what the project and its tests need, besides TensorFlow."""

from __future__ import annotations

import argparse

from tfop.commands import workspace_flag
from tfop.probe import repository
from tfop.project import requirement_lists
from tfop.toolchain import mending


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--install",
        metavar="TENSORFLOW",
        help="install them into tfop's own environment instead, with this pip requirement for "
        "TensorFlow and dependencies that it works with",
    )
    workspace_flag.add(parser)


def run(arguments: argparse.Namespace) -> None:
    requirements = requirement_lists.list_all(repository.find_root(arguments.workspace))
    if arguments.install is not None:
        mending.install_beside_tfop(arguments.install, requirements)
        return
    for requirement in requirements:
        print(requirement)
