"""The check that Bazel runs on every `custom_op_library`."""

from __future__ import annotations

import argparse
import os
import shutil
from pathlib import Path

from tfop.binary import elf
from tfop.check import library_check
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
        checked = library_check.check_extension(target, linked, arguments.module, supplied)
    else:
        # Whether the ops and kernels fit together shows only in the wheel, which has all of them.
        checked = library_check.check_libraries(
            target,
            {name: linked},
            supplied=supplied,
            droppable=[
                (label, Path(file)) for label, *files in arguments.droppable for file in files
            ],
            kept=arguments.kept,
            must_be_stable=arguments.stable_abi,
            skips_sanitized=True,
            lists_ops=False,
            standby=arguments.standby,
        )
    try:
        library_check.conclude_build(checked, target, linked, name, "bazel")
    except TfopError as error:
        fix = f"{error.fix}\nTo build it anyway, set `check_symbols = False`."
        raise TfopError(error.cause, fix) from None
    shutil.copyfile(linked, arguments.output)
