"""Tells the Bazel options that belong to a project from those of one person or one team."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tfop.errors import InputError
from tfop.plan.workspace_files import IMPORT
from tfop.util import quoting
from tfop.workspace import rc_files


def _compile_option(names: str) -> re.Pattern[str]:
    """Returns a pattern for an option of these names with its value, however that is quoted."""
    option = f"--(?:{names})"
    return re.compile(rf"""(?<!\S)(?:{option}(?:=|[ \t]+)|(?=["']{option}=)){rc_files.WORD}""")


# These name a team's servers, or log in there. None of them changes an output.
_SERVER_OPTION = _compile_option(
    r"jobs|bes_(?:backend|header|results_url)|(?:experimental_)?remote_downloader"
    r"|remote_(?:cache|executor|instance_name|proxy|(?:cache_|downloader_|exec_)?header)"
)
# These say from where Bazel downloads. Behind a mirror, it cannot analyse anything without them.
_DOWNLOAD_OPTION = _compile_option(
    r"registry|distdir|repository_cache|vendor_dir"
    r"|(?:experimental_)?(?:credential_helper|downloader_config)"
)
_EMPTY_CONFIG = re.compile(r"\s*[\w-]+:\S+(?=\s*(#|$))")
_LOGICAL_LINE = re.compile(r"(?:\\\r?\n|.)+")


class Shared(NamedTuple):
    text: str  # One rc file, with no imports but that of tfop's own options.
    files: list[Path]  # The project's files that went into it.


def _drop_from_line(match: re.Match[str]) -> str:
    line, count = _SERVER_OPTION.subn("", rc_files.join_continued(match[0]))
    if not count:
        return match[0]
    # Bazel refuses a --config that no line gives an option, so one that changes nothing stays.
    empty = _EMPTY_CONFIG.match(line)
    return f"{empty[0]} --color=auto{line[empty.end() :]}" if empty else line


def drop_servers(data: bytes) -> bytes:
    """Returns a bazelrc without its remote cache and build farm, which a stranger cannot reach."""
    return os.fsencode(_LOGICAL_LINE.sub(_drop_from_line, os.fsdecode(data)))


def _list_personal_lines(file: Path, root: Path, seen: set[Path]) -> Iterator[str]:
    """Yields what Bazel needs of a personal file to start and to download, and nothing else."""
    seen.add(file)
    for line in rc_files.read_lines(file) if os.access(file, os.R_OK) else []:
        command = next(iter(line.split()), "")
        if found := rc_files.parse_import(line, root):
            if found.path not in seen:
                yield from _list_personal_lines(found.path, root, seen)
        elif command == "startup":
            yield line
        elif command in ("build", "common"):
            code = re.sub(r"\s#.*", "", line)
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
        for line in rc_files.read_lines(file):
            found = rc_files.parse_import(line, root)
            if IMPORT.match(line):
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
