"""Installs conda-forge's packages into the cache. A bundle is there completely or not at all."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop import releases
from tfop.errors import TfopError
from tfop.toolchain import mirrors, user_cache
from tfop.util import events, locks, resources

_ELSEWHERE = "or set TFOP_CACHE to a folder on another disk"
_MIRROR = "name a mirror of conda-forge in TFOP_CONDA_FORGE or .condarc"
# Each row is a pattern for rattler's message, a cause and a fix. The first that matches is used.
_FAILURES = [
    (
        r"No space left|quota|File too large",
        "the disk is full",
        f"Free some space (`tfop cache` lists what tfop keeps), {_ELSEWHERE}.",
    ),
    (
        r"hash mismatch|checksum",
        "a package does not have its pinned hash",
        f"Try again. If it fails again, your mirror or proxy alters the file: {_MIRROR}.",
    ),
    (r"Permission denied|Read-only", "the cache is read-only", f"Make it writable, {_ELSEWHERE}."),
    (r"Cannot solve", "it has no build for this machine", f"If packages are missing, {_MIRROR}."),
    ("", "the download failed", f"Check the network and HTTPS_PROXY, or {_MIRROR}."),
]


class Bundle(NamedTuple):
    """A set of conda packages that are installed together, in a folder of their own."""

    name: str
    specs: Sequence[str]
    pinned: Sequence[str] = ()  # The lock: lines of SHA-256, size and path. It overrides `specs`.
    finish: Callable[[Path], None] | None = None  # Runs on the folder before it is moved in place.

    def locate(self) -> Path:
        """Returns the bundle's folder in the cache. Its name changes with the packages."""
        digest = hashlib.sha256("\n".join(self.pinned or self.specs).encode()).hexdigest()
        return user_cache.locate() / f"{self.name}-{digest[:8]}"

    def is_installed(self) -> bool:
        return (self.locate() / user_cache.PACKAGES).is_file()


def _is_installed(text: str) -> bool:
    """Returns whether this Python has a package that meets a requirement."""
    # These are slow to import, and a warm cache does without them.
    from importlib import metadata

    from packaging.requirements import Requirement

    requirement = Requirement(text)
    packages = metadata.distributions(name=requirement.name)
    return any(package.version in requirement.specifier for package in packages)


def _require_rattler() -> None:
    """Raises an error unless py-rattler, which does the fetching, can be used."""
    if sys.version_info < (3, 10):
        raise TfopError(
            "--hermetic fetches its tools with py-rattler, which needs Python 3.10 or newer.",
            "Install tfop[hermetic] in a newer Python, and name this Python with --python.",
        )
    if not all(map(_is_installed, releases.HERMETIC_EXTRA)):
        # The fix does not say tfop[hermetic], because a stranger may own that name on PyPI.
        raise TfopError(
            "--hermetic fetches its tools with tfop's `hermetic` extra, which is not installed.",
            shlex.join([sys.executable, "-m", "pip", "install", *releases.HERMETIC_EXTRA]),
        )


def _explain_failure(name: str, channel: str, message: str) -> TfopError:
    """Returns the error for a failed fetch, with the start of rattler's own message."""
    cause, fix = next(row[1:] for row in _FAILURES if re.search(row[0], message, re.I))
    lines = dict.fromkeys(filter(None, map(str.strip, message.splitlines())))
    quote = "".join(f"\n  {line[:300]}" for line in list(lines)[:8])
    text = f"Cannot fetch {name} from {channel} into {user_cache.locate()}: {cause}.{quote}"
    # A mirror's URL may hold a password or a token.
    return TfopError(re.sub(r"(?<=://)[^/\s]*@|(?<=/t/)[^/\s]+", "...", text), fix)


def _run_fetcher(bundle: Bundle, scratch: Path) -> None:
    """Runs fetcher.py, which leaves the bundle and its lock in `scratch`."""
    channel, variables = mirrors.find_route()
    request = {"specs": bundle.specs, "pinned": bundle.pinned, "home": str(bundle.locate())}
    path = os.pathsep.join([str(resources.PACKAGE.parent), *filter(None, sys.path)])
    message = ""
    with subprocess.Popen(
        [sys.executable, "-m", "tfop.toolchain.fetcher", json.dumps(request)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        # The channel may hold a password, and other users can read a command line.
        env=os.environ | variables | {"PYTHONPATH": path, "TFOP_CONDA_FORGE": channel},
        cwd=scratch,
    ) as child:
        try:
            for line in child.stdout or []:
                if progress := re.fullmatch(r"(\d+)%\n", line):
                    events.report("progress", bundle.name, int(progress[1]) / 100)
                else:
                    message += line
            child.wait()
        finally:
            child.kill()
            events.report("progress", bundle.name, 1)
    if child.returncode:
        raise _explain_failure(bundle.name, channel, message or f"Exit code {child.returncode}.")


def install(bundle: Bundle) -> Path:
    """Returns the bundle's folder, and fetches it first if the cache lacks it.

    A bundle that is in the cache needs neither the network nor py-rattler.
    """
    home = bundle.locate()
    if bundle.is_installed():
        return home
    _require_rattler()
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        with locks.lock_folder(home.parent):
            if bundle.is_installed():  # Another tfop fetched it while this one waited.
                return home
            size = sum(int(line.split()[1]) for line in bundle.pinned)
            amount = f" ({size / 1e6:.0f} MB)" if size else ""
            events.report("log", f"Fetching {bundle.name}{amount} into {home}")
            user_cache.remove_abandoned()
            with user_cache.open_scratch() as scratch:
                _run_fetcher(bundle, scratch)
                if bundle.finish:
                    bundle.finish(scratch / "prefix")
                (scratch / "lock.txt").rename(scratch / "prefix" / user_cache.PACKAGES)
                if home.exists():  # Someone deleted only part of an earlier install.
                    home.rename(scratch / "remains")
                (scratch / "prefix").rename(home)
    except OSError as error:
        fix = f"Make it writable and free some space, {_ELSEWHERE}."
        raise TfopError(f"Cannot write the cache {home.parent}: {error.strerror}.", fix) from None
    return home
