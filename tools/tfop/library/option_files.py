"""Finds the files that a compiler's or a linker's options name."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tfop.binary import static_libraries
from tfop.errors import InputError

# A word of a response file, as gcc and clang read it. Unlike in a shell, a backslash escapes any
# character, also between single quotes.
_QUOTED = r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\""""
_WORD = re.compile(rf"(?:{_QUOTED}|\\.|\S)+", re.DOTALL)


def _unquote(word: str) -> str:
    def replace(match: re.Match[str]) -> str:
        text = match[0] if match[0].startswith("\\") else match[0][1:-1]
        return re.sub(r"(?s)\\(.)", r"\1", text)

    return re.sub(rf"(?s)\\.|{_QUOTED}", replace, word)


def _read_words(name: str) -> list[str]:
    text = os.fsdecode(Path(name).read_bytes()).removeprefix("\ufeff")
    return list(map(_unquote, _WORD.findall(text)))


def expand(options: Sequence[str], within: tuple[str, ...] = ()) -> list[str]:
    """Replaces each @FILE by the options in that file, so that tfop sees what the compiler does."""
    words = []
    for word in options:
        if word.startswith("@") and os.path.isfile(word[1:]):
            real = os.path.realpath(word[1:])
            if real in within:
                raise InputError(f"{word[1:]} includes itself.", f"Remove {word} from that file.")
            words += expand(_read_words(word[1:]), (*within, real))
        else:
            words.append(word)
    return words


def list_named(options: Sequence[str]) -> list[str]:
    """Returns each file or folder that is a part of an option, also within response files.

    Neither gcc nor clang reports that it read a response file, a plugin, a specs file or a profile.
    So any part of an option counts if it exists, whatever the option means.
    """
    named: dict[str, None] = {}
    words = list(options)
    for word in words:  # The list grows by the words of each response file.
        parts = [word, word.partition("=")[2], *re.split("[,=]", word)]
        for part in parts + [re.sub("^(@|-[LT])", "", part) for part in parts]:
            if part not in named and os.path.exists(part):
                named[part] = None
                words += _read_words(part) if f"@{part}" in word and os.path.isfile(part) else []
    return list(named)


def list_archives(link: Sequence[str]) -> list[Path]:
    """Returns the archives that a link command names, by path or by -L and -l.

    The linker itself lists only those that it took something from.
    """
    words, named = expand(link), list(map(Path, list_named(link)))
    stems = [word[2:] or after for word, after in zip(words, [*words[1:], ""]) if word[:2] == "-l"]
    for stem in stems:
        names = [stem[1:]] if stem.startswith(":") else [f"lib{stem}.so", f"lib{stem}.a"]
        places = [folder / name for folder in named for name in names]
        named += [place for place in places if os.path.isfile(place)][:1]
    return list(dict.fromkeys(filter(static_libraries.is_archive, named)))
