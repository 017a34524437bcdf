"""Reads a project's bazelrc files: their imports, and which of their options name servers."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.util import textfiles

# One word of a line, with its quotes and escapes.
WORD = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\\.|[^\s"'\\#])*"""
_IMPORT = re.compile(rf"\s*(try-)?import\s+({WORD})")
_QUOTING = re.compile(r"""\\(.)|["']""")
_EMPTY_CONFIG = re.compile(r"\s*[\w-]+:\S+(?=\s*(#|$))")
_LOGICAL_LINE = re.compile(r"(?:\\\r?\n|.)+")


def compile_option(names: str) -> re.Pattern[str]:
    """Returns a pattern for an option of these names with its value, however that is quoted."""
    option = f"--(?:{names})"
    return re.compile(rf"""(?<!\S)(?:{option}(?:=|[ \t]+)|(?=["']{option}=)){WORD}""")


# These name a team's servers, or log in there. None of them changes an output.
_SERVER_OPTION = compile_option(
    r"jobs|bes_(?:backend|header|results_url)|(?:experimental_)?remote_downloader"
    r"|remote_(?:cache|executor|instance_name|proxy|(?:cache_|downloader_|exec_)?header)"
)


class Import(NamedTuple):
    path: Path
    is_optional: bool  # Whether it is a `try-import`.


def join_continued(text: str) -> str:
    """Joins each line that ends with a backslash to the next, as Bazel does first."""
    return re.sub(r"\\\r?\n", "", text)


def read_lines(path: Path) -> list[str]:
    """Returns a file's lines as Bazel sees them, or none if there is no such file."""
    return join_continued(os.fsdecode(textfiles.read_bytes(path))).split("\n")


def parse_import(line: str, root: Path) -> Import | None:
    """Returns what a line imports in the workspace at `root`, if it is an import."""
    match = _IMPORT.match(line)
    if not match:
        return None
    name = _QUOTING.sub(r"\1", match[2]).removeprefix("%workspace%/")
    return Import(Path(os.path.normpath(root / name)), bool(match[1]))


def list_files(root: Path, starts: Sequence[str]) -> list[Path]:
    """Returns rc files, and the project's files that they import or try to."""
    files = [root / name for name in starts]
    for file in files:
        imports = filter(None, (parse_import(line, root) for line in read_lines(file)))
        paths = {found.path for found in imports if found.path.is_relative_to(root)}
        files += sorted(paths - set(files))
    return files


def _drop_from_line(match: re.Match[str]) -> str:
    line, count = _SERVER_OPTION.subn("", join_continued(match[0]))
    if not count:
        return match[0]
    # Bazel refuses a --config that no line gives an option, so one that changes nothing stays.
    empty = _EMPTY_CONFIG.match(line)
    return f"{empty[0]} --color=auto{line[empty.end() :]}" if empty else line


def drop_servers(data: bytes) -> bytes:
    """Returns a bazelrc without its remote cache and build farm, which a stranger cannot reach."""
    return os.fsencode(_LOGICAL_LINE.sub(_drop_from_line, os.fsdecode(data)))
