"""Records in a wheel which sources it was built from, and compares those with a project's."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfop.errors import TfopError
from tfop.formats import Manifest, Sources
from tfop.util import bazelrc, stored_json, textfiles
from tfop.util.files import read_if_present
from tfop.workspace import rc_servers

FILE = "tfop_sources.json"
_PYPROJECT = "pyproject.toml"
_DISK_CACHE = bazelrc.compile_option("disk_cache")
_NO_OPTION = re.compile(r"\s*[\w-]+(:\S+)?\s*(#.*)?")
_OWN_RULES = re.compile(r"""\bload\(\s*["']@?(//[^:"']*)?:([^"']+)""")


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


def _hash_options(data: bytes) -> str:
    """Hashes a bazelrc without its servers and its disk cache, which change no output."""
    text = bazelrc.join_continued(os.fsdecode(rc_servers.drop_servers(data)))
    lines = (_DISK_CACHE.sub("", line) for line in text.split("\n"))
    kept = os.fsencode(" ".join(line for line in lines if not _NO_OPTION.fullmatch(line)))
    return hashlib.sha256(b" ".join(kept.split())).hexdigest()


def _hash_named(root: Path, name: str) -> str:
    if name == _PYPROJECT:
        return _hash_project(root / name)
    if name == ".bazelrc":
        return _hash_options((root / name).read_bytes())
    return hash_source(root / name)


def _list_definitions(workspace: Path, packages: Iterable[str]) -> list[str]:
    """Returns the BUILD files of `packages`, the workspace's rules that they load, and .bazelrc."""
    files = [workspace / ".bazelrc"]
    for package in packages:
        builds = (workspace / package / name for name in ("BUILD.bazel", "BUILD"))
        files += itertools.islice(filter(Path.is_file, builds), 1)
    for file in files:
        for package, name in _OWN_RULES.findall(textfiles.read_text(file)):
            path = (workspace / package[2:] if package else file.parent) / name
            files += [] if path in files else [path]
    return [file.relative_to(workspace).as_posix() for file in files if file.is_file()]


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
    # No action can have these as inputs, so they are read only now.
    packages = {package for manifest in manifests for package in manifest.packages}
    for name in [*_list_definitions(workspace, packages), *(digests.keys() & {_PYPROJECT})]:
        digests[name] = _hash_named(workspace, name)
    (info / FILE).write_text(stored_json.serialize(Sources(dict(sorted(digests.items())))))


def read(info: Path) -> Sources | None:
    """Returns the record in a .dist-info folder. Other tools and earlier releases write none."""
    if not (info / FILE).is_file():
        return None
    return stored_json.parse(Sources, read_if_present(info / FILE), FILE, "Build the wheel again.")


def list_changed(sources: Sources, root: Path) -> list[str]:
    """Returns the recorded files that the project at `root` lacks, or has with other content."""
    from tfop.workspace.render import IMPORT_LINE  # A build's last action needs no templates.

    def is_same(name: str, digest: str) -> bool:
        if name == ".bazelrc" and not os.path.lexists(root / name):
            # Where git ignores that file, a clone gets it only as it is configured.
            return _hash_options(IMPORT_LINE.encode()) == digest
        is_inside = not Path(name).anchor and ".." not in Path(name).parts
        return is_inside and os.path.exists(root / name) and _hash_named(root, name) == digest

    return [name for name, digest in sources.digests.items() if not is_same(name, digest)]
