"""`tfop develop`: installs a project in place, so that an import builds it."""

from __future__ import annotations

import argparse

from tfop import settings
from tfop.commands import workspace_flag
from tfop.develop import workflow
from tfop.probe import hints


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        action="append",
        default=[],
        metavar="NAME",
        help="a Bazel config to build with: `debug` for gdb, `asan` for AddressSanitizer, or `dev`",
    )

    project = parser.add_argument_group("project and environment")
    workspace_flag.add(project)
    project.add_argument(
        "--python", metavar="PATH", help="the environment to install into, if not the active one"
    )

    settings.add_flags(parser, ["wheel_target", *settings.BUILD_OPTIONS])


def run(arguments: argparse.Namespace) -> None:
    flags = settings.read_flags(vars(arguments))
    editable, python = workflow.develop(arguments.workspace, flags, arguments.config)
    names = ", ".join(editable.install.modules)
    print(f"{editable.project.name} is installed in place. An import now builds what you edited.")
    if editable.is_sanitized:
        print(
            "Each Python of this environment now runs under AddressSanitizer, until you run "
            "`tfop develop` without --config."
        )
    print(f"Next: {hints.name_program(python)} -c 'import {names}'")
