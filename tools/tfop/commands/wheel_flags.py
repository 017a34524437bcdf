"""The flags that the commands which write a wheel share."""

from __future__ import annotations

import argparse

from tfop.util import terminal
from tfop.wheel.packager import Wheel
from tfop.wheel.payload import WheelOptions


def add(parser: argparse.ArgumentParser, *, may_skip_repair: bool) -> None:
    group = parser.add_argument_group("repair and verification")
    group.add_argument(
        "--plat",
        metavar="POLICY",
        help="the manylinux policy to meet, such as manylinux_2_28 (default: the oldest possible)",
    )
    group.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="SONAME",
        help="do not copy this library into the wheel",
    )
    if may_skip_repair:
        group.add_argument(
            "--no-repair",
            action="store_true",
            help="do not run auditwheel, so the tag stays `linux`",
        )
    group.add_argument(
        "--no-verify",
        action="store_true",
        help="do not load the finished wheel, and so add no type stubs",
    )


def read_options(arguments: argparse.Namespace) -> WheelOptions:
    flags = vars(arguments)
    return WheelOptions(
        repair=not flags.get("no_repair"),
        verify=not arguments.no_verify,
        plat=arguments.plat,
        exclude=arguments.exclude,
        tensorflow_requirement=flags.get("tensorflow_requirement"),
        tensorflow_extra=flags.get("tensorflow_extra"),
    )


def announce(wheel: Wheel) -> None:
    terminal.say(f"Wrote {wheel.path}", "green")
