r"""The kinds of error that the doctor knows by their words. They are the files in kinds/.

A `[[kind]]` has a `code`, a `cause`, an `example`, and a `fix` unless the code's usual one serves.
It is found by any of its `texts`, in which

- white space does not matter, so that a line may be wrapped anywhere;
- `{name}` is a name or a path, which the cause and the fix may repeat;
- `{name:REGEX}` is one of that form, and `{_:REGEX}` is matched and dropped;
- `…` is up to 400 characters of anything.

`absent = "REGEX"` stands for the texts of each compiler about a missing header of that form. One of
`when` must be in the log too, and none of `unless`. Where two kinds fit, the first one counts.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tfop.util import textfiles

_HOLE = re.compile(r"(…|\{(?:name|_)(?::(?:[^{}]|\{[\d,]+\})+)?\})")
_NAME = r"[\w./@+>-]{1,300}"
_ABSENT = [
    "error: {name:%s}: No such file",
    "error: '{name:%s}' file not found",
    "Cannot open include file: '{name:%s}'",
    'cannot open source file "{name:%s}"',
]
_BEFORE, _AFTER = 320, 900  # How far a text may reach from its longest fixed words.
_PLACES = 40  # How many different places of one text are read, from each end of the log.
_STEPS = 2000  # And how many at most, if they repeat.


@dataclass(frozen=True)
class Kind:
    stage: str
    cause: str
    example: str
    code: str = ""  # None for what is harmless.
    fix: str = ""
    texts: Sequence[str] = ()
    absent: str = ""
    when: Sequence[str] = ()
    unless: Sequence[str] = ()


class Hit(NamedTuple):
    kind: Kind
    names: list[str]


@functools.cache
def kinds() -> list[Kind]:
    return [
        Kind(path.stem.partition("-")[2], **entry)
        for path in sorted(Path(__file__).with_name("kinds").glob("*.toml"))
        for entry in textfiles.read_toml(path)["kind"]
    ]


def _compiled(text: str, space: str) -> tuple[str, re.Pattern[str]]:
    """Returns the longest fixed words, and the pattern. `space` is what a space has become."""
    pieces, pattern = _HOLE.split(text), ""
    for fixed, hole in itertools.zip_longest(pieces[::2], pieces[1::2], fillvalue=""):
        pattern += (space and " ?").join(map(re.escape, fixed.split(" ")))
        label, _, form = hole[1:-1].partition(":")
        form = form.replace(" ", space) or _NAME
        if hole:
            pattern += ".{0,400}?" if hole == "…" else f"({'?:' * (label == '_')}{form})"
    return max(pieces[::2], key=len).strip().replace(" ", space), re.compile(pattern)


def _places(log: str, anchor: str) -> Iterator[int]:
    """Yields where the anchor is, less repeats, from both ends. That bounds the time of any log."""
    seen: set[str] = set()
    for is_forward in (True, False):
        place, most = log.find(anchor) if is_forward else log.rfind(anchor), len(seen) + _PLACES
        for _ in range(_STEPS):
            if place < 0 or len(seen) == most:
                break
            near = log[max(place - 80, 0) : place + len(anchor) + 80]
            if near not in seen:
                seen.add(near)
                yield place
            place = log.find(anchor, place + 1) if is_forward else log.rfind(anchor, 0, place)
        if not seen:
            return


def _matches(log: str, text: str, space: str) -> Iterator[re.Match[str]]:
    anchor, pattern = _compiled(text, space)
    for place in _places(log, anchor):
        for match in pattern.finditer(log, max(place - _BEFORE, 0), place + _AFTER):
            if match.start() <= place < match.end():
                yield match


def _texts(kind: Kind) -> Sequence[str]:
    return [each % kind.absent for each in _ABSENT] if kind.absent else kind.texts


def _hits(log: str, space: str, candidates: list[Kind]) -> list[Hit]:
    hits: list[Hit] = []
    taken: list[tuple[int, int]] = []
    for kind in candidates:
        found = [
            match
            for text in _texts(kind)
            for match in _matches(log, text, space)
            if not any(start < match.end() and match.start() < end for start, end in taken)
        ]
        if not found or any(each.replace(" ", space) in log for each in kind.unless):
            continue
        if not kind.when or any(each.replace(" ", space) in log for each in kind.when):
            taken += [match.span() for match in found]
            hits.append(Hit(kind, list(dict.fromkeys(each[1] for each in found if each.lastindex))))
    return hits


def find(log: str) -> list[Hit]:
    """Returns the kinds that the log holds, in the order of their stages."""
    words = log.split()
    hits = _hits("".join(words), "", kinds())
    # Without spaces, a name runs into the words around it. So they are read again with them.
    spaced = _hits(" ".join(words), " ", [hit.kind for hit in hits])
    names = {id(hit.kind): hit.names for hit in spaced}
    return [Hit(hit.kind, names.get(id(hit.kind)) or hit.names) for hit in hits]
