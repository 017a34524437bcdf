"""Reads bazelrc files as Bazel does: their lines, words, comments, options and imports.

Bazel first joins each line that ends with a backslash to the next. It then splits a line into words
at white space. Quotes of either kind keep a word together, a backslash protects the next character
even inside quotes, and any other `#` starts a comment. The first word is a command such as `build`,
a named config such as `build:asan`, or `import` or `try-import`.

This module knows only that grammar. Which options matter is for its callers to say.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.errors import InputError
from tfop.util import marks, textfiles

# A word is a row of these: a quoted text, a protected character or a plain one.
_PIECE = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\\[^\r\n]|[^\s"'\\#])"""
_CONTINUATION = r"\\\r?\n"
_GAP = rf"(?:[ \t]|{_CONTINUATION})+"
_TFOPS_IMPORT = rf"(?m)^\s*(try-)?import\s[^#\n]*{re.escape(marks.FOLDER)}/bazelrc\b.*"
EQUALS = r"(?:=|[ \t]+)"  # What stands between an option's name and its value.


class Import(NamedTuple):
    path: Path
    is_optional: bool  # Whether it is a `try-import`.


def has_byte_order_mark(root: Path) -> bool:
    """Returns whether a workspace's .bazelrc has one. Refuses a file that Bazel cannot read."""
    mark, body = textfiles.split_mark(textfiles.read_bytes(root / ".bazelrc"), ".bazelrc")
    if b"\r" in body.rstrip() and b"\n" not in body:
        raise InputError(
            ".bazelrc ends its lines with CR alone, which Bazel cannot read.",
            "Save it as UTF-8, with LF or CRLF.",
        )
    return bool(mark)


def join_continued(text: str) -> str:
    """Joins each line that ends with a backslash to the next."""
    return re.sub(_CONTINUATION, "", text)


def read_lines(path: Path) -> list[str]:
    """Returns a file's lines as Bazel sees them, or none if there is no such file."""
    return join_continued(os.fsdecode(textfiles.read_bytes(path))).split("\n")


def edit_lines(data: bytes, edit: Callable[[str], str]) -> bytes:
    """Edits each line of a file. `edit` gets it as written, with its continuations and its end."""
    lines = re.findall(rf"(?:{_CONTINUATION}|[^\n])*\n?", os.fsdecode(data))
    return os.fsencode("".join(map(edit, lines)))


def strip_comments(text: str) -> str:
    return re.sub(rf"({_PIECE}+)|#.*", r"\1", text)


def split_words(line: str) -> list[str]:
    """Returns the words of a line, without their quotes."""

    def unquote(piece: str) -> str:
        if piece[0] in "\"'":
            piece = piece[1:-1]
        return re.sub(r"\\(.)", r"\1", piece)

    words = re.findall(f"{_PIECE}+", strip_comments(line))
    return ["".join(map(unquote, re.findall(_PIECE, word))) for word in words]


def list_configs(text: str) -> set[str]:
    """Returns the named configs to which a text gives options."""
    return set(re.findall(r"(?m)^\s*\w+:([\w-]+)\s", text))


def compile_option(names: str) -> re.Pattern[str]:
    """Returns a pattern for an option of these names with its value, however that is quoted.

    It finds one in a comment too.
    """
    option = f"--(?:{names})"
    return re.compile(rf"""(?<!\S)(?:{option}{EQUALS}|(?=["']{option}=)){_PIECE}*""")


def drop_options(line: str, starts: Sequence[str]) -> str:
    """Drops from a line each option whose start matches one of the patterns.

    It drops the words that a pattern reaches into. So the pattern of an option that takes a value
    must match the start of that value, and a switch keeps the word that follows it. All else stays
    as it is written. Of a line that loses its last option, only the comment stays.
    """
    start, reach = re.compile("|".join(starts)), 0

    def keep_or_drop(match: re.Match[str]) -> str:
        nonlocal reach
        if not match["word"]:
            return match[0]
        if option := start.match(line, match.start("word")):
            reach = option.end()
        return "" if match.start("word") < reach else match[0]

    # A comment or another word is taken whole, since it may hold such an option in its text.
    new = re.sub(rf"{_GAP}(?P<word>{_PIECE}+)|#.*|{_PIECE}+", keep_or_drop, line)
    emptied = re.fullmatch(rf"\s*[\w:-]+(?:\s|{_CONTINUATION})*(#[^\n]*\n?)?", new)
    if emptied and new != line:
        return emptied[1] or ""
    return new


def parse_import(line: str, root: Path) -> Import | None:
    """Returns what a line imports in the workspace at `root`, if it is an import."""
    words = split_words(line)
    if len(words) < 2 or words[0] not in ("import", "try-import"):
        return None
    path = root / words[1].removeprefix("%workspace%/")
    return Import(Path(os.path.normpath(path)), words[0] == "try-import")


def list_files(root: Path, starts: Sequence[str]) -> list[Path]:
    """Returns rc files, and the project's files that they import or try to."""
    files = [root / name for name in starts]
    for file in files:
        imports = filter(None, (parse_import(line, root) for line in read_lines(file)))
        paths = {found.path for found in imports if found.path.is_relative_to(root)}
        files += sorted(paths - set(files))
    return files


def imports_tfop(text: str) -> bool:
    """Returns whether a line of the text imports the options that tfop generates."""
    return bool(re.search(_TFOPS_IMPORT, text))


def replace_tfops_import(data: bytes, line: str) -> bytes:
    """Returns a file with `line` in the place of each import of tfop's options."""
    return os.fsencode(re.sub(_TFOPS_IMPORT, lambda _: line, os.fsdecode(data)))
