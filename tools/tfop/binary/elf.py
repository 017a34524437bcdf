"""Reads a shared library as ld.so sees it, without loading it.

pyelftools reads the structure. Symbols are read from a memory map and looked up through the hash
table, since TensorFlow exports 700,000 of them.
"""

from __future__ import annotations

import contextlib
import mmap
import struct
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct.core import ConstructError
from elftools.elf.elffile import ELFFile

from tfop.errors import InputError

MAGIC = b"\x7fELF"
_MACHINES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64", "EM_PPC64": "ppc64le"}
_MACHINES |= {"EM_386": "i686", "EM_S390": "s390x", "EM_ARM": "armv7l", "EM_RISCV": "riscv64"}
_MAX_ENTRIES = 10_000  # Of sections, dynamic tags or versions. Real libraries have dozens.
_WEAK, _HIDDEN, _NODEFLIB, _PIE = 2, 0x8000, 0x800, 0x8000000


class Import(NamedTuple):
    name: str
    version: str | None
    weak: bool


def is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == MAGIC


class Library:
    """One ELF file. Damage raises `InputError`, whichever method meets it."""

    def __init__(self, path: Path, label: str | None = None) -> None:
        self.path = path
        self.label = label or str(path)
        if not is_elf(path):
            raise InputError(
                f"{self.label} is not an ELF library.",
                "Give a Linux .so file, a wheel, or a folder that holds them.",
            )
        with self._reading(), path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._file = ELFFile(self._map)  # type: ignore[arg-type]
            self._read_structure()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (
            ELFError,
            ConstructError,
            struct.error,
            ArithmeticError,
            AssertionError,
            LookupError,
            TypeError,
            ValueError,
        ):
            raise InputError(
                f"{self.label} is truncated or damaged.", "Build, copy or download it again."
            ) from None

    def _read_structure(self) -> None:
        file = self._file
        self.machine: str = _MACHINES.get(file["e_machine"], str(file["e_machine"]))
        self._order = "<" if file.little_endian else ">"
        self._word = file.elfclass // 8
        self._symbol = struct.Struct(self._order + ("IBxH16x" if self._word == 8 else "I8xBxH"))
        if max(file["e_shnum"], file["e_phnum"]) > _MAX_ENTRIES:
            raise ValueError
        self._segments: list[Any] = [
            file.structs.Elf_Phdr.parse(self._slice(file["e_phoff"] + i * file["e_phentsize"], 64))
            for i in range(file["e_phnum"])
        ]
        ends = [
            part.p_offset + part.p_filesz for part in self._segments if part.p_type == "PT_LOAD"
        ]
        if max(ends, default=0) > len(self._map):
            raise ValueError
        tags = []
        for part in self._segments:
            if part.p_type == "PT_DYNAMIC":
                step = 2 * self._word
                for index in range(min(part.p_filesz // step, _MAX_ENTRIES)):
                    tag = file.structs.Elf_Dyn.parse(
                        self._slice(part.p_offset + index * step, step)
                    )
                    if tag.d_tag == "DT_NULL":
                        break
                    tags.append((tag.d_tag, tag.d_val))
        self._tags = dict(tags)
        is_program = self._tags.get("DT_FLAGS_1", 0) & _PIE
        self.is_shared: bool = file["e_type"] == "ET_DYN" and not is_program
        self.skips_system_folders = bool(self._tags.get("DT_FLAGS_1", 0) & _NODEFLIB)
        self._strings = self._table("DT_STRTAB")
        self._symbols = self._table("DT_SYMTAB")
        self._symbol_versions = self._table("DT_VERSYM")
        self._hash = self._table("DT_GNU_HASH")
        self.needed = [self._string(value) for tag, value in tags if tag == "DT_NEEDED"]
        names = {
            tag: self._string(self._tags[tag])
            for tag in ("DT_SONAME", "DT_RPATH", "DT_RUNPATH")
            if tag in self._tags
        }
        self.soname = names.get("DT_SONAME")
        search = names.get("DT_RUNPATH", names.get("DT_RPATH", ""))
        self.runpath = [entry for entry in search.split(":") if entry]
        # The older DT_RPATH also serves the libraries that this one loads.
        self.runpath_is_inherited = "DT_RUNPATH" not in names

    def _slice(self, offset: int, size: int) -> bytes:
        return self._map[offset : offset + size]

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self._order + layout, self._map, offset)

    def _table(self, tag: str) -> int:
        """Returns the file offset of the table that a dynamic tag points to, or 0."""
        if tag not in self._tags:
            return 0
        address = self._tags[tag]
        for part in self._segments:
            if part.p_type == "PT_LOAD" and 0 <= address - part.p_vaddr < part.p_filesz:
                return int(address - part.p_vaddr + part.p_offset)
        raise ValueError

    def _string(self, index: int) -> str:
        start = self._strings + index
        end = self._map.find(b"\0", start, start + (1 << 20))
        if end < 0:
            raise ValueError
        return self._map[start:end].decode(errors="replace")

    def _entry(self, index: int) -> tuple[int, ...]:
        return self._symbol.unpack_from(self._map, self._symbols + index * self._symbol.size)

    def _version_index(self, index: int) -> int:
        table = self._symbol_versions
        return self._unpack("H", table + 2 * index)[0] if table else 1

    def _linked(self, offset: int, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Walks a list of version records, whose last field is the distance to the next."""
        for _ in range(_MAX_ENTRIES if offset else 0):
            fields = self._unpack(layout, offset)
            yield offset, fields
            if not fields[-1]:
                return
            offset += fields[-1]

    @cached_property
    def defined_versions(self) -> dict[int, str]:
        with self._reading():
            return {
                index: self._string(self._unpack("I", offset + first)[0])
                for offset, (index, first, _) in self._linked(self._table("DT_VERDEF"), "4xH6xII")
            }

    @cached_property
    def needed_versions(self) -> dict[int, tuple[str, str]]:
        """Maps a version's index to the library that must define it, and its name."""
        found: dict[int, tuple[str, str]] = {}
        with self._reading():
            for offset, (file, first, _) in self._linked(self._table("DT_VERNEED"), "4xIII"):
                for _, (index, name, _) in self._linked(offset + first, "6xHII"):
                    if index in found:
                        raise ValueError
                    found[index] = (self._string(file), self._string(name))
        return found

    def _hash_layout(self) -> tuple[int, int, int, int]:
        """Returns the bucket count, the first hashed symbol, and where buckets and chains are."""
        count, first, bloom = self._unpack("III", self._hash)
        buckets = self._hash + 16 + bloom * self._word
        return count, first, buckets, buckets + 4 * count

    def _chain(self, index: int, first: int, chains: int) -> Iterator[tuple[int, int]]:
        for current in range(index, index + _MAX_ENTRIES if index >= max(first, 1) else 0):
            (value,) = self._unpack("I", chains + 4 * (current - first))
            yield current, value
            if value & 1:
                return

    def _symbol_count(self) -> int:
        if not self._symbols:
            return 0
        if plain := self._table("DT_HASH"):
            return self._unpack("II", plain)[1]
        count, first, buckets, chains = self._hash_layout()
        last = max(self._unpack(f"{count}I", buckets), default=0)
        if not last:
            # It exports nothing, and some linkers then leave `first` at 1.
            section = self._file.get_section_by_name(".dynsym")
            return int(section["sh_size"]) // self._symbol.size if section else first
        return max(index for index, _ in self._chain(last, first, chains)) + 1

    @cached_property
    def imports(self) -> list[Import]:
        found = []
        with self._reading():
            for index in range(1, self._symbol_count()):
                name, info, section = self._entry(index)
                if name and not section:
                    version = self.needed_versions.get(self._version_index(index) & ~_HIDDEN)
                    weak = info >> 4 == _WEAK
                    found.append(Import(self._string(name), version[1] if version else None, weak))
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index in range(1, self._symbol_count()):
            indexes.setdefault(self._string(self._entry(index)[0]), []).append(index)
        return indexes

    def _indexes(self, name: str) -> list[int]:
        if not self._hash:
            return self._by_name.get(name, [])
        code = 5381
        for byte in name.encode():
            code = (code * 33 + byte) & 0xFFFFFFFF
        count, first, buckets, chains = self._hash_layout()
        (start,) = self._unpack("I", buckets + 4 * (code % count))
        return [
            index
            for index, value in self._chain(start, first, chains)
            if value | 1 == code | 1 and self._string(self._entry(index)[0]) == name
        ]

    def defines(self, name: str, version: str | None = None) -> bool:
        """Returns whether ld.so would bind that reference to this library."""
        with self._reading():
            for index in self._indexes(name):
                _, info, section = self._entry(index)
                if not section or not info >> 4:
                    continue
                number = self._version_index(index)
                if number & ~_HIDDEN <= 1:
                    return True
                if version is None and (not number & _HIDDEN or number & ~_HIDDEN == 2):
                    return True
                if version and self.defined_versions.get(number & ~_HIDDEN) == version:
                    return True
        return False

    def exports(self) -> list[str]:
        """Returns every exported name, which takes long for a library of TensorFlow's size."""
        with self._reading():
            return [name for name in self._by_name if name and self.defines(name)]

    def exports_containing(self, text: str, limit: int) -> list[str]:
        """Returns up to `limit` exported names that hold `text`."""
        found: list[str] = []
        with self._reading():
            position, end = self._strings, self._strings + self._tags.get("DT_STRSZ", 0)
            while len(found) < limit and (hit := self._find(text.encode(), position, end)) >= 0:
                start = self._map.rfind(b"\0", self._strings, hit) + 1
                name = self._string(start - self._strings)
                position = max(hit + 1, start + len(name))
                if self.defines(name):
                    found.append(name)
        return found

    def _find(self, needle: bytes, start: int, end: int) -> int:
        """Searches in steps and gives pages back, as the names alone can be 200 MB."""
        step = 16 << 20
        for begin in range(start, end, step):
            hit = self._map.find(needle, begin, min(begin + step + len(needle), end))
            if hit >= 0:
                return hit
            self._map.madvise(mmap.MADV_DONTNEED)
        return -1

    def section(self, name: str) -> bytes:
        """Returns a section's bytes, or none if there is no such section."""
        with self._reading():
            found = self._file.get_section_by_name(name)
            return self._slice(found["sh_offset"], found["sh_size"]) if found else b""
