"""What lies in a folder or an unpacked wheel."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from tfop.binary import elf
from tfop.errors import InputError
from tfop.facts import TensorFlow
from tfop.target.loader import fits
from tfop.util import textfiles

RECORD = "_tfop_build.json"
# A wheel for several TensorFlows keeps each one's libraries in NAME.tfop/VARIANT/.
VARIANTS_SUFFIX = ".tfop"


def files(root: Path) -> list[Path]:
    """Returns every file. Links to folders are not followed."""
    paths = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return sorted(path for path in paths if path.is_file())


def read_record(path: Path) -> list[dict[str, Any]]:
    try:
        found: list[dict[str, Any]] = json.loads(textfiles.read_text(path))["builds"]
        for build in found:
            if not all(isinstance(build[key], str) for key in ("tensorflow", "folder")):
                raise TypeError
            int(build["cxx11_abi"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path.name} is damaged.", "Build the wheel again.") from None
    return found


def records(root: Path) -> list[Path]:
    return [path for path in files(root) if path.name == RECORD]


def builds(root: Path) -> list[dict[str, Any]]:
    """Returns what tfop recorded of the builds, which is nothing in other people's wheels."""
    found = records(root)
    return read_record(found[0]) if found else []


def _other_variants(root: Path, target: TensorFlow) -> list[Path]:
    others = []
    for record in records(root):
        recorded = read_record(record)
        chosen = [each for each in recorded if fits(each, target.version, target.cxx11_abi)]
        for build in recorded:
            if build is not (chosen or recorded[-1:])[0]:
                folder = Path(os.path.normpath(record.parent / build["folder"]))
                inside = [folder, *folder.parents]
                others += [path for path in inside if path.parent.suffix == VARIANTS_SUFFIX]
    return others


def binaries(root: Path) -> list[elf.Library]:
    """Returns the ELF files, programs included."""
    return [
        elf.Library(path, str(path.relative_to(root)))
        for path in files(root)
        # An empty or cut .so must be refused, not passed over.
        if elf.is_elf(path) or (path.suffix == ".so" and path.stat().st_size < len(elf.MAGIC))
    ]


def libraries(root: Path, target: TensorFlow | None = None) -> list[elf.Library]:
    """Returns the shared libraries, less the variants that `target` would not load."""
    others = _other_variants(root, target) if target else []
    return [
        each
        for each in binaries(root)
        if each.is_shared and not any(folder in each.path.parents for folder in others)
    ]
