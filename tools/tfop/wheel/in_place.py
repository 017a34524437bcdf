"""`tfop develop`: builds a wheel's files, and links those that Bazel made among the sources."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.binary.contents import list_files
from tfop.check import linkage
from tfop.errors import TfopError, translate_os_errors
from tfop.in_target import loader
from tfop.probe import repository
from tfop.settings import Settings
from tfop.util import locks, marks, process, textfiles
from tfop.wheel import bazel_build, imports, packager, stage
from tfop.wheel.payload import Payload, WheelOptions
from tfop.workspace import choices, write

_OPTIONS = WheelOptions(editable=True)
_NOT_LINKED = (loader.SOURCES, "py.typed")


class Developed(NamedTuple):
    folder: Path  # From where the packages can be imported.
    packages: list[str]
    python: str


def _require_loader(payload: Payload) -> None:
    """Refuses a package that could run a stale library, since only the loader would notice."""
    contents = payload.contents
    names = [library.path.name for library in filter(linkage.registers_ops, contents.binaries)]
    places = list(imports.find_direct_loads(contents, names))
    if places or not contents.records:
        where = f"{', '.join(places[:3])} loads" if places else "The package loads"
        raise TfopError(
            f"{where} an op library without tfop's loader, so nothing would notice an edit of "
            "its C++.",
            "List the library in the `ops` of an op_py_library, and write "
            '`from ._tfop_loader import load` and `load("NAME.so")` in that package.',
        )


def _plan_links(payload: Payload, files: Path) -> dict[Path, Path]:
    """Returns where each built file below `files` is linked, and the file that the link names."""
    manifest, links = payload.manifest, {}
    prefix = stage.read_prefix(manifest)
    for path in list_files(files):
        inside = path.relative_to(files).as_posix()
        place = payload.workspace / (inside if inside in manifest.files else prefix + inside)
        is_source = (
            path.is_symlink() or str(place.relative_to(payload.workspace)) in manifest.sources
        )
        if marks.is_develop_link(place) or not (is_source or path.name in _NOT_LINKED):
            links[place] = payload.locate_editable() / inside
    return links


def _require_free(links: dict[Path, Path]) -> None:
    for place in links:
        if os.path.lexists(place) and not marks.is_develop_link(place):
            raise TfopError(
                f"{place} exists, and Bazel builds a file of that name too.",
                "If it is left from an earlier build, delete it. Otherwise rename one of the two.",
            )


def _hide_from_git(root: Path, places: Sequence[Path]) -> None:
    """Lists the links in the clone's own exclude file, which is never committed."""

    def run_git(*words: str) -> list[str]:
        result = process.run(["git", *words], fix="Install git.", cwd=str(root))
        return [] if result.code else result.output.splitlines()

    question = ["rev-parse", "--show-toplevel", "--git-path", "info/exclude"]
    if shutil.which("git") and (answer := run_git(*question)):
        top, file = Path(answer[-2]), root / answer[-1]
        names = (place.relative_to(top).as_posix() for place in places if top in place.parents)
        patterns = ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in names]
        known = textfiles.read_text(file).splitlines()
        if lines := "".join(f"{pattern}\n" for pattern in patterns if pattern not in known):
            file.parent.mkdir(exist_ok=True)
            write.replace_file(
                file, textfiles.add_lines(textfiles.read_bytes(file), lines, file.name)
            )


def _replace_links(root: Path, listing: Path, links: dict[Path, Path]) -> None:
    """Makes the links, and removes those that `listing` names from the last time."""
    old = (root / name for name in json.loads(textfiles.read_text(listing) or "[]"))
    for place in filter(marks.is_develop_link, set(old) - set(links)):
        place.unlink()
    names = [os.path.relpath(place, root) for place in links]
    write.replace_file(listing, json.dumps(names).encode())
    for place, file in links.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        write.link(place, os.path.relpath(file, place.parent.resolve()))


@translate_os_errors()
def develop(workspace: str | None, settings: Settings, configs: Sequence[str]) -> Developed:
    """Builds the workspace's op_wheel with these Bazel configs, and links what was built."""
    root = repository.find_root(workspace)
    request = choices.resolve(settings, root)
    request.report_remembered()
    bazel_options = [f"--config={name}" for name in configs]
    with bazel_build.build_payloads(root, [request], _OPTIONS, bazel_options) as built:
        [payload], scratch = built
        _require_loader(payload)
        installed = payload.locate_editable()
        with locks.lock_folder(root):
            packager.write_wheel([payload], scratch, scratch / "unused", _OPTIONS)
            links = _plan_links(payload, installed)
            _require_free(links)
            _replace_links(root, installed.with_name(f"{installed.name}.links.json"), links)
            _hide_from_git(root, list(links))
    packages = {
        record.relative_to(payload.contents.root).parts[0] for record in payload.contents.records
    }
    folder = root / stage.read_prefix(payload.manifest)
    return Developed(folder, sorted(packages), payload.target.python)
