"""The symbol check that Bazel runs on every `custom_op_library`."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path

from tfop.api.checking import check_library


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("linked", type=Path)
    parser.add_argument("output", type=Path, help="where the library is copied if it is sound")
    parser.add_argument("supplied", type=Path, nargs="*", help="the libraries among its runfiles")


def run(arguments: argparse.Namespace) -> int:
    generated = Path(os.environ["TFOP_FOLDER"])
    target, findings = check_library(generated, arguments.linked, arguments.supplied)
    if findings:
        name = arguments.output.name
        print(f"error: {name} would not load into TensorFlow {target.version}.", file=sys.stderr)
        for finding in findings:
            print(finding, file=sys.stderr)
        print("To build it anyway, set `check_symbols = False`.", file=sys.stderr)
        return 1
    shutil.copyfile(arguments.linked, arguments.output)
    return 0
