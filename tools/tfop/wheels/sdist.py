"""Packs a project's sources."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import subprocess
import tarfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from tfop import settings
from tfop.errors import InputError, TfopError
from tfop.util import marks, textfiles
from tfop.util.files import is_environment
from tfop.wheels import metadata

_OUTPUTS = {"artifacts", "dist", "wheelhouse", "compile_commands.json", "PKG-INFO"}
_KEPT_DOT_FILES = (".bazel", ".gitignore")


def _tracked(root: Path) -> list[str]:
    """Returns what git has or would add, or nothing outside a repository or without git."""
    if not shutil.which("git") or not any((up / ".git").exists() for up in (root, *root.parents)):
        return []
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    result = subprocess.run(command, cwd=root, capture_output=True)
    if result.returncode:
        message = textwrap.indent(result.stderr.decode(errors="replace").strip(), "  ")
        raise TfopError(
            f"git cannot list the files that belong in the sdist:\n{message}",
            "Mend that, so that `git ls-files` works here.",
        )
    return os.fsdecode(result.stdout).split("\0")[:-1]


def _walked(root: Path, folder: Path, rules: dict[Path, GitIgnoreSpec]) -> Iterator[str]:
    """Yields what git would add, less hidden files and environments."""
    lines = textfiles.read_text(folder / ".gitignore").split("\n")
    rules = {folder: GitIgnoreSpec.from_lines(lines), **rules}  # The nearest file decides.
    for path in folder.iterdir():
        end = "/" if path.is_dir() and not path.is_symlink() else ""
        verdicts = (
            spec.check_file(f"{path.relative_to(home)}{end}").include
            for home, spec in rules.items()
        )
        if next((ignored for ignored in verdicts if ignored is not None), False):
            continue
        if not end:
            if path.name[0] != "." or path.name.startswith(_KEPT_DOT_FILES):
                yield str(path.relative_to(root))
        elif not path.name.startswith((".", "__pycache__")) and not is_environment(path):
            yield from _walked(root, path, rules)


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
    # An sdist that was unpacked inside a repository is none of that repository's.
    names = names if "pyproject.toml" in names else list(_walked(root, root, {}))
    if listed := settings.version_file(root / "pyproject.toml"):  # A build may have written it.
        names.append(os.path.relpath(root / listed, root))
        if names[-1].startswith("../"):
            cause = f"`version-file` names {listed}, which an sdist of this folder cannot hold."
            raise InputError(cause, "Move it into the project.")
    sdist = destination / f"{stem}.tar.gz"
    with (
        gzip.GzipFile(sdist, "wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for name in sorted({"PKG-INFO", *(name for name in names if _is_source(root, name))}):
            is_own = name == "PKG-INFO"
            entry = tarfile.TarInfo(f"{stem}/{name}")
            entry.mtime = 315532800  # 1980, the earliest that zip takes.
            entry.mode = 0o755 if os.access(root / name, os.X_OK) else 0o644
            with (
                io.BytesIO(bytes(project.as_rfc822()))
                if is_own
                else (root / name).open("rb") as file
            ):
                entry.size = file.seek(0, os.SEEK_END)
                file.seek(0)
                tar.addfile(entry, file)
    return sdist
