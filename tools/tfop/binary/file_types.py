"""Says what a file is by its first bytes."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import NamedTuple

from tfop import systems
from tfop.binary import elf, static_libraries
from tfop.errors import InputError
from tfop.facts import TensorFlow
from tfop.systems import BinaryFormat, System

LFS_POINTER = "a Git LFS pointer"
_MACH_O, _MACH_O_FOR_SEVERAL = b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_KINDS_BY_START = {
    b"version https://git-lfs.github.com/spec/": LFS_POINTER,
    _MACH_O: "a macOS library",
    _MACH_O_FOR_SEVERAL: "a macOS library",
    b"MZ": "a Windows library",
    static_libraries.MAGIC: "a static archive",
}
# The number by which each format's header names a CPU.
_ELF_CPUS = {3: "i686", 21: "ppc64le", 22: "s390x", 40: "armv7l", 62: "x86_64", 183: "aarch64"}
_MACH_O_CPUS = {0x1000007: "x86_64", 0x100000C: "aarch64"}
_PE_CPUS = {0x14C: "i686", 0x8664: "x86_64", 0xAA64: "aarch64"}
_PE_DLL = 0x2000  # A bit of the characteristics.
_MACH_O_LIBRARIES = (b"\x06", b"\x08")  # The file types of a dylib and of a bundle.


class MadeFor(NamedTuple):
    """The platform of a library, a program, an object file or an archive of those."""

    binary_format: BinaryFormat
    cpus: list[str]
    is_static: bool = False  # Whether it is an archive, or by its name an object file.

    def fits(self, system: System, cpu: str) -> bool:
        return self.binary_format == system.binary_format and cpu in self.cpus

    def __str__(self) -> str:
        titles = {system.binary_format: system.title for system in systems.SYSTEMS.values()}
        return f"{titles[self.binary_format]} on {' and '.join(self.cpus)}"


def _parse_header(data: bytes, is_object: bool) -> MadeFor | None:
    def look_up(names: dict[int, str], layout: str, *offsets: int) -> list[str]:
        numbers = (struct.unpack_from(layout, data, offset)[0] for offset in offsets)
        return [names.get(number, "another CPU") for number in numbers]

    if data.startswith(elf.MAGIC):
        return MadeFor("ELF", look_up(_ELF_CPUS, "<H" if data[5] == 1 else ">H", 18))
    if data.startswith(_MACH_O):
        return MadeFor("Mach-O", look_up(_MACH_O_CPUS, "<I", 4))
    # A Java class starts the same, and has a number from 45 on where this has its count of parts.
    if data.startswith(_MACH_O_FOR_SEVERAL):
        count = struct.unpack_from(">I", data, 4)[0]
        if count < 9:
            return MadeFor("Mach-O", look_up(_MACH_O_CPUS, ">I", *range(8, 8 + 20 * count, 20)))
    if data.startswith(b"MZ"):
        (start,) = struct.unpack_from("<I", data, 60)
        is_pe = data[start : start + 4] == b"PE\0\0"
        return MadeFor("PE", look_up(_PE_CPUS, "<H", start + 4)) if is_pe else None
    # An object file of Windows starts with its CPU, and has no other mark.
    if is_object and struct.unpack_from("<H", data)[0] in _PE_CPUS:
        return MadeFor("PE", look_up(_PE_CPUS, "<H", 0))
    return None


def find_platform(path: Path) -> MadeFor | None:
    """Returns the platform of a file with machine code, or None for any other file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(4096)
        is_static = start.startswith(static_libraries.MAGIC) or path.suffix in (".o", ".obj")
        try:
            if start.startswith(static_libraries.MAGIC):
                members = (content for _, content in static_libraries.read_members(path))
                found = (_parse_header(content, is_object=True) for content in members)
                made_for = next(filter(None, found), None)
            else:
                made_for = _parse_header(start, is_static)
        except (IndexError, ValueError, struct.error):
            return None
    return made_for._replace(is_static=is_static) if made_for else None


def is_linked_for(path: Path, target: TensorFlow) -> bool:
    """Returns whether a file is a shared library or a program for the target's platform."""
    made_for = find_platform(path)
    return bool(
        made_for and not made_for.is_static and made_for.fits(target.operating_system, target.cpu)
    )


def is_shared_library(path: Path) -> bool:
    """Returns whether a file is a shared library of any platform, and so no program or object."""
    if elf.is_elf(path):
        try:
            library = elf.Library(path)
        except InputError:
            return ".so" in path.suffixes  # It is damaged, so only its name is left to go by.
        # Older linkers mark a position-independent program only by naming its interpreter.
        return library.is_shared and not library.has_interpreter
    made_for = find_platform(path)
    if not made_for or made_for.is_static:
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    if made_for.binary_format == "PE":
        flags = int.from_bytes(start[60:64], "little") + 22
        return bool(int.from_bytes(start[flags : flags + 2], "little") & _PE_DLL)
    return start.startswith(_MACH_O) and start[12:13] in _MACH_O_LIBRARIES


def identify(path: Path) -> str | None:
    """Returns words for a file that is often mistaken for a Linux library, or else None."""
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        return "an empty file"
    return next((kind for magic, kind in _KINDS_BY_START.items() if start.startswith(magic)), None)


def describe_unless_library(
    path: Path, system: System = systems.LINUX, cpu: str | None = None
) -> str | None:
    """Returns words for what a file is, or None if it is a shared library for that platform."""
    if path.is_dir():
        return "a folder"
    if elf.is_elf(path):
        if system.binary_format != "ELF":
            return "a Linux library"
        library = elf.Library(path, path.name)
        if not library.is_shared:
            return "a program or an object file"
        return None if cpu in (None, library.machine) else f"a library for {library.machine}"
    kind, made_for = identify(path), find_platform(path)
    if not made_for or made_for.is_static or made_for.binary_format != system.binary_format:
        return kind or "another kind of file"
    return None if not cpu or cpu in made_for.cpus else f"a library for {made_for}"
