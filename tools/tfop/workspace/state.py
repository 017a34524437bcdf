"""The stored configuration, as later commands read it."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Union

from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.util import records
from tfop.util.files import digests

FILE = "configuration.json"
# `current` links to one slot while the other is written.
SLOTS = ("a", "b")
RECONFIGURE = "Run configure again (`python configure.py` or `tfop configure`)."


class Link(NamedTuple):
    target: str


Tree = dict[str, Union[str, Link]]


@dataclass(frozen=True)
class Configuration:
    build_id: str
    tensorflow: TensorFlow
    watched: dict[str, str]

    def require_fresh(self) -> None:
        now = digests(self.watched)
        for path, digest in self.watched.items():
            if now.get(path) != digest:
                raise TfopError(f"{path} changed since this workspace was configured.", RECONFIGURE)


def load(folder: Path) -> Configuration:
    """Reads the configuration in a workspace's generated folder."""
    try:
        stored = json.loads((folder / "current" / FILE).read_bytes())
        if stored["format"] != records.FORMAT:
            raise ValueError
        return Configuration(
            stored["build_id"],
            TensorFlow(**stored["tensorflow"]),
            stored["watched"],
        )
    except (OSError, ValueError, LookupError, TypeError):
        raise TfopError(f"{folder} holds no configuration of this tfop.", RECONFIGURE) from None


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
