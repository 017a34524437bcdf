"""Lists the GPU code in a library."""

from __future__ import annotations

import struct

from tfop.binary import elf

_MAGIC = struct.pack("<I", 0xBA55ED50)
_CONTAINER = struct.Struct("<6xHQ")  # Header size, content size.
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # Kind, header size, content size, architecture, flags.
_KINDS = {1: "compute", 2: "sm"}
_VARIANTS = {0x100000: "a", 0x200000: "f"}


def architectures(library: elf.Library) -> list[str]:
    """Returns sm_NN for machine code and compute_NN for PTX."""
    data = library.section(".nv_fatbin")
    found = set()
    start = data.find(_MAGIC)
    while 0 <= start <= len(data) - _CONTAINER.size:
        header, size = _CONTAINER.unpack_from(data, start)
        position, end = start + header, min(start + header + size, len(data))
        while position + _ENTRY.size <= end:
            kind, header, size, number, flags = _ENTRY.unpack_from(data, position)
            if kind in _KINDS:
                variant = "".join(letter for bit, letter in _VARIANTS.items() if flags & bit)
                found.add((kind == 1, number, f"{_KINDS[kind]}_{number}{variant}"))
            position += max(header + size, _ENTRY.size)
        start = data.find(_MAGIC, max(end, start + 1))
    return [name for _, _, name in sorted(found)]
