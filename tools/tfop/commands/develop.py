"""`tfop develop`: makes a project's packages importable from its own folder."""

from __future__ import annotations

import argparse

from tfop import settings
from tfop.commands import workspace_flag
from tfop.probe import hints
from tfop.wheel import in_place


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        action="append",
        default=[],
        metavar="NAME",
        help="a Bazel config to build with, such as `debug` for gdb or `dev` for faster rebuilds",
    )
    workspace_flag.add(parser)
    settings.add_flags(parser, ["python", "wheel_target", *settings.BUILD_OPTIONS])


def run(arguments: argparse.Namespace) -> None:
    flags = settings.read_flags(vars(arguments))
    built = in_place.develop(arguments.workspace, flags, arguments.config)
    names = ", ".join(built.packages)
    print(f"{names} can now be imported from {built.folder}")
    python = hints.name_program(built.python)
    print("Next: " + hints.run_in(built.folder, f"{python} -c 'import {names}'"))
