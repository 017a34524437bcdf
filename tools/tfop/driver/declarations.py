"""Finds the names that preprocessed C++ declares outside classes and functions.

It reads braces and brackets, not grammar, and where in doubt it finds a name too many.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

STRING = r"""R"(?P<end>\w*)\((?s:.*?)\)(?P=end)"|"(?:\\.|[^"\\\n])*"|'(?:\\.[0-9a-f]*|[^'\\\n])'"""
WORD = re.compile(r"\b[A-Za-z_]\w*")
_DELIMITER = re.compile(rf"{STRING}|\n#.*|(?P<mark>[{{}};])")
_NOISE = re.compile(rf"{STRING}|\n#.*|\[\[.*?\]\]")
_TOKEN = re.compile(r"\n#.*|\w+")
_OPERATOR = re.compile(r"(?<!::)\boperator\s*([^\w\s(]+)\s*[(<]")
_NAME = re.compile(r"(?<![:\w])([A-Za-z_]\w*)\s*(?=(@?\s*[$]|@\s*(?::(?!:)|$))|[\[,=]|:(?!:)|$)")
_KEYWORD = re.compile(
    "alignas|asm|auto|bool|char|class|const|constexpr|decltype|delete|double|enum|extern|float|"
    "inline|int|long|new|noexcept|operator|override|private|protected|public|short|signed|sizeof|"
    "static|static_assert|struct|template|throw|typedef|typename|union|unsigned|using|void|"
    "volatile|__asm|__asm__|__attribute__|__extension__|__restrict|__typeof__"
)


class Declaration(NamedTuple):
    name: str
    kind: str  # "type", "value", "using", or "overload" for a function or a specialisation.
    namespace: str  # The innermost that is not inline.
    line: str
    words: list[str]  # Of an overload's signature.


def _collapsed(text: str, pattern: str, mark: str) -> str:
    count = 1
    while count:
        text, count = re.subn(pattern, mark, text)
    return text


def _names(head: str) -> Iterator[tuple[str, str]]:
    if operator := _OPERATOR.search(head):
        yield operator[1], "overload"
        return
    if used := re.fullmatch(r"\s*using\s+[\w\s:]*::\s*(\w+)\s*", head):
        yield used[1], "using"
        return
    # $ stands for what was in parentheses, and @ for what was in angle brackets.
    head = re.sub(r"\(\s*[*&]?\s*(\w+)\s*\)(?=\s*[(\[])", r" \1", head)
    head = _collapsed(_collapsed(head, r"\([^()]*\)", "$"), r"<[^<>]*>", "@")
    head = re.sub(r"\b(__attribute__|alignas)\s*[$]|\bfinal\b|\btemplate\s*@", " ", head)
    is_type = re.search(r"\b(class|struct|union|enum|typedef|using)\b", head)
    head = re.split(r"(?<!:):(?!:)|->", head)[0]  # Base classes and return types.
    for found in _NAME.finditer(re.sub(r"=[^,]*", "=", head).rstrip()):
        if not _KEYWORD.fullmatch(found[1]):
            yield found[1], "overload" if found[2] else "type" if is_type else "value"


def _line_with(text: str, name: str, start: int, end: int) -> str:
    """Returns the line on which the name stands, between `start` and `end`."""
    word = name if WORD.match(name) else "operator"
    place = next((at.start() for at in _TOKEN.finditer(text, start, end) if at[0] == word), end)
    return text[text.rfind("\n", 0, place) + 1 : text.find("\n", place)]


def find(text: str) -> Iterator[Declaration]:
    """`text` starts and ends with a line break."""
    namespaces, depth, start, in_enum = [""], 0, 0, False
    for delimiter in _DELIMITER.finditer(text):
        mark = delimiter["mark"]
        if not mark:
            continue
        first, last, start = start, delimiter.start(), delimiter.end()
        if depth and not in_enum:
            depth += {"{": 1, "}": -1}.get(mark, 0)
            continue
        head = _NOISE.sub(" ", text[first:last])
        if mark == "{" and (space := re.match(r"\s*(inline\s+)?namespace\b\s*([\w:]*)", head)):
            own = "" if space[1] else space[2].rpartition(":")[2]
            namespaces.append(own or namespaces[-1])
            continue
        if mark == "{" and head.split()[-1:] == ["extern"]:
            namespaces.append(namespaces[-1])
            continue
        for name, kind in _names(head):
            words = sorted(set(WORD.findall(head)) - {name}) if kind == "overload" else []
            line = _line_with(text, name, first, last)
            yield Declaration(name, kind, namespaces[-1], line, words)
        if mark == "}" and not depth and namespaces[1:]:
            namespaces.pop()
        in_enum = mark == "{" and bool(re.search(r"\benum\b(?!\s*(class|struct))[^()]*$", head))
        depth = max(0, depth + {"{": 1, "}": -1}.get(mark, 0))


def opened(text: str) -> set[str]:
    """Returns the namespaces that the text opens."""
    return set(WORD.findall(" ".join(re.findall(r"\bnamespace\s+([\w:]+)[^;{]*\{", text))))


def imported(text: str, lead: str = "") -> set[str]:
    """Returns the namespaces that the text makes visible in others, or gives another name."""
    pattern = r"(?:using\s+namespace|namespace\s+\w+\s*=)[\s\w:]*?(\w+)\s*;"
    return set(re.findall(lead + pattern, text))
