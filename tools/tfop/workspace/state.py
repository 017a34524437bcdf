"""The stored configuration, as later commands read it."""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple, Union

from tfop.errors import TfopError
from tfop.facts import Protoc, TensorFlow
from tfop.util import edition
from tfop.util.files import hash_files

FILE = "configuration.json"
CHOICES = "choices.json"
WORKSPACE = ".workspace"  # A link, in a generated folder that lies outside its workspace.
BUILD = "local_config_tf/build.json"
# `current` links to one slot while the other is written.
SLOTS = ("a", "b")
RECONFIGURE = "Run configure again (`python configure.py` or `tfop configure`)."


class Link(NamedTuple):
    destination: str


Tree = dict[str, Union[str, Link]]


@dataclass(frozen=True)
class Configuration:
    version: str  # The edition of the tfop that wrote it.
    build_id: str
    tensorflow: TensorFlow
    watched: dict[str, str]
    compiler_flags: list[str]  # Those that Bazel's command lines do not show.
    protoc: Protoc
    gcov: list[str]
    for_tf_serving: bool

    def require_fresh(self) -> None:
        now = hash_files(self.watched)
        for path, digest in self.watched.items():
            if now.get(path) != digest:
                raise TfopError(f"{path} changed since this workspace was configured.", RECONFIGURE)


def load(folder: Path) -> Configuration:
    """Reads the configuration in a workspace's generated folder."""
    if not (folder / "current").exists():
        raise TfopError(f"{folder.parent} is not configured.", RECONFIGURE)
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads((folder / "current" / FILE).read_bytes())
        if stored["version"] == edition.identify():
            values = {field.name: stored[field.name] for field in fields(Configuration)}
            values["tensorflow"] = TensorFlow(**stored["tensorflow"])
            values["protoc"] = Protoc(**stored["protoc"])
            return Configuration(**values)
    raise TfopError(
        f"{folder} was not written by this version of tfop ({edition.identify()}).", RECONFIGURE
    )


def find_workspace(folder: Path) -> Path:
    """Returns the workspace that a generated folder configures."""
    link = folder / WORKSPACE
    return link.resolve() if link.is_symlink() else folder.parent


def read_tree(folder: Path) -> Tree:
    """Returns the files and links below `folder`."""
    tree: Tree = {}
    for parent, folders, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders + names):
            key = os.path.relpath(path, folder)
            if os.path.islink(path):
                tree[key] = Link(os.readlink(path))
            elif os.path.isfile(path):
                tree[key] = Path(path).read_bytes().decode(errors="surrogateescape")
    return tree
