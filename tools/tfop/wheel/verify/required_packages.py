"""Follows a wheel's requirements through the distributions that a Python has installed."""

from __future__ import annotations

import contextlib
import csv
import functools
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfop import pins
from tfop.facts import TensorFlow
from tfop.probe import python


class Installation:
    """One installed distribution. `info` is its .dist-info or .egg-info."""

    def __init__(self, info: Path) -> None:
        self.info, self._reader = info, metadata.Distribution.at(info)
        self.name: str = canonicalize_name(info.stem.partition("-")[0])

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @functools.cached_property
    def version(self) -> str:
        return self._reader.version

    @functools.cached_property
    def has_version(self) -> bool:
        """Whether its version is one that installers accept. Some of Debian's are not."""
        try:
            return bool(Version(self.version))
        except (InvalidVersion, TypeError):
            return False

    @functools.cached_property
    def extras(self) -> list[str]:
        return self._reader.metadata.get_all("Provides-Extra") or []

    @functools.cached_property
    def requirements(self) -> list[Requirement]:
        parsed = []
        for line in self._reader.requires or []:
            with contextlib.suppress(InvalidRequirement):
                parsed.append(Requirement(line))
        return parsed

    @functools.cached_property
    def files(self) -> list[str]:
        """Its paths beside `info`. Debian's packages record none, so a path may be a folder."""
        record = (self._reader.read_text("RECORD") or "").splitlines()
        paths = [row[0] for row in csv.reader(record) if row]
        if not paths:
            tops = (self._reader.read_text("top_level.txt") or self.name.replace("-", "_")).split()
            paths = [name for name in os.listdir(self.info.parent) if name.split(".")[0] in tops]
        inside = (path for path in paths if not path.startswith(("../", "/", "__pycache__/")))
        return [self.info.name, *inside]

    @property
    def editable_folder(self) -> Path | None:
        """The project from which it is installed, if its modules stayed there."""
        origin = json.loads(self._reader.read_text("direct_url.json") or "{}")
        is_editable = origin.get("dir_info", {}).get("editable")
        return Path(unquote(urlsplit(origin["url"]).path)).resolve() if is_editable else None

    def meets(self, wanted: Requirement) -> bool:
        if not self.has_version:
            return not wanted.specifier
        return wanted.specifier.contains(self.version, prereleases=True)


class Need(NamedTuple):
    user: Installation
    wanted: Requirement

    @property
    def name(self) -> str:
        return canonicalize_name(self.wanted.name)

    def format(self) -> str:
        """Returns the requirement without its marker, which is known to hold."""
        bare = Requirement(str(self.wanted))
        bare.marker = None
        return str(bare)


class Closure(NamedTuple):
    """All that TensorFlow and a wheel require, directly or not."""

    present: dict[str, Installation]  # By name, even in a version that does not fit.
    unmet: list[Need]
    of_tensorflow: list[Need]  # What TensorFlow and its dependencies require, and have.


def list_installations(folders: Iterable[str | Path]) -> dict[str, Installation]:
    """Returns the distributions in the folders by name. The first of a name counts."""
    found: dict[str, Installation] = {}
    for folder in filter(os.path.isdir, folders):
        for name in sorted(os.listdir(folder)):
            info = Path(folder, name)
            if name.endswith((".dist-info", ".egg-info")) and _has_metadata(info):
                installation = Installation(info.absolute())
                found.setdefault(installation.name, installation)
    return found


def _has_metadata(info: Path) -> bool:
    """Tells a distribution from the empty folder that an interrupted installer leaves."""
    return any(path.is_file() for path in (info / "METADATA", info / "PKG-INFO", info))


def describe_python(target: TensorFlow) -> tuple[list[str], dict[str, str]]:
    """Returns the import path of the target's Python, and the values of markers there."""
    if target.platform:
        path, version = [], f"{target.python_version}.0"
    else:
        where = python.ask(target.python, "locate")
        path, version = where["path"], ".".join(map(str, where["version"]))
    markers = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
    return path, markers | dict(target.platform.markers if target.platform else {})


class Requirements:
    """The requirements of the wheel whose .dist-info is `info`, on the target's Python.

    What `earlier` has read of the installed distributions is not read again.
    """

    def __init__(self, info: Path, target: TensorFlow, earlier: Requirements | None = None) -> None:
        self.wheel, self.target = Installation(info), target
        path, self._markers = describe_python(target)
        known = {one.info: one for one in earlier.installed.values()} if earlier else {}
        found = list_installations([*path, *target.site_folders])
        self.installed: dict[str, Installation] = {
            name: known.get(one.info, one) for name, one in found.items()
        }
        # An installed or editable copy of the project would supply what the wheel lacks.
        self.installed.pop(self.wheel.name, None)
        tensorflow = list_installations(target.site_folders[:1])[target.distribution]
        self.tensorflow: Installation = known.get(tensorflow.info, tensorflow)

    def _list_needs(self, user: Installation, extras: Collection[str]) -> Iterator[Need]:
        places = [self._markers | {"extra": extra} for extra in {"", *extras}]
        for wanted in user.requirements:
            if not wanted.marker or any(map(wanted.marker.evaluate, places)):
                yield Need(user, wanted)

    def list_own(self, extras: Collection[str] = ()) -> list[Need]:
        """Returns what the wheel itself requires with these extras, besides TensorFlow."""
        needs = list(self._list_needs(self.wheel, extras))
        # A project may name its own extras, as in `my-ops[plots]`.
        named = {
            one for need in needs if need.name == self.wheel.name for one in need.wanted.extras
        }
        if not named <= set(extras):
            return self.list_own({*extras, *named})
        return [
            need
            for need in needs
            if need.name != self.wheel.name and not pins.is_tensorflow(need.name)
        ]

    def follow(self, needs: list[Need], added: Mapping[str, Installation] = {}) -> Closure:
        """Follows TensorFlow's requirements and `needs`. What was `added` hides the installed."""
        installed, tensorflow = self.installed | dict(added), self.tensorflow
        closure = Closure({tensorflow.name: tensorflow}, [], [])
        seen: set[tuple[str, frozenset[str]]] = set()

        def walk(queue: list[Need]) -> Iterator[tuple[Need, bool]]:
            """Yields each need, and those that it leads to, with whether it is met."""
            for need in queue:
                if pins.is_tensorflow(need.name):
                    # Any distribution of it serves, and no requirement can foresee a nightly.
                    yield need, pins.is_nightly(tensorflow.version) or tensorflow.meets(need.wanted)
                elif need.name != self.wheel.name:
                    found = installed.get(need.name)
                    yield need, bool(found and found.meets(need.wanted))
                    key = (need.name, frozenset(need.wanted.extras))
                    if found and key not in seen:
                        seen.add(key)
                        closure.present[need.name] = found
                        queue += self._list_needs(found, need.wanted.extras)

        pinned = [one for one in self.wheel.requirements if pins.is_tensorflow(one.name)]
        extras = {extra for wanted in pinned for extra in wanted.extras}
        # TensorFlow is taken as it is installed. conda's lacks some of what its metadata lists.
        of_tensorflow = walk(list(self._list_needs(tensorflow, extras)))
        closure.of_tensorflow.extend(need for need, is_met in of_tensorflow if is_met)
        closure.unmet.extend(need for need, is_met in walk(list(needs)) if not is_met)
        return closure

    @functools.cached_property
    def with_extras(self) -> Closure:
        return self.follow(self.list_own(self.wheel.extras))

    def has_module(self, module: str) -> bool:
        """Returns whether an installed requirement has a module's files."""
        stem = module.replace(".", "/")
        files = (file for one in self.with_extras.present.values() for file in one.files)
        return any(file == stem or file.startswith((f"{stem}.", f"{stem}/")) for file in files)

    def may_serve(self, source: Path) -> bool:
        """Returns whether a file lies in the project of an editable requirement."""
        folders = {one.editable_folder for one in self.with_extras.present.values()}
        return not folders.isdisjoint(source.resolve().parents)

    def advise(self, absent: Iterable[Need]) -> str:
        """Returns a sentence on requirements that are absent, whose modules nobody can know."""
        names = " or ".join(dict.fromkeys(need.wanted.name for need in absent))
        if not names:
            return ""
        if self.target.platform:
            return f"If {names} has it, that has no wheel for {self.target.platform_name}."
        return (
            f"If {names} has it, install that for {self.target.python}, so that the wheel can be "
            "verified."
        )
