"""Finds the start of a source file that a precompiled header can stand for.

The preamble is the file's own first directives, in their order: its macros, then its includes of
TensorFlow and the system. Reading them ahead of the file therefore changes nothing.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(/\*.*?\*/|//[^\n]*)', re.S)
_INCLUDE = re.compile(r'#\s*include\s*(["<])([^">]+)[">]')
_DEFINE = re.compile(r"#\s*define\s+(\w+)(.*)")
_GUARD = re.compile(r"#\s*(?:ifndef\s+(\w+)|pragma\s+once)")
# The costly headers. Ending at the last of them lets more files share a preamble.
_COSTLY = re.compile(r"framework/(op|op_kernel|shape_inference|common_shape_fns)\.h")
_MAX_DEPTH = 4


def _lines(path: str) -> list[str]:
    text = Path(path).read_text("utf-8-sig", errors="surrogateescape").replace("\\\n", "")
    text = _COMMENT.sub(lambda found: " " if found[1] else found[0], text)
    return [line.strip() for line in text.split("\n") if line.strip()]


def _directives(path: str, quoted: list[str], angled: list[str], depth: int = 0) -> list[str]:
    lines = _lines(path)
    found = []
    if depth and lines and (guard := _GUARD.fullmatch(lines[0])):
        lines = lines[1:]
        own = _DEFINE.fullmatch(lines[0]) if lines else None
        if guard[1] and not (own and own[1] == guard[1]):
            return []
        if guard[1]:
            found.append(f"#guard {guard[1]}")
            lines = lines[1:]
    for line in lines:
        if include := _INCLUDE.fullmatch(line):
            folders = [os.path.dirname(path), *quoted] if include[1] == '"' else []
            places = (os.path.join(folder, include[2]) for folder in folders + angled)
            if local := next(filter(os.path.isfile, places), None):
                # The user's own header changes often. Only its own preamble can join, and since
                # its other lines come next, nothing after it can.
                deeper = _directives(local, quoted, angled, depth + 1) if depth < _MAX_DEPTH else []
                return found + deeper
        elif not _DEFINE.fullmatch(line):
            break
        found.append(line)
    return found


def find(source: str, quoted: list[str], angled: list[str]) -> str:
    """Returns the text to precompile, or nothing. The folders are those of -iquote and -I."""
    lines = _directives(source, quoted, angled)
    costly = [i for i, line in enumerate(lines) if _INCLUDE.match(line) and _COSTLY.search(line)]
    lines = lines[: costly[-1] + 1] if costly else []
    # A header's guard is set for its includes to see, and unset for the header to be read.
    guards = [line.split()[1] for line in lines if line.startswith("#guard ")]
    lines = [line.replace("#guard ", "#define ", 1) for line in lines]
    return "".join(f"{line}\n" for line in lines + [f"#undef {guard}" for guard in guards])
