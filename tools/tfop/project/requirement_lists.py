"""Lists what a project and its tests need, from its pyproject.toml."""

from __future__ import annotations

import re
from pathlib import Path

import dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfop import pins
from tfop.errors import InputError
from tfop.project import metadata
from tfop.util import textfiles

TEST_NAMES = {"test", "testing", "tests"}  # Of the extras and dependency groups for tests.


def _drop_tensorflow(requirements: list[Requirement]) -> list[str]:
    others = (wanted for wanted in requirements if not pins.is_tensorflow(wanted.name))
    return list(dict.fromkeys(map(str, others)))


def _read_test_groups(pyproject: Path) -> list[Requirement]:
    groups = textfiles.read_toml(pyproject).get("dependency-groups", {})
    try:
        names = [name for name in groups if canonicalize_name(name) in TEST_NAMES]
        return list(map(Requirement, dependency_groups.resolve(groups, *names)))
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"[dependency-groups] in {pyproject} cannot be used: {error}",
            'Make each group a list of requirements, such as ["pytest"], or of other groups that '
            'exist, such as [{ include-group = "base" }].',
        ) from None


def list_test_groups(root: Path) -> list[str]:
    """Returns what the dependency groups for tests hold, besides TensorFlow."""
    return _drop_tensorflow(_read_test_groups(root / "pyproject.toml"))


def list_all(root: Path) -> list[str]:
    """Returns the requirements of the package and of its tests, besides TensorFlow."""
    pyproject = root / "pyproject.toml"
    if "project" not in textfiles.read_toml(pyproject):
        return list_test_groups(root)
    groups, project = _read_test_groups(pyproject), metadata.read(pyproject)
    own_name = canonicalize_name(project.name)
    extras = {canonicalize_name(key): own for key, own in project.optional_dependencies.items()}
    test_extras = Requirement(f"{own_name}[{','.join(sorted(TEST_NAMES))}]")
    listed = [*project.dependencies, *groups, test_extras]
    # A project may name its own extras, as in `my-ops[plots]`. It is not installed itself.
    for wanted in listed:
        if canonicalize_name(wanted.name) == own_name:
            for extra in sorted(wanted.extras):
                listed += extras.pop(canonicalize_name(extra), [])
    return _drop_tensorflow([one for one in listed if canonicalize_name(one.name) != own_name])


def read_file(path: Path) -> list[str]:
    """Returns the requirements in a file that has one on each line."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.", "Write one with `tfop requirements > FILE`.")
    # As for pip, a comment starts a line or follows any white space. A URL may have a # too.
    lines = (
        re.sub(r"(^|\s)#.*", "", line).strip() for line in textfiles.read_text(path).splitlines()
    )
    return [
        str(metadata.parse_requirement(line, f" in {path}", "scipy>=1.10"))
        for line in lines
        if line
    ]
