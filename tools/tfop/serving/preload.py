"""Copies stable libraries for LD_PRELOAD, into a program that has TensorFlow linked in."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfop import releases
from tfop.binary import elf, tensorflow_names
from tfop.check import needs, stable_symbols
from tfop.doctor.hosts import PRELOAD, name_copy
from tfop.wheel.repair import manylinux


def find_objection(ops: Sequence[elf.Library], libraries: Sequence[elf.Library]) -> str:
    """Returns why these op libraries cannot be preloaded, or nothing if they can."""
    for library in ops:
        if not stable_symbols.is_marked(library):
            return f"{library.label} is not built on the stable ABI"
        if not library.defines(releases.START_HOOK):
            return (
                f"{library.label} would register its kernels before the server is ready for them. "
                "Build it again with this release of tfop"
            )
        for linked in needs.list_linked([library], libraries)[1:]:
            if any(map(tensorflow_names.is_library, linked.needed)):
                return f"{library.label} needs {linked.label}, which links TensorFlow"
    return ""


def write_copies(ops: Sequence[elf.Library], root: Path) -> None:
    """Copies each library into one folder of the bundle at `root`, without its need of TensorFlow.

    The originals keep that need: Java and others load TensorFlow so that only a library that names
    it finds its symbols.
    """
    folder = root / PRELOAD
    folder.mkdir()
    for library in ops:
        copy = root / name_copy(library.label)
        shutil.copy(library.path, copy)
        for name in filter(tensorflow_names.is_library, library.needed):
            manylinux.run_patchelf("--remove-needed", name, str(copy))
        if library.runpath:
            origin = f"$ORIGIN/{os.path.relpath(library.path.parent, folder)}"
            entries = (entry.replace("${ORIGIN}", "$ORIGIN") for entry in library.runpath)
            runpath = ":".join(entries).replace("$ORIGIN", origin)
            kind = ["--force-rpath"] if library.runpath_is_inherited else []
            manylinux.run_patchelf(*kind, "--set-rpath", runpath, str(copy))
