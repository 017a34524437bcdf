"""Finds the files of a project that its new wheel must hold."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tfop.errors import InputError
from tfop.in_target.runner import discovery
from tfop.project import git_files
from tfop.util import textfiles
from tfop.util.files import list_lineage
from tfop.util.wording import list_few

_AMONG_MODULES = re.compile(r"^[^/]+\.data/(purelib|platlib)/")


class Content(NamedTuple):
    prefix: str  # The folder from which Python imports the project, such as "src".
    files: list[str]  # From the project's root.
    notes: list[str]


def is_for_tests(name: str) -> bool:
    return discovery.is_for_tests(PurePosixPath(name))


def find_top_package(root: Path, folder: str) -> str | None:
    """Returns the outermost Python package that is `folder` or holds it."""
    return next(
        (one for one in list_lineage(folder) if (root / one / "__init__.py").is_file()), None
    )


def _find_prefix(sources: set[str], entries: Iterable[str]) -> str:
    """Returns the folder below which the most entries of a wheel lie."""
    wanted, votes = set(entries), Counter[str]()
    for parts in (source.split("/") for source in sources):
        cuts = (cut for cut in range(len(parts)) if "/".join(parts[cut:]) in wanted)
        votes.update("/".join(parts[:cut]) for cut in cuts)
    return min(votes, key=lambda prefix: (-votes[prefix], len(prefix), prefix), default="")


def _refuse_moved_modules(root: Path, sources: set[str], unmatched: Mapping[str, bytes]) -> None:
    modules = {data: name for name, data in unmatched.items() if name.endswith(".py") and data}
    for source in sorted(sources) if modules else []:
        entry = modules.get((root / source).read_bytes()) if source.endswith(".py") else None
        if entry and ".data/" not in entry:
            raise InputError(
                f"The old wheel has {source} as {entry}. tfop's wheel keeps the names of folders, "
                "and takes all its packages from one folder.",
                "Move the package to where it is imported from, correct the labels and the build "
                "backend's settings, and run the command again. Nothing was changed.",
            )


def match_wheel(root: Path, wheel: Mapping[str, bytes]) -> Content | None:
    """Returns the sources of what the old backend packs, or None if it packs no source."""
    renamed = {_AMONG_MODULES.sub("", name): data for name, data in wheel.items()}
    entries = {
        name: data
        for name, data in renamed.items()
        if not is_for_tests(name) and not re.search(r"\.dist-info/|\.pyc$", name)
    }
    sources = set(git_files.divide(root).cloned)
    prefix = _find_prefix(sources, entries)
    files = sorted(sources.intersection(posixpath.join(prefix, name) for name in entries))
    unmatched = {
        name: data for name, data in entries.items() if posixpath.join(prefix, name) not in sources
    }
    _refuse_moved_modules(root, sources, unmatched)
    notes = []
    if b"Extension(" in textfiles.read_bytes(root / "setup.py"):
        notes.append(
            "setup.py: the new wheel lacks each Extension that Bazel does not build. Declare such "
            "a module with op_py_extension."
        )
    if lacked := sorted(name for name in unmatched if not name.endswith(".so")):  # Bazel's.
        notes.append(
            f"The new wheel lacks {list_few(lacked, 8)}, which the old backend makes or "
            "moves. Make a script an entry of [project.scripts]. Put another file into a package, "
            "or generate it with Bazel, and list it in the `data` of an op_py_library."
        )
    return Content(prefix, files, notes) if files else None


def guess(root: Path, folders: Iterable[str]) -> Content:
    """Returns the modules of the Python packages around `folders`. The first sets the prefix."""
    tops = list(dict.fromkeys(filter(None, (find_top_package(root, one) for one in folders))))
    prefix = posixpath.dirname(tops[0]) if tops else ""
    starts = tuple(f"{top}/" for top in tops if posixpath.dirname(top) == prefix)
    files = [
        name
        for name in sorted(git_files.divide(root).cloned)
        if name.startswith(starts) and name.endswith(".py") and not is_for_tests(name)
    ]
    note = (
        "No build backend says which files the old wheel had. The new one gets the modules in "
        f"{list_few(sorted(starts), 8) or 'no package'}, with the `data` of their py_library "
        "targets. Compare the two wheels."
    )
    return Content(prefix, files, [note])
