"""`tfop wheel`: configure, build, repair and verify, for one TensorFlow or several."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfop import releases, settings
from tfop.commands import configure
from tfop.commands.repair import add_wheel_arguments, finish
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.probe import bazel as launcher
from tfop.probe import tensorflow, workspace
from tfop.provide import environments
from tfop.settings import Settings
from tfop.util import locks, marks, terminal
from tfop.wheels import archive, merge
from tfop.workspace import bazel, state, write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: dist")
    parser.add_argument("--workspace", metavar="DIR", help="default: the nearest one above here")
    parser.add_argument(
        "--python",
        dest="pythons",
        action="append",
        default=[],
        metavar="PATH",
        help="an interpreter with TensorFlow; give several for one wheel that fits all",
    )
    parser.add_argument("--tensorflow", metavar="LIST", help="releases to install with uv and fit")
    add_wheel_arguments(parser)
    parser.add_argument("--no-repair", action="store_true", help="skip auditwheel")
    settings.add_flags(parser, ["wheel_target", *settings.BUILD_OPTIONS])


@contextlib.contextmanager
def configuration_kept(root: Path) -> Iterator[None]:
    """Puts the workspace's configuration back afterwards, if it has one."""
    before = state.read_tree(root / marks.FOLDER / "current")
    try:
        yield
    finally:
        if before:
            with locks.locked(root):
                write.generated_folder(root, before)


def build(chosen: Settings, root: Path, folder: Path, options: list[str]) -> Path:
    """Builds a wheel for one TensorFlow in the empty `folder`. `options` are the packager's."""
    chosen = dataclasses.replace(
        chosen, bazel_version=chosen.bazel_version or launcher.version(root)
    )
    plan, _ = configure.configure(chosen, root)
    terminal.step(f"Building for TensorFlow {plan.tensorflow.version}")
    terminal.say(configure.summary(plan))
    label = chosen.wheel_target or "//:build_pip_pkg"
    # `bazel run` would hold Bazel's lock, and blame the build for the packager's errors.
    script = folder / "pack"
    bazel.run(root, "run", f"--script_path={script}", "--", label)
    if subprocess.call([str(script), str(folder), *options], stdin=subprocess.DEVNULL):
        raise TfopError("No wheel was made.", "Mend the error above.")
    return next(folder.glob("*.whl"))


def _distinct(variants: list[Settings]) -> list[TensorFlow]:
    targets = [tensorflow.probe(variant) for variant in variants]
    seen: dict[object, TensorFlow] = {}
    for target in targets:
        other = seen.setdefault((releases.release(target.version), target.cxx11_abi), target)
        if other is not target:
            raise InputError(
                f"{other.python} and {target.python} have the same TensorFlow release.",
                "Name one of them: a build serves every patch of its release.",
            )
    return targets


def _merged(variants: list[Settings], root: Path, scratch: Path, options: list[str]) -> Path:
    unpacked = []
    with configuration_kept(root):
        for index, variant in enumerate(variants):
            folder = scratch / str(index)
            folder.mkdir()
            archive.unpack(build(variant, root, folder, options), folder / "files")
            unpacked.append(folder / "files")
    terminal.step("Merging the wheels")
    merge.merge(unpacked, scratch / "merged")
    return archive.pack(scratch / "merged", scratch)


def run(arguments: argparse.Namespace) -> None:
    root = workspace.find_root(arguments.workspace)
    pythons = list(arguments.pythons)
    for version in environments.parse(arguments.tensorflow) if arguments.tensorflow else []:
        terminal.step(f"Providing TensorFlow {version}")
        pythons.append(environments.provide(version))
    variants = [
        settings.load({**vars(arguments), "python": each}, root) for each in pythons or [None]
    ]
    targets = _distinct(variants)
    # It is the finished wheel that gets verified.
    options = ["--no-verify", "--quiet", *(f"--exclude={name}" for name in arguments.exclude)]
    options += [f"--plat={arguments.plat}"] if arguments.plat else []
    options += ["--no-repair"] if arguments.no_repair else []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        if len(variants) == 1:
            wheel = build(variants[0], root, scratch, options)
        else:
            wheel = _merged(variants, root, scratch, options)
        finish(wheel, [] if arguments.no_verify else targets, arguments.output or root / "dist")
