"""Splits what a compiler's `-E` prints at the first line of the source's own code."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# The preprocessor's line marker: a path, and flags. 1 enters a file, and 3 marks a system header.
_MARKER = re.compile(rb'\n# \d+ "(.*)"(.*)')
# Two headers of glibc spell each of these differently, and the one that is read first declares it.
_SPELT_TWICE = re.compile(
    rb"typedef [\w ]+ int(8|16|32|64|ptr)_t( __attribute__ \(.*\))?;"
    rb"|extern int lockf(64)? \(int __fd, int __cmd, (__)?off(64)?_t __len\) ?;"
)
_OF_TENSORFLOW = re.compile(rb"/tensorflow/(core|compiler)/[\w/]+\.(pb\.)?h$")
# Eigen repeats these for each of its headers that is included from outside. They change no code.
_WARNINGS = (b"#pragma clang diagnostic ", b"#pragma GCC diagnostic ")


class Preprocessed(NamedTuple):
    """The pieces of text between the line markers, and the files behind them.

    Only a piece's lines count, without indentation and blanks. But most pieces are the same in two
    runs, and comparing those whole saves splitting megabytes into lines.
    """

    library_texts: list[bytes]  # Those of library headers, up to the first piece of own code.
    foreign_texts: list[bytes]  # The last of those, from the first header of a third party on.
    library_files: set[bytes]  # The headers that were entered up to there.
    own_texts: list[bytes]  # That piece, and all that follow.


def _list_lines(texts: Iterable[bytes]) -> list[bytes]:
    return list(filter(None, map(bytes.strip, b"\n".join(texts).split(b"\n"))))


def parse(output: bytes, repository: bytes) -> Preprocessed:
    """Splits the output. A library header is a system header, or one in `repository`."""
    fields = _MARKER.split(b"\n" + output)
    paths, flags, texts = fields[1::3], fields[2::3], fields[3::3]
    libraries: set[bytes] = set()
    own = foreign = len(paths)  # Where own code starts, and the code of a third party.
    is_foreign = False
    for index, path in enumerate(paths):
        if flags[index].startswith(b" 1 3") and path.startswith((b"/", repository)):
            libraries.add(path)
            if paths[index - 1] not in libraries:  # The source's own files include it.
                is_foreign = not _OF_TENSORFLOW.search(path)
        if texts[index] and not texts[index].isspace():
            if path not in libraries:
                own = index
                break
            foreign = min(foreign, index) if is_foreign else foreign
    return Preprocessed(texts[:own], texts[foreign:own], libraries, texts[own:])


def _is_noise(line: bytes) -> bool:
    """Returns whether a line may come or go with the order of the headers, and means nothing."""
    return line.startswith(_WARNINGS) or bool(_SPELT_TWICE.fullmatch(line))


def _read_backwards(texts: list[bytes]) -> Iterator[bytes]:
    lines = (line for text in reversed(texts) for line in reversed(_list_lines([text])))
    return itertools.filterfalse(_is_noise, lines)


def ends_with(texts: list[bytes], last: list[bytes]) -> bool:
    """Returns whether a run printed exactly the library text `last` at its end."""
    found = _read_backwards(texts)
    return all(line == next(found, None) for line in _read_backwards(last))


def are_equal(first: list[bytes], second: list[bytes]) -> bool:
    """Returns whether two runs printed the same lines, in the same order."""
    return first == second or _list_lines(first) == _list_lines(second)


def have_same_lines(first: list[bytes], second: list[bytes]) -> bool:
    """Returns whether two runs printed the same library text, in whatever order."""
    ours, theirs = Counter(first), Counter(second)
    only_ours = Counter(_list_lines((ours - theirs).elements()))
    only_theirs = Counter(_list_lines((theirs - ours).elements()))
    return all(_is_noise(line) for line, _ in only_ours.items() ^ only_theirs.items())
