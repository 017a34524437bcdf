"""Takes repositories out of a WORKSPACE file, with every statement that needs them."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from typing import NamedTuple

from tfop.errors import InputError
from tfop.migrate import starlark

CONFIGURED = {"local_config_cuda", "local_config_tf"}
_REGISTERING = ("register_toolchains", "register_execution_platforms")
_SET_UP_MACRO = re.compile(r"(tf|cuda)_configure|tf_workspace\d?")


class Removal(NamedTuple):
    data: bytes  # What is left of the file.
    repositories: set[str]  # Those that the removed statements declared by name.


def _list_imported(statement: ast.stmt) -> set[str]:
    if load := starlark.read_load(statement):
        return set(load.names)
    is_import = "use_repo_rule" in starlark.list_variables([statement])
    return starlark.list_variables(getattr(statement, "targets", [])) if is_import else set()


def _list_needing(
    body: list[ast.stmt], repositories: Collection[str], macros: Collection[str]
) -> list[ast.stmt]:
    """Returns the statements that declare the repositories, and all that depend on those."""
    removed: list[ast.stmt] = []
    gone_repositories, gone_variables = set(repositories), set(macros)
    ends_template = gone_repositories >= CONFIGURED
    loaded: dict[str, tuple[str, str]] = {}  # Each name's repository, and its name there.
    for statement in body:
        if load := starlark.read_load(statement):
            loaded |= {name: (load.file.repository, old) for name, old in load.names.items()}
            if load.file.repository in gone_repositories:
                gone_variables |= load.names.keys()
                removed.append(statement)
            continue
        call = starlark.read_call(statement)
        function, name = (
            (starlark.name_function(call), starlark.read_name(call)) if call else ("", "")
        )
        home, original = loaded.get(function, ("", function))
        homes = {label.repository for label in starlark.list_labels([statement])}
        if home != "tfop" and (
            name in gone_repositories
            or starlark.list_variables([statement]) & gone_variables
            or (
                function in _REGISTERING
                and homes
                and homes <= gone_repositories - {"local_config_tf"}
            )
            or (ends_template and not name and not home and _SET_UP_MACRO.fullmatch(original))
        ):
            removed.append(statement)
            gone_repositories |= {name} - {""}
            gone_variables |= starlark.list_variables(getattr(statement, "targets", []))
    # A load, or a `use_repo_rule` in MODULE.bazel, goes with the last use of its names.
    kept = [statement for statement in body if statement not in removed]
    needed = starlark.list_variables(getattr(statement, "value", statement) for statement in kept)
    set_up = {name for name, (_, original) in loaded.items() if _SET_UP_MACRO.fullmatch(original)}
    unneeded = (starlark.list_variables(removed) | (set_up if ends_template else set())) - needed
    unused = []
    for statement in kept:
        names = _list_imported(statement)
        if names & unneeded and not names & needed:
            unused.append(statement)
    return removed + unused


def remove(
    name: str, data: bytes, repositories: Collection[str], macros: Collection[str] = ()
) -> Removal:
    """Removes the repositories and the calls of the macros.

    With all of `CONFIGURED`, the old template's macros go too, even if they name no repository.
    """
    statements = starlark.parse(name, data)
    removed = _list_needing(statements, repositories, macros)
    lines = data.splitlines(keepends=True)

    def list_lines(node: ast.stmt) -> range:
        return range(node.lineno - 1, node.end_lineno or node.lineno)

    dropped = {index for node in removed for index in list_lines(node)}
    for node in statements:
        if node not in removed and dropped.intersection(list_lines(node)):
            cause = f"Line {node.lineno} of {name} has several statements, and only some must go."
            raise InputError(cause, "Give each statement its own line.")
    kept: list[bytes] = []
    for index, line in enumerate(lines):
        # A statement takes the blank line after it along, where it has one before it too.
        if index - 1 in dropped and not line.strip() and not (kept and kept[-1].strip()):
            dropped.add(index)
        if index not in dropped:
            kept.append(line)
    calls = filter(None, map(starlark.read_call, removed))
    return Removal(b"".join(kept), set(map(starlark.read_name, calls)) - {""})
