"""The check that Bazel runs on every `custom_op_library`."""

from __future__ import annotations

import argparse
import os
import shutil
from pathlib import Path

from tfop.binary import elf
from tfop.check import libraries
from tfop.errors import TfopError
from tfop.workspace import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--module", help="its name, if it is a Python extension")
    parser.add_argument("--stable-abi", action="store_true")
    parser.add_argument("--droppable", nargs="+", action="append", default=[], help="LABEL FILE...")
    parser.add_argument("--kept", type=Path, action="append", default=[], help="an object")
    parser.add_argument("linked", type=Path)
    parser.add_argument("output", type=Path, help="where the library is copied if it is sound")
    parser.add_argument("runfiles", type=Path, nargs="*")


def run(arguments: argparse.Namespace) -> None:
    target = state.load(Path(os.environ["TFOP_FOLDER"])).tensorflow
    linked, name = arguments.linked, arguments.output.name
    supplied = list(filter(Path.is_file, arguments.runfiles))
    if target.soname:
        supplied = [path for path in supplied if path.suffix == ".a" or elf.is_elf(path)]
    if arguments.module:
        checked = libraries.check_extension(target, linked, arguments.module, supplied)
    else:
        link = libraries.Link(
            name,
            linked,
            supplied,
            droppable=[
                (label, Path(file)) for label, *files in arguments.droppable for file in files
            ],
            kept=arguments.kept,
            stable_abi=arguments.stable_abi,
        )
        checked = libraries.check_bazel_link(target, link, arguments.standby)
    try:
        libraries.conclude_build(checked, target, linked, name, "bazel")
    except TfopError as error:
        fix = f"{error.fix}\nTo build it anyway, set `check_symbols = False`."
        raise TfopError(error.cause, fix) from None
    shutil.copyfile(linked, arguments.output)
