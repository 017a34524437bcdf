"""The executable of an `op_wheel`: stage, repair, verify, deliver."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tfop.commands import wheel_flags
from tfop.wheel.packager import pack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runfiles", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("manifest", help=argparse.SUPPRESS)
    parser.add_argument("folder", metavar="DIR", help="the folder to write the wheel into")
    wheel_flags.add(parser, may_skip_repair=True)

    pin = parser.add_argument_group("the requirement on TensorFlow")
    pin.add_argument(
        "--tensorflow-requirement",
        metavar="SPEC",
        help="require this instead of the TensorFlow that was built against",
    )
    pin.add_argument(
        "--tensorflow-extra",
        metavar="NAME",
        help="require TensorFlow only in this extra of the wheel",
    )


def run(arguments: argparse.Namespace) -> None:
    wheel = pack(
        Path(os.environ["TFOP_FOLDER"]),
        arguments.runfiles.absolute(),
        arguments.manifest,
        # `bazel run` starts in the runfiles, and says where the user was.
        Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), arguments.folder),
        wheel_flags.read_options(arguments),
    )
    wheel_flags.announce(wheel)
