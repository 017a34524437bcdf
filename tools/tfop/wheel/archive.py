"""Unpacks wheels safely, and packs them so that the same files give the same bytes."""

from __future__ import annotations

import base64
import contextlib
import csv
import hashlib
import io
import lzma
import os
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from tfop.errors import NO_ROOM, InputError, TfopError

MAX_BYTES = 4 << 30
MAX_ENTRIES = 100_000
_REPLACE_IT = "Build, copy or download it again."


def _require_safe(wheel: Path, entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise InputError(
            f"{wheel} unpacks to more than {MAX_BYTES >> 30} GiB or {MAX_ENTRIES} files.",
            "If you trust it, unpack it yourself and name the folder.",
        )
    for entry in entries:
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or len(path.parts) > 100:
            raise InputError(
                f"{wheel} has the entry {entry.filename[:200]!r}, which escapes its folder or "
                "nests more than 100 deep.",
                "Do not install it. " + _REPLACE_IT,
            )


def unpack(wheel: Path, folder: Path) -> None:
    with wheel.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _require_safe(wheel, archive.infolist())
                for entry in archive.infolist():
                    path = archive.extract(entry, folder)  # It writes a link as a plain file.
                    if entry.external_attr >> 16 & 0o100:
                        os.chmod(path, 0o755)
        except (
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            if getattr(error, "errno", None) in NO_ROOM:
                raise  # The wheel is not at fault.
            raise InputError(f"{wheel} cannot be unpacked: {error}.", _REPLACE_IT) from None


def find_dist_info(folder: Path) -> Path:
    infos = [path.parent for path in folder.glob("*.dist-info/WHEEL")]
    if len(infos) != 1:
        cause = "The archive has no single .dist-info/WHEEL, so it is no wheel."
        raise InputError(cause, _REPLACE_IT)
    return infos[0]


def _make_entry(name: str, executable: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
    entry.external_attr = (0o100755 if executable else 0o100644) << 16
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def _add(archive: zipfile.ZipFile, path: Path, name: str) -> list[object]:
    """Streams a file into the archive, and returns its row of RECORD."""
    status, digest = path.stat(), hashlib.sha256()
    entry = _make_entry(name, bool(status.st_mode & 0o100))
    entry.file_size = status.st_size  # It decides on ZIP64.
    with path.open("rb") as source, archive.open(entry, "w") as packed:
        while block := source.read(1 << 20):
            digest.update(block)
            packed.write(block)
    encoded = base64.urlsafe_b64encode(digest.digest()).rstrip(b"=").decode()
    return [name, f"sha256={encoded}", entry.file_size]


def pack(files: Mapping[str, Path], info: str, wheel: Path) -> Path:
    """Zips `files`, given by their names in the wheel, with a new RECORD in the folder `info`."""
    names = files.keys() - {f"{info}/RECORD"}
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w") as archive:
        for name in sorted(names, key=lambda name: (name.startswith(f"{info}/"), name)):
            rows.writerow(_add(archive, files[name], name))
        rows.writerow([f"{info}/RECORD", "", ""])
        archive.writestr(_make_entry(f"{info}/RECORD", False), record.getvalue())
    return wheel


def deliver(wheel: Path, folder: Path) -> Path:
    """Puts a finished wheel into the user's folder, whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{wheel.name}.{os.getpid()}"
    try:
        shutil.copyfile(wheel, partial)
        return partial.replace(folder / wheel.name)
    except OSError as error:
        first = "Free some space there" if error.errno in NO_ROOM else "Make it writable"
        cause = f"Cannot write the wheel into {folder}: {error.strerror}."
        raise TfopError(cause, f"{first}, or name another folder.") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink(missing_ok=True)
