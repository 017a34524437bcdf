"""Reads the [project] table of pyproject.toml, and adds what tfop decides: a label and the pin."""

from __future__ import annotations

import copy
import json
import re
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pyproject_metadata import ConfigurationError, StandardMetadata

from tfop import pins, settings
from tfop.errors import InputError
from tfop.project import version_file
from tfop.util import events, textfiles, version_ranges

BACKEND = "tfop.backend"  # The `build-backend` of a project that tfop builds.
LICENCES = ["COPYING*", "LICEN[CS]E*", "NOTICE*"]


def parse_requirement(text: str, where: str, example: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        fix = f"Write a name and versions, such as {example!r}, or 'NAME @ URL'."
        raise InputError(f"{text!r}{where} is not a requirement.", fix) from None


def _fill_dependencies(table: dict[str, Any], pyproject: Path) -> None:
    own, dynamic = settings.read_dependencies(pyproject), table.get("dynamic")
    if isinstance(dynamic, list) and "dependencies" in dynamic:
        if "dependencies" in table:
            raise InputError(
                f"{pyproject.name} has `dependencies` in [project], and lists them as dynamic too.",
                "Move them to [tool.tfop].",
            )
        for text in own or []:
            parse_requirement(text, f" in [tool.tfop] of {pyproject.name}", "numpy>=1.24")
        dynamic.remove("dependencies")
        table["dependencies"] = own or []
    elif own is not None:
        raise InputError(
            f"{pyproject.name} has `dependencies` in [tool.tfop], but they are not dynamic.",
            'In [project], add "dependencies" to `dynamic`, and remove `dependencies`.',
        )


def warn_of_static_dependencies(pyproject: Path) -> None:
    """Warns if the table claims to be complete: uv then never asks for the pin."""
    table = textfiles.read_toml(pyproject).get("project")
    if not isinstance(table, dict):
        return
    dynamic = table.get("dynamic", [])
    if "dependencies" in dynamic:
        return
    listed = read(pyproject).dependencies
    own = [wanted for wanted in listed if wanted.specifier or not pins.is_tensorflow(wanted.name)]
    events.report(
        "warning",
        f"{pyproject.name} declares static dependencies, so uv installs from source without the "
        "TensorFlow that the ops need. Remove `dependencies` from [project], and write:\n"
        f"  [project]\n  dynamic = {json.dumps([*dynamic, 'dependencies'])}\n"
        f"  [tool.tfop]\n  dependencies = {json.dumps(list(map(str, own)))}",
    )


def read(pyproject: Path) -> StandardMetadata:
    document = textfiles.read_toml(pyproject)
    version_file.fill(document, pyproject)
    table = document.get("project")
    if isinstance(table, dict):
        _fill_dependencies(table, pyproject)
    try:
        project = StandardMetadata.from_pyproject(
            document, pyproject.parent, allow_extra_keys=False
        )
        project.as_rfc822()
    except (ConfigurationError, UnicodeError, ValueError) as error:
        raise InputError(
            f"The [project] table of {pyproject.name} cannot be used: {error}",
            "Correct it. List the files that it names in the `metadata_files` of op_wheel.",
        ) from None
    if project.dynamic:
        raise InputError(
            f"{pyproject.name} lists `{project.dynamic[0]}` as dynamic, and tfop can fill only "
            "`version` and `dependencies`.",
            "Write its value in [project], and remove it from `dynamic`.",
        )
    return project


def list_licences(project: StandardMetadata, folder: Path, sources: Path) -> dict[Path, Path]:
    """Returns the licence files, by their names in the wheel.

    Args:
      project: the table. If it lists `license-files`, only those count.
      folder: where Bazel has the table's file, and those that it names.
      sources: where the user has that file. Files with the usual names are taken from there.
    """
    if project.license_files is not None:
        return {name: folder / name for name in project.license_files}
    usual = [path for pattern in LICENCES for path in sources.glob(pattern) if path.is_file()]
    return {Path(path.name): path for path in usual}


def format_stem(project: StandardMetadata) -> str:
    return f"{canonicalize_name(project.name).replace('-', '_')}-{project.version}"


def add_label(project: StandardMetadata, word: str) -> None:
    """Adds a word to the version's local label, which no index takes for a release."""
    version = project.version
    assert version
    project.version = Version(f"{version}{'.' if version.local else '+'}{word}")


def _narrow(pin: Requirement, listed: list[Requirement]) -> SpecifierSet:
    """Returns what `listed` admit of the pin. A range of releases binds no nightly."""
    clauses = SpecifierSet()
    for wanted in listed:
        if pins.names_nightly(wanted.name) == pins.names_nightly(pin.name):
            clauses &= wanted.specifier
    return version_ranges.intersect(pin.specifier, clauses) if clauses else pin.specifier


def add_pin(
    project: StandardMetadata, pin: str, extra: str, keeps_range: bool = True
) -> Requirement:
    """Adds `pin` in place of any TensorFlow that the table lists, with its extras and marker.

    With `keeps_range`, the pin admits no more than that did. Where the table has different ranges
    for different markers, each gets a pin of its own, and the first is returned.
    """
    requirement = parse_requirement(pin, "", "tensorflow-cpu==2.16.*")
    if extra and not re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", extra, re.ASCII):
        raise InputError(f"{extra!r} is not the name of an extra.", "Use letters, digits and -.")
    listed = [wanted for wanted in project.dependencies if pins.is_tensorflow(wanted.name)]
    project.dependencies = [wanted for wanted in project.dependencies if wanted not in listed]
    requirement.extras |= {name for wanted in listed for name in wanted.extras}
    everywhere = [wanted for wanted in listed if not wanted.marker]
    markers: dict[SpecifierSet, list[Marker | None]] = {}
    for wanted in listed:
        clauses = _narrow(requirement, [wanted, *everywhere] if keeps_range else [])
        markers.setdefault(clauses, []).append(wanted.marker)
    if keeps_range and markers and all(map(version_ranges.is_empty, markers)):
        raise InputError(
            f"The wheel fits `{pin}`, and the project's `dependencies` ask for "
            f"`{'` and `'.join(map(str, listed))}`. No TensorFlow is both.",
            "Build for a release that they admit, or widen their range.",
        )
    written = []
    for clauses, places in markers.items():
        narrowed = copy.copy(requirement)
        written.append(narrowed)
        narrowed.specifier = clauses
        if all(places) and not requirement.marker:
            narrowed.marker = Marker(" or ".join(f"({marker})" for marker in places))
    group = project.optional_dependencies.setdefault(extra, []) if extra else project.dependencies
    group += written or [requirement]
    return written[0] if written else requirement
