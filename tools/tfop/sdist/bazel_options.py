"""Tells the Bazel options that belong to a project from those of one person or one team."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tfop.errors import InputError
from tfop.util import bazelrc, quoting

# These say from where Bazel downloads. Behind a mirror, it cannot analyse anything without them.
_DOWNLOAD_OPTION = bazelrc.compile_option(
    r"registry|distdir|repository_cache|vendor_dir"
    r"|(?:experimental_)?(?:credential_helper|downloader_config)"
)
_STATUS_OPTION = bazelrc.compile_option("workspace_status_command")


class Shared(NamedTuple):
    text: str  # One rc file, with no imports but that of tfop's own options.
    files: list[Path]  # The project's files that went into it.


def _list_personal_lines(file: Path, root: Path, seen: set[Path]) -> Iterator[str]:
    """Yields what Bazel needs of a personal file to start and to download, and nothing else."""
    seen.add(file)
    for line in bazelrc.read_lines(file) if os.access(file, os.R_OK) else []:
        command = next(iter(bazelrc.split_words(line)), "")
        if found := bazelrc.parse_import(line, root):
            if found.path not in seen:
                yield from _list_personal_lines(found.path, root, seen)
        elif command == "startup":
            yield line
        elif command in ("build", "common"):
            code = bazelrc.strip_comments(line)
            yield from (f"common {option}" for option in _DOWNLOAD_OPTION.findall(code))


def collect(root: Path, generated: Path, is_published: Callable[[Path], bool]) -> Shared:
    """Returns the options with which a stranger would build the project at `root`.

    Bazel can be told to skip the home folder's file, but not a `try-import`. So the imports are
    resolved here. An optional file that `is_published` reaches every stranger, and so it counts.
    `generated` is the folder that stands in for .tfop.
    """
    files: list[Path] = []

    def expand(file: Path, importers: list[Path]) -> Iterator[str]:
        files.append(file)
        for line in bazelrc.read_lines(file):
            found = bazelrc.parse_import(line, root)
            if bazelrc.imports_tfop(line):
                yield f"import {quoting.quote_rc(str(generated / 'bazelrc'))}"
            elif not found or found.path in importers:  # Bazel itself reports a loop.
                yield line
            elif found.is_optional and not is_published(found.path):
                yield from _list_personal_lines(found.path, root, set())
            elif not found.path.is_relative_to(root):
                raise InputError(
                    f"{file.relative_to(root)} imports {found.path}, which lies outside the "
                    "project, so Bazel would not start in the sdist.",
                    "Move that file into the project. If its options are personal, write "
                    "`try-import`.",
                )
            elif found.path.is_file():
                yield from expand(found.path, [*importers, file])
            else:
                yield line  # And a file that is missing.

    lines = [
        *_list_personal_lines(Path("/etc/bazel.bazelrc"), root, set()),
        *expand(root / ".bazelrc", []),
        *_list_personal_lines(Path.home() / ".bazelrc", root, set()),
    ]
    return Shared("\n".join([*lines, ""]), files)


def list_status_scripts(text: str, root: Path) -> list[Path]:
    """Returns the project's files that --workspace_status_command runs. No query shows those."""
    options = " ".join(_STATUS_OPTION.findall(bazelrc.strip_comments(text)))
    words = re.split(r"""[\s="']+""", options.replace("%workspace%/", ""))
    paths = (Path(os.path.normpath(root / word)) for word in words)
    return [path for path in paths if path.is_relative_to(root) and path.is_file()]
