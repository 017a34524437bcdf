"""`tfop repair`: auditwheel with TensorFlow left out, for any wheel."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from tfop import settings
from tfop.errors import InputError
from tfop.facts import TensorFlow
from tfop.probe import tensorflow, workspace
from tfop.util import terminal
from tfop.wheels import archive, repair, verify


def add_wheel_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plat", metavar="POLICY", help="such as manylinux_2_28 (default: auto)")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="SONAME", help="do not bundle this"
    )
    parser.add_argument("--no-verify", action="store_true", help="do not load the result")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wheel", type=Path)
    parser.add_argument("-w", "--wheel-dir", type=Path, default=Path("wheelhouse"), metavar="DIR")
    add_wheel_arguments(parser)
    settings.add_flags(parser, ["python"])


def finish(wheel: Path, targets: list[TensorFlow], folder: Path, quiet: bool = False) -> None:
    """Verifies a wheel on each of `targets`, and only then puts it into `folder`."""
    for target in targets:
        terminal.step(f"Loading the wheel into TensorFlow {target.version}")
        for line in verify.wheel(wheel, target):
            terminal.say(f"  {line}")
    delivered = archive.deliver(wheel, folder)
    if not quiet:
        terminal.say(f"Wrote {delivered}", "green")


def run(arguments: argparse.Namespace) -> None:
    if not arguments.wheel.is_file():
        raise InputError(f"{arguments.wheel} is not a file.", "Name one wheel.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        archive.unpack(arguments.wheel, scratch / "given")
        archive.dist_info(scratch / "given")
        chosen = settings.load(vars(arguments), workspace.find_root(None))
        targets = [] if arguments.no_verify else [tensorflow.probe(chosen)]
        repaired = repair.manylinux(
            scratch / "given", scratch, arguments.plat, arguments.exclude, []
        )
        wheel = archive.pack(repaired, scratch / "done")
        if (arguments.wheel_dir / wheel.name).resolve() == arguments.wheel.resolve():
            raise InputError(f"The result would replace {arguments.wheel}.", "Name another -w DIR.")
        finish(wheel, targets, arguments.wheel_dir)
