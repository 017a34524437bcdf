"""Scans a folder or an unpacked wheel into one record."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfop.binary import elf, file_types, images
from tfop.facts import TensorFlow
from tfop.formats import Role, Roles, Variant, Variants
from tfop.loader import loader_jit
from tfop.util import stored_json, textfiles

RECORD = "_tfop_build.json"
ROLES = "tfop_roles.json"
# A wheel for several TensorFlows keeps each one's libraries in NAME.tfop/VARIANT/.
VARIANTS_SUFFIX = ".tfop"
_REBUILD = "Build the wheel again."


@dataclass(frozen=True)
class Contents:
    root: Path
    files: list[Path]
    binaries: list[elf.Library]  # The ELF files, programs included. A label is a path in `root`.
    # These two are empty for a wheel of another tool.
    roles: dict[str, Role]  # By path in `root`.
    records: dict[Path, list[Variant]]  # The content of each _tfop_build.json.
    # The XLA bridges, which are not among `binaries`. Each is for one release, but binds the wheel
    # to none, since the loader opens only one that fits.
    bridges: list[elf.Library] = field(default_factory=list)

    @property
    def wants_bridges(self) -> bool:
        """Whether one of its libraries was built with `jit = True`."""
        return any(library.defines(loader_jit.SETTINGS) for library in self.libraries)

    @property
    def libraries(self) -> list[elf.Library]:
        return [binary for binary in self.binaries if binary.is_shared]

    @property
    def variants(self) -> list[Variant]:
        """The TensorFlows that the wheel is for. All of its records list the same ones."""
        return next(iter(self.records.values()), [])

    @property
    def stable_libraries(self) -> set[Path]:
        """The op libraries that the loader takes on every release with the stable ABI."""
        return {
            Path(os.path.normpath(record.parent / name))
            for record, variants in self.records.items()
            for name in variants[0].stable_libraries
        }

    def list_remaining(self, target: TensorFlow) -> list[str]:
        """Returns the stable libraries that load on `target` although no variant fits it."""
        if any(variant.fits(target) for variant in self.variants):
            return []
        if not any(replace(variant, stable_abi=True).fits(target) for variant in self.variants):
            return []
        return sorted(str(path.relative_to(self.root)) for path in self.stable_libraries)

    def is_for(self, target: TensorFlow, path: Path) -> bool:
        """Returns whether a file is common to all variants, or in the one that `target` loads."""
        for record, variants in self.records.items():
            loaded = next((variant for variant in variants if variant.fits(target)), variants[-1])
            for variant in variants:
                folder = Path(os.path.normpath(record.parent / variant.folder))
                above = (folder, *folder.parents)
                homes = [home for home in above if home.parent.suffix == VARIANTS_SUFFIX]
                if variant is not loaded and any(map(path.is_relative_to, homes)):
                    return False
        return True

    def select_libraries(self, target: TensorFlow) -> list[elf.Library]:
        return [library for library in self.libraries if self.is_for(target, library.path)]

    def read_images(self, target: TensorFlow) -> list[images.Image]:
        """Returns the libraries for a target on macOS or Windows, if tfop audits those."""
        if target.soname or not target.is_audited:
            return []
        own = [
            images.read(path, str(path.relative_to(self.root)))
            for path in self.files
            if self.is_for(target, path) and file_types.is_linked_for(path, target)
        ]
        return [image for image in own if image.is_library]

    def find_non_libraries(self) -> dict[str, str]:
        """Returns the files that stand where a Linux library should, each with what it is."""
        kinds = {}
        for path in self.files:
            name = str(path.relative_to(self.root))
            if name in self.roles:
                kinds[name] = file_types.describe_unless_library(path)
            # Another tool's wheel may hold libraries for several systems on purpose.
            elif not self.roles and path.suffix == ".so":
                if path.stat().st_size < len(elf.MAGIC):
                    kinds[name] = "empty or cut short"
                elif file_types.identify(path) == file_types.LFS_POINTER:
                    kinds[name] = file_types.LFS_POINTER
        return {name: kind for name, kind in kinds.items() if kind}


def list_files(root: Path) -> list[Path]:
    """Returns every file. Links to folders are not followed."""
    paths = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return sorted(path for path in paths if path.is_file())


def scan(root: Path, roles: dict[str, Role] | None = None) -> Contents:
    """Reads the files below `root`. Without `roles`, those in its .dist-info count."""
    files = list_files(root)
    for path in [] if roles else root.glob(f"*.dist-info/{ROLES}"):
        roles = stored_json.parse(Roles, textfiles.read_text(path), ROLES, _REBUILD).roles
    records = {
        path: stored_json.parse(Variants, textfiles.read_text(path), RECORD, _REBUILD).builds
        for path in files
        if path.name == RECORD
    }
    binaries = [
        elf.Library(path, str(path.relative_to(root))) for path in filter(elf.is_elf, files)
    ]
    bridges = [binary for binary in binaries if loader_jit.is_bridge(binary.path.name)]
    binaries = [binary for binary in binaries if binary not in bridges]
    return Contents(root, files, binaries, roles or {}, records, bridges)
