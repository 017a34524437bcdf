"""Reads static archives, in the formats of GNU, Apple and Windows."""

from __future__ import annotations

import contextlib
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

MAGIC = b"!<arch>\n"
_THIN = b"!<thin>\n"  # Such an archive holds only the paths of its members.
_HEADER_SIZE = 60


def is_archive(path: Path) -> bool:
    if not os.path.isfile(path):  # Unlike Path.is_file, this takes a name of any length.
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) in (MAGIC, _THIN)


def read_members(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yields the name and the content of each member, up to the first that is damaged."""
    with (
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        contextlib.suppress(ValueError, OSError),
    ):
        is_thin, long_names = data.read(len(MAGIC)) == _THIN, b""
        while header := data.read(_HEADER_SIZE):
            name, size = header[:16].strip(), abs(int(header[48:58]))
            is_table = name in (b"/", b"//", b"/SYM64/")
            content = data.read(size) if is_table or not is_thin else b""
            data.read(len(content) % 2)
            if name == b"//":
                long_names = content
            if is_table:
                continue
            if name.startswith(b"#1/"):  # Apple puts a long name before the content.
                name, content = content[: int(name[3:])], content[int(name[3:]) :]
            elif name.startswith(b"/"):
                name = re.split(rb"[\n\0]", long_names[int(name[1:]) :], maxsplit=1)[0]
            text = os.fsdecode(name.rstrip(b"/\0"))
            yield text, (path.parent / text).read_bytes() if is_thin else content
