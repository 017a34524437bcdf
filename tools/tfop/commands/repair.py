"""`tfop repair`: auditwheel with TensorFlow left out, for any wheel."""

from __future__ import annotations

import argparse
from pathlib import Path

from tfop import settings
from tfop.commands import wheel_flags
from tfop.wheel.packager import repair_wheel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "wheel", metavar="WHEEL", type=Path, help="a wheel with op libraries, from any tool"
    )
    parser.add_argument(
        "-w",
        "--wheel-dir",
        type=Path,
        default=Path("wheelhouse"),
        metavar="DIR",
        help="the folder to write the result into (default: wheelhouse)",
    )
    wheel_flags.add(parser, may_skip_repair=False)
    settings.add_flags(parser, ["python"])


def run(arguments: argparse.Namespace) -> None:
    given, options = settings.read_flags(vars(arguments)), wheel_flags.read_options(arguments)
    wheel = repair_wheel(arguments.wheel, arguments.wheel_dir, given, options)
    wheel_flags.announce(wheel)
