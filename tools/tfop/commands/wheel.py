"""`tfop wheel`: configure, build, repair and verify, for one TensorFlow or several."""

from __future__ import annotations

import argparse
from pathlib import Path

from tfop import api, settings
from tfop.commands import wheel_flags, workspace_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="the folder to write the wheel into (default: dist)",
    )
    parser.add_argument(
        "--python",
        dest="pythons",
        action="append",
        default=[],
        metavar="PATH",
        help="an interpreter with TensorFlow; give several for one wheel that fits all",
    )
    parser.add_argument(
        "--tensorflow",
        metavar="LIST",
        help="releases to install with uv and build for, such as 2.20,2.22 or nightly",
    )

    project = parser.add_argument_group("project")
    workspace_flag.add(project)

    wheel_flags.add(parser, may_skip_repair=True)
    settings.add_flags(
        parser, ["target", "wheel_target", *settings.BUILD_OPTIONS], first=["hermetic", "target"]
    )


def run(arguments: argparse.Namespace) -> None:
    wheel = api.build_wheel(
        arguments.workspace,
        settings.read_flags(vars(arguments)),
        output=arguments.output,
        pythons=arguments.pythons,
        tensorflows=[arguments.tensorflow] if arguments.tensorflow else [],
        options=wheel_flags.read_options(arguments),
    )
    wheel_flags.announce(wheel)
