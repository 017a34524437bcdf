"""Finishes a wheel: writes its metadata, verifies its files, zips them and delivers the result."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.tags import Tag

from tfop import settings
from tfop.binary import elf
from tfop.binary.contents import list_files, scan
from tfop.check import needs
from tfop.errors import InputError, translate_os_errors
from tfop.formats import Role, Variants
from tfop.probe import python, repository, tensorflow
from tfop.project import metadata
from tfop.util import events, stored_json
from tfop.wheel import (
    archive,
    dist_info,
    extensions,
    loader_parts,
    merge,
    pinning,
    provenance,
    source_files,
    stability,
    stage,
    tags,
    type_stubs,
)
from tfop.wheel.payload import Payload, WheelOptions, prepare, warn_of_plain_loads
from tfop.wheel.repair import exclusion, manylinux
from tfop.wheel.verify import early_import, trial_load
from tfop.workspace import choices, state


@dataclass(frozen=True)
class Wheel:
    path: Path
    ops: dict[str, list[str]]  # For each TensorFlow version that it was loaded into.


def _gather(payloads: Sequence[Payload], scratch: Path) -> tuple[Path, dict[str, Role]]:
    """Returns the folder with the files of all payloads, and their roles."""
    contents = payloads[0].contents
    if any(payload.contents.root != contents.root for payload in payloads):
        events.report("step", "Merging the wheels")
        return scratch / "merged", merge.merge(payloads, scratch / "merged")
    for record in contents.records:
        variant = payloads[0].describe_variant(record.parent, payloads[0].verdict.stable)
        variant = replace(variant, also_for=[other.target.version for other in payloads[1:]])
        record.write_text(stored_json.serialize(Variants([variant])))
    return contents.root, contents.roles


def _require_publishable(payloads: Sequence[Payload]) -> None:
    workspace, manifests = payloads[0].workspace, [payload.manifest for payload in payloads]
    names = {name for one in manifests for name in one.sources if not name.startswith("../")}
    packed = [name for name in names if not type_stubs.is_generated(workspace / name)]
    source_files.require_publishable(workspace, packed, manifests[0].pyproject)


def _load_and_add_stubs(
    root: Path, environments: Sequence[trial_load.Environment]
) -> dict[str, list[str]]:
    """Verifies the files in each environment. Only that load tells what the type stubs must say."""
    loaded = {
        environment.target.version: trial_load.verify_wheel(root, environment)
        for environment in environments
    }
    if libraries := [library for listed in loaded.values() for library in listed]:
        type_stubs.write(scan(root), libraries)
    return {
        version: [op for library in listed for op in library.ops]
        for version, listed in loaded.items()
    }


def _deliver(root: Path, info: Path, destination: Path) -> Path:
    files = {path.relative_to(root).as_posix(): path for path in list_files(root)}
    wheel = archive.pack(files, info.name, root.with_name(destination.name))
    return archive.deliver(wheel, destination.parent)


def write_wheel(
    payloads: Sequence[Payload],
    scratch: Path,
    folder: Path,
    options: WheelOptions,
    early: Mapping[str, early_import.EarlyImport],
) -> Wheel:
    """Writes one wheel for the TensorFlows of all `payloads` into `folder`."""
    _require_publishable(payloads)
    root, roles = _gather(payloads, scratch)
    project, manifest, workspace = payloads[0].project, payloads[0].manifest, payloads[0].workspace
    targets = [payload.target for payload in payloads]
    loader_parts.remove_unneeded(root, payloads)
    stability.report_reasons([payload.verdict for payload in payloads], targets)
    is_stable = all(payload.is_stable for payload in payloads)
    pinning.pin_project(project, targets, is_stable, manifest, options)
    # The wheel runs only where its most demanding variant does.
    wheel_tags = max((payload.tags for payload in payloads), key=tags.find_oldest_glibc)
    info = root / f"{metadata.format_stem(project)}.dist-info"
    dist_info.write(info, project, wheel_tags, roles)
    provenance.write(info, workspace, [payload.manifest for payload in payloads])
    sources = [workspace, workspace / stage.read_prefix(manifest)]
    environments = [
        trial_load.Environment(
            payload.target, payload.excluded, sources, early.get(payload.target.python)
        )
        for payload in payloads
        if options.verify
    ]
    ops = _load_and_add_stubs(root, environments)
    destination = folder / f"{info.stem}-{tags.format_tags(wheel_tags)}.whl"
    return Wheel(_deliver(root, info, destination), ops)


@translate_os_errors()
def pack(
    generated: Path, runfiles: Path, manifest_name: str, folder: Path, options: WheelOptions
) -> Wheel:
    """Writes the wheel of an op_wheel that Bazel has built into `folder`."""
    configured = state.load(generated)
    configured.require_fresh()  # The early import takes that TensorFlow for granted.
    targets = [configured.tensorflow] if options.verify else []
    with tempfile.TemporaryDirectory() as name, early_import.start(targets) as early:
        scratch = Path(name).resolve()
        payload = prepare(generated, runfiles, manifest_name, scratch, options)
        return write_wheel([payload], scratch, folder, options, early)


@translate_os_errors()
def repair_wheel(
    original: Path, folder: Path, flags: settings.Settings, options: WheelOptions
) -> Wheel:
    """Writes the manylinux form of any tool's op wheel into `folder`."""
    if not original.is_file() or elf.is_elf(original):
        raise InputError(f"{original} is not a wheel.", "Name one .whl file.")
    workspace = repository.find_root()
    resolved = choices.resolve(flags, workspace).settings
    patterns = [*options.exclude, *settings.read_excluded(workspace / "pyproject.toml")]
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        root = Path(name).resolve() / "wheel"
        archive.unpack(original, root)
        info, contents = archive.find_dist_info(root), scan(root)
        if not contents.binaries and not any(".so" in path.suffixes for path in contents.files):
            raise trial_load.explain_no_library(is_another_tools=True)
        excluded = exclusion.link_excluded(contents, [], patterns, root.with_name("excluded"))
        if options.verify:
            stage.require_not_sanitized(contents)
            target = tensorflow.probe(resolved)
            early = stack.enter_context(early_import.start([target])).get(target.python)
            suffix = target.extension_suffix
            environments = [trial_load.Environment(target, excluded, early=early)]
        else:  # The wheel may be for any Python, so its extensions' names come first.
            own = python.ask(python.find(resolved.python), "locate")["extension_suffix"]
            suffix, environments = extensions.find_named_suffix(contents.files) or own, []
        pythons = {(tag.interpreter, tag.abi) for tag in dist_info.read_tags(info)}
        if all(abi == "none" for _, abi in pythons):  # It claims to need no particular Python.
            needed = tags.choose_python(contents, suffix)
            pythons = pythons if needed == tags.ANY_PYTHON else {needed}
        contents, platforms = manylinux.repair(contents, info.stem, options.plat, patterns)
        exclusion.require_effect(contents, patterns)
        needs.warn_of_cpu_features(contents.libraries)
        warn_of_plain_loads(contents)
        wheel_tags = {Tag(*pair, platform) for pair in pythons for platform in platforms}
        build = dist_info.read_headers(info / "WHEEL").get("Build", "").strip()
        dist_info.write_wheel_file(info, wheel_tags, build)
        stem = "-".join(filter(None, [info.stem, build, tags.format_tags(wheel_tags)]))
        destination = folder / Path(f"{stem}.whl").name
        if destination.resolve() == original.resolve():
            raise InputError(f"The result would replace {original}.", "Name another -w DIR.")
        for environment in environments:
            # A wheel of tfop's records whether it is stable, and may be for several releases.
            is_stable = not contents.records and stability.fits_every_release(
                contents, environment.target, excluded
            )
            pinning.pin_repaired(info, contents, environment.target, is_stable)
        if not environments and not contents.roles:
            text = (
                "The wheel keeps its requirements, since only a load tells which TensorFlow fits."
            )
            events.report("warning", text)
        ops = _load_and_add_stubs(root, environments)
        return Wheel(_deliver(root, info, destination), ops)
