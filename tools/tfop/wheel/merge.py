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
from tfop.binary.contents import VARIANTS_SUFFIX
from tfop.check import linkage, needs
from tfop.errors import TfopError
from tfop.formats import Role, Variant, Variants
from tfop.loader import loader
from tfop.project import metadata
from tfop.util import stored_json
from tfop.wheel import extensions
from tfop.wheel.payload import Payload
from tfop.wheel.verify import imports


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
    imports.refuse_direct_loads(list(imports.find_direct_loads(contents, moved)))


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


def _map_links(payload: Payload) -> dict[str, set[str]]:
    """Returns each binary of a payload with itself and all that it links, by path in the wheel."""
    binaries, images = payload.contents.binaries, payload.contents.read_images(payload.target)
    return {
        binary.label: {linked.label for linked in needs.list_linked([binary], binaries)}
        for binary in binaries
    } | {
        image.label: {linked.label for linked in needs.list_linked([image], images)}
        for image in images
    }


def _choose_stored_once(payloads: Sequence[Payload]) -> set[str]:
    """Returns the stable op libraries of which the first payload's copy can serve every release.

    A process takes only one library of a name. So a stable library stays with each variant if
    another binary there links it, or links one of its helpers that differs between the builds.
    """
    roots, maps = [payload.contents.root for payload in payloads], list(map(_map_links, payloads))
    once = set.intersection(*(one.verdict.stable & set(one.op_libraries) for one in payloads))

    def is_shareable(name: str) -> bool:
        copies = [root / name for root in roots[1:] if (root / name).exists()]
        is_same = all(filecmp.cmp(roots[0] / name, copy, shallow=False) for copy in copies)
        return is_same and name not in payloads[0].op_libraries

    while True:
        taken = set()
        for payload, links in zip(payloads, maps):
            helpers = {name for library in once for name in links[library]}
            others = links.keys() - helpers | links.keys() & set(payload.op_libraries) - once
            taken |= {name for other in others for name in links[other]}
        kept = {library for library in once if all(map(is_shareable, maps[0][library] & taken))}
        if kept == once:
            return once
        once = kept


def _split(payload: Payload, modules: set[Path], once: set[str]) -> tuple[set[str], ...]:
    """Returns the files of one TensorFlow, those that all share, and those of `once` alone."""
    contents, links = payload.contents, _map_links(payload)

    def add_linked(start: set[str]) -> set[str]:
        return start | {name for binary in start for name in links.get(binary, ())}

    ops = {binary.label for binary in contents.binaries if linkage.registers_ops(binary)}
    stable = add_linked(once)
    own = add_linked({*contents.roles, *map(str, modules), *ops} - stable)
    # A library may be in several sets: an op links it, and so does a program that all share.
    shared = add_linked(links.keys() - own - stable)
    files = [path for path in contents.files if path not in contents.records]
    shared |= {str(path.relative_to(contents.root)) for path in files} - own - stable
    # A bridge must lie beside the libraries of its folder, wherever those go.
    for bridge in contents.bridges:
        folder = Path(bridge.label).parent
        if any(Path(name).parent == folder for name in own):
            own.add(bridge.label)
        if not any(Path(name).parent == folder for name in once):
            shared.discard(bridge.label)
    return own, shared, stable - shared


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
    once = _choose_stored_once(payloads)
    homes = metadata.format_stem(payloads[0].project).partition("-")[0] + VARIANTS_SUFFIX
    variants: dict[Path, list[Variant]] = defaultdict(list)  # For each record and chooser.
    roles: dict[str, Role] = {}
    for payload in payloads:
        contents, target = payload.contents, payload.target
        release = releases.format_release(releases.parse_release(target.version))
        # This folder is laid out as the wheel is, so runpaths between its libraries still hold.
        cxx = "libcxx" if target.holds_libcxx else f"abi{target.cxx11_abi}"
        home = Path(homes, f"tf{release}-{cxx}")
        own, shared, stable = _split(payload, modules, once)
        if payload is payloads[0]:
            shared |= stable
        for file, role in contents.roles.items():
            if file in own:
                roles[str(home / file)] = role
            if file in stable and file in shared:
                roles[file] = role
        for path in contents.files:
            name = path.relative_to(contents.root)
            if path in contents.records or name in modules:
                folder = os.path.relpath(merged / home / name.parent, merged / name.parent)
                variant = payload.describe_variant(path.parent, once)
                variants[name].append(replace(variant, folder=folder))
            if str(name) in own:
                _copy_once(path, merged / home / name, name)
            if str(name) in shared:
                _copy_once(path, merged / name, name)
    for name, listed in variants.items():
        (merged / name).parent.mkdir(parents=True, exist_ok=True)
        if name in modules:
            _write_chooser(merged / name, listed)
        else:
            (merged / name).write_text(stored_json.serialize(Variants(listed)))
    return roles
