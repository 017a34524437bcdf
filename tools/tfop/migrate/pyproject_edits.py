"""Gives a pyproject.toml the tables with which tfop builds the project."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tfop import pins
from tfop.project import metadata, requirement_lists
from tfop.project.metadata import BACKEND
from tfop.util import textfiles

NAME = "pyproject.toml"


class Edited(NamedTuple):
    data: bytes
    notes: list[str]


def has_backend(root: Path) -> bool:
    is_declared = "build-system" in textfiles.read_toml(root / NAME)
    return is_declared or any((root / name).is_file() for name in ("setup.py", "setup.cfg"))


def has_whole_table(root: Path) -> bool:
    """Returns whether [project] says all that a backend could say of the metadata."""
    table = textfiles.read_toml(root / NAME).get("project")
    return table is not None and not table.get("dynamic")


def is_tfops(root: Path) -> bool:
    system = textfiles.read_toml(root / NAME).get("build-system", {})
    return bool(system.get("build-backend") == BACKEND)


def join_tables(root: Path, from_backend: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the whole [project] table: what the file has, and what the backend adds to that."""
    own = textfiles.read_toml(root / NAME).get("project")
    if own is None:
        return dict(from_backend)
    dynamic = own.pop("dynamic", [])
    return dict(own) | {key: from_backend[key] for key in dynamic if key in from_backend}


def list_named_files(table: Mapping[str, Any], root: Path) -> list[str]:
    """Returns the readme and the licences, which op_wheel must list."""
    readme, licence = table.get("readme"), table.get("license")
    names = [readme] if isinstance(readme, str) else []
    names += [one["file"] for one in (readme, licence) if isinstance(one, dict) and "file" in one]
    paths = (path for pattern in table.get("license-files", []) for path in root.glob(pattern))
    return sorted({*names, *(str(path.relative_to(root)) for path in paths)})


def _drop_tensorflow(listed: Iterable[str], dropped: list[str]) -> list[str]:
    """Takes TensorFlow's versions out of requirements. One with extras stays, for those."""
    kept = []
    for text in listed:
        wanted = metadata.parse_requirement(text, " in the project's metadata", "numpy>=1.24")
        if not pins.is_tensorflow(wanted.name):
            kept.append(text)
            continue
        dropped.append(text)
        if wanted.extras:
            kept.append(str(Requirement(f"{wanted.name}[{','.join(sorted(wanted.extras))}]")))
    return kept


def admit_python(table: dict[str, Any], version: str) -> list[str]:
    """Takes each bound that excludes this Python out of `requires-python`. Returns a note if so."""
    old = table.get("requires-python", "")
    with contextlib.suppress(InvalidSpecifier):  # The wheel's build reports that.
        bounds = SpecifierSet(old)
        passed = [one for one in bounds if one.operator[0] != "<" or one.contains(version)]
        if len(passed) < len(bounds):
            table["requires-python"] = ",".join(sorted(map(str, passed))) or ">=3"
            return [f"{NAME}: `{old}` excluded Python {version}, so that upper bound is gone."]
    return []


def _format_value(key: str, value: Any) -> Any:
    """Lays a value out as people write it."""
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_format_value("authors", one) for one in value)
        return array.multiline(len(str(value)) > 70)
    if isinstance(value, dict) and key in ("authors", "license", "readme"):
        table = tomlkit.inline_table()
        table.update({name: _format_value(name, one) for name, one in value.items()})
        return table
    if isinstance(value, dict):
        return {name: _format_value(name, one) for name, one in value.items()}
    return tomlkit.string(value, multiline=True) if "\n" in str(value) else value


def edit(root: Path, table: Mapping[str, Any], tfop: str, settings: Mapping[str, Any]) -> Edited:
    """Returns the file as it should be.

    Args:
      root: the project.
      table: all of its [project] table.
      tfop: the requirement that installs tfop.
      settings: what [tool.tfop] gets, besides the dependencies.
    """
    saved = textfiles.read_bytes(root / NAME)
    mark = textfiles.split_mark(saved, NAME)[0]
    document: Any = tomlkit.parse(textfiles.decode(saved))
    table, dropped = dict(table), list[str]()
    dependencies = _drop_tensorflow(table.pop("dependencies", []), dropped)
    if extras := table.get("optional-dependencies"):
        cleaned = {name: _drop_tensorflow(listed, dropped) for name, listed in extras.items()}
        table["optional-dependencies"] = cleaned

    document["build-system"] = {"requires": [tfop], "build-backend": BACKEND}
    project = document.setdefault("project", {})
    project.pop("dependencies", None)
    values = {key: value for key, value in table.items() if project.get(key) != value}
    project.update(_format_value("project", values | {"dynamic": ["dependencies"]}))
    groups = document.setdefault("dependency-groups", {})
    if not requirement_lists.TEST_NAMES.intersection(groups):
        groups["test"] = ["pytest"]
    own = document.setdefault("tool", tomlkit.table(True)).setdefault("tfop", {})
    own["dependencies"] = _format_value("", [*own.get("dependencies", []), *dependencies])
    own.update({key: value for key, value in settings.items() if key not in own})

    notes = []
    if dropped:
        notes.append(
            f"{NAME}: tfop's pin takes the place of `{'`, `'.join(dict.fromkeys(dropped))}`. The "
            "wheel requires the releases that it is built for."
        )
    line_end = b"\r\n" if b"\r\n" in saved else b"\n"
    return Edited(mark + tomlkit.dumps(document).encode().replace(b"\n", line_end), notes)
