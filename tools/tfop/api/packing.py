"""Makes wheels of what Bazel built, or of another tool's wheel: stage, repair, verify, deliver."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfop import pins
from tfop.errors import InputError, TfopError, translated
from tfop.facts import TensorFlow
from tfop.probe import tensorflow, workspace
from tfop.settings import Settings, load
from tfop.util.progress import Event, Progress
from tfop.wheels import archive, metadata, repair, stage, verify
from tfop.workspace import state


@dataclass(frozen=True)
class WheelOptions:
    repair: bool = True
    verify: bool = True
    plat: str | None = None  # A manylinux policy.
    exclude: Sequence[str] = ()  # Sonames not to bundle.
    tensorflow_requirement: str | None = None
    tensorflow_extra: str | None = None
    editable: bool = False


@dataclass(frozen=True)
class Wheel:
    path: Path
    verified_on: list[str]  # The TensorFlow versions that it was loaded into.


def deliver(wheel: Path, targets: list[TensorFlow], folder: Path, progress: Progress) -> Wheel:
    """Verifies a wheel on each of `targets`, and only then puts it into `folder`."""
    for target in targets:
        progress(Event("step", f"Loading the wheel into TensorFlow {target.version}"))
        for line in verify.wheel(wheel, target):
            progress(Event("detail", f"  {line}"))
    return Wheel(archive.deliver(wheel, folder), [target.version for target in targets])


def _current(generated: Path, manifest: stage.Manifest) -> state.Configuration:
    configuration = state.load(generated)
    configuration.require_fresh()
    if manifest.build_id != configuration.build_id:
        raise TfopError(
            "The workspace was configured anew after this was built.",
            "Run `bazel build` on the wheel's target again.",
        )
    return configuration


def lay_out(
    generated: Path,
    runfiles: Path,
    manifest_name: str,
    scratch: Path,
    options: WheelOptions,
    progress: Progress,
) -> tuple[Path, TensorFlow]:
    """Returns an op_wheel's unpacked wheel, made below `scratch`, and the TensorFlow it is for."""
    manifest = stage.Manifest(**json.loads((runfiles / manifest_name).read_bytes()))
    target = _current(generated, manifest).tensorflow
    pyproject = runfiles / manifest.pyproject
    project = metadata.read(pyproject)
    metadata.require_tensorflow(
        project,
        options.tensorflow_requirement
        or manifest.tensorflow_requirement
        or pins.pin(target.distribution, [target.version]),
        options.tensorflow_extra or manifest.tensorflow_extra,
    )
    name = metadata.stem(project).partition("-")[0]
    root = scratch / "wheel"
    files = scratch / "editable" if options.editable else root
    metadata.write(project, pyproject.parent, root, stage.tag(target))
    supplied = stage.stage(manifest, runfiles, files, link_sources=options.editable)
    if target.system == "linux" and (not options.repair or options.editable):
        repair.bundle(files, supplied, files / f"{name}.libs")
        repair.mend_runpaths(files)
    elif target.system == "linux":
        progress(Event("step", "Repairing the wheel"))
        root = repair.manylinux(root, scratch, options.plat, options.exclude, supplied)
    if options.editable:
        verify.folder(files, target)
        home = generated / "editable" / name
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(files, home, symlinks=True)
        (root / f"{name}.pth").write_text(f"{home}\n", encoding="utf-8")
    return root, target


@translated()
def pack(
    generated: Path,
    runfiles: Path,
    manifest_name: str,
    folder: Path,
    options: WheelOptions,
    progress: Progress,
) -> Wheel:
    """Writes the wheel of an op_wheel that is built into `folder`."""
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        root, target = lay_out(generated, runfiles, manifest_name, scratch, options, progress)
        targets = [target] if options.verify and not options.editable else []
        return deliver(archive.pack(root, scratch / "done"), targets, folder, progress)


@translated()
def repair_wheel(
    given: Path, folder: Path, settings: Settings, options: WheelOptions, progress: Progress
) -> Wheel:
    """Writes the manylinux form of any op wheel into `folder`."""
    if not given.is_file():
        raise InputError(f"{given} is not a file.", "Name one wheel.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        archive.unpack(given, scratch / "given")
        archive.dist_info(scratch / "given")
        chosen = load(settings, workspace.find_root())
        targets = [tensorflow.probe(chosen)] if options.verify else []
        repaired = repair.manylinux(scratch / "given", scratch, options.plat, options.exclude, [])
        wheel = archive.pack(repaired, scratch / "done")
        if (folder / wheel.name).resolve() == given.resolve():
            raise InputError(f"The result would replace {given}.", "Name another -w DIR.")
        return deliver(wheel, targets, folder, progress)
