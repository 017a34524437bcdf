"""Makes wheels of what Bazel built, or of another tool's wheel: stage, repair, verify, deliver."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pyproject_metadata import StandardMetadata

from tfop import pins
from tfop.binary import contents
from tfop.errors import InputError, TfopError, translated
from tfop.facts import TensorFlow
from tfop.probe import tensorflow, workspace
from tfop.record import Manifest
from tfop.settings import Settings, load
from tfop.util.progress import Event, Progress
from tfop.wheels import archive, metadata, repair, stage, verify
from tfop.wheels.imports import Imports
from tfop.workspace import seal, state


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
    ops: dict[str, list[str]]  # For each TensorFlow version that it was loaded into.


def deliver(wheel: Path, targets: list[TensorFlow], folder: Path, progress: Progress) -> Wheel:
    """Verifies a wheel on each of `targets`, and only then puts it into `folder`."""
    ops = {}
    for target in targets:
        progress(Event("step", f"Loading the wheel into TensorFlow {target.version}"))
        ops[target.version], lines = verify.wheel(wheel, target)
        for line in lines:
            progress(Event("detail", f"  {line}"))
    return Wheel(archive.deliver(wheel, folder), ops)


def _name_raisers(root: Path, progress: Progress) -> None:
    if causes := repair.raisers(root):
        tag = archive.tags(root)[0].rpartition("-")[2]
        text = f"The tag is {tag} because {'; '.join(causes)}. {repair.LOWER_THE_TAG}"
        progress(Event("warning", text))


def _current(generated: Path, manifest: Manifest) -> state.Configuration:
    configuration = state.load(generated)
    configuration.require_fresh()
    if manifest.build_id != configuration.build_id:
        raise TfopError(
            "The workspace was configured anew after this was built.",
            "Run `bazel build` on the wheel's target again.",
        )
    return configuration


def _project(
    manifest: Manifest,
    runfiles: Path,
    target: TensorFlow,
    options: WheelOptions,
    progress: Progress,
) -> StandardMetadata:
    project = metadata.read(runfiles / manifest.pyproject)
    metadata.require_tensorflow(
        project,
        options.tensorflow_requirement
        or manifest.tensorflow_requirement
        or pins.pin(target.distribution, [target.version]),
        options.tensorflow_extra or manifest.tensorflow_extra,
    )
    if not manifest.optimised:
        metadata.label(project, "debug")
        text = (
            f"This build is not optimised, so the wheel's version is {project.version}. For a "
            "release, build without --config=dev, --config=debug or -O0."
        )
        progress(Event("warning", text))
    return project


def lay_out(
    generated: Path,
    runfiles: Path,
    manifest_name: str,
    scratch: Path,
    options: WheelOptions,
    progress: Progress,
) -> tuple[Path, TensorFlow]:
    """Returns an op_wheel's unpacked wheel, made below `scratch`, and the TensorFlow it is for."""
    manifest = seal.read_manifest(runfiles / manifest_name)
    target = _current(generated, manifest).tensorflow
    seal.require_present(manifest, runfiles)
    root = scratch / "wheel"
    files = scratch / "editable" if options.editable else root
    try:
        project = _project(manifest, runfiles, target, options, progress)
        info = metadata.write(
            project, (runfiles / manifest.pyproject).parent, root, stage.tag(target)
        )
        roles, supplied = stage.stage(manifest, runfiles, files, target, options.editable)
    finally:
        # After the copying, so that a change during it shows too. It outranks any other fault.
        seal.require_unchanged(manifest, runfiles)
    contents.write_roles(info, roles)
    if options.verify:
        sources = [generated.parent, generated.parent / stage.prefix(manifest)]
        verify.refuse(Imports(files, info, target).unpacked(sources), "The wheel is incomplete.")
    name = metadata.stem(project).partition("-")[0]
    if target.system == "linux" and (not options.repair or options.editable):
        repair.bundle(files, supplied, files / f"{name}.libs")
        repair.mend_runpaths(files)
    elif target.system == "linux":
        progress(Event("step", "Repairing the wheel"))
        repair.manylinux(root, scratch, options.plat, options.exclude, supplied)
        _name_raisers(root, progress)
    if options.editable:
        verify.folder(files, info, roles, target)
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
        repair.manylinux(scratch / "given", scratch, options.plat, options.exclude, [])
        _name_raisers(scratch / "given", progress)
        wheel = archive.pack(scratch / "given", scratch / "done")
        if (folder / wheel.name).resolve() == given.resolve():
            raise InputError(f"The result would replace {given}.", "Name another -w DIR.")
        return deliver(wheel, targets, folder, progress)
