"""Finds the errors in a log that the catalogue knows by their words."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfop.binary import tensorflow_names
from tfop.catalogue import entries

_HOLE = re.compile(r"(…|\{(?:in_)?tf\}|\{(?:name|_)(?::(?:[^{}]|\{[\d,]+\})+)?\})")
_NAME = r"[\w./@+>-]{1,300}"
_NAMESPACES = "|".join(tensorflow_names.API_NAMESPACES)
_FOLDERS = "|".join(folder.rpartition("/")[2] for folder in tensorflow_names.HEADER_FOLDERS)
_FORMS = {
    "name": _NAME,
    "_": _NAME,
    # For a type's alias, gcc and clang print the real name after "aka".
    "tf": r"(?:[\w: ]{1,80}' [({]aka ')?(?:const |class |struct )*(?:::)?"
    rf"(?:{_NAMESPACES})(?:::\w+){{0,4}}",
    "in_tf": rf"(?:{_FOLDERS})[/\\][\w/\\.+-]{{0,200}}\.(?:h|inc)"
    r"[:(][\d:,)]{1,20} error:",
}
_BEFORE, _AFTER = 320, 900  # How far a text may reach from its longest fixed words.
_PLACES = 20  # How many different places of one text are read, from each end of the log.
_STEPS = 5000  # And how many at most, if they repeat.


class Hit(NamedTuple):
    entry: entries.Entry
    names: list[str]  # What stands in the log where the entry's text has `{name}`.


class _Pattern(NamedTuple):
    anchor: bytes  # Its longest fixed words, which a plain search finds quickly.
    expression: re.Pattern[bytes]


@functools.cache
def _compile(text: str, space: str) -> _Pattern:
    """Compiles one of an entry's texts, for a log in which each space has become `space`."""
    pieces, expression = _HOLE.split(text), ""
    gap = " ?" if space else ""
    for fixed, hole in itertools.zip_longest(pieces[::2], pieces[1::2], fillvalue=""):
        expression += gap.join(map(re.escape, fixed.split(" ")))
        label, _, form = hole[1:-1].partition(":")
        if hole == "…":
            expression += ".{0,400}?"
        elif hole:
            form = (form or _FORMS[label]).replace(" ", space).replace(r"[\w", r"[\x80-\xff\w")
            expression += f"({form})" if label == "name" else f"(?:{form})"
    anchor = max(pieces[::2], key=len).strip().replace(" ", space)
    return _Pattern(anchor.encode(), re.compile(expression.encode()))


def _find_places(log: bytes, anchor: bytes) -> list[int]:
    """Returns where the anchor is, less repeats, from both ends. That bounds any log's time."""
    places: dict[bytes, int] = {}
    for is_forward in (True, False):
        place, most = log.find(anchor) if is_forward else log.rfind(anchor), len(places) + _PLACES
        for _ in range(_STEPS):
            if place < 0:
                return sorted(places.values())
            if len(places) == most:
                break
            near = log[max(place - 80, 0) : place + len(anchor) + 80]
            places.setdefault(near.translate(None, b"0123456789"), place)  # Times differ.
            place = log.find(anchor, place + 1) if is_forward else log.rfind(anchor, 0, place)
    return sorted(places.values())


def _find_hits(words: list[bytes], space: str, known: list[entries.Entry]) -> list[Hit]:
    """Searches the log that consists of `words`, with `space` between them."""
    log = space.encode().join(words)
    find_places = functools.cache(functools.partial(_find_places, log))
    hits: list[Hit] = []
    earlier: list[_Pattern] = []  # Those of the hits so far.

    def holds_any(texts: Sequence[str]) -> bool:
        return any(text.replace(" ", space).encode() in log for text in texts)

    def match_near(pattern: _Pattern, place: int) -> Iterator[re.Match[bytes]]:
        start, end = max(place - _BEFORE, 0), place + _AFTER
        if log.find(pattern.anchor, start, end) >= 0:
            yield from pattern.expression.finditer(log, start, end)

    def is_taken(place: int, size: int) -> bool:
        others = (match for pattern in earlier for match in match_near(pattern, place))
        return any(match.start() < place + size and place < match.end() for match in others)

    for entry in known:
        patterns = [_compile(text, space) for text in entry.texts]
        matches = [
            match
            for pattern in patterns
            for place in find_places(pattern.anchor)
            for match in match_near(pattern, place)
            if match.start() <= place < match.end() and not is_taken(place, len(pattern.anchor))
        ]
        if matches and not holds_any(entry.unless) and (not entry.when or holds_any(entry.when)):
            earlier += patterns
            names = (match[1].decode(errors="replace") for match in matches if match.lastindex)
            hits.append(Hit(entry, list(dict.fromkeys(names))))
    return hits


def find(log: str) -> list[Hit]:
    """Returns the errors that the log holds, in the catalogue's order."""
    words = log.encode(errors="replace").split()
    hits = _find_hits(words, "", entries.list_log_entries())
    # Without spaces, a name runs into the words around it. So names are read again with them.
    named = [hit.entry for hit in hits if hit.names]
    names = {id(hit.entry): hit.names for hit in (_find_hits(words, " ", named) if named else [])}
    return [Hit(hit.entry, names.get(id(hit.entry)) or hit.names) for hit in hits]
