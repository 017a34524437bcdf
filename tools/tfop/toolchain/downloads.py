"""Downloads conda packages with py-rattler: again if one is cut or stalls, and each only once."""

from __future__ import annotations

import asyncio
import os
import re
import time
from pathlib import Path
from typing import IO

import rattler
from rattler.package_streaming import download_to_writer

from tfop.util import process
from tfop.util.files import hash_path

_ATTEMPTS = 4
_AT_ONCE = 6
_SILENT_SECONDS = 30
# In rattler's message: the server refuses, or rattler has itself tried several times to reach it.
_LASTING_FAULT = re.compile(r"client error \(4(?!08|29)|failed after \d+ retries")


class DownloadError(Exception):
    """A package did not arrive whole."""


class _Receiver:
    """Writes one package into a file, and knows when the last bytes came."""

    def __init__(self, file: IO[bytes], progress: Progress) -> None:
        self._file, self._progress, self.last_heard = file, progress, time.monotonic()

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.last_heard = time.monotonic()
        self._progress.count(self._file.name, self._file.tell())


class Progress:
    """Prints the percentage of all downloads whenever it grows."""

    def __init__(self, total_bytes: int) -> None:
        self._total_bytes = total_bytes
        self._received: dict[str, int] = {}  # Bytes so far, by file.
        self._percent = -1

    def count(self, name: str, received_bytes: int) -> None:
        self._received[name] = received_bytes
        percent = min(99, 100 * sum(self._received.values()) // self._total_bytes)
        if percent > self._percent:
            self._percent = percent
            os.write(1, b"%d%%\n" % percent)


async def _download_once(
    client: rattler.Client, record: rattler.RepoDataRecord, path: Path, progress: Progress
) -> None:
    limit = process.choose_timeout(_SILENT_SECONDS)
    with path.open("wb") as file:
        receiver = _Receiver(file, progress)
        download = asyncio.ensure_future(download_to_writer(client, record.url, receiver))
        while not (await asyncio.wait([download], timeout=limit / 10))[0]:
            if time.monotonic() - receiver.last_heard > limit:
                download.cancel()
                raise DownloadError(
                    f"The server sent nothing of {record.file_name} for {limit:g} seconds. If it "
                    "is only slow, set TFOP_TIMEOUT to more seconds."
                )
        download.result()
    if record.sha256 and hash_path(path) != record.sha256.hex():
        with path.open("rb") as file:
            is_page = file.read(100).lstrip().startswith(b"<")
        fault = "the server sent a web page" if is_page else "hash mismatch"
        raise DownloadError(f"{record.file_name}: {fault}")


async def _download(
    client: rattler.Client, record: rattler.RepoDataRecord, kept: Path, progress: Progress
) -> None:
    """Downloads a package into the current folder, and moves it to `kept` once it is whole."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            await _download_once(client, record, Path(record.file_name), progress)
        except Exception as error:  # rattler's errors have no common class.
            if attempt == _ATTEMPTS or _LASTING_FAULT.search(str(error)):
                raise
            os.write(1, f"note: {record.file_name} did not arrive. Trying again.\n".encode())
        else:
            kept.parent.mkdir(exist_ok=True)
            Path(record.file_name).rename(kept)
            return


async def download_all(
    client: rattler.Client, records: list[rattler.RepoDataRecord], folder: Path
) -> None:
    """Puts the packages that `folder` lacks there, and makes each record name its file."""
    remote = [record for record in records if not record.url.startswith("file:")]
    missing = [record for record in remote if not (folder / record.file_name).is_file()]
    progress = Progress(sum(record.size or 1 for record in missing))
    turns = asyncio.Semaphore(_AT_ONCE)

    async def download_in_turn(record: rattler.RepoDataRecord) -> None:
        async with turns:
            await _download(client, record, folder / record.file_name, progress)

    await asyncio.gather(*map(download_in_turn, missing))
    for record in remote:
        record.url = (folder / record.file_name).as_uri()
