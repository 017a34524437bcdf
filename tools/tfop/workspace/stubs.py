"""Renders the stubs of offline builds, each of which serves as a repository and as a module.

On Bazel 6 and 7 the rules are built in, and the stubs only pass them on. Bazel 8 keeps those for
C++ alone, so the files in stub_repositories/bazel_8 add the ones for Python and the shell.
"""

from __future__ import annotations

import posixpath

from tfop.plan import removed_rules
from tfop.util import resources
from tfop.util.quoting import quote_starlark
from tfop.util.templates import render_folder

_SOURCE = resources.BAZEL_FILES / "stub_repositories"
_LOAD = 'load("//:refusal.bzl", "refuse")\n'


def _render_refusals(module: str) -> dict[str, str]:
    """Returns the files that stand for the rules and libraries that only the real module has."""
    files: dict[str, str] = {}
    for path, rules in removed_rules.REFUSED_RULES.get(module, {}).items():
        lines = [
            f'{rule} = refuse("{rule}", {quote_starlark(removed_rules.choose_fix(rule))})\n'
            for rule in rules
        ]
        files[path] = f'"""Rules that tfop has no stub for."""\n\n{_LOAD}\n{"".join(lines)}'
        files[posixpath.join(posixpath.dirname(path), "BUILD")] = ""
    if package := removed_rules.REFUSED_RUNFILES.get(module):
        files[f"{package}/BUILD"] = (
            f'{_LOAD}\nrefuse(\n    "@{module}//{package}",\n'
            f"    {quote_starlark(removed_rules.RUNFILES_FIX)},\n"
            ')(\n    name = "runfiles",\n    visibility = ["//visibility:public"],\n)\n'
        )
    return files


def render_stub(name: str, major: int, os: str, cpu: str) -> dict[str, str]:
    """Returns the files of a stub for this major version of Bazel, on this machine."""
    files = {"BUILD": "", "MODULE.bazel": f'module(name = "{name}")\n', "WORKSPACE": ""}
    files |= render_folder(_SOURCE / name.removesuffix("_builtin"), os=os, cpu=cpu)
    if major >= 8:
        added = _render_refusals(name) | render_folder(_SOURCE / "bazel_8" / name)
        # Each stub has its own copy of these, since the user may bring any other module.
        files |= added | (render_folder(_SOURCE / "bazel_8/shared") if added else {})
    return files
