"""Keeps what tfop compiles for itself, precompiled headers and the runtime, for all builds here.

An entry is two files. The output is named by its digest, and never changes. Its record is named by
the command, and has the digest of each file that the compiler read. Both come into place by a
rename, so builds need no lock. The store only saves time: where it cannot be read or written, a
build makes the same output itself.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from . import depfile

LIMIT = 4 * 10**9  # In bytes. A chain of headers takes about 80 MB with clang, and 650 MB with gcc.
_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 3600
_OWN_FILE = re.compile(rf"[0-9a-f]{{64}}(\.json|\.misses)?|{re.escape(_PARTIAL)}\w+")
_VARIABLES = [  # Those that change what a compiler makes.
    *("CPATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "GCC_EXEC_PREFIX"),
    *("SOURCE_DATE_EPOCH", "SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET"),
]
# With these, a compiler writes a second output, or reads files that it does not report.
_UNTRACKED = ("--coverage", "-ftest-coverage", "-fprofile", "-gsplit-dwarf", "-save-temps", "-B")


class Entry(NamedTuple):
    path: Path
    read: list[str]


def is_entry(path: str, folder: Path) -> bool:
    """Returns whether a file is one of the store in `folder`, which may hold a user's files too."""
    return Path(path).parent == folder and bool(_OWN_FILE.fullmatch(Path(path).name))


def _hash_file(path: str | Path, write: Callable[[bytes], object] = len) -> str:
    """Returns a file's digest, and passes its content to `write`."""
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
            write(block)
    return digest.hexdigest()


def _copy_and_hash(source: str | Path, copy: str | Path) -> str:
    with open(copy, "wb") as file:
        return _hash_file(source, file.write)


def _describe_cpu() -> str:
    """Returns what -march=native depends on. Machines may share a cache, as those of CI do."""
    try:
        text = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return os.uname().nodename
    return str(re.findall(r"(?m)^(?:model|cache size|flags|Features|CPU part).*", text))


class Store:
    """The entries in `folder`. `identity` must change with the compiler and with TensorFlow."""

    def __init__(self, folder: Path, identity: str) -> None:
        self._folder, self._start = folder, time.time_ns()
        # The wrapper decides the real command, and the form of an output.
        code = [_hash_file(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
        self._identity = [identity, code, [os.environ.get(name) for name in _VARIABLES]]
        self._digests: dict[str, str] = {}

    def _hash_input(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = _hash_file(path)
        return self._digests[path]

    def _locate_record(self, command: list[str]) -> Path:
        # An option may name a file that no dependency file lists, as -fplugin= and @FILE do.
        values = (word.rpartition("=")[2].lstrip("@") for word in command if word[:2] != "-D")
        named = [self._hash_input(v) for v in values if v not in command and os.path.isfile(v)]
        cpu = _describe_cpu() if any("=native" in word for word in command) else ""
        key = json.dumps([self._identity, command, named, cpu])
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.json"

    def find(self, command: list[str]) -> Entry | None:
        """Returns the output of `command`, if all that it read is unchanged."""
        try:
            record = self._locate_record(command)
            name, size, read = json.loads(record.read_bytes())
            output = self._folder / name
            if output.stat().st_size != size:
                return None
            if any(self._hash_input(path) != digest for path, digest in read):
                return None
        except (OSError, ValueError, TypeError):
            return None
        with contextlib.suppress(OSError):  # The last use decides what stays.
            os.utime(record)
            os.utime(output)
        return Entry(output, [path for path, _ in read])

    def copy(self, command: list[str], destination: str | Path) -> Entry | None:
        """Like `find`, and copies the output. A damaged one counts as absent."""
        entry = self.find(command)
        with contextlib.suppress(OSError):
            if entry and _copy_and_hash(entry.path, destination) == entry.path.name:
                return entry
        return None

    def keep(self, command: list[str], output: str | Path, read: Iterable[str]) -> Path | None:
        """Stores what `command` made since this object's creation. Returns its place, if any."""
        partial = self._folder / f"{_PARTIAL}{os.urandom(8).hex()}"
        try:
            # A name in the store says what the file holds, and the command has that name.
            inputs = [path for path in dict.fromkeys(read) if not is_entry(path, self._folder)]
            digests = [(path, self._hash_input(path)) for path in inputs]
            if any(os.stat(path).st_ctime_ns > self._start for path in inputs):
                return None  # The compiler may have read something else than what was hashed.
            size = os.path.getsize(output)
            self._make_room(size)
            kept = self._folder / _copy_and_hash(output, partial)
            partial.replace(kept)
            partial.write_text(json.dumps([kept.name, size, digests]))
            partial.replace(self._locate_record(command))
        except OSError:
            return None
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()
        return kept

    @contextlib.contextmanager
    def count_miss(self, command: list[str], period: int) -> Iterator[bool]:
        """Yields True at each `period`th miss of `command`, unless another build is making it."""
        import fcntl  # Windows lacks it, and has no precompiled headers.

        with contextlib.ExitStack() as stack:
            try:
                path = self._locate_record(command).with_suffix(".misses")
                tally = stack.enter_context(open(path, "ab", buffering=0))
                tally.write(b".")
                if is_due := tally.tell() % period == 0:
                    fcntl.flock(tally, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                is_due = False
            yield is_due

    def _make_room(self, size: int) -> None:
        """Removes what was used least recently, and what killed builds left."""
        files = []
        for path in self._folder.iterdir():
            with contextlib.suppress(FileNotFoundError):  # Another build has just removed it.
                files += [(path.stat(), path)] if _OWN_FILE.fullmatch(path.name) else []
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            is_old = time.time() - status.st_mtime > _ABANDONED_SECONDS
            is_abandoned = is_old and path.name.startswith(_PARTIAL)
            size += 0 if is_abandoned else status.st_size
            if is_abandoned or size > LIMIT:
                path.unlink(missing_ok=True)


def open_for_bazel(command: list[str]) -> Store | None:
    """Returns the store that toolchain/find_tools.sh names. A remote worker has none."""
    folder, identity = os.environ.get("TFOP_COMPILED"), os.environ.get("TFOP_BUILD_ID")
    if not (folder and identity) or any(word.startswith(_UNTRACKED) for word in command):
        return None
    return Store(Path(folder), identity)


def compile_once(command: list[str], compile_anew: Callable[[], int]) -> int:
    """Gives a Bazel action its object and dependency file, from the store if that has them."""
    store = open_for_bazel(command) if "-MF" in command else None
    if not store:
        return compile_anew()
    output, rule = (command[command.index(flag) + 1] for flag in ("-o", "-MF"))
    if entry := store.copy(command, output):
        depfile.write(rule, output, entry.read)
        return 0
    code = compile_anew()
    # An empty header stands for an error, whose cause may be a file that is missing.
    if not code and os.path.getsize(output):
        store.keep(command, output, depfile.read(rule))
    return code
