"""Makes a copy of an ELF library that a linker takes for an older release of it."""

from __future__ import annotations

import io
import struct
from collections.abc import Collection
from typing import Any

from elftools.elf.elffile import ELFFile

_HIDDEN = 0x8000  # In a symbol's version index: a linker does not bind the plain name to it.


def limit(data: bytes, old_versions: Collection[str]) -> bytes:
    """Returns the library with each name's default set to its last version among `old_versions`.

    A name that has no such version gets no default.
    """
    library: Any = ELFFile(io.BytesIO(data))
    definitions = library.get_section_by_name(".gnu.version_d").iter_versions()
    old = {version["vd_ndx"] for version, names in definitions if next(names).name in old_versions}
    table, result = library.get_section_by_name(".gnu.version")["sh_offset"], bytearray(data)
    defaults: dict[str, tuple[int, int]] = {}  # By name: the version's index, and where that lies.
    for position, symbol in enumerate(library.get_section_by_name(".dynsym").iter_symbols()):
        offset = table + 2 * position
        index = struct.unpack_from("<H", data, offset)[0] & ~_HIDDEN
        if symbol["st_shndx"] != "SHN_UNDEF" and index > 1:
            struct.pack_into("<H", result, offset, index | _HIDDEN)
            if index in old:
                defaults[symbol.name] = max(defaults.get(symbol.name, (0, 0)), (index, offset))
    for index, offset in defaults.values():
        struct.pack_into("<H", result, offset, index)
    return bytes(result)
