"""Compiles a source with a precompiled header of its own preamble, kept in a small cache."""

from __future__ import annotations

import collections
import contextlib
import fcntl
import hashlib
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import depfile, preamble

KEPT = 6  # Precompiled headers, of up to 420 MB each.
COMMON = 5  # This many sources with one preamble repay its precompiling in a single build.
_LOOKED_AT = 100


def _values(options: list[str], flag: str) -> list[str]:
    separate = [value for name, value in zip(options, options[1:]) if name == flag]
    return separate + [
        word[len(flag) :] for word in options if word.startswith(flag) and word != flag
    ]


def _shared_options(options: list[str]) -> list[str]:
    """Returns the options less those that name this one source or its outputs."""
    shared = []
    words = iter(options)
    for word in words:
        if word in ("-c", "-o", "-MF"):
            next(words)
        elif word != "-MD" and not word.startswith("-frandom-seed"):
            shared.append(word)
    return shared


def _stamps(command: list[str], entry: Path, text: str) -> dict[str, list[int]]:
    """Returns the headers that the preamble reads now, each with what an edit would change.

    The compiler is asked each time: a new file earlier on the include path changes no old one.
    """
    with tempfile.TemporaryDirectory(dir=entry) as folder:
        header, listing = Path(folder, "preamble.h"), f"{folder}/preamble.d"
        header.write_text(text, errors="surrogateescape")
        scan = [*command, "-M", "-MF", listing, "-xc++", str(header)]
        subprocess.run(scan, stderr=subprocess.DEVNULL, check=True)
        paths = [path for path in depfile.read(listing) if path != str(header)]
    statuses = zip(paths, map(os.stat, paths))
    return {path: [each.st_mtime_ns, each.st_ctime_ns, each.st_size] for path, each in statuses}


def _records(path: Path, stamps: dict[str, list[int]]) -> bool:
    try:
        return bool(json.loads(path.read_text()) == stamps)
    except (OSError, ValueError):
        return False


def _is_ready(entry: Path, stamps: dict[str, list[int]]) -> bool:
    return _records(entry / "headers.json", stamps) and (entry / "preamble.h.gch").exists()


def _can_be_read_twice(command: list[str], header: Path) -> bool:
    """The source repeats its preamble after the precompiled one. That must add nothing."""
    twice = header.with_name("twice.h")
    twice.write_bytes(header.read_bytes() * 2)
    for mode in ("-P", "-dM"):
        results = [
            subprocess.run([*command, "-E", mode, "-xc++", str(path)], capture_output=True)
            for path in (header, twice)
        ]
        for result in results:
            result.check_returncode()
        words = [result.stdout.split() for result in results]
        if mode == "-dM":
            words = [sorted(result.stdout.splitlines()) for result in results]
        if any(result.stderr for result in results) or words[0] != words[1]:
            return False
    return True


def _evict(cache: Path) -> None:
    built = sorted(cache.glob("*/headers.json"), key=lambda path: path.stat().st_mtime)
    for old in built[:-KEPT]:
        with contextlib.suppress(OSError), (old.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(old.parent)


def _build(command: list[str], entry: Path, text: str, stamps: dict[str, list[int]]) -> None:
    """A compiler that fails may have been killed, so that leaves no verdict behind."""
    header = entry / "preamble.h"
    for name in ("headers.json", "unusable", "preamble.h.gch"):
        (entry / name).unlink(missing_ok=True)
    header.write_text(text, errors="surrogateescape")
    if not _can_be_read_twice(command, header):
        (entry / "unusable").write_text(json.dumps(stamps))
        return
    build = [*command, "-xc++-header", str(header), "-o", str(entry / "partial")]
    try:
        subprocess.run(build, stderr=subprocess.DEVNULL, check=True)
        (entry / "partial").replace(f"{header}.gch")
    finally:
        (entry / "partial").unlink(missing_ok=True)
    (entry / "headers.json").write_text(json.dumps(stamps))
    _evict(entry.parent)


def _preamble(source: str, options: list[str]) -> str:
    return preamble.find(source, _values(options, "-iquote"), _values(options, "-I"))


def _common_preambles(source: str, options: list[str]) -> list[str]:
    """Returns those that many sources have, in this one's folder and the folders beside it."""
    path = Path(source)
    nearby = itertools.islice(path.parent.parent.glob(f"*/*{path.suffix}"), _LOOKED_AT)
    counts = collections.Counter(_preamble(str(each), options) for each in nearby if each.is_file())
    return [text for text, count in counts.most_common(KEPT) if text and count >= COMMON]


def _recurs(entry: Path, source: str) -> bool:
    """Notes a source. Returns whether it came before, as in editing, or many others did."""
    entry.mkdir(parents=True, exist_ok=True)
    with (entry / "sources").open("a+", errors="surrogateescape") as file:
        file.seek(0)
        earlier = file.read().splitlines()
        file.write(f"{source}\n")
    return source in earlier or len(earlier) + 1 >= COMMON


@contextlib.contextmanager
def _precompiled(command: list[str], entry: Path, text: str) -> Iterator[list[str] | None]:
    """Yields the headers in the entry's precompiled header, which it makes if need be.

    It never waits: while another action precompiles, it raises BlockingIOError.
    """
    entry.mkdir(parents=True, exist_ok=True)
    with (entry / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        stamps = _stamps(command, entry, text)
        if not _is_ready(entry, stamps) and not _records(entry / "unusable", stamps):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not _is_ready(entry, stamps):
                _build(command, entry, text, stamps)
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield list(stamps) if _is_ready(entry, stamps) else None


def _compile_with(host: list[str], options: list[str], entry: Path, headers: list[str]) -> int:
    os.utime(entry / "headers.json")
    code = subprocess.call([*host, "-include", str(entry / "preamble.h"), *options])
    if code == 0:
        # Bazel must learn of the headers inside the precompiled one, and nothing of the cache.
        listing = _values(options, "-MF")[0]
        # clang makes the paths of some absolute, through the PWD that Bazel sets.
        here = os.environ.get("PWD", os.getcwd()) + "/"
        read = [path.removeprefix(here) for path in depfile.read(listing)]
        direct = [path for path in read if not path.startswith(str(entry))]
        depfile.write(listing, _values(options, "-o")[0], direct + headers)
    return code


def _try_precompiled(host: list[str], options: list[str], source: str, cache: str) -> int | None:
    """Returns the compiler's exit code, or None where a plain compile should be done."""
    command = host + _shared_options(options)

    def entry(text: str) -> Path:
        key = repr([os.getcwd(), command, text])
        return Path(cache, hashlib.sha256(key.encode()).hexdigest()[:20])

    own = _preamble(source, options)
    if not own:
        return None
    home = entry(own)

    def attempt() -> int | None:
        with _precompiled(command, home, own) as headers:
            return None if headers is None else _compile_with(host, options, home, headers)

    # Precompiling costs three compiles, so a rare preamble waits for a sign that it will pay.
    begun = (home / "lock").exists()
    if not (begun or own in _common_preambles(source, options) or _recurs(home, source)):
        return None
    with contextlib.suppress(BlockingIOError):
        return attempt()
    # Another action is precompiling this preamble. The best use of the time is to do the next.
    for text in _common_preambles(source, options):
        if not (entry(text) / "lock").exists():
            with _precompiled(command, entry(text), text):
                return attempt()
    return None


def compile_source(host: list[str], options: list[str], cache: str) -> int:
    source = options[options.index("-c") + 1]
    # A forced include comes before the preamble, and a response file may hold one.
    plain = any(word.startswith(("-include", "-imacros", "@")) for word in options)
    if source.endswith((".cc", ".cpp", ".cxx")) and "-MF" in options and not plain:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            code = _try_precompiled(host, options, source, cache)
            if code is not None:
                return code
    return subprocess.call(host + options)
