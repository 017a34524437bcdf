"""Describes the packages of a Python environment, in a file that is an input of every test.

Usage: installed_packages.py WORKSPACE OUTPUT STAMP [RECORD...]
The links beside STAMP lead to the environment's site folders. Bazel runs this again whenever a
RECORD changes, as it does after `pip install`.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Iterator
from urllib.parse import unquote, urlsplit


def _read(path: Path) -> str:
    return path.read_text("utf-8", "surrogateescape") if path.is_file() else ""


def _list_files(info: Path) -> list[str]:
    return [line.rsplit(",", 2)[0] for line in _read(info / "RECORD").splitlines()]


def _list_added_folders(pth: Path) -> set[Path]:
    """Returns the folders that a .pth file adds to sys.path. Its other lines name no folder."""
    paths = [
        os.path.join(pth.parent, line.rstrip()) for line in _read(pth).splitlines() if line.strip()
    ]
    return {Path(path).resolve() for path in paths if os.path.isdir(path)}


def _find_editable_project(info: Path) -> Path | None:
    """Returns the folder of a distribution that is installed as editable, by any tool."""
    try:
        origin = json.loads(_read(info / "direct_url.json"))
        folder = Path(unquote(urlsplit(origin["url"]).path, errors="surrogateescape"))
        return folder.resolve() if origin["dir_info"]["editable"] else None
    except (ValueError, LookupError):
        return None


def _list_editable_folders(sites: list[Path], workspace: Path) -> set[Path]:
    """Returns the folders from which the environment imports, though it holds no copy of them.

    The project's own are left out. The runner fails a test that imports from them.
    """
    folders = {
        one for site in sites for pth in site.glob("*.pth") for one in _list_added_folders(pth)
    }
    own = {workspace, workspace / "src"}
    for info in (info for site in sites for info in site.glob("*.dist-info")):
        project = _find_editable_project(info)
        if not project or info.name.startswith("tfop-"):  # tfop's .pth names all of its code.
            continue
        if project == workspace:
            for name in _list_files(info):
                if name.endswith(".pth"):
                    own |= _list_added_folders(info.parent / name)
        else:
            folders.add(project)
    return folders - own - set(sites)


def _describe_files(top: Path) -> Iterator[str]:
    """Yields a line for each file below `top`, which changes whenever the file does."""
    visited = set()
    for parent, folders, names in os.walk(top, followlinks=True):
        real = os.path.realpath(parent)
        is_environment = parent != str(top) and ("pyvenv.cfg" in names or "conda-meta" in folders)
        if real in visited or is_environment:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(
            one for one in folders if not one.startswith((".", "bazel-", "__pycache__"))
        )
        for path in filter(os.path.exists, (os.path.join(parent, name) for name in sorted(names))):
            status = os.stat(path)
            yield f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ino}"


def main(workspace: Path, output: Path, stamp: Path, *records: Path) -> None:
    sites = sorted(link.resolve() for link in stamp.parent.iterdir() if link.is_dir())
    editables = sorted(_list_editable_folders(sites, workspace))
    if editables:
        # Bazel cannot watch these folders: it would have to know them before this program has run.
        # So the program changes one of its own inputs, which makes Bazel run it in the next build
        # too. If its output is then the same, the tests' results stay cached.
        stamp.write_text(os.urandom(16).hex())
    digest = hashlib.sha256()
    for record in records:
        digest.update(bytes(record) + b"\0" + record.read_bytes())
    for line in (line for folder in editables for line in _describe_files(folder)):
        digest.update(os.fsencode(line))
    infos = sorted(info for site in sites for info in site.glob("*.dist-info"))
    tfops = [info for info in infos if "Generator: tfop " in _read(info / "WHEEL")]
    inside = [path for path in sites + editables if workspace in path.parents]
    description = {
        "digest": digest.hexdigest(),
        "in_tfops_wheels": [
            name for one in tfops for name in _list_files(one) if name.endswith(".py")
        ],
        "in_workspace": [str(path.relative_to(workspace)) for path in inside],
    }
    output.write_text(json.dumps(description))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
