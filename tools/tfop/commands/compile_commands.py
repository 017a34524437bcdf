"""`tfop compile-commands`: Bazel's compile actions, as clangd reads them."""

from __future__ import annotations

import argparse

from tfop.commands import workspace_flag
from tfop.workspace.compile_database import write_compile_commands


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        default=["//..."],
        metavar="TARGET",
        help="the Bazel targets to cover (default: //..., which is all)",
    )
    workspace_flag.add(parser)


def run(arguments: argparse.Namespace) -> None:
    output, count = write_compile_commands(arguments.workspace, arguments.targets)
    print(f"Wrote {count} commands to {output}")
