"""Installs conda-forge's packages into the cache. A bundle is there completely or not at all."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop import releases
from tfop.errors import TfopError
from tfop.toolchain import mirrors, user_cache
from tfop.util import events, locks, resources

_MIRROR = "set TFOP_CONDA_FORGE to a working mirror of conda-forge"
_LOGIN = "Put a valid login into ~/.netrc, or into the URL as https://USER:TOKEN@HOST/PATH."
_NOTE = "note: "  # Starts a line that the fetcher has for the user.
_NO_PLACE = "/tfop"  # What a movable bundle's files take for their own folder.
# Each row is a pattern for the fetcher's message, a cause and a fix. The first match is used.
_FAILURES = [
    (r"No space left|quota exceeded|File too large", "the disk is full", user_cache.FREE_SPACE),
    (r"Permission denied|Read-only", "the cache is read-only", user_cache.MAKE_WRITABLE),
    (
        r"sent a web page",
        "the server sent a web page in place of a package, as one that wants a login does",
        f"{_LOGIN} If the page is a proxy's, {_MIRROR}.",
    ),
    (
        r"hash mismatch|checksum",
        "a package does not have its pinned hash",
        f"Try again. If it fails again, your mirror or proxy alters the file: {_MIRROR}.",
    ),
    (
        r"407 Proxy",
        "the proxy wants a login",
        "Put it into HTTPS_PROXY, as in http://USER:PASSWORD@HOST:PORT.",
    ),
    (
        r"Tunnel connection failed",
        "the proxy does not let this connection through",
        f"Have that server allowed on the proxy, or {_MIRROR}.",
    ),
    (r"401 Unauthorized|403 Forbidden", "the server refuses this login, or wants one", _LOGIN),
    (
        r"Connection refused|not known|name resolution|No route|unreachable",
        "no server answers there",
        f"Check that address, your VPN and HTTPS_PROXY, or {_MIRROR}.",
    ),
    (
        r"404 Not Found|subdir .* not found|No such file",
        "the server does not have that file",
        "A mirror's URL must be that of the channel, which holds the folders linux-64 and noarch. "
        "If it is, have the mirror take all of conda-forge, with its older builds.",
    ),
    (
        r"self.signed|local issuer",
        "this machine does not know the authority that signed the server's certificate",
        "Name your company's certificate, or a folder of them, in SSL_CERT_FILE or "
        "REQUESTS_CA_BUNDLE.",
    ),
    (
        r"certificate",
        "the server's certificate is not valid",
        "Check this machine's date and the server's name, or tell whoever runs the server.",
    ),
    (r"Cannot solve", "it has no build for this machine", f"If packages are missing, {_MIRROR}."),
    (
        "",
        "the download failed",
        f"Run the command again: it keeps the packages that arrived. If it fails again, check the "
        f"network and HTTPS_PROXY, or {_MIRROR}.",
    ),
]


class Bundle(NamedTuple):
    """A set of conda packages that are installed together, in a folder of their own."""

    name: str
    specs: Sequence[str]
    pinned: Sequence[str] = ()  # The lock: lines of SHA-256, size and path. It overrides `specs`.
    finish: Callable[[Path], None] | None = None  # Runs on the folder before it is moved in place.
    kept: str = ""  # A pattern for the only files to keep. Such a bundle works in any folder.
    subdir: str | None = None  # conda's name for the platform that runs it, if that is another.

    def locate(self) -> Path:
        """Returns the bundle's folder in the cache. Its name changes with the packages."""
        text = "\n".join(self.pinned or self.specs) + self.kept
        digest = hashlib.sha256(text.encode()).hexdigest()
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


def _explain_failure(name: str, route: mirrors.Route, message: str) -> TfopError:
    """Returns the error for a failed fetch, with the start of rattler's own message."""
    cause, fix = next(row[1:] for row in _FAILURES if re.search(row[0], message, re.I))
    lines = dict.fromkeys(filter(None, map(str.strip, message.splitlines())))
    quote = "".join(f"\n  {line[:300]}" for line in list(lines)[:8])
    places = f"from {route.channel} ({route.origin}) into {user_cache.locate()}"
    return TfopError(mirrors.hide_logins(f"Cannot fetch {name} {places}: {cause}.{quote}"), fix)


def _prune(prefix: Path, kept: str) -> None:
    """Deletes the files whose paths do not match `kept`, and then the links that lead nowhere."""
    files = [path for path in prefix.rglob("*") if path.is_symlink() or path.is_file()]
    for path in files:
        if not re.fullmatch(kept, str(path.relative_to(prefix))):
            path.unlink()
    for path in files:
        if path.is_symlink() and not path.exists():
            path.unlink()


def _run_fetcher(bundle: Bundle, scratch: Path, downloads: Path) -> None:
    """Runs fetcher.py, which leaves the bundle and its lock in `scratch`."""
    route = mirrors.find_route()
    channel, variables = route.channel, route.list_variables(scratch)
    request = {
        "specs": bundle.specs,
        "pinned": bundle.pinned,
        "home": _NO_PLACE if bundle.kept else str(bundle.locate()),
        "downloads": str(downloads),
        "verifies": route.verifies,
        "subdir": bundle.subdir,
    }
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
                elif line.startswith(_NOTE):
                    events.report("log", line.removeprefix(_NOTE).rstrip())
                else:
                    message += line
            child.wait()
        finally:
            child.kill()
            events.report("progress", bundle.name, 1)
    if child.returncode:
        raise _explain_failure(bundle.name, route, message or f"Exit code {child.returncode}.")


def install(bundle: Bundle, may_fetch: bool = True) -> Path:
    """Returns the bundle's folder, and fetches it first if the cache lacks it.

    A bundle that is in the cache needs neither the network nor py-rattler.
    """
    home = bundle.locate()
    if bundle.is_installed():
        return home
    if not may_fetch:
        raise TfopError(
            f"The cache does not hold {bundle.name} yet, and this command fetches nothing.",
            "Run `tfop configure --hermetic` once, with any --target.",
        )
    _require_rattler()
    with user_cache.explain_write_errors():
        home.parent.mkdir(parents=True, exist_ok=True)
        with locks.lock_folder(home.parent):
            if bundle.is_installed():  # Another tfop fetched it while this one waited.
                return home
            size = sum(int(line.split()[1]) for line in bundle.pinned)
            amount = f" ({size / 1e6:.0f} MB)" if size else ""
            events.report("log", f"Fetching {bundle.name}{amount} into {home}")
            user_cache.remove_abandoned()
            downloads = home.with_name(f"{user_cache.PARTIAL}-of-{home.name}")
            with user_cache.open_scratch() as scratch:
                _run_fetcher(bundle, scratch, downloads)
                if bundle.kept:
                    _prune(scratch / "prefix", bundle.kept)
                if bundle.finish:
                    bundle.finish(scratch / "prefix")
                (scratch / "lock.txt").rename(scratch / "prefix" / user_cache.PACKAGES)
                if home.exists():  # Someone deleted only part of an earlier install.
                    home.rename(scratch / "remains")
                (scratch / "prefix").rename(home)
            shutil.rmtree(downloads, ignore_errors=True)
    return home
