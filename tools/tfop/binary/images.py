"""Reads the libraries of macOS (Mach-O) and Windows (PE) with LIEF, without loading them."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tfop import releases
from tfop.binary import file_types
from tfop.errors import InputError, TfopError

_EXPORTS = ".tfop-exports"  # Ends the name of a file that lists what the library beside it exports.


class Import(NamedTuple):
    name: str  # As in the source, without the underscore that Mach-O adds.
    library: str | None  # The one that must have it. None means any in the process.
    weak: bool


@dataclass(frozen=True)
class Image:
    path: Path
    label: str
    is_library: bool
    needed: list[str]
    imports: list[Import]
    exports: frozenset[str]
    notes: list[bytes] = field(default_factory=list)  # The texts in the section .comment.
    # Only Mach-O has these.
    rpaths: list[str] = field(default_factory=list)
    oldest_system: releases.Release | None = None
    lacks_signature: bool = False


def require_lief() -> Any:
    try:
        import lief
    except ModuleNotFoundError:
        # The fix does not say tfop[cross], because a stranger may own that name on PyPI.
        raise TfopError(
            "tfop reads the libraries of macOS and Windows with its `cross` extra, which is not "
            "installed.",
            shlex.join([sys.executable, "-m", "pip", "install", *releases.CROSS_EXTRA]),
        ) from None
    lief.logging.disable()
    lief.disable_leak_warning()  # It would list every object that is alive when Python ends.
    return lief


def _read_mach_o(path: Path, label: str) -> Image | None:
    mach_o = require_lief().MachO
    options = mach_o.ParserConfig()
    options.parse_dyld_rebases = False
    slices = mach_o.parse(str(path), options)
    if not slices:
        return None
    arm64 = mach_o.Header.CPU_TYPE.ARM64
    binary = next((part for part in slices if part.header.cpu_type == arm64), slices.at(0))
    size = path.stat().st_size
    if any(segment.file_offset + segment.file_size > size for segment in binary.segments):
        return None
    kinds, version = mach_o.Header.FILE_TYPE, binary.build_version
    own = mach_o.LoadCommand.TYPE.ID_DYLIB
    table = binary.dyld_exports_trie or binary.dyld_info  # Unlike the symbols, it has re-exports.
    entries = [entry for entry in (table.exports if table else []) if entry.symbol]
    exports = frozenset(entry.symbol.name.removeprefix("_") for entry in entries)
    imports = []
    for bound in binary.bindings:
        if bound.symbol:
            library = bound.library.name if bound.library else None
            imports.append(Import(bound.symbol.name.removeprefix("_"), library, bound.weak_import))
    # An inline function is looked up in the whole process, and the library has its own copy.
    imports = [symbol for symbol in imports if symbol.library or symbol.name not in exports]
    return Image(
        path,
        label,
        is_library=binary.header.file_type in (kinds.DYLIB, kinds.BUNDLE),
        needed=[library.name for library in binary.libraries if library.command != own],
        imports=list(dict.fromkeys(imports)),
        exports=exports,
        rpaths=[command.path for command in binary.rpaths],
        oldest_system=(version.minos[0], version.minos[1]) if version else None,
        lacks_signature=not binary.has_code_signature,
    )


def _read_pe(path: Path, label: str) -> Image | None:
    pe = require_lief().PE
    options = pe.ParserConfig()
    options.parse_reloc = options.parse_rsrc = options.parse_signature = False
    binary, size = pe.parse(str(path), options), path.stat().st_size
    if not binary or any(part.offset + part.sizeof_raw_data > size for part in binary.sections):
        return None
    table, comment = binary.get_export(), binary.get_section(".comment")
    return Image(
        path,
        label,
        is_library=binary.header.has_characteristic(pe.Header.CHARACTERISTICS.DLL),
        needed=[library.name for library in binary.imports],
        imports=[
            Import(entry.name, library.name, False)
            for library in binary.imports
            for entry in library.entries
            if not entry.is_ordinal
        ],
        exports=frozenset(entry.name for entry in (table.entries if table else [])),
        notes=bytes(comment.content).split(b"\0") if comment else [],
    )


def read(path: Path, label: str | None = None) -> Image:
    """Reads a Mach-O or PE file. Of a file for several CPUs, it reads the part for arm64."""
    made_for = file_types.find_platform(path)
    reader = _read_pe if made_for and made_for.binary_format == "PE" else _read_mach_o
    if image := reader(path, label or str(path)):
        return image
    raise InputError(
        f"{label or path} is truncated or damaged.", "Build, copy or download it again."
    )


@functools.cache
def read_tensorflows_exports(path: Path) -> frozenset[str]:
    """Returns what a library of a fetched TensorFlow exports.

    LIEF takes seconds for one, so the list is kept in a file beside it, in tfop's cache.
    """
    stored = Path(f"{path}{_EXPORTS}")
    if stored.is_file():
        return frozenset(stored.read_text(encoding="utf-8").splitlines())
    exports, partial = read(path).exports, Path(f"{stored}.{os.getpid()}")
    with contextlib.suppress(OSError):  # The cache may be read-only.
        partial.write_text("\n".join(sorted(exports)), encoding="utf-8")
        partial.replace(stored)
    return exports
