"""Asks a project's own build backend for its metadata, as a [project] table, and for its files."""

from __future__ import annotations

import contextlib
import email.utils
import os
import shutil
import subprocess
import tempfile
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import build
from build.env import DefaultIsolatedEnv
from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import Requirement

from tfop.errors import TfopError
from tfop.util import events, process, textfiles
from tfop.util.files import walk_project

_SCRIPTS = {"console_scripts": "scripts", "gui_scripts": "gui-scripts"}
_FAILURES = (build.BuildException, build.BuildBackendException, build.FailedProcessError)
_BY_HAND = (
    "Correct that. Or write a [project] table into pyproject.toml, with `name`, `version` and "
    "`dependencies`, and run the command again. Nothing was changed."
)
# With these, setuptools compiles nothing, and so runs no old Bazel build.
_ONLY_PYTHON = {"--global-option": ["build_py", "build_scripts"], "--build-option": "--skip-build"}


class Answer(NamedTuple):
    table: dict[str, Any]
    wheel: dict[str, bytes]  # Its files by name. There are none if the backend cannot pack them.


def _run_hook(
    cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
) -> None:
    variables = {**os.environ, **(extra_environ or {})}
    result = process.run(cmd, fix=_BY_HAND, timeout=600, env=variables, cwd=cwd)
    if result.code:
        cause = f"The project's build backend cannot give its metadata.{result.format_tail(6)}"
        raise TfopError(cause, _BY_HAND)


def _copy_project(root: Path, copy: Path) -> None:
    """A backend writes into the project, so it gets a copy. One may read the version from git."""
    for path in walk_project(root):
        if path.is_file():
            (copy / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / path.relative_to(root))
    if (root / ".git").exists():
        (copy / ".git").symlink_to(root / ".git")


def _ask_builder(builder: build.ProjectBuilder, output: Path, root: Path) -> Answer:
    table, files = _make_table(Path(builder.metadata_path(output / "metadata")), root), {}
    with contextlib.suppress(*_FAILURES):
        path = builder.build("wheel", output, _ONLY_PYTHON)
        with zipfile.ZipFile(path) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist() if name[-1] != "/"}
    return Answer(table, files)


def _ask_in_copy(copy: Path, root: Path, python: str) -> Answer:
    try:
        with DefaultIsolatedEnv() as environment:
            builder = build.ProjectBuilder.from_isolated_env(environment, copy, runner=_run_hook)
            environment.install(builder.build_system_requires)
            environment.install(builder.get_requires_for_build("wheel"))
            return _ask_builder(builder, copy.parent, root)
    except (*_FAILURES, subprocess.CalledProcessError):
        # Many a setup.py imports TensorFlow without asking for it. The project's Python has that.
        try:
            builder = build.ProjectBuilder(copy, python, runner=_run_hook)
            return _ask_builder(builder, copy.parent, root)
        except _FAILURES as error:
            inner = getattr(error, "exception", None)
            cause = f"The project's build backend cannot give its metadata: {error}"
            raise inner if isinstance(inner, TfopError) else TfopError(cause, _BY_HAND) from None


def _list_people(name: str, addresses: str) -> list[dict[str, str]]:
    pairs = [pair for pair in email.utils.getaddresses([addresses]) if pair[1]]
    if len(pairs) == 1 and not pairs[0][0]:
        pairs = [(name, pairs[0][1])]
    elif name:
        pairs.insert(0, (name, ""))
    people = ({"name": one, "email": address} for one, address in pairs)
    return [{key: value for key, value in person.items() if value} for person in people]


def _describe_readme(raw: RawMetadata, root: Path) -> str | dict[str, str] | None:
    """Returns the file that holds the description, or else the description itself."""
    text, kind = raw.get("description", "").strip(), raw.get("description_content_type")
    if not text:
        return None
    for path in sorted(root.glob("README*")):
        if textfiles.read_text(path).strip() == text:
            is_plain = path.suffix in (".md", ".rst")
            return (
                path.name if is_plain else {"file": path.name, "content-type": kind or "text/plain"}
            )
    return {"text": text + "\n", "content-type": kind or "text/x-rst"}


def _split_requirements(raw: RawMetadata) -> tuple[list[str], dict[str, list[str]]]:
    """Returns the requirements that always hold, and those of each extra."""
    always, extras = [], {name: list[str]() for name in raw.get("provides_extra", [])}
    for wanted in map(Requirement, raw.get("requires_dist", [])):
        # A backend writes an extra's marker last: `(CONDITION) and extra == "NAME"`.
        condition, is_extra, name = str(wanted.marker or "").rpartition('extra == "')
        if not is_extra:
            always.append(str(wanted))
            continue
        wanted.marker, condition = None, condition.removesuffix(" and ")
        extras.setdefault(name[:-1], []).append(
            f"{wanted} ; {condition}" if condition else str(wanted)
        )
    return always, extras


def _make_table(info: Path, root: Path) -> dict[str, Any]:
    raw = parse_email((info / "METADATA").read_bytes())[0]
    dependencies, extras = _split_requirements(raw)
    groups: dict[str, dict[str, str]] = {}
    for point in metadata.Distribution.at(info).entry_points:
        groups.setdefault(point.group, {})[point.name] = point.value
    homepage = {"Homepage": raw["home_page"]} if raw.get("home_page") else {}
    licence = {"text": raw["license"]} if raw.get("license") else None
    table = {
        "name": raw.get("name"),
        "version": raw.get("version"),
        "description": raw.get("summary"),
        "readme": _describe_readme(raw, root),
        "requires-python": raw.get("requires_python"),
        "license": raw.get("license_expression") or licence,
        "authors": _list_people(raw.get("author", ""), raw.get("author_email", "")),
        "maintainers": _list_people(raw.get("maintainer", ""), raw.get("maintainer_email", "")),
        "keywords": raw.get("keywords"),
        "classifiers": raw.get("classifiers"),
        "dependencies": dependencies,
        "optional-dependencies": extras,
        "urls": homepage | raw.get("project_urls", {}),
        **{key: groups.pop(group, None) for group, key in _SCRIPTS.items()},
        "entry-points": groups,
    }
    return {key: value for key, value in table.items() if value}


def ask_backend(root: Path, python: str) -> Answer:
    """Returns the project's metadata and its old wheel. That runs its setup.py, if it has one."""
    events.report("log", "Asking the project's build backend for its metadata and its files.")
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about the set-up that is being replaced.
        copy = Path(scratch, "project")
        copy.mkdir()
        _copy_project(root, copy)
        return _ask_in_copy(copy, root, python)
