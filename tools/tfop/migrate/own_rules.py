"""Finds the rules with which a project looks for the installed TensorFlow by itself."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from tfop.migrate import starlark, survey
from tfop.migrate.survey import Files

_ASKS_TENSORFLOW = re.compile(r"sysconfig\.get_(include|lib|compile_flags)\b|^TF_HEADER_DIR$")


class OwnRule(NamedTuple):
    file: str
    repository: str
    # What WORKSPACE calls to declare the repository and nothing else, if there is such a name.
    caller: str | None


def _find_rules(statements: list[ast.stmt]) -> set[str]:
    """Returns the names of the repository rules in a file that ask where TensorFlow is."""
    definitions: dict[str, ast.stmt] = {}
    for node in statements:
        if isinstance(node, ast.FunctionDef):
            definitions[node.name] = node
        elif isinstance(node, ast.Assign):
            definitions |= dict.fromkeys(starlark.list_variables(node.targets), node)

    def asks_tensorflow(rule: str) -> bool:
        reached = [rule]
        for name in reached:
            used = starlark.list_variables([definitions[name]])
            reached += sorted(used & definitions.keys() - {*reached})
        texts = starlark.list_strings(definitions[name] for name in reached)
        return any(map(_ASKS_TENSORFLOW.search, texts))

    return {
        name
        for name, node in definitions.items()
        if isinstance(node, ast.Assign)
        and "repository_rule" in starlark.list_variables([node])
        and asks_tensorflow(name)
    }


def _find_in_macros(file: str, statements: list[ast.stmt], rules: set[str]) -> list[OwnRule]:
    found = []
    for macro in (node for node in statements if isinstance(node, ast.FunctionDef)):
        calls = starlark.list_calls([macro])
        asking = [call for call in calls if starlark.name_function(call) in rules]
        caller = macro.name if asking == calls and len(calls) == 1 else None
        found += [OwnRule(file, starlark.read_name(call), caller) for call in asking]
    return found


def find(files: Files) -> list[OwnRule]:
    """Returns each repository that such a rule declares."""
    setup = survey.list_workspace_statements(files)
    found: list[OwnRule] = []
    for load in filter(None, map(starlark.read_load, setup)):
        file = "" if load.file.repository else load.file.path
        statements = survey.list_statements(files, file)
        rules = _find_rules(statements)
        local_names = {original: name for name, original in load.names.items()}
        found += [
            rule._replace(caller=local_names.get(rule.caller or ""))
            for rule in _find_in_macros(file, statements, rules)
        ]
        found += [
            OwnRule(file, starlark.read_name(call), starlark.name_function(call))
            for call in starlark.list_calls(setup)
            if load.names.get(starlark.name_function(call)) in rules
        ]
    return [rule for rule in dict.fromkeys(found) if rule.repository not in ("", "local_config_tf")]
