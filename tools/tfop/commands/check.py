"""The symbol check that Bazel runs on every `custom_op_library`."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path

from tfop.audit import library
from tfop.audit.loader import Loader
from tfop.binary import elf
from tfop.workspace import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("linked", type=Path)
    parser.add_argument("output", type=Path, help="where the library is copied if it is sound")
    parser.add_argument("supplied", type=Path, nargs="*", help="the libraries among its runfiles")


def run(arguments: argparse.Namespace) -> int:
    target = state.load(Path(os.environ["TFOP_FOLDER"])).tensorflow
    verdict = library.audit(Loader(target, arguments.supplied), elf.Library(arguments.linked))
    if verdict.findings:
        name = arguments.output.name
        print(f"error: {name} would not load into TensorFlow {target.version}.", file=sys.stderr)
        for finding in verdict.findings:
            print(finding, file=sys.stderr)
        print("To build it anyway, set `check_symbols = False`.", file=sys.stderr)
        return 1
    shutil.copyfile(arguments.linked, arguments.output)
    return 0
