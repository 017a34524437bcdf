"""Fetches conda packages with py-rattler, for `conda.install`.

Usage: fetcher.py REQUEST, which is JSON with the arguments of `_fetch`.
It installs from the channel in TFOP_CONDA_FORGE into ./prefix, with paths that are right once that
folder is moved to `home`. It lists the packages in ./lock.txt, and prints progress such as `42%`.

It runs in a process of its own for two reasons: only ending a process stops rattler's threads at
once, and the caller may already have an event loop.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import rattler
from rattler.package import BuildString

from tfop.toolchain.downloads import download_all
from tfop.util import process

_INDEX_SECONDS = 180  # For one file of the channel's index.


def _parse_lock_line(channel: str, line: str) -> rattler.RepoDataRecord:
    sha256, size, path = line.split()
    subdir, file = path.split("/")
    name, version, build = re.sub(r"\.(conda|tar\.bz2)$", "", file).rsplit("-", 2)
    package = rattler.PackageRecord(
        name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256), size=int(size)
    )
    return rattler.RepoDataRecord(package, file, f"{channel}/{path}", channel)


def format_lock(records: list[rattler.RepoDataRecord]) -> str:
    """Returns the text of a lock file: a line of SHA-256, size and path for each package."""
    by_path = {f"{record.subdir}/{record.file_name}": record for record in records}
    return "".join(
        f"{(record.sha256 or b'').hex()} {record.size} {path}\n"
        for path, record in sorted(by_path.items())
    )


def make_client(verifies: bool = True, timeout: int = 86400) -> rattler.Client:
    """Returns an HTTP client with the mirrors, proxies and logins of rattler and pixi."""
    config = rattler.Config.load_from_default_locations("pixi")
    if not verifies:
        config.set("tls-no-verify", "true")
    return rattler.Client.from_config(config, timeout=timeout)


async def _fetch(
    specs: list[str],
    pinned: list[str],
    home: str,
    downloads: str,
    verifies: bool,
    subdir: str | None,
) -> None:
    channel, scratch = os.environ["TFOP_CONDA_FORGE"], Path.cwd()
    records = [_parse_lock_line(channel, line) for line in pinned]
    if not records:
        client = make_client(verifies, int(process.choose_timeout(_INDEX_SECONDS)))
        gateway = rattler.Gateway(cache_dir=scratch / "index", client=client)
        machine = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
        records = await rattler.solve([channel], specs, gateway=gateway, virtual_packages=machine)
    (scratch / "lock.txt").write_text(format_lock(records))
    await download_all(make_client(verifies), records, Path(downloads))
    await rattler.install(
        records,
        scratch / "prefix",
        cache_dir=scratch / "packages",
        platform=rattler.Subdir(subdir) if subdir else None,
        show_progress=False,
        alternative_target_prefix=home,
    )


def _diagnose_connection(channel: str) -> str:
    """Returns why no connection to the channel's server comes about, which rattler does not say."""
    parts = urllib.parse.urlsplit(channel)
    try:
        urllib.request.urlopen(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/", timeout=10)
    except urllib.error.HTTPError:
        pass  # The server answers.
    except OSError as error:
        return f"\n{getattr(error, 'reason', error)}"
    return ""


if __name__ == "__main__":
    # os._exit does not wait for rattler's threads.
    try:
        asyncio.run(_fetch(**json.loads(sys.argv[1])))
    except Exception as error:
        message = str(error)
        if re.search("failed after|error sending request", message):
            message += _diagnose_connection(os.environ["TFOP_CONDA_FORGE"])
        os.write(2, message.encode(errors="replace"))
        os._exit(1)
    os._exit(0)
