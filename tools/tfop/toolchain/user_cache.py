"""The user's cache of fetched tools, TensorFlow environments, headers and loaded ops."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tfop.errors import TfopError
from tfop.util import locks, quoting, remembered

PACKAGES = "tfop-packages.txt"  # In a folder of conda-forge's packages: what it holds.
COMPLETE = remembered.COMPLETE
OPS = "ops-loaded"  # What `tfop.load` built.
COMPILED = "compiled"  # Precompiled headers and the stable ABI's runtime, for all builds.
_HEADERS = "local_config_tf"  # The compiler wrapper knows TensorFlow's headers by this name.
PARTIAL = ".tfop-partial"  # Starts the name of what a process is fetching or removing.
_NAMED = f"({OPS}|{COMPILED}|{remembered.FOLDER})$"
_ELSEWHERE = "or set TFOP_CACHE to a folder on another disk"
FREE_SPACE = f"Free some space (`tfop cache` lists what tfop keeps), {_ELSEWHERE}."
MAKE_WRITABLE = f"Make that folder writable, {_ELSEWHERE}."


class Entry(NamedTuple):
    path: Path
    size: int


locate = remembered.locate_cache


@contextlib.contextmanager
def explain_write_errors() -> Iterator[None]:
    """Turns what the system refuses in the cache into a `TfopError`. It is a decorator too."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cause = f"Cannot write tfop's cache {locate()}: {error.strerror}."
        raise TfopError(cause, FREE_SPACE if is_full else MAKE_WRITABLE) from None


def _is_ours(path: Path) -> bool:
    """Tells tfop's entries from others, since TFOP_CACHE may name a folder with other things."""
    is_whole = (
        re.match(rf"tensorflow-(\d|nightly$)|headers-|workspace-|{_NAMED}", path.name)
        and (path / COMPLETE).is_file()
    )
    return bool(is_whole or (path / PACKAGES).is_file() or path.name.startswith(PARTIAL))


def _name_own_scratch() -> str:
    return f"{PARTIAL}-{platform.node()}@"


@contextlib.contextmanager
def open_scratch() -> Iterator[Path]:
    """Yields a folder of this process's own, from which a rename can reach the cache."""
    with tempfile.TemporaryDirectory(dir=locate(), prefix=_name_own_scratch()) as scratch:
        yield Path(scratch)


def remove_abandoned() -> None:
    """Removes what killed processes left. The cache's lock may hold only for this machine."""
    for scratch in locate().glob(f"{_name_own_scratch()}*"):
        shutil.rmtree(scratch, ignore_errors=True)


@explain_write_errors()
def make_workspace_folder(root: Path) -> Path:
    """Returns the folder for the configurations of `root` that serve one build alone."""
    home = locate() / f"workspace-{hashlib.sha256(bytes(root)).hexdigest()[:12]}"
    home.mkdir(parents=True, exist_ok=True)
    (home / COMPLETE).touch()
    return home


def open_compiled() -> Path:
    """Returns the folder of cc_wrapper/store.py. If it cannot be made, builds do without it."""
    folder = Path(os.path.realpath(os.environ.get("TFOP_COMPILED") or locate() / COMPILED))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / COMPLETE).touch()
    return folder


def offer_compiled_to_bazel() -> str:
    """Returns the path of an rc file that lets Bazel's sandbox write to the compiled files' folder.

    Bazel fails if a writable path is missing. So the option lies in that very folder, where a
    `try-import` finds it just as long as the folder exists. The file's name depends on the path,
    since a container may see the same cache elsewhere.
    """
    folder = open_compiled()
    if not str(folder).isprintable():
        return ""
    path = folder / f"sandbox-{hashlib.sha256(bytes(folder)).hexdigest()[:12]}.bazelrc"
    if not os.path.exists(path):
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=folder) as scratch:
            option = quoting.quote_rc(f"--sandbox_writable_path={folder}")
            new = Path(scratch, path.name)
            new.write_text(f"build {option}\n")
            new.replace(path)
    return str(path)


@contextlib.contextmanager
def fill_once(home: Path) -> Iterator[Path]:
    """Yields a new folder, which becomes `home` in one step unless a parallel job was first."""
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.parent, prefix=".filling-") as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        yield new
        (new / COMPLETE).touch()
        try:
            new.rename(home)
        except OSError:
            if not (home / COMPLETE).is_file():
                raise


@explain_write_errors()
def store_headers(files: dict[str, str], links: dict[str, str]) -> Path:
    """Returns a folder with these files and links, which builds outside Bazel may name."""
    digest = hashlib.sha256(repr([_HEADERS, files, links]).encode()).hexdigest()
    home = locate() / f"headers-{digest[:12]}"
    if not (home / COMPLETE).is_file():
        with fill_once(home) as new:
            for name in [*files, *links]:
                path = new / _HEADERS / name
                path.parent.mkdir(parents=True, exist_ok=True)
                if name in links:
                    path.symlink_to(links[name])
                else:
                    path.write_text(files[name], encoding="utf-8")
    return home / _HEADERS


def measure(path: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    return sum({status.st_ino: status.st_size for status in map(os.lstat, files)}.values())


def list_own_paths() -> list[Path]:
    return list(filter(_is_ours, sorted(locate().glob("*"))))


def list_entries() -> list[Entry]:
    return [Entry(path, measure(path)) for path in list_own_paths()]


def clean() -> list[Entry]:
    """Removes every entry, each whole or not at all."""
    if not locate().is_dir():
        return []
    with locks.lock_folder(locate()):
        entries = list_entries()
        for entry in entries:
            with open_scratch() as scratch, locks.lock_folder(entry.path):
                entry.path.rename(scratch / entry.path.name)
    return entries
