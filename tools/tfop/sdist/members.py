"""Chooses the files of an sdist: what git tracks, or outside git what Bazel reads."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from tfop import settings
from tfop.errors import InputError
from tfop.project import git_files, metadata
from tfop.sdist.analysis import Build
from tfop.util import events, marks, textfiles
from tfop.util.files import is_environment
from tfop.wheel import source_files, type_stubs

# What a stranger uses before Bazel starts, so that Bazel cannot name it.
_BEFORE_BAZEL = [".bazelversion", "configure.py", "pyproject.toml"]


def _follow(root: Path, path: Path) -> Iterator[str]:
    """Yields the links on the way to a file in the project, and then the file itself."""
    place = root
    parts = path.relative_to(root).parts
    for index, part in enumerate(parts):
        place /= part
        if place.is_symlink():
            yield str(place.relative_to(root))
            target = Path(os.path.normpath(place.parent / os.readlink(place)), *parts[index + 1 :])
            if target.is_relative_to(root) and target.exists():
                yield from _follow(root, target)
            return
    files = [file for file in place.rglob("*") if not file.is_dir()] if place.is_dir() else [place]
    yield from (str(file.relative_to(root)) for file in files if os.path.lexists(file))


def _is_generated(root: Path, name: str) -> bool:
    if name in ("WORKSPACE", "MODULE.bazel"):
        return marks.is_signed(textfiles.read_text(root / name))
    top = name.partition("/")[0]
    is_own = top == marks.FOLDER or type_stubs.is_generated(root / name)
    return is_own or is_environment(root / top)


def leads_out(root: Path, name: str) -> bool:
    return not Path(os.path.realpath(root / name)).is_relative_to(root)


def _list_names(root: Path, paths: Iterable[Path]) -> set[str]:
    """Returns the project's own files among `paths`, with the links that lead to them."""
    inside = (path for path in paths if path.is_relative_to(root))
    names = {name for path in inside for name in _follow(root, path)}
    return {name for name in names if not _is_generated(root, name)}


def _list_named_by_pyproject(root: Path) -> Iterator[Path]:
    """Yields the licences, the backend and the programs that a build takes without Bazel."""
    pyproject = root / "pyproject.toml"
    yield from metadata.list_licences(metadata.read(pyproject), root, root).values()
    system = textfiles.read_toml(pyproject).get("build-system", {})
    for name in set(system.get("backend-path", [])) - {"."}:
        paths = (root / name).rglob("*")
        yield from (path for path in paths if path.is_file() and path.suffix != ".pyc")
    own = settings.choose(settings.NOTHING, root, environ={})[0]
    yield from (Path(program) for program in (own.compiler, own.protoc) if program)


def _list_version_file(root: Path) -> set[str]:
    """It need not be tracked, since a release script may have written it."""
    listed = settings.read_version_file(root / "pyproject.toml")
    if listed and leads_out(root, listed):
        cause = f"`version-file` names {listed}, which an sdist of this folder cannot hold."
        raise InputError(cause, "Move it into the project.")
    return _list_names(root, [Path(os.path.normpath(root / listed))] if listed else [])


def suggest_adding(root: Path, names: Collection[str]) -> str:
    """Returns the advice to have git track these files."""
    force = " -f" if git_files.list_ignored(root).intersection(names) else ""
    return f"Run `git add{force} {shlex.join(sorted(names))}`."


def select(root: Path, tracked: set[str] | None, build: Build | None) -> list[str]:
    """Returns the names of the files and links to pack.

    `tracked` is None outside git. `build` is None if Bazel could not be asked.
    """
    sources = build.sources if build else []
    needed = _list_names(root, [*sources, *_list_named_by_pyproject(root)])
    for name in sorted(name for name in needed if leads_out(root, name)):
        cause = f"The build needs {name}, a link that leads out of the project."
        raise InputError(cause, "Put a copy in its place, or make it a git submodule.")
    names = _list_version_file(root) | (tracked or set())
    untracked = needed - names
    forgotten = []
    if tracked is not None and untracked:
        forgotten = sorted(untracked - git_files.list_ignored(root))
    if tracked is None:
        definitions = build.definitions if build else []
        names |= _list_names(root, [*definitions, *(root / name for name in _BEFORE_BAZEL)])
    elif forgotten:
        raise InputError(
            f"The build needs {', '.join(forgotten[:5])}, which git does not track, so the sdist "
            "would lack it.",
            f"{suggest_adding(root, forgotten)} Move a private file to where no `glob` finds it.",
        )
    source_files.require_publishable(root, untracked, "pyproject.toml", "sdist")
    names |= untracked
    outward = {name for name in names if leads_out(root, name)}
    for name in sorted(outward):
        events.report("warning", f"The sdist leaves out {name}, a link out of the project.")
    generated = {
        name for name in names & {"MODULE.bazel", "WORKSPACE"} if _is_generated(root, name)
    }
    return sorted(names - outward - generated)


def list_unpacked_definitions(root: Path, build: Build, names: Collection[str]) -> list[str]:
    """Returns the files that Bazel read in the project, and that the sdist lacks."""
    # Bazel writes its lock file anew where it is missing.
    return sorted(_list_names(root, build.definitions) - {*names, "MODULE.bazel.lock"})


def list_left_out(root: Path, names: Collection[str]) -> Iterator[str]:
    """Yields the files and links of the project that the sdist lacks, and that a build may read."""
    packed = set(names)
    for parent, folders, files in os.walk(root):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = sorted(
            name
            for name in folders
            if name not in (".git", "__pycache__", marks.FOLDER)
            and not (is_environment(Path(parent, name)) or Path(parent, name) == root / "dist")
        )
        for name in sorted(os.path.relpath(Path(parent, name), root) for name in files + links):
            is_bazels = name.startswith("bazel-") and name in links
            is_gits = os.path.basename(name) == ".git"
            if not (name in packed or is_bazels or is_gits or _is_generated(root, name)):
                yield name
