"""Packs @local_config_tf's headers into archives, and unpacks them for one compile.

A build farm's worker takes longer to lay out 20,000 inputs than to compile. So it gets an archive
of the common headers, which every compile unpacks, and one of the rare ones, which few need.
A third has the sysroot's.
"""

from __future__ import annotations

import json
import os
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator

COMMON, RARE, SYSTEM = "common.zip", "rare.zip", "system.zip"
SHIPPED = "shipped"  # In an archive, this folder has what the layout's links lead to.
_LINKS, _ABSENT = "links.json", "absent.txt"
_ASKED = re.compile(rb"__has_include(?:_next)?\s*\(\s*(?:[\"<]([^\">\n]+))?")


def _write(path: str, members: Iterable[tuple[str, bytes]], compression: int) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members:
            archive.writestr(zipfile.ZipInfo(name), data, compression, compresslevel=1)


def _read(files: dict[str, str]) -> Iterator[tuple[str, bytes]]:
    for name, path in sorted(files.items()):
        with open(path, "rb") as file:
            yield name, file.read()


def pack(
    folder: str,
    texts: dict[str, str],
    links: dict[str, str],
    common: dict[str, str],
    rare: dict[str, str],
    absent: list[str],
    system: dict[str, str],
) -> None:
    """Writes the archives, with the same bytes for the same headers.

    Args:
      folder: where to.
      texts: tfop's own headers, by path.
      links: the path that each link leads to, by its own path.
      common: the file for each path that every compile gets.
      rare: the file for each other path.
      absent: all names under which a source can include those rare files.
      system: the file for each path in the sysroot.
    """
    texts = texts | {_LINKS: json.dumps(links, sort_keys=True), _ABSENT: "\n".join(absent)}
    own = [(name, os.fsencode(text)) for name, text in sorted(texts.items())]
    _write(f"{folder}/{COMMON}", [*own, *_read(common)], zipfile.ZIP_STORED)
    _write(f"{folder}/{RARE}", _read(rare), zipfile.ZIP_DEFLATED)
    _write(f"{folder}/{SYSTEM}", _read(system), zipfile.ZIP_STORED)


def extract(path: str, folder: str) -> None:
    """Does what `extractall` does, which takes twice as long to distrust each name."""
    with zipfile.ZipFile(path) as archive:
        for parent in {name.rpartition("/")[0] for name in archive.namelist()}:
            os.makedirs(f"{folder}/{parent}", exist_ok=True)
        for member in archive.infolist():
            with open(f"{folder}/{member.filename}", "wb", buffering=0) as file:
                file.write(archive.read(member))


def unpack_common(archives: str, folder: str) -> None:
    extract(f"{archives}/{COMMON}", folder)
    with open(f"{folder}/{_LINKS}", "rb") as file:
        for name, target in json.load(file).items():
            os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
            os.symlink("../" * name.count("/") + target, f"{folder}/{name}")


def unpack_rare(archives: str, folder: str) -> None:
    extract(f"{archives}/{RARE}", folder)


def could_rare_matter(folder: str, read: Iterable[str]) -> bool:
    """Returns whether a compile that succeeded might have gone otherwise with the rare headers.

    It might if it found another file under the name of one, or if it asked whether one exists.
    The common headers cannot do either, since all that they name is common too.
    """
    with open(f"{folder}/{_ABSENT}", "rb") as file:
        absent = set(file.read().split(b"\n"))
    for path in read:
        if path.startswith(f"{folder}/") or path.endswith(".o"):  # That is a precompiled header.
            continue
        parts = os.fsencode(path).split(b"/")
        if any(b"/".join(parts[start:]) in absent for start in range(len(parts))):
            return True
        if not os.path.isabs(path):  # The others are the compiler's own.
            with open(path, "rb") as file:
                asked = _ASKED.findall(file.read())
            # With a macro in place of the name, only the compiler knows which header is meant.
            if any(not name or os.path.normpath(name) in absent for name in asked):
                return True
    return False


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as request:
        pack(**json.load(request))
