"""`tfop flags`: the flags of a tfop build, for other build tools."""

from __future__ import annotations

import argparse
import shlex

from tfop import settings
from tfop.plan import toolchain
from tfop.probe import tensorflow, workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cflags", action="store_true", help="for compiling")
    parser.add_argument("--ldflags", action="store_true", help="for linking; with neither, both")
    settings.add_flags(parser, ["python"])


def run(arguments: argparse.Namespace) -> None:
    target = tensorflow.probe(settings.load(vars(arguments), workspace.find_root(None)))
    both = not arguments.cflags and not arguments.ldflags
    words = toolchain.compile_flags(target) if arguments.cflags or both else []
    words += toolchain.link_flags(target) if arguments.ldflags or both else []
    print(shlex.join(words))
