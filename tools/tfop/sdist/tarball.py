"""Packs a project's sources, so that they build on a stranger's machine."""

from __future__ import annotations

import gzip
import io
import os
import re
import tarfile
from importlib import metadata as installed
from pathlib import Path
from typing import Any

import tomlkit
from packaging.requirements import Requirement

from tfop import settings
from tfop.errors import InputError
from tfop.project import metadata
from tfop.util import bazelrc, events, resources, textfiles
from tfop.workspace import rc_servers

CARRIED = "_tfop"  # The folder with tfop itself. A generated configure.py knows it too.
_LOCAL = re.compile(r"(\w+\+)?file:")
_PATH_KINDS = ("DIR", "PATH")
_SEARCHED = 1 << 20  # So much of each file is searched for the project's own path.


def _list_tfop_requirements() -> list[str]:
    checkout = textfiles.read_toml(resources.ROOT / "pyproject.toml").get("project")
    listed: list[str] = checkout["dependencies"] if checkout else installed.requires("tfop") or []
    return [line for line in listed if not re.search(r"\bextra\s*==", line)]


def _list_tfop_files() -> dict[str, Path]:
    """Returns this tfop as it is installed, by path in the sdist."""
    homes = {resources.PACKAGE: "tfop", resources.BAZEL_FILES: "tfop/data/third_party/tf"}
    files = {f"{CARRIED}/tfop/data/{path.name}": path for path in resources.ROOT.glob("*.tmpl")}
    return files | {
        f"{CARRIED}/{name}/{path.relative_to(home)}": path
        for home, name in homes.items()
        for path in home.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def _carry_tfop(document: Any) -> bool:
    """Replaces a tfop from this machine by a copy inside. Returns whether there was one."""
    system = document.get("build-system", {})
    for index, wanted in enumerate(map(Requirement, system.get("requires", []))):
        if wanted.name.lower() == "tfop" and _LOCAL.match(wanted.url or ""):
            del system["requires"][index]
            system["requires"].extend(_list_tfop_requirements())
            system["backend-path"] = [CARRIED, *system.get("backend-path", [])]
            return True
    return False


def _drop_local_paths(document: Any) -> None:
    """Removes the settings that name this machine's programs and folders, or ask for its farm."""
    for tool in (table for key, table in document.items() if key.lower() == "tool"):
        for own in (table for key, table in tool.items() if key.lower() == "tfop"):
            for key, value in list(own.items()):
                name = key.strip().lower().replace("-", "_")
                is_path = name in settings.OPTIONS and settings.OPTIONS[name].kind in _PATH_KINDS
                if is_path and value.strip().startswith(("/", "~")):
                    text = f"The sdist leaves out `{key}`, a path on this machine."
                    events.report("warning", text)
                    del own[key]
                elif name == "remote_execution":
                    del own[key]


def _collect_files(root: Path, names: list[str]) -> dict[str, Path | bytes]:
    """Returns each file of the sdist, as a path or as its changed content."""
    files: dict[str, Path | bytes] = {name: root / name for name in names}
    # A file of such a name may also be one that CI passes to Bazel with --bazelrc.
    starts = [name for name in names if name.endswith("bazelrc")]
    read = {path.resolve() for path in bazelrc.list_files(root, starts)}
    for name in names:
        is_plain_file = (root / name).is_file() and not (root / name).is_symlink()
        if is_plain_file and (name.endswith(".rc") or (root / name).resolve() in read):
            data = (root / name).read_bytes()
            files[name] = rc_servers.drop_servers(data)
            if files[name] != data:
                text = f"The sdist's {name} leaves out --jobs and the options of servers."
                events.report("log", text)
    text = textfiles.read_text(root / "pyproject.toml")
    document = tomlkit.parse(text)
    if _carry_tfop(document):
        if any(name.startswith(f"{CARRIED}/") for name in files):
            raise InputError(f"The sdist needs the folder {CARRIED} for tfop.", "Rename yours.")
        files |= _list_tfop_files()
    _drop_local_paths(document)
    if document.as_string() != text:
        files["pyproject.toml"] = document.as_string().encode()
    return files


def _add(tar: tarfile.TarFile, stem: str, name: str, content: Path | bytes, root: Path) -> None:
    entry = tarfile.TarInfo(f"{stem}/{name}")
    entry.mtime = 315532800  # 1980, the earliest that zip takes.
    if content == root / name and (root / name).is_symlink():
        entry.type = tarfile.SYMTYPE
        entry.linkname = os.path.relpath((root / name).resolve(), (root / name).parent)
        tar.addfile(entry)
        return
    entry.mode = 0o755 if isinstance(content, Path) and os.access(content, os.X_OK) else 0o644
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        own_folder = re.escape(bytes(root)) + rb"(?![\w.-])"
        if len(root.parts) > 2 and re.search(own_folder, file.read(_SEARCHED)):
            events.report("warning", f"{name} names {root}, which a stranger's machine lacks.")
        entry.size = file.seek(0, os.SEEK_END)
        file.seek(0)
        tar.addfile(entry, file)


def pack(root: Path, names: list[str], destination: Path) -> Path:
    """Writes an sdist of these files into the folder `destination`."""
    project = metadata.read(root / "pyproject.toml")
    project.dynamic_metadata = ["Requires-Dist", "Provides-Extra"]  # The pin comes with the build.
    if project.auto_metadata_version == "2.1":
        project.metadata_version = "2.2"
    files = _collect_files(root, names)
    files["PKG-INFO"] = bytes(project.as_rfc822())
    stem = metadata.format_stem(project)
    sdist = destination / f"{stem}.tar.gz"
    with (
        gzip.GzipFile(sdist, "wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for name, content in sorted(files.items()):
            _add(tar, stem, name, content, root)
    return sdist


def unpack(sdist: Path, folder: Path) -> Path:
    """Unpacks an sdist of `pack`, and returns its top folder."""
    with tarfile.open(sdist) as tar:
        tar.extraction_filter = getattr(tarfile, "tar_filter", None)  # Python 3.10 may lack it.
        tar.extractall(folder)
    return folder / sdist.name.removesuffix(".tar.gz")
