"""The executable of an `op_wheel`: stage, repair, verify, deliver."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

from tfop import pins
from tfop.commands.repair import add_wheel_arguments, finish
from tfop.errors import TfopError
from tfop.util import terminal
from tfop.wheels import archive, metadata, repair, stage, verify
from tfop.workspace import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runfiles", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("manifest", help=argparse.SUPPRESS)
    parser.add_argument("folder", metavar="DIR", help="where the wheel goes")
    add_wheel_arguments(parser)
    parser.add_argument("--no-repair", action="store_true", help="skip auditwheel")
    parser.add_argument("--tensorflow-requirement", metavar="SPEC", help="replace the pin")
    parser.add_argument("--tensorflow-extra", metavar="NAME", help="move the pin to this extra")
    parser.add_argument("--quiet", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--editable", action="store_true", help=argparse.SUPPRESS)


def _current(generated: Path, manifest: stage.Manifest) -> state.Configuration:
    configuration = state.load(generated)
    configuration.require_fresh()
    if manifest.build_id != configuration.build_id:
        raise TfopError(
            "The workspace was configured anew after this was built.",
            "Run `bazel build` on the wheel's target again.",
        )
    return configuration


def run(arguments: argparse.Namespace) -> None:
    generated = Path(os.environ["TFOP_FOLDER"])
    runfiles = arguments.runfiles.absolute()
    manifest = stage.Manifest(**json.loads((runfiles / arguments.manifest).read_bytes()))
    target = _current(generated, manifest).tensorflow
    # `bazel run` starts in the runfiles, and says where the user was.
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), arguments.folder)
    pyproject = runfiles / manifest.pyproject
    project = metadata.read(pyproject)
    metadata.require_tensorflow(
        project,
        arguments.tensorflow_requirement
        or manifest.tensorflow_requirement
        or pins.pin(target.distribution, [target.version]),
        arguments.tensorflow_extra or manifest.tensorflow_extra,
    )
    name = metadata.stem(project).partition("-")[0]
    targets = [] if arguments.no_verify else [target]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        root = scratch / "wheel"
        files = scratch / "editable" if arguments.editable else root
        metadata.write(project, pyproject.parent, root, stage.tag(target))
        supplied = stage.stage(manifest, runfiles, files, link_sources=arguments.editable)
        if target.system == "linux" and (arguments.no_repair or arguments.editable):
            repair.bundle(files, supplied, files / f"{name}.libs")
            repair.mend_runpaths(files)
        elif target.system == "linux":
            terminal.step("Repairing the wheel")
            root = repair.manylinux(root, scratch, arguments.plat, arguments.exclude, supplied)
        if arguments.editable:
            verify.folder(files, target)
            home = generated / "editable" / name
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(files, home, symlinks=True)
            (root / f"{name}.pth").write_text(f"{home}\n", encoding="utf-8")
            targets = []
        finish(archive.pack(root, scratch / "done"), targets, folder, arguments.quiet)
