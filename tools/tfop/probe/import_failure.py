"""Finds the dependencies that are too new for a TensorFlow which does not import.

The traceback rarely names them: with NumPy 2.6, TensorFlow 2.22 fails on an attribute of its own.
So this puts older versions in front of the installed ones, in a temporary folder, and tries.
"""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfop.errors import TfopError
from tfop.probe import distribution, package_index
from tfop.util import events, process


def _find_uv(scratch: Path) -> list[str]:
    """Returns a uv. Where none is installed, pip puts one into `scratch`."""
    uv = package_index.find_uv()
    if shutil.which(uv[0]):
        return uv
    command = [sys.executable, "-m", "pip", "install", "--retries=0", f"--target={scratch}"]
    process.run([*command, "--only-binary=:all:", package_index.UV], fix="", timeout=120)
    return [str(scratch / "bin/uv")]


def _find_needed(
    names: list[str], given: list[str], works: Callable[[list[str]], bool]
) -> list[str]:
    """Returns a part of `names` that works with `given`, and has no name to spare.

    All of `names` must work with `given`, and `given` must fail alone.
    """
    if len(names) == 1:
        return names
    first, second = names[: len(names) // 2], names[len(names) // 2 :]
    for half in (first, second):
        if works(given + half):
            return _find_needed(half, given, works)
    needed = _find_needed(first, given + second, works)
    return needed + _find_needed(second, given + needed, works)


class _Environment:
    """The packages of one interpreter."""

    def __init__(self, python: str, path: Sequence[str], variables: Mapping[str, str]) -> None:
        self._python, self._variables = python, variables
        # The first folder on the path wins, as it does for an import.
        found = reversed(list(metadata.distributions(path=list(path))))
        self._installed = {str(canonicalize_name(one.metadata["Name"] or "")): one for one in found}

    def imports(self, folders: Sequence[Path] = ()) -> bool:
        """Returns whether TensorFlow imports, with `folders` in front of what is installed."""
        path = filter(None, [*map(str, folders), self._variables.get("PYTHONPATH")])
        variables = {**self._variables, "PYTHONPATH": os.pathsep.join(path)}
        command = [self._python, "-B", "-c", "import tensorflow"]
        with tempfile.TemporaryDirectory() as empty:
            return not process.run(command, fix="", timeout=600, env=variables, cwd=empty).code

    def try_older_versions(self, tensorflow: str, scratch: Path) -> list[str] | None:
        """Returns the fewest older versions with which it imports, or None if it cannot try."""
        index = package_index.Index(self._python, uv=_find_uv(scratch / "uv"))
        dated = index.resolve_as_of_release(tensorflow)
        if not dated:
            return None
        older = {
            f"{name}=={version}": scratch / name
            for name, version in dated.versions.items()
            if name in self._installed and Version(self._installed[name].version) > Version(version)
        }
        for pin, folder in older.items():
            if index.install("--no-deps", f"--target={folder}", pin).code:
                return None

        def works(pins: list[str]) -> bool:
            return self.imports([older[pin] for pin in pins])

        return _find_needed(list(older), [], works) if older and works(list(older)) else []

    def list_exceeded_bounds(self, name: str) -> list[str]:
        """Returns the requirements of a distribution whose upper bound is not kept."""
        exceeded = []
        for wanted in map(Requirement, self._installed[name].requires or []):
            present = self._installed.get(canonicalize_name(wanted.name))
            bounds = [bound for bound in wanted.specifier if bound.operator.startswith("<")]
            if wanted.marker or not present:
                continue
            if not all(bound.contains(present.version, prereleases=True) for bound in bounds):
                exceeded.append(str(wanted))
        return exceeded

    def name_installed(self, requirements: Sequence[str]) -> str:
        names = (canonicalize_name(Requirement(text).name) for text in requirements)
        return " and ".join(f"{name} {self._installed[name].version}" for name in names)

    def format_install(self, requirements: Sequence[str]) -> str:
        with_pip = [self._python, "-m", "pip", "install"]
        with_uv = ["uv", "pip", "install", "--python", self._python]
        return shlex.join([*(with_pip if "pip" in self._installed else with_uv), *requirements])


def explain(
    error: TfopError, python: str, site: Path, path: Sequence[str], variables: Mapping[str, str]
) -> TfopError:
    """Returns an error that names the dependencies that are too new, or else `error`.

    `site` holds TensorFlow, and `path` is the interpreter's `sys.path`.
    """
    environment, pins = _Environment(python, path, variables), None
    if environment.imports():
        return error
    owner = distribution.find(site, python)
    title = f"TensorFlow {owner.version}"
    events.report("step", f"{title} does not import. Trying older versions of its dependencies")
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(TfopError):
        pins = environment.try_older_versions(f"{owner.name}=={owner.version}", Path(scratch))
    if pins:
        verb = "are" if pins[1:] else "is"
        return TfopError(
            f"{title} does not import, because {environment.name_installed(pins)} {verb} too new "
            f"for it. It imports with {' and '.join(pins)}, from the day of its release.",
            f"Run `{environment.format_install(pins)}`.",
        )
    # Without an index nothing can be tried, so TensorFlow's own requirements are all that is known.
    bounds = environment.list_exceeded_bounds(owner.name) if pins is None else []
    if bounds:
        return TfopError(
            f"{error.cause}\n{title} requires {' and '.join(bounds)}, and this environment has "
            f"{environment.name_installed(bounds)}.",
            f"Run `{environment.format_install(bounds)}`.",
        )
    return error
