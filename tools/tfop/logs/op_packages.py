"""Reads op_packages.toml: the well-known packages of custom ops, and the TensorFlow of each."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tfop.releases import format_release, parse_release
from tfop.util import textfiles


@dataclass(frozen=True)
class Package:
    name: str
    module: str
    ops: str
    releases: Mapping[str, str] = field(default_factory=dict)
    follows: Sequence[str] = ()
    note: str = ""

    def list_releases(self) -> dict[str, str]:
        """Returns the package's release for each TensorFlow, from the oldest on."""
        if not self.follows:
            return dict(self.releases)
        (major, first), (_, last) = map(parse_release, self.follows)
        return {f"{major}.{minor}": f"{major}.{minor}" for minor in range(first, last + 1)}

    def advise(self, tensorflow: str | None) -> str:
        """Says which release suits this version of TensorFlow, or which is the newest."""
        known, sentence = self.list_releases(), ""
        release = format_release(parse_release(tensorflow)) if tensorflow else None
        if release in known:
            sentence = f"For TensorFlow {release}, install '{self.name}=={known[release]}.*'."
        elif known:
            theirs, own = list(known.items())[-1]
            sentence = f"tfop knows of no {self.name} for TensorFlow {release}. " if release else ""
            sentence += f"The newest {self.name} that tfop knows is {own}, for TensorFlow {theirs}."
        return f"{sentence} {self.note}".strip()


@functools.cache
def list_packages() -> list[Package]:
    tables = textfiles.read_toml(Path(__file__).with_suffix(".toml"))
    return [Package(name, **table) for name, table in tables.items()]


def find_by_op(op: str) -> Package | None:
    return next((package for package in list_packages() if re.match(package.ops, op)), None)


def name_owner(op: str) -> str:
    """Returns a sentence, with a space before it, on the package that a name belongs to."""
    package = find_by_op(op)
    return f" That name belongs to the package {package.name}." if package else ""


def find_by_name(name: str) -> Package | None:
    """Finds a package by pip's name for it, or by its module's."""
    spelling = name.lower().replace("_", "-")
    return next(
        (one for one in list_packages() if spelling == one.name or name == one.module), None
    )
