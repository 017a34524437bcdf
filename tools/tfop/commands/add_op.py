"""`tfop add-op`: one more op in a project made by `tfop new`."""

from __future__ import annotations

import argparse

from tfop import settings
from tfop.commands import op_flags
from tfop.scaffold import projects


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="NAME", help="the op's name, such as MyShift or my_shift")
    op_flags.add(parser)


def run(arguments: argparse.Namespace) -> None:
    added = projects.add_op(op_flags.read_op(arguments), settings.Settings(python=arguments.python))
    print(f"Added {added.name} in {added.folder}")
    if arguments.cuda and not added.cuda_is_on:
        print("Its GPU kernel is built after `python configure.py --cuda`.")
    print(f"Next: {added.next_command}")
