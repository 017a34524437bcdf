"""Decides whether a source means the same after the precompiled header as it does alone.

The precompiled header holds more of TensorFlow's headers than most sources include, and comes
before their first line. So the source is preprocessed without it, and that text gets two checks:

- Each line from a file that the precompiled header also holds must be the same there.
- The rest is the source's own text. It must not use a macro or a name to which the header's further
  lines would give another meaning, as a closer overload of a function would.

Any doubt is an objection, and the source is then compiled without the header.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator

from . import declarations, translation
from .declarations import STRING, WORD, Declaration
from .translation import DIRECTIVE, Description, Piece

_USE = re.compile(
    rf"{STRING}|\n#.*|(?:\.|->)\s*\w+|(?:(?P<scope>\w+)::)?(?P<name>\w+\b(?!::)|[-+*/%^&|~!=<>]+)"
    r"|(?P<outer>\w+)"
)
# C and C++ promise that their own headers work in any order.
_STANDARD = re.compile(r"/proc/self/fd/|/(?:.*/)?(?:c\+\+|lib/clang|lib/gcc|bits|sys|linux)/")
# Line markers, and the stand-ins for clang's __has_feature that the first library to ask defines.
_IDLE = re.compile(r"# |#(?:define|undef) \w*(?:_has_[a-z]|_HAVE_FEATURE)")
_PRAGMA = re.compile(r"\n#pragma (?!once|(?:GCC|clang) (?:diagnostic|system_header)).*")


def _inode(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _is_of_c(path: str) -> bool:
    return "/c++/" not in path and bool(_STANDARD.match(path) or path.startswith("/usr/include/"))


class _Comparison:
    def __init__(self, text: str, header: Description, home: str) -> None:
        self._text, self._header, self._home = text, header, home
        self._parts = translation.pieces(text)
        self._seen: set[str] = set()  # The header's lines that the source has read so far.
        self._known = functools.cache(header.declarations)
        self._code = functools.cache(lambda path: translation.code_of(path).split("\n"))
        # One file may be reached through several links.
        inodes, listed = set(map(_inode, header.files)), set(header.files)
        paths = {part.path for part in self._parts if not translation.is_predefined(part)}
        others = {path for path in paths - listed if _inode(path) not in inodes}
        self._own = {path for path in others if not _STANDARD.match(path)}
        self._shared = paths - others
        texts = dict.fromkeys(self._own, "")
        for part in (each for each in self._parts if each.path in self._own):
            texts[part.path] += self._of(part)
        own_text = "".join(self._of(part) for part in self._parts if part.path in self._own)
        self._declared: dict[str, list[Declaration]] = {}
        self._declare(own_text)
        # The namespaces that a name without a scope may be looked up in.
        users = "".join(text for path, text in texts.items() if not self._is_library(path))
        self._everywhere = {*header.imported, *declarations.imported(own_text)}
        self._around = {
            path: {"", *declarations.opened(text if self._is_library(path) else users)}
            for path, text in texts.items()
        }

    def _declare(self, text: str) -> None:
        for each in declarations.find(f"\n{text}\n"):
            self._declared.setdefault(each.name, []).append(each)

    def _of(self, part: Piece) -> str:
        return self._text[part.start : part.end]

    def _is_library(self, path: str) -> bool:
        return path.startswith(("/", self._home))

    def _written(self, index: int) -> set[str]:
        """Returns the words of a piece as they were typed, those in #if lines too."""
        part = self._parts[index]
        resumed = next((each for each in self._parts[index + 1 :] if each.path == part.path), None)
        last = resumed.line - 1 if resumed and not resumed.is_new else None
        return set(WORD.findall("\n".join(self._code(part.path)[max(part.line - 1, 0) : last])))

    def _macro_differs(self, word: str, place: int) -> bool:
        """Returns whether the header defines `word` otherwise than the source has it at `place`."""
        lines = self._header.directives(word)
        if len(set(lines)) <= 1:
            return any(
                line.startswith("#define") and line not in self._seen for line in lines
            ) and (word not in self._header.predefined)
        found, last = max((self._text.rfind(f"\n{line}\n", 0, place + 1), line) for line in lines)
        now, then = (line if line.startswith("#define") else "" for line in (last, lines[-1]))
        return (now if found >= 0 else "") != then

    def _could_be_called(self, overload: Declaration, searched: set[str], words: set[str]) -> bool:
        """Returns whether a call in the source could pick an overload that only the header has.

        The source must know the overload's types, and C++ must look in its namespace: because the
        call does, or because an argument's type is from there.
        """
        types = {
            word: [d for d in self._known(word) if d.kind == "type"] for word in overload.words
        }
        if any(each and not any(d.line in self._seen for d in each) for each in types.values()):
            return False
        near = {
            word for word in types if any(d.namespace == overload.namespace for d in types[word])
        }
        if WORD.match(overload.name):
            return overload.namespace in searched or bool(near)
        return bool(near & words)

    def _name_differs(self, name: str, searched: set[str], words: set[str]) -> bool:
        """Returns whether a declaration that only the header has could take the name's place."""
        known = self._known(name)
        rivals = [each for each in known if each.line in self._seen] + self._declared.get(name, [])
        if not rivals and WORD.match(name):
            return False  # It is a local name.
        # In one namespace, two types or values of one name are the same, or a compile error.
        homes = {each.namespace for each in rivals}
        is_function = any(each.kind == "overload" for each in rivals)
        return any(
            self._could_be_called(each, searched, words)
            if each.kind == "overload" or (each.kind == "using" and is_function)
            else each.namespace in searched - homes
            for each in known
            if each.line not in self._seen
        )

    def _own_objections(self, index: int) -> Iterator[str]:
        """Yields the macros and names in a piece of own text whose meaning the header changes."""
        part, written = self._parts[index], self._written(index)
        found = [each.group("scope", "name", "outer") for each in _USE.finditer(self._of(part))]
        uses = {(scope or "", name or outer) for scope, name, outer in found if name or outer}
        uses |= {("", scope) for scope, _, _ in found if scope}
        words = {name for _, name in uses}
        if "__COUNTER__" in written and not self._is_library(part.path):
            yield f"{part.path} uses __COUNTER__"
        for word in sorted(words | written):
            if self._macro_differs(word, part.start):
                yield f"{part.path} uses {word}, which the header has as another macro"
        for scope, name in sorted(uses):
            if WORD.match(name) or not self._is_library(part.path):
                searched = self._everywhere | ({scope} if scope else self._around[part.path])
                if self._name_differs(name, searched, words):
                    yield f"{part.path} uses {name}, which the header declares once more"

    def _influences(self, part: Piece) -> Iterator[str]:
        """Yields what a piece of the source's own does to headers that are read after it."""
        text, is_library = self._of(part), self._is_library(part.path)
        for line, name in DIRECTIVE.findall(text):
            if self._header.mentions(name) and not (is_library and line in self._header.lines):
                yield f"sets {name}"
        if not is_library:
            yield from (f"has {line.strip()}" for line in _PRAGMA.findall(text))
            for each in declarations.find(text + "\n"):
                if each.kind == "overload" and self._known(each.name):
                    yield f"overloads {each.name}"

    def objections(self) -> Iterator[str]:
        mine, theirs = translation.predefined(self._text, self._parts), self._header.predefined
        for name in sorted(mine.keys() | theirs.keys()):
            is_read = name in theirs or name.startswith("_") or self._header.mentions(name)
            if mine.get(name) != theirs.get(name) and is_read:
                yield f"its options set {name} otherwise"
        influence, depth = "", 0
        for index, part in enumerate(self._parts):
            if part.path in self._own:
                if part.is_new and self._parts[index - 1].path in self._shared:
                    yield f"{self._parts[index - 1].path} includes {part.path}, unlike the header"
                yield from self._own_objections(index)
                found = (f"{part.path} {each}" for each in self._influences(part))
                influence = influence or next(found, "")
                if not self._is_library(part.path):
                    bare = re.sub(rf"{STRING}|\n#.*", "", self._of(part))
                    depth += bare.count("{") - bare.count("}")
            elif part.path in self._shared:
                if influence or depth:
                    yield f"{influence or 'a brace is open'} before {part.path}"
                lines = set(self._of(part).split("\n"))
                odd = [line for line in lines - self._header.lines if not _IDLE.match(line)]
                if odd and _is_of_c(part.path):
                    self._declare("\n".join(odd))  # Whichever header comes first has a typedef.
                elif odd:
                    yield f"it reads {part.path} otherwise than the header"
                self._seen |= lines
        if len(self._seen) < len(self._header.lines) / 4:
            yield "it includes too little of the header to gain"


def objection(text: str, header: Description, home: str) -> str | None:
    """Returns why the preprocessed source cannot take the header. Libraries lie below `home`."""
    return next(_Comparison(text, header, home).objections(), None)
