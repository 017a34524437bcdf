"""States the oldest TensorFlow that a template's code works with, in a project's `dependencies`.

A wheel on the stable ABI would otherwise claim every release that its C++ can be loaded into.
"""

from __future__ import annotations

from typing import Any

import tomlkit
from packaging.requirements import InvalidRequirement, Requirement
from tomlkit.exceptions import TOMLKitError

from tfop import pins, releases
from tfop.errors import InputError
from tfop.scaffold.op_kinds import TEMPLATES, NewOp
from tfop.util import textfiles, version_ranges


def _states(text: str, floor: str) -> bool:
    """Returns whether a requirement keeps out every TensorFlow below `floor`."""
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        return False  # The packager reports it.
    is_general = pins.is_tensorflow(wanted.name) and not wanted.marker
    return is_general and version_ranges.is_empty(wanted.specifier & f"<{floor}")


def _find_dependencies(document: Any) -> Any:
    """Returns the list that the packager reads, and adds it if there is none."""
    table = document["project"]
    if "dependencies" in table.get("dynamic", []):
        table = document.setdefault("tool", tomlkit.table(True)).setdefault("tfop", {})
    return table.setdefault("dependencies", [])


def add(pyproject: bytes, op: NewOp) -> bytes:
    """Returns the content of a pyproject.toml that requires what the op's template needs."""
    oldest = TEMPLATES[op.template].oldest_tensorflow
    if oldest == releases.OLDEST_TENSORFLOW:
        return pyproject
    floor = releases.format_release(oldest)
    mark, body = textfiles.split_mark(pyproject, "pyproject.toml")
    try:
        document = tomlkit.parse(body.decode())
        listed = _find_dependencies(document)
        if not any(_states(str(text), floor) for text in listed):
            listed.append(f"tensorflow>={floor}")
    except (AttributeError, TOMLKitError, TypeError, UnicodeError) as error:
        raise InputError(
            f"tensorflow>={floor} cannot be added to the `dependencies` in pyproject.toml: {error}",
            "Give that file a [project] table, and make `dependencies` a list.",
        ) from None
    return mark + tomlkit.dumps(document).encode()
