"""Reads a shared library as the dynamic linker (ld.so) sees it, without loading it.

pyelftools parses the headers. It is too slow for symbols, since TensorFlow exports 700,000. So
this module reads them from a memory map, and finds a name through the library's own hash table.
"""

from __future__ import annotations

import contextlib
import mmap
import struct
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct.core import ConstructError
from elftools.elf.elffile import ELFFile

from tfop.errors import InputError

MAGIC = b"\x7fELF"
_MACHINES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64", "EM_PPC64": "ppc64le"}
_MACHINES |= {"EM_386": "i686", "EM_S390": "s390x", "EM_ARM": "armv7l", "EM_RISCV": "riscv64"}
_MAX_ENTRIES = 10_000  # Of sections, dynamic tags or versions. Real libraries have dozens.
_TEXT_TAGS = ("DT_SONAME", "DT_RPATH", "DT_RUNPATH")
_EXECUTABLE = 1  # A bit of a segment's flags.
_WEAK = 2  # A symbol's binding.
_HIDDEN = 0x8000  # In a symbol's version index: this is not the symbol's default version.
_NODEFLIB, _PIE = 0x800, 0x8000000  # Bits of DT_FLAGS_1.
# What pyelftools and `struct` raise when a file is damaged.
_PARSE_ERRORS = (ELFError, ConstructError, struct.error, AssertionError, TypeError, ValueError)


class Import(NamedTuple):
    """A symbol that a library needs. It loads without a weak one."""

    name: str
    version: str | None
    weak: bool


def is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == MAGIC


class Library:
    """One ELF file. If it is damaged, whichever method notices raises `InputError`."""

    def __init__(self, path: Path, label: str | None = None) -> None:
        self.path = path
        self.label = label or str(path)
        if not is_elf(path):
            raise InputError(
                f"{self.label} is not an ELF library.",
                "Name a Linux .so file, a wheel, or a folder that holds them.",
            )
        with self._report_damage(), path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._file = ELFFile(self._map)  # type: ignore[arg-type]
            self._read_header()
            self._read_dynamic_segment()

    @contextlib.contextmanager
    def _report_damage(self) -> Iterator[None]:
        """Turns the errors that a damaged file causes into one `InputError`."""
        try:
            yield
        except (*_PARSE_ERRORS, ArithmeticError, LookupError):
            cause = f"{self.label} is truncated or damaged."
            raise InputError(cause, "Build, copy or download it again.") from None

    def _read_header(self) -> None:
        """Reads the file's header, and the table of its segments."""
        file = self._file
        self.machine: str = _MACHINES.get(file["e_machine"], str(file["e_machine"]))
        self._byte_order = "<" if file.little_endian else ">"
        self._word_size = file.elfclass // 8
        # Of a symbol, only its name, its binding and its section are read.
        layout = "IBxH16x" if self._word_size == 8 else "I8xBxH"
        self._symbol_format = struct.Struct(self._byte_order + layout)
        if max(file["e_shnum"], file["e_phnum"]) > _MAX_ENTRIES:
            raise ValueError
        offsets = (file["e_phoff"] + i * file["e_phentsize"] for i in range(file["e_phnum"]))
        segments = [file.structs.Elf_Phdr.parse(self._read_bytes(start, 64)) for start in offsets]
        self._loaded = [segment for segment in segments if segment.p_type == "PT_LOAD"]
        self._dynamic = [segment for segment in segments if segment.p_type == "PT_DYNAMIC"]
        self.has_interpreter = any(segment.p_type == "PT_INTERP" for segment in segments)
        stacks = [segment.p_flags for segment in segments if segment.p_type == "PT_GNU_STACK"]
        # On x86, ld.so takes a library that says nothing of its stack to need an executable one.
        self.needs_executable_stack: bool = (
            bool(stacks[-1] & _EXECUTABLE) if stacks else self.machine in ("x86_64", "i686")
        )
        if any(segment.p_offset + segment.p_filesz > len(self._map) for segment in self._loaded):
            raise ValueError

    def _read_tags(self) -> Iterator[tuple[str, int]]:
        """Yields the name and value of each entry in the dynamic segment."""
        size = 2 * self._word_size
        for segment in self._dynamic:
            for index in range(min(segment.p_filesz // size, _MAX_ENTRIES)):
                data = self._read_bytes(segment.p_offset + index * size, size)
                tag = self._file.structs.Elf_Dyn.parse(data)
                if tag.d_tag == "DT_NULL":
                    break
                yield tag.d_tag, tag.d_val

    def _read_dynamic_segment(self) -> None:
        """Reads what ld.so reads: where the tables are, what is needed and where to look for it."""
        tags = list(self._read_tags())
        self._tags = dict(tags)
        flags = self._tags.get("DT_FLAGS_1", 0)
        self.is_shared: bool = self._file["e_type"] == "ET_DYN" and not flags & _PIE
        self.skips_system_folders = bool(flags & _NODEFLIB)
        self._strings = self._locate_table("DT_STRTAB")
        self._symbols = self._locate_table("DT_SYMTAB")
        self._symbol_versions = self._locate_table("DT_VERSYM")
        self._hash_table = self._locate_table("DT_GNU_HASH")
        self.needed = [self._read_string(value) for tag, value in tags if tag == "DT_NEEDED"]
        texts = {tag: self._read_string(value) for tag, value in tags if tag in _TEXT_TAGS}
        self.soname = texts.get("DT_SONAME")
        search_path = texts.get("DT_RUNPATH", texts.get("DT_RPATH", ""))
        self.runpath = [entry for entry in search_path.split(":") if entry]
        # The older DT_RPATH also applies to the libraries that this one loads.
        self.runpath_is_inherited = "DT_RUNPATH" not in texts

    def _read_bytes(self, offset: int, size: int) -> bytes:
        return self._map[offset : offset + size]

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self._byte_order + layout, self._map, offset)

    def _locate_table(self, tag: str) -> int:
        """Returns the file offset of the table that a dynamic tag points to, or 0."""
        if tag not in self._tags:
            return 0
        address = self._tags[tag]
        for segment in self._loaded:
            if 0 <= address - segment.p_vaddr < segment.p_filesz:
                return int(address - segment.p_vaddr + segment.p_offset)
        raise ValueError

    def _read_string(self, index: int) -> str:
        start = self._strings + index
        end = self._map.find(b"\0", start, start + (1 << 20))
        if end < 0:
            raise ValueError
        return self._map[start:end].decode(errors="replace")

    def _read_symbol(self, index: int) -> tuple[int, ...]:
        """Returns a symbol's name as a string index, its binding and type, and its section."""
        offset = self._symbols + index * self._symbol_format.size
        return self._symbol_format.unpack_from(self._map, offset)

    def _read_version_index(self, index: int) -> int:
        table = self._symbol_versions
        return self._unpack("H", table + 2 * index)[0] if table else 1

    def _walk_versions(self, offset: int, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yields the offset and fields of each version record. The last field leads to the next."""
        for _ in range(_MAX_ENTRIES if offset else 0):
            fields = self._unpack(layout, offset)
            yield offset, fields
            if not fields[-1]:
                return
            offset += fields[-1]

    @cached_property
    def defined_versions(self) -> dict[int, str]:
        """Maps the index of each symbol version that this library defines to its name."""
        with self._report_damage():
            records = self._walk_versions(self._locate_table("DT_VERDEF"), "4xH6xII")
            return {
                index: self._read_string(self._unpack("I", offset + first)[0])
                for offset, (index, first, _) in records
            }

    @cached_property
    def needed_versions(self) -> dict[int, tuple[str, str]]:
        """Maps each needed version's index to the library that must define it, and its name."""
        versions: dict[int, tuple[str, str]] = {}
        with self._report_damage():
            table = self._locate_table("DT_VERNEED")
            for offset, (file, first, _) in self._walk_versions(table, "4xIII"):
                for _, (index, name, _) in self._walk_versions(offset + first, "6xHII"):
                    if index in versions:
                        raise ValueError
                    versions[index] = (self._read_string(file), self._read_string(name))
        return versions

    def _read_hash_layout(self) -> tuple[int, int, int, int]:
        """Returns the bucket count, the first hashed symbol, and where buckets and chains are."""
        count, first, bloom = self._unpack("III", self._hash_table)
        buckets = self._hash_table + 16 + bloom * self._word_size
        return count, first, buckets, buckets + 4 * count

    def _walk_chain(self, index: int, first: int, chains: int) -> Iterator[tuple[int, int]]:
        """Yields the index and hash of each symbol in one bucket of the GNU hash table."""
        for current in range(index, index + _MAX_ENTRIES if index >= max(first, 1) else 0):
            (value,) = self._unpack("I", chains + 4 * (current - first))
            yield current, value
            if value & 1:
                return

    def _count_symbols(self) -> int:
        """Returns the number of dynamic symbols, which only the hash tables reveal."""
        if not self._symbols:
            return 0
        if old_hash_table := self._locate_table("DT_HASH"):
            return self._unpack("II", old_hash_table)[1]
        count, first, buckets, chains = self._read_hash_layout()
        last = max(self._unpack(f"{count}I", buckets), default=0)
        if not last:
            # It exports nothing, and some linkers then leave `first` at 1.
            section = self._file.get_section_by_name(".dynsym")
            return int(section["sh_size"]) // self._symbol_format.size if section else first
        return max(index for index, _ in self._walk_chain(last, first, chains)) + 1

    @cached_property
    def imports(self) -> list[Import]:
        """Lists the symbols that this library needs from others."""
        imports = []
        with self._report_damage():
            for index in range(1, self._count_symbols()):
                name, info, section = self._read_symbol(index)
                if name and not section:
                    number = self._read_version_index(index) & ~_HIDDEN
                    _, version = self.needed_versions.get(number, (None, None))
                    imports.append(Import(self._read_string(name), version, info >> 4 == _WEAK))
        return imports

    @cached_property
    def _indexes_by_name(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index in range(1, self._count_symbols()):
            indexes.setdefault(self._read_string(self._read_symbol(index)[0]), []).append(index)
        return indexes

    def _look_up(self, name: str) -> list[int]:
        """Returns the indexes of the symbols with this name, one for each version."""
        if not self._hash_table:
            return self._indexes_by_name.get(name, [])
        code = 5381
        for byte in name.encode():
            code = (code * 33 + byte) & 0xFFFFFFFF
        count, first, buckets, chains = self._read_hash_layout()
        (start,) = self._unpack("I", buckets + 4 * (code % count))
        return [
            index
            for index, value in self._walk_chain(start, first, chains)
            if value | 1 == code | 1 and self._read_string(self._read_symbol(index)[0]) == name
        ]

    def defines(self, name: str, version: str | None = None) -> bool:
        """Returns whether ld.so would bind a reference to this symbol to this library."""
        with self._report_damage():
            for index in self._look_up(name):
                _, info, section = self._read_symbol(index)
                if not section or not info >> 4:
                    continue  # The symbol is an import, or local.
                number = self._read_version_index(index)
                if number & ~_HIDDEN <= 1:
                    return True  # The symbol has no version.
                if version is None and (not number & _HIDDEN or number & ~_HIDDEN == 2):
                    return True  # Without a version, ld.so takes the default or the oldest one.
                if version and self.defined_versions.get(number & ~_HIDDEN) == version:
                    return True
        return False

    def list_exports(self) -> list[str]:
        """Returns every exported name, which takes long for a library of TensorFlow's size."""
        with self._report_damage():
            return [name for name in self._indexes_by_name if name and self.defines(name)]

    def find_exports(self, text: str, limit: int) -> list[str]:
        """Returns up to `limit` exported names that hold `text`."""
        names: list[str] = []
        with self._report_damage():
            position, end = self._strings, self._strings + self._tags.get("DT_STRSZ", 0)
            needle = text.encode()
            while len(names) < limit:
                hit = self._find_bytes(needle, position, end)
                if hit < 0:
                    break
                start = self._map.rfind(b"\0", self._strings, hit) + 1
                name = self._read_string(start - self._strings)
                position = max(hit + 1, start + len(name))
                if self.defines(name):
                    names.append(name)
        return names

    def _find_bytes(self, needle: bytes, start: int, end: int) -> int:
        """Returns the offset of `needle` in a range of the file, or -1.

        It searches in steps and frees the pages after each, as the names alone can be 200 MB.
        """
        step = 16 << 20
        for begin in range(start, end, step):
            hit = self._map.find(needle, begin, min(begin + step + len(needle), end))
            if hit >= 0:
                return hit
            self._map.madvise(mmap.MADV_DONTNEED)
        return -1

    def read_section(self, name: str) -> bytes:
        """Returns a section's bytes, or none if there is no such section."""
        with self._report_damage():
            header = self._file.get_section_by_name(name)
            return self._read_bytes(header["sh_offset"], header["sh_size"]) if header else b""

    def list_all_symbols(self) -> list[bytes]:
        """Returns the name of each symbol, local ones too, as often as it occurs."""
        table, names = self.read_section(".symtab"), self.read_section(".strtab")
        with self._report_damage():
            starts = [fields[0] for fields in self._symbol_format.iter_unpack(table)]
            return [names[start : names.index(b"\0", start)] for start in starts]

    @property
    def notes(self) -> list[bytes]:
        """Lists the texts in the section .comment."""
        return self.read_section(".comment").split(b"\0")
