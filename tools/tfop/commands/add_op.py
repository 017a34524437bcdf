"""`tfop add-op`: one more op in a project made by `tfop new`."""

from __future__ import annotations

import argparse
import os
import shutil
from pathlib import Path

from tfop import settings
from tfop.commands.new import check_op
from tfop.errors import InputError
from tfop.probe import workspace
from tfop.scaffold import layout, names
from tfop.util import locks, textfiles
from tfop.workspace import write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="such as MyShift or my_shift")
    parser.add_argument("--cuda", action="store_true", help="with a GPU kernel")
    settings.add_flags(parser, ["python"])


def _package(root: Path) -> str:
    builds = [path for path in root.glob("*/BUILD") if not path.parent.is_symlink()]
    found = [path.parent.name for path in builds if '"*_op"' in textfiles.read_text(path)]
    if len(found) != 1:
        raise InputError(
            f"{root} is not a project as `tfop new` lays it out: one package that collects its "
            "NAME_op folders.",
            "Run this inside such a project, or add a custom_op_library to a BUILD file.",
        )
    return found[0]


def run(arguments: argparse.Namespace) -> None:
    root = workspace.find_root(None)
    package, op = _package(root), names.op(arguments.name)
    folder, index = root / layout.op_folder(package, op), root / package / "__init__.py"
    chosen = settings.load({"python": arguments.python}, root)
    check_op(op, chosen)
    with locks.locked(root):
        if os.path.lexists(folder):
            raise InputError(f"{folder} exists.", "Choose another name for the op.")
        exports = write.with_line(textfiles.read_bytes(index), layout.export_line(op))
        write.create_files(root, layout.op_files(package, op, arguments.cuda))
        try:
            write.replace_file(index, exports)
        except OSError:
            shutil.rmtree(folder)
            raise
    print(f"Added {package}.{names.snake_case(op)} in {folder}")
    if arguments.cuda and not chosen.cuda:
        print("Its GPU kernel is built after `python configure.py --cuda`.")
