"""Records in a wheel which sources it was built from, and compares those with a project's."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from tfop.errors import TfopError
from tfop.formats import Manifest, Sources
from tfop.util import stored_json, textfiles
from tfop.util.files import read_if_present

FILE = "tfop_sources.json"
_PYPROJECT = "pyproject.toml"


def hash_source(path: Path) -> str:
    """Returns the SHA-256 of a file or a folder, whichever line ends git gave it."""
    digest = hashlib.sha256()
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file for file in path.rglob("*")}
        for name in sorted(name for name, file in files.items() if file.is_file()):
            digest.update(os.fsencode(name) + b"\0" + hash_source(files[name]).encode())
    else:
        with path.open("rb") as stream:
            while block := stream.read(1 << 20) + stream.readline():  # No CRLF is cut in two.
                digest.update(block.replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _hash_project(path: Path) -> str:
    """Hashes what a pyproject.toml says of the wheel, since an sdist has other build settings."""
    from tfop import settings  # Every build's last action imports this module, and needs none.

    parts = [textfiles.read_toml(path).get("project"), settings.read_dependencies(path)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def write(info: Path, workspace: Path, manifests: Sequence[Manifest]) -> None:
    """Writes the record of a wheel's builds into its .dist-info folder `info`."""
    digests: dict[str, str] = {}
    for manifest in manifests:
        for name, digest in manifest.built_from.items():
            if digests.setdefault(name, digest) != digest:
                raise TfopError(
                    f"{name} changed between the builds for two TensorFlows, so the wheel would "
                    "mix two states of the project.",
                    "Run the command again.",
                )
        # No action can have a BUILD file as an input, so these are read only now.
        for package in manifest.packages:
            builds = (workspace / package / name for name in ("BUILD.bazel", "BUILD"))
            if build := next(filter(Path.is_file, builds), None):
                digests[build.relative_to(workspace).as_posix()] = hash_source(build)
    if _PYPROJECT in digests:
        digests[_PYPROJECT] = _hash_project(workspace / _PYPROJECT)
    (info / FILE).write_text(stored_json.serialize(Sources(dict(sorted(digests.items())))))


def read(info: Path) -> Sources | None:
    """Returns the record in a .dist-info folder. Other tools and earlier releases write none."""
    if not (info / FILE).is_file():
        return None
    return stored_json.parse(Sources, read_if_present(info / FILE), FILE, "Build the wheel again.")


def list_changed(sources: Sources, root: Path) -> list[str]:
    """Returns the recorded files that the project at `root` lacks, or has with other content."""

    def is_same(name: str, digest: str) -> bool:
        is_inside = not Path(name).anchor and ".." not in Path(name).parts
        hash_file = _hash_project if name == _PYPROJECT else hash_source
        return is_inside and os.path.exists(root / name) and hash_file(root / name) == digest

    return [name for name, digest in sources.digests.items() if not is_same(name, digest)]
