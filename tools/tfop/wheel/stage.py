"""Lays out the files that Bazel listed for a wheel."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop import platforms, systems
from tfop.binary import elf, file_types, tensorflow_names
from tfop.binary.contents import Contents
from tfop.catalogue.findings import make_finding, refuse
from tfop.check.linkage import check_platform, explain_non_library, is_sanitized
from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.formats import Manifest, Role
from tfop.wheel import type_stubs
from tfop.wheel.repair.exclusion import is_excluded


class Staged(NamedTuple):
    roles: dict[str, Role]  # By path in the wheel.
    supplied: list[Path]  # The libraries that Bazel has outside the wheel.


def read_prefix(manifest: Manifest) -> str:
    return (manifest.strip_prefix.strip("/") + "/").lstrip("/")


def _require_real(name: str, source: Path, role: Role | None, target: TensorFlow) -> None:
    if role:
        kind = file_types.describe_unless_library(source, target.operating_system, target.cpu)
        if kind:
            refuse([explain_non_library(name, kind)])
    elif source.is_file() and file_types.identify(source) == file_types.LFS_POINTER:
        refuse([explain_non_library(name, file_types.LFS_POINTER)])


def _copy(source: Path, copy: Path) -> None:
    shutil.copyfile(source, copy)
    with copy.open("rb") as file:
        # Bazel makes every output executable, so the content decides.
        copy.chmod(0o755 if file.read(4).startswith((b"#!", elf.MAGIC)) else 0o644)


def copy_files(
    manifest: Manifest,
    runfiles: Path,
    folder: Path,
    target: TensorFlow,
    excluded: Sequence[str],
) -> Staged:
    """Copies the manifest's files into `folder`."""
    staged = Staged({}, [])
    for name in manifest.files:
        source, role = runfiles / name, manifest.roles.get(name)
        # A glob may find the stub that `tfop develop` wrote. The wheel gets a fresh one.
        if tensorflow_names.is_library(source.name) or type_stubs.is_generated(source):
            continue
        is_left_out = role == "dependency" and is_excluded(source.name, excluded)
        if name.startswith(("../", "_solib")) or is_left_out:
            if elf.is_elf(source):
                staged.supplied.append(source)
            continue
        _require_real(name, source, role, target)
        inside = name.removeprefix(read_prefix(manifest))
        copy = folder / inside
        if copy.exists():
            raise TfopError(
                f"Two files would be {inside} in the wheel.",
                "Rename one, or change `strip_prefix`.",
            )
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, copy, copy_function=shutil.copyfile)
        else:
            _copy(source, copy)
        if role:
            staged.roles[inside] = role
    return staged


def require_no_foreign_data(manifest: Manifest, contents: Contents, supplied: list[Path]) -> None:
    """Refuses another repository's files, but for libraries that a repair will bundle."""
    libraries = [*contents.binaries, *map(elf.Library, supplied)]
    linked = {name for library in libraries for name in library.needed}
    names = [
        name
        for name in manifest.foreign
        if name in manifest.files and Path(name).name not in linked
        if not tensorflow_names.is_library(Path(name).name)
    ]
    if names:
        raise TfopError(
            f"{', '.join(f'@{name[3:]}' for name in names[:5])} is a file of another repository, "
            "which has no place in the wheel.",
            "Copy it into your package with a genrule, and list the copy. If the wheel does not "
            "need it, remove it from `data`.",
        )


def _require_portable_names(contents: Contents, system: systems.System) -> None:
    files = [path.relative_to(contents.root) for path in contents.files]
    seen: dict[str, Path] = {}
    for path in sorted({part for file in files for part in (file, *file.parents) if part.name}):
        if re.fullmatch(system.reserved_names, path.name):
            raise TfopError(f"{system.title} allows no file named like {path}.", "Rename it.")
        other = seen.setdefault(str(path).casefold(), path)
        if other != path and system.ignores_case:
            raise TfopError(f"On {system.title}, {other} and {path} are one file.", "Rename one.")


def require_one_platform(contents: Contents, target: TensorFlow) -> None:
    """Refuses what would not work in a wheel for another platform, such as this machine's code."""
    _require_portable_names(contents, target.operating_system)
    files = {str(path.relative_to(contents.root)): path for path in contents.files}
    refuse(check_platform(files, target), "The wheel would not work on its platform.")
    exports = [name for image in contents.read_images(target) for name in image.exports]
    exports += [name for binary in contents.libraries for name in binary.find_exports("PyInit_", 1)]
    if any(name.startswith("PyInit_") for name in exports):
        platforms.refuse_lack(target.platform, "extension")


def require_not_sanitized(contents: Contents) -> None:
    for library in filter(is_sanitized, contents.libraries):
        refuse([make_finding("sanitized/in-wheel", library=library.label)])
