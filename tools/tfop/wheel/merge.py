"""Merges the payloads of one project, each for one TensorFlow, into the files of one wheel."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from tfop import releases
from tfop.binary import elf
from tfop.binary.contents import VARIANTS_SUFFIX, Contents
from tfop.check import linkage, needs
from tfop.errors import TfopError
from tfop.formats import Role, Variant, Variants
from tfop.in_target import loader
from tfop.util import stored_json
from tfop.wheel import extensions, imports, metadata
from tfop.wheel.payload import Payload


def _require_mergeable(payloads: Sequence[Payload]) -> None:
    contents = payloads[0].contents
    if not contents.records:
        raise TfopError(
            "No package in the wheel has tfop's loader, so nothing would pick the right library.",
            "List the libraries in the `ops` of an op_py_library, and load them with "
            "`_tfop_loader.load`.",
        )
    pythons = {
        f"{tag.interpreter}-{tag.abi}": payload.target.version
        for payload in payloads
        for tag in payload.tags
    }
    if len(pythons) > 1:
        listed = ", ".join(f"{tag} for TensorFlow {version}" for tag, version in pythons.items())
        raise TfopError(
            f"The wheel has a Python extension, and the interpreters differ: {listed}.",
            "Use one version of Python for all, and build a wheel for each Python.",
        )
    moved = [library.path.name for library in filter(linkage.registers_ops, contents.binaries)]
    moved += [Path(name).name for name, role in contents.roles.items() if role != "dependency"]
    if places := list(imports.find_direct_loads(contents, moved)):
        raise TfopError(
            f"{', '.join(places[:3])} loads an op library by its path. A wheel for several "
            "TensorFlows has one copy for each, in other folders.",
            'Write `from ._tfop_loader import load` and `load("NAME.so")` there, or build a wheel '
            "for each TensorFlow.",
        )


def _find_differing_modules(payloads: Sequence[Payload]) -> set[Path]:
    """Returns the extensions and protoc's modules that are not the same in all the payloads."""
    first = payloads[0].contents
    paths = [path for path in first.files if path.name.endswith("_pb2.py")]
    importable = filter(extensions.is_importable, first.libraries)
    paths += [library.path for library in importable if not linkage.registers_ops(library)]
    return {
        name
        for name in (path.relative_to(first.root) for path in paths)
        for other in (payload.contents.root / name for payload in payloads)
        if other.exists() and not filecmp.cmp(first.root / name, other, shallow=False)
    }


def _split(contents: Contents, modules: set[Path]) -> tuple[set[Path], set[Path]]:
    """Returns the files that belong to one TensorFlow, and those that all can share."""

    def add_linked(start: list[elf.Library]) -> set[Path]:
        return {library.path for library in needs.list_linked(start, contents.binaries)}

    declared = {contents.root / name for name in [*map(Path, contents.roles), *modules]}
    binaries = contents.binaries
    ops = [
        binary for binary in binaries if binary.path in declared or linkage.registers_ops(binary)
    ]
    own = declared | add_linked(ops)
    # A library may be in both sets: an op links it, and so does a program that all share.
    shared = add_linked([binary for binary in binaries if binary.path not in own])
    return own, shared | set(contents.files) - own - set(contents.records)


def _copy_once(path: Path, destination: Path, name: Path) -> None:
    if not destination.exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, destination)
    # The .dist-info holds auditwheel's list of bundled libraries. The first one serves.
    elif ".dist-info" not in name.parts[0] and not filecmp.cmp(path, destination, shallow=False):
        raise TfopError(
            f"{name} differs between the TensorFlows, and a wheel can hold only one.",
            "Make it the same for all, list it in `ops` if it is an op library, or build "
            "separate wheels.",
        )


def _write_chooser(module: Path, variants: list[Variant]) -> None:
    """Writes a module that becomes whichever variant of `module` fits. It needs no package."""
    source = Path(loader.__file__).read_text(encoding="utf-8")
    source += f"\n\nbecome({list(map(asdict, variants))!r}, {module.name!r})\n"
    extensions.strip_suffix(module).with_suffix(".py").write_text(source, encoding="utf-8")


def merge(payloads: Sequence[Payload], merged: Path) -> dict[str, Role]:
    """Fills the folder `merged`, and returns the roles of its files."""
    payloads = sorted(payloads, key=lambda payload: releases.parse_release(payload.target.version))
    _require_mergeable(payloads)
    modules = _find_differing_modules(payloads)
    homes = metadata.format_stem(payloads[0].project).partition("-")[0] + VARIANTS_SUFFIX
    variants: dict[Path, list[Variant]] = defaultdict(list)  # For each record and chooser.
    roles: dict[str, Role] = {}
    for payload in payloads:
        contents, target = payload.contents, payload.target
        release = releases.format_release(releases.parse_release(target.version))
        # This folder is laid out as the wheel is, so runpaths between its libraries still hold.
        cxx = "libcxx" if target.holds_libcxx else f"abi{target.cxx11_abi}"
        home = Path(homes, f"tf{release}-{cxx}")
        roles |= {str(home / name): role for name, role in contents.roles.items()}
        own, shared = _split(contents, modules)
        for path in contents.files:
            name = path.relative_to(contents.root)
            if path in contents.records or name in modules:
                folder = os.path.relpath(merged / home / name.parent, merged / name.parent)
                variants[name].append(replace(payload.describe_variant(path.parent), folder=folder))
            if path in own:
                _copy_once(path, merged / home / name, name)
            if path in shared:
                _copy_once(path, merged / name, name)
    for name, listed in variants.items():
        (merged / name).parent.mkdir(parents=True, exist_ok=True)
        if name in modules:
            _write_chooser(merged / name, listed)
        else:
            (merged / name).write_text(stored_json.serialize(Variants(listed)))
    return roles
