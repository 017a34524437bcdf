"""`tfop new`: a project that builds, tests and packages as it stands."""

from __future__ import annotations

import argparse

from tfop import settings
from tfop.commands import op_flags
from tfop.scaffold import projects


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", help="a new or empty folder, whose name becomes the package's"
    )
    parser.add_argument("--op", metavar="NAME", default="MyOp", help="the first op (default MyOp)")
    op_flags.add(parser)

    project = parser.add_argument_group("project")
    project.add_argument(
        "--tfop-requirement",
        metavar="SPEC",
        help="the pip requirement by which the project installs tfop",
    )


def run(arguments: argparse.Namespace) -> None:
    flags, op = settings.Settings(python=arguments.python), op_flags.read_op(arguments)
    made = projects.create_project(arguments.folder, op, arguments.tfop_requirement, flags)
    print(f"Created {made.folder} with the op {made.name}")
    print(f"Next: {made.next_command}")
