"""`tfop bundle`: the op libraries of a model, for a server or another program without Python."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from tfop import settings
from tfop.check.load_results import format_ops, list_devices
from tfop.doctor.hosts import LISTING, PRELOAD, name_copy
from tfop.serving.model_libraries import write_bundle
from tfop.util import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a SavedModel or a frozen graph")
    parser.add_argument(
        "wheels", metavar="WHEEL", type=Path, nargs="+", help="the wheels that have its ops"
    )
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, required=True, help="a new or empty folder"
    )
    parser.add_argument(
        "--tensorflow",
        metavar="RELEASE",
        help="the host's release or nightly, which is fetched (default: the installed one)",
    )
    settings.add_flags(parser, ["python"])


def run(arguments: argparse.Namespace) -> None:
    folder, flags = arguments.output, settings.read_flags(vars(arguments))
    bundled = write_bundle(arguments.model, arguments.wheels, folder, flags, arguments.tensorflow)
    for library in bundled.libraries:
        print(f"  {library.name}: {', '.join(format_ops(list_devices(library))) or 'XLA kernels'}")
    terminal.say(f"Wrote {folder}", "green")
    if not bundled.libraries:
        print(f"The model needs no library on TensorFlow {bundled.tensorflow.version}.")
        return
    print(f"Pass each file in {folder / LISTING} to TF_LoadLibrary.")
    if bundled.preload_objection:
        print(
            "For an ordinary library, the host must have pip's build of TensorFlow "
            f"{bundled.tensorflow.version}. LD_PRELOAD does not work, since "
            f"{bundled.preload_objection}."
        )
    else:
        # LD_PRELOAD takes a space for the end of a path, so the folder is named apart from it.
        names = ":".join(Path(name_copy(library.name)).name for library in bundled.libraries)
        copies = shlex.quote(str(folder.absolute() / PRELOAD))
        print(f"Or start the host with: LD_LIBRARY_PATH={copies} LD_PRELOAD={shlex.quote(names)}")
    print(f"To check a host: tfop doctor --host PROGRAM {shlex.quote(str(folder))}")
