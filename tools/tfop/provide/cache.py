"""The user's cache of provided tools, TensorFlow environments, headers and loaded ops."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from tfop.util import locks
from tfop.util.progress import Progress

PACKAGES = "tfop-packages.txt"  # In a folder of conda-forge's packages: what it holds.
COMPLETE = "complete"  # In a TensorFlow environment, and in a folder of headers.
OPS = "ops-loaded"  # What `tfop.load` built.
PARTIAL = ".tfop-partial"  # What is being fetched or removed, under the cache's lock.


class Entry(NamedTuple):
    path: Path
    size: int


def folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tfop")
    return Path(os.environ.get("TFOP_CACHE") or default).expanduser().absolute()


def _is_ours(path: Path) -> bool:
    """TFOP_CACHE may name a folder that holds other things too."""
    is_whole = (
        re.match(rf"tensorflow-\d|headers-|{OPS}$", path.name) and (path / COMPLETE).is_file()
    )
    return bool(is_whole or (path / PACKAGES).is_file() or path.name == PARTIAL)


def keep_headers(files: dict[str, str], links: dict[str, str]) -> Path:
    """Returns a folder with these files and links, which builds outside Bazel may name."""
    digest = hashlib.sha256(repr([files, links]).encode()).hexdigest()
    home = folder() / f"headers-{digest[:12]}"
    if not (home / COMPLETE).is_file():
        home.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent, prefix=".headers-") as scratch:
            new = Path(scratch, "new")
            for name in [*files, *links]:
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                if name in links:
                    (new / name).symlink_to(links[name])
                else:
                    (new / name).write_text(files[name], encoding="utf-8")
            (new / COMPLETE).touch()
            try:
                new.rename(home)
            except OSError:
                if not (home / COMPLETE).is_file():  # Else a parallel job was first.
                    raise
    return home


def size(path: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    return sum({status.st_ino: status.st_size for status in map(os.lstat, files)}.values())


def own() -> list[Path]:
    return list(filter(_is_ours, sorted(folder().glob("*"))))


def entries() -> list[Entry]:
    return [Entry(path, size(path)) for path in own()]


def clean(progress: Progress) -> list[Entry]:
    """Removes every entry, each whole or not at all."""
    if not folder().is_dir():
        return []
    with locks.locked(folder(), progress):
        found, partial = entries(), folder() / PARTIAL
        shutil.rmtree(partial, ignore_errors=True)
        for entry in (each for each in found if each.path != partial):
            with locks.locked(entry.path, progress):
                partial.mkdir()
                entry.path.rename(partial / entry.path.name)
            shutil.rmtree(partial)
    return found
