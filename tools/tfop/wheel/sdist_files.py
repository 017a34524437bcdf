"""Chooses the files of an sdist: what git tracks, or outside git what the build needs."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tfop import settings
from tfop.errors import InputError, TfopError
from tfop.util import events, marks, textfiles
from tfop.util.files import is_environment, walk_project
from tfop.wheel.metadata import LICENCES

_SETUP_FILES = ["MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel", "pyproject.toml"]
# Outside git, these come too. The second list has what only a repository rule may read.
_USUAL = ["AUTHORS*", "CHANGE*", *LICENCES, "README*", "configure.py"]
_USUAL += [".bazelignore", ".bazelversion", "MODULE.bazel.lock"]
_RC_IMPORT = re.compile(r"""(?m)^\s*(try-)?import\s+["']?(?:%workspace%/)?([^\s"']+)""")
_OF_REPOSITORIES = ["*.BUILD", "*.bzl", "*.patch", "*.tpl", "BUILD", "BUILD.*", "WORKSPACE"]


def _run_git(root: Path, *options: str) -> list[str]:
    try:
        result = subprocess.run(["git", "ls-files", "-z", *options], cwd=root, capture_output=True)
    except FileNotFoundError:
        cause = "The project is in a git repository, and only git can list its files."
        raise TfopError(cause, "Install git.") from None
    if result.returncode:
        message = textwrap.indent(result.stderr.decode(errors="replace").strip(), "  ")
        raise TfopError(
            f"git cannot list the files that belong in the sdist:\n{message}",
            "Correct what git names, so that `git ls-files` works here.",
        )
    return os.fsdecode(result.stdout).split("\0")[:-1]


def _is_in_git(root: Path) -> bool:
    """Returns whether a repository has the project, not an unpacked sdist or an ignored folder."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return False
    others = [] if (root / "PKG-INFO").exists() else ["--others", "--exclude-standard"]
    return bool(_run_git(root, "--cached", *others, "--", "pyproject.toml"))


def _list_tracked(root: Path) -> Iterator[str]:
    for name in _run_git(root, "--cached", "--recurse-submodules"):
        path = root / name
        if path.is_symlink() or path.is_file():
            yield name
        elif (path / ".git").exists():  # A repository that was added without .gitmodules.
            yield from (f"{name}/{inner}" for inner in _list_tracked(path))
        elif path.is_dir():
            raise InputError(
                f"The submodule {name} is not checked out, so the sdist could not be built.",
                "Run `git submodule update --init --recursive`.",
            )


def list_rc_files(root: Path, starts: Sequence[str], with_optional: bool) -> list[Path]:
    """Returns rc files and the project's files that they import, or with `try-import` may."""
    files = [root / name for name in starts]
    for file in files:
        imports = _RC_IMPORT.findall(textfiles.read_text(file))
        paths = (root / name for is_optional, name in imports if with_optional or not is_optional)
        inside = {Path(os.path.normpath(path)) for path in paths}
        files += sorted(path for path in inside - set(files) if path.is_relative_to(root))
    return files


def _list_usual(root: Path) -> Iterator[Path]:
    # A `try-import` is for private options.
    yield from list_rc_files(root, [".bazelrc"], with_optional=False)
    yield from (path for pattern in _USUAL for path in root.glob(pattern) if path.is_file())
    system = textfiles.read_toml(root / "pyproject.toml").get("build-system", {})
    for name in set(system.get("backend-path", [])) - {"."}:
        paths = (root / name).rglob("*")
        yield from (path for path in paths if path.is_file() and path.suffix != ".pyc")
    yield from (path for path in walk_project(root) if any(map(path.match, _OF_REPOSITORIES)))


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


def _list_names(root: Path, paths: list[Path]) -> set[str]:
    """Returns the project's files among `paths`, also those behind a local_repository."""
    inside = (path if path.is_relative_to(root) else path.resolve() for path in paths)
    names = {name for path in inside if path.is_relative_to(root) for name in _follow(root, path)}
    return {name for name in names if not _is_generated(root, name)}


def _is_generated(root: Path, name: str) -> bool:
    if name in ("WORKSPACE", "MODULE.bazel"):
        return marks.is_signed(textfiles.read_text(root / name))
    top = name.partition("/")[0]
    return top == marks.FOLDER or is_environment(root / top)


def _leads_out(root: Path, name: str) -> bool:
    return not Path(os.path.realpath(root / name)).is_relative_to(root)


def select(root: Path, ask_bazel: Callable[[], list[Path]]) -> list[str]:
    """Returns the names of the files and links to pack. `ask_bazel` lists what the build needs."""
    is_in_git = _is_in_git(root)
    tracked = set(_list_tracked(root)) if is_in_git else set()
    paths = [root / name for name in _SETUP_FILES]
    try:
        paths += ask_bazel()
    except TfopError as error:
        cause = f"Bazel cannot say which files the build needs. {error.cause}"
        if not is_in_git:
            raise TfopError(cause, f"{error.fix} Or track the project with git.") from None
        if untracked := _run_git(root, "--others", "--exclude-standard", "--directory"):
            raise TfopError(
                f"{cause}\ngit does not track {', '.join(untracked[:5])}, which it may need.",
                f"{error.fix} Or `git add` those files, or list them in .gitignore.",
            ) from None
    needed = _list_names(root, paths)
    for name in sorted(name for name in needed if _leads_out(root, name)):
        cause = f"The build needs {name}, a link that leads out of the project."
        raise InputError(cause, "Put a copy in its place, or make it a git submodule.")
    # The version file need not be tracked, since a release script may have written it.
    if listed := settings.read_version_file(root / "pyproject.toml"):
        if _leads_out(root, listed):
            cause = f"`version-file` names {listed}, which an sdist of this folder cannot hold."
            raise InputError(cause, "Move it into the project.")
        tracked |= _list_names(root, [Path(os.path.normpath(root / listed))])
    if is_in_git and (untracked := sorted(needed - tracked)):
        force = " -f" if set(untracked) & set(_run_git(root, "-oi", "--exclude-standard")) else ""
        raise InputError(
            f"The build needs {', '.join(untracked[:5])}, which git does not track, so the sdist "
            "would lack it.",
            f"Run `git add{force} {shlex.join(untracked)}`. Move a private file to where no "
            "`glob` finds it.",
        )
    names = tracked | needed | (set() if is_in_git else _list_names(root, [*_list_usual(root)]))
    outward = {name for name in names if _leads_out(root, name)}
    for name in sorted(outward):
        events.report("warning", f"The sdist leaves out {name}, a link out of the project.")
    generated = {name for name in names & {*_SETUP_FILES} if _is_generated(root, name)}
    return sorted(names - outward - generated)
