"""`tfop check-upload`: names what PyPI would refuse in wheels and sdists."""

from __future__ import annotations

import argparse
from pathlib import Path

from tfop.release import pypi_rules
from tfop.util import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="a wheel or an sdist")
    parser.add_argument(
        "--size-limit",
        metavar="MIB",
        type=float,
        default=pypi_rules.SIZE_LIMIT,
        help="the project's limit for one file on PyPI (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> None:
    pypi_rules.require_acceptable(arguments.files, arguments.size_limit)
    terminal.say("The metadata, description, tags and sizes suit PyPI.", "green")
