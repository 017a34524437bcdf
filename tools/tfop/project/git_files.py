"""Asks git about a project's files. No other part of tfop runs git."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tfop.errors import InputError, TfopError
from tfop.util import events
from tfop.util.files import list_lineage, walk_project

# In a git hook, these would point git at the hook's repository, whatever the folder.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
_IGNORED = ["--others", "--ignored", "--exclude-standard"]


class _Answer(NamedTuple):
    output: str
    failure: str | None  # What git said, if it failed.

    def list_names(self) -> list[str]:
        """Returns the names that a command printed under `-z`."""
        return self.output.split("\0")[:-1]


class Division(NamedTuple):
    """A project's files, by their paths from its root."""

    cloned: list[str]  # Those that a clone gets, once they are committed.
    ignored: set[str]


def _ask(folder: Path, *words: str, stdin: str = "") -> _Answer:
    variables = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        result = subprocess.run(
            ["git", *words],
            cwd=folder,
            env=variables,
            input=os.fsencode(stdin),
            capture_output=True,
        )
    except FileNotFoundError:
        return _Answer("", "git is not installed.")
    failure = result.stderr.decode(errors="replace").strip() if result.returncode else None
    return _Answer(os.fsdecode(result.stdout), failure)


def _list_files(root: Path, *options: str) -> list[str]:
    """Runs `git ls-files` in a repository. Without git's answer, the work cannot go on."""
    if not shutil.which("git"):
        cause = "The project is in a git repository, and only git can list its files."
        raise TfopError(cause, "Install git.")
    answer = _ask(root, "ls-files", "-z", *options)
    if answer.failure is not None:
        message = textwrap.indent(answer.failure, "  ")
        raise TfopError(
            f"git cannot list the project's files:\n{message}",
            "Correct what git names, so that `git ls-files` works here.",
        )
    return answer.list_names()


def _has_repository(root: Path) -> bool:
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def require_answers(root: Path) -> None:
    """Refuses a repository that git cannot read, whose ignored files would pass for others."""
    if _has_repository(root):
        _list_files(root, "--", ".gitignore")


def is_in_git(root: Path) -> bool:
    """Returns whether a repository has the project, not an unpacked sdist or an ignored folder."""
    if not _has_repository(root):
        return False
    others = [] if (root / "PKG-INFO").exists() else ["--others", "--exclude-standard"]
    return bool(_list_files(root, "--cached", *others, "--", "pyproject.toml"))


def list_tracked(root: Path) -> Iterator[str]:
    """Yields the files and links that git tracks, in submodules too."""
    for name in _list_files(root, "--cached", "--recurse-submodules"):
        path = root / name
        if path.is_symlink() or path.is_file():
            yield name
        elif (path / ".git").exists():  # A repository that was added without .gitmodules.
            yield from (f"{name}/{inner}" for inner in list_tracked(path))
        elif path.is_dir():
            raise InputError(
                f"The submodule {name} is not checked out, so the sdist could not be built.",
                "Run `git submodule update --init --recursive`.",
            )


def list_absent_submodules(root: Path) -> list[str]:
    """Returns the submodules that are not checked out. Git marks those with a minus sign."""
    lines = _ask(root, "submodule", "status", "--recursive", ".").output.splitlines()
    return [line.partition(" ")[2] for line in lines if line.startswith("-")]


def list_ignored(root: Path) -> set[str]:
    """Returns the untracked files that git is told to ignore. Outside git there are none."""
    return set(_ask(root, "ls-files", "-z", *_IGNORED).list_names())


def divide(root: Path) -> Division:
    """Divides a project's files by whether git ignores them."""
    require_answers(root)
    ignored = list_ignored(root)
    names = (path.relative_to(root).as_posix() for path in walk_project(root) if path.is_file())
    return Division([name for name in names if name not in ignored], ignored)


def find_ignored(root: Path, names: list[str]) -> list[str]:
    """Returns those of `names` that git ignores, or would ignore if they existed."""
    if not names:
        return []
    question = "".join(f"{name}\0" for name in names)
    return _ask(root, "check-ignore", "-z", "--stdin", stdin=question).list_names()


def locate_excludes(root: Path) -> tuple[Path, Path] | None:
    """Returns the top folder of the clone that has `root`, and that clone's .git/info/exclude."""
    answer = _ask(root, "rev-parse", "--show-toplevel", "--git-path", "info/exclude")
    if answer.failure is not None:
        return None
    top, file = answer.output.splitlines()[-2:]
    return Path(top), root / file


def _list_private(folder: Path, tops: Collection[str], *options: str) -> set[str] | None:
    """Returns the ignored or hidden files and folders at or below `tops`, if git can tell."""
    words = ["--literal-pathspecs", *options, "ls-files", "-z", *_IGNORED]
    answer = _ask(folder, *words, "--exclude=.*", "--exclude=!.gitkeep", "--", *tops)
    if answer.failure is not None:
        return None
    return {name.rstrip("/") for name in answer.list_names()}


def _list_private_without_repository(folder: Path, tops: Collection[str]) -> set[str]:
    """Has git apply the .gitignore files of a folder that is not under its control."""
    with tempfile.TemporaryDirectory() as empty:
        _ask(folder, f"--git-dir={empty}", "init", "--quiet", "--bare")
        private = _list_private(folder, tops, f"--git-dir={empty}", "--work-tree=.")
    if private is None:
        cause = f"git cannot say which files it ignores in {folder}."
        raise TfopError(cause, "Check that git works.")
    return private


def find_private(workspace: Path, names: Collection[str], pyproject: str) -> Iterator[str]:
    """Yields those of the workspace's files that are not meant to be published.

    Those are the ones that git ignores, and hidden ones such as `.env`, unless git tracks them. A
    submodule has its own rules, and a .gitignore counts even in a folder that is no repository.
    """
    if (workspace / "PKG-INFO").exists() and not (workspace / ".git").exists():
        return  # An unpacked sdist is public already, and no repository around it is its own.
    if not shutil.which("git"):
        if (workspace / ".gitignore").exists():
            text = "git is not installed, so the wheel was not checked for files that git ignores."
            events.report("warning", text)
        return
    folders = {folder for name in names for folder in list_lineage(name)[:-1]}
    submodules = {folder for folder in folders if (workspace / folder / ".git").exists()}
    by_repository = defaultdict(list)
    for name in names:
        homes = [f"{folder}/" for folder in list_lineage(name) if folder in submodules]
        by_repository[homes[-1] if homes else ""].append(name)
    for home, listed in by_repository.items():
        folder, inside = workspace / home, {name.removeprefix(home): name for name in listed}
        tops = {name.partition("/")[0] for name in inside}
        private = _list_private(folder, [*tops, pyproject])
        # A repository that ignores the whole project, as one of the home folder may, is not its.
        if private is None or (pyproject in private and not (folder / ".git").exists()):
            private = _list_private_without_repository(folder, tops)
        yield from (inside[name] for name in inside if private.intersection(list_lineage(name)))
