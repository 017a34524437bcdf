"""Packs a project's sources."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from tfop.util import marks, textfiles
from tfop.wheels import metadata

_OUTPUTS = {"artifacts", "dist", "wheelhouse", "compile_commands.json", "PKG-INFO"}
_KEPT_DOT_FILES = (".bazel", ".gitignore")


def _tracked(root: Path) -> list[str]:
    """Returns what git has or would add, or nothing outside a repository."""
    if not shutil.which("git"):
        return []
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, cwd=root, capture_output=True).stdout
    return os.fsdecode(listing).split("\0")[:-1]


def _walked(root: Path) -> list[str]:
    found = []
    for parent, folders, names in os.walk(root):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__pycache__"))
            and not any(Path(parent, name, mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        ]
        kept = [name for name in names if name[0] != "." or name.startswith(_KEPT_DOT_FILES)]
        found += [os.path.relpath(Path(parent, name), root) for name in kept]
    return found


def _is_source(root: Path, name: str) -> bool:
    if name in ("WORKSPACE", "MODULE.bazel") and marks.is_signed(textfiles.read_text(root / name)):
        return False
    return (root / name).is_file() and name.split("/")[0] not in _OUTPUTS


def pack(root: Path, destination: Path) -> Path:
    project = metadata.read(root / "pyproject.toml")
    project.dynamic_metadata = ["Requires-Dist", "Provides-Extra"]  # The pin comes with the build.
    if project.auto_metadata_version == "2.1":
        project.metadata_version = "2.2"
    stem = metadata.stem(project)
    names = _tracked(root)
    names = names if "pyproject.toml" in names else _walked(root)
    files = {name: (root / name).read_bytes() for name in names if _is_source(root, name)}
    files["PKG-INFO"] = bytes(project.as_rfc822())
    sdist = destination / f"{stem}.tar.gz"
    with (
        gzip.GzipFile(sdist, "wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(f"{stem}/{name}")
            entry.size, entry.mtime = len(data), 315532800  # 1980, the earliest that zip takes.
            entry.mode = 0o755 if os.access(root / name, os.X_OK) else 0o644
            tar.addfile(entry, io.BytesIO(data))
    return sdist
