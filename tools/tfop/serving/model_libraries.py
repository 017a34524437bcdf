"""Takes the op libraries that a model needs out of wheels, and writes them into a folder."""

from __future__ import annotations

import filecmp
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from tfop.binary import elf
from tfop.binary.contents import Contents, scan
from tfop.catalogue.findings import refuse
from tfop.check import linkage, needs
from tfop.check.libraries import check_prebuilt
from tfop.doctor import folders, model_ops
from tfop.doctor.hosts import LISTING
from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.facts import Loaded, TensorFlow
from tfop.probe import repository, saved_models, tensorflow
from tfop.serving import preload
from tfop.settings import Settings
from tfop.toolchain import environments
from tfop.util import events
from tfop.wheel import archive
from tfop.wheel.verify import trial_load
from tfop.workspace import choices


class Bundled(NamedTuple):
    tensorflow: TensorFlow
    libraries: list[Loaded]  # In the order in which to load them.
    preload_objection: str  # Why there are no copies for LD_PRELOAD, or nothing if there are.


def _find_tensorflow(flags: Settings, release: str | None) -> TensorFlow:
    settings = choices.resolve(flags, repository.find_root()).settings
    if release is not None:
        versions = environments.parse_versions(release)
        if len(versions) > 1 or flags.python:
            cause = "--tensorflow names the one release of the host, and takes no --python."
            raise InputError(cause, "Leave one out.")
        settings = replace(settings, python=environments.fetch(versions[0]))
    target = tensorflow.probe(settings)
    if not target.soname:
        raise InputError("tfop bundle works only on Linux.", "Run it on Linux.")
    return target


def _find_model(path: Path) -> Path:
    file = saved_models.find_file(path)
    if not file:
        raise InputError(
            f"{path} is not a model.",
            "Name a SavedModel's folder or a frozen graph first, and then the wheels.",
        )
    return file


def _list_used_ops(file: Path, target: TensorFlow) -> set[str]:
    used = saved_models.list_ops(file, target)
    if python_ops := saved_models.select_python_ops(used):
        raise TfopError(
            f"The model calls Python code ({', '.join(python_ops)}), which it does not hold.",
            "Replace tf.py_function and tf.numpy_function by ops, and save the model again.",
        )
    return set(used)


def _is_for_this_machine(wheel: Path) -> bool:
    """Judges by the platform in a wheel's name. Its Python does not matter to a host."""
    try:
        listed = parse_wheel_filename(wheel.name)[3]
    except InvalidWheelFilename:
        return True  # Its libraries will tell.
    return not {tag.platform for tag in listed}.isdisjoint(["any", *tags.platform_tags()])


def _drop_foreign(wheels: Sequence[Path]) -> list[Path]:
    """Leaves out the wheels for other platforms, as `dist/*.whl` names them beside this one's."""
    own = list(filter(_is_for_this_machine, wheels))
    projects = {wheel.name.partition("-")[0] for wheel in own}
    for wheel in wheels:
        if wheel.name.partition("-")[0] not in projects:
            raise InputError(
                f"{wheel.name} is for another platform, and tfop bundle loads the ops here.",
                "Name its wheel for this machine. For another kind of server, run it there.",
            )
    return own


def _unpack(wheel: Path, root: Path) -> Contents:
    if not wheel.is_file() or elf.is_elf(wheel):
        raise InputError(f"{wheel} is not a wheel.", "Name the .whl files that have the ops.")
    archive.unpack(wheel, root)
    archive.find_dist_info(root)
    return scan(root)


def _list_usable(contents: Contents, wheel: Path, target: TensorFlow) -> list[str]:
    """Returns the op libraries of a wheel that fit `target`, each after those that it needs."""
    listed = list(trial_load.list_op_libraries(contents, target))
    if remaining := contents.list_remaining(target):
        built_for = ", ".join(variant.tensorflow for variant in contents.variants)
        text = f"Only the stable libraries of {wheel.name} fit TensorFlow {target.version}."
        events.report("warning", f"{text} Its others are for {built_for}, and are left out.")
        return [name for name in listed if name in remaining]
    if unfit := folders.check_variants(contents.variants, target):
        fix = "Name the host's release with --tensorflow, and a wheel that is built for it."
        raise TfopError(f"{wheel.name}: {unfit[0].cause}", fix)
    return listed


def _load(root: Path, names: Sequence[str], target: TensorFlow, subject: str) -> list[Loaded]:
    checked = check_prebuilt(target, {name: root / name for name in names})
    refuse(checked.findings, f"{subject} would not work on TensorFlow {target.version}.")
    return checked.load_test.libraries


def _select(contents: Contents, loaded: list[Loaded], used: set[str]) -> list[elf.Library]:
    """Returns the op libraries of a wheel that the model needs, each after those that it needs."""
    by_name = {library.label: library for library in contents.libraries}
    needed = {
        library.name
        for library in loaded
        if {*library.ops, *(kernel.op for kernel in library.kernels)} & used
    }
    # TensorFlow does not list XLA's kernels, so a library with only those may serve any of the ops.
    needed |= {
        library.name
        for library in (loaded if needed else [])
        if not library.ops and linkage.registers_xla_kernels(by_name[library.name])
    }
    return [by_name[library.name] for library in loaded if library.name in needed]


def _copy(library: elf.Library, staged: Path) -> None:
    """Copies a library to its path in the wheel, so that its runpath still holds."""
    copy = staged / library.label
    if copy.exists() and not filecmp.cmp(library.path, copy, shallow=False):
        raise TfopError(f"Two wheels have different files {library.label}.", "Name one of them.")
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(library.path, copy)
    copy.chmod(0o755)


def _fill(staged: Path, wheels: Sequence[Path], file: Path, target: TensorFlow) -> Bundled:
    used = _list_used_ops(file, target)
    names: dict[str, None] = {}
    for index, wheel in enumerate(_drop_foreign(wheels)):
        events.report("step", f"Reading {wheel.name}")
        contents = _unpack(wheel, staged.with_name(f"wheel-{index}"))
        listed = _list_usable(contents, wheel, target)
        ops = _select(contents, _load(contents.root, listed, target, wheel.name), used)
        for library in needs.list_linked(ops, contents.select_libraries(target)):
            _copy(library, staged)
        names |= dict.fromkeys(library.label for library in ops)
    # These are the files that the host gets, together in one process.
    loaded, libraries = _load(staged, list(names), target, "The bundle"), scan(staged).libraries
    ops = [library for name in names for library in libraries if library.label == name]
    supplier = model_ops.Supplier(
        "", target, {staged / library.name: library.ops for library in loaded}, in_python=False
    )
    findings = model_ops.check_model("", file, [supplier]).findings
    refuse(findings, "The wheels do not supply all that the model needs.", "bundle")
    (staged / LISTING).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    objection = preload.find_objection(ops, libraries)
    if ops and not objection:
        preload.write_copies(ops, staged)
    return Bundled(target, loaded, objection)


@translate_os_errors()
def write_bundle(
    model: Path, wheels: Sequence[Path], folder: Path, flags: Settings, release: str | None
) -> Bundled:
    """Fills `folder` with the libraries that the model needs. It gets all of them or none."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        cause = f"{folder} exists, and tfop never overwrites a file."
        raise InputError(cause, "Remove it, or name a new or empty folder with -o.")
    target = _find_tensorflow(flags, release)
    file = _find_model(model)
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, "bundle").resolve()
        staged.mkdir()
        bundled = _fill(staged, wheels, file, target)
        place = folder.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place.parent, prefix=".tfop-") as beside:
            shutil.copytree(staged, Path(beside, "bundle")).replace(place)
    return bundled
