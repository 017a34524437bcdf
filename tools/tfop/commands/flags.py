"""`tfop flags`: the flags of a tfop build, for other build tools."""

from __future__ import annotations

import argparse
import shlex

from tfop import settings
from tfop.api.exporting import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cflags", action="store_true", help="for compiling")
    parser.add_argument("--ldflags", action="store_true", help="for linking; with neither, both")
    settings.add_flags(parser, ["python"])


def run(arguments: argparse.Namespace) -> None:
    compiling, linking = flags(settings.given(vars(arguments)))
    both = not arguments.cflags and not arguments.ldflags
    words = compiling if arguments.cflags or both else []
    words += linking if arguments.ldflags or both else []
    print(shlex.join(words))
