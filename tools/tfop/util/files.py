"""Small helpers for reading files."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path


def read_if_present(path: Path) -> str:
    """Returns an installed file's text, or an empty string if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def hash_path(path: Path) -> str:
    """Returns the SHA-256 of a file, or of the names and contents of a folder's files."""
    digest = hashlib.sha256()
    if path.is_dir():
        visited = set()
        for parent, folders, names in os.walk(path, followlinks=True):
            visited.add(os.path.realpath(parent))  # A link may lead back up.
            real_paths = {name: os.path.realpath(f"{parent}/{name}") for name in folders}
            folders[:] = sorted(name for name in folders if real_paths[name] not in visited)
            for file in filter(Path.is_file, (Path(parent, name) for name in sorted(names))):
                digest.update(bytes(file.relative_to(path)) + b"\0" + hash_path(file).encode())
    else:
        with path.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def hash_files(paths: Iterable[Path | str]) -> dict[str, str]:
    """Returns the SHA-256 of each of `paths` that is a file."""
    return {str(path): hash_path(path) for path in map(Path, paths) if path.is_file()}


def find_first(paths: Iterable[Path]) -> str | None:
    """Returns the first of `paths` that exists."""
    return next((str(path) for path in paths if path.exists()), None)


def is_environment(folder: Path) -> bool:
    """Returns whether a folder is a virtual environment or a conda environment."""
    return any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))


def walk_project(
    root: Path, is_skipped: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """Yields a project's files, except in hidden or skipped folders and Python environments."""
    for parent, folders, names in os.walk(root):
        folders[:] = [
            folder.name
            for folder in (Path(parent, name) for name in sorted(folders))
            if not (folder.name.startswith(".") or is_skipped(folder) or is_environment(folder))
        ]
        yield from (Path(parent, name) for name in sorted(names))


def make_absolute(path: str | os.PathLike[str]) -> str:
    """Returns an absolute path. It keeps any `..`, since `link/..` need not be the same as `.`."""
    return str(Path(path).absolute())


def list_library_path() -> list[str]:
    """Returns the folders of LD_LIBRARY_PATH, as they are meant from any other folder."""
    entries = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [entry if entry.startswith("$") else make_absolute(entry) for entry in entries]


def list_lineage(name: str) -> list[str]:
    """Returns the folders above a relative path, and the path itself: "a" and "a/b" for "a/b"."""
    parts = name.split("/") if name else []
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
