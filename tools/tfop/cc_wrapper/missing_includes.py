"""Tells a name that the stable ABI lacks from one whose header the source does not include.

TensorFlow's headers include many more of each other than those of the stable ABI do, so a source
may use a covered name without its header. A search of the headers' text only proposes where a name
is declared. The compiler decides, by reading the source again with that header in front.
"""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from . import messages, stub_headers

_SHIPPED = "shipped"  # Below the root: the second folder of the stable ABI's include path.
_NOT_SEARCHED = {_SHIPPED, "Eigen", "compiler", "internal", "tfop", "third_party", "unsupported"}
_PRIVATE_INCLUDE = re.compile(r'(?m)^#include "(tfop/[\w/]+\.h)"')
_PROTOTYPE = re.compile(r"(?m)^\w[^;{}#/]*\);$")
# The compiler has not read the whole source, so its silence about a name means nothing.
_STOPPED = re.compile(r"(?m)fatal error: |^[^\s:]+: error: ")
_TRIES = 3  # For each name. A try takes about a second.


def _read_with_private_parts(root: str, path: Path, seen: set[str]) -> str:
    """Returns a header's text and that of its parts in tfop/, which users do not include."""
    text = path.read_text(errors="replace")
    for part in _PRIVATE_INCLUDE.findall(text):
        if part not in seen and Path(root, part).is_file():
            seen.add(part)
            text += _read_with_private_parts(root, Path(root, part), seen)
    return text


def _read_headers(root: str) -> dict[str, str]:
    """Returns the text of each header that a stable source may include, by include name."""
    texts: dict[str, str] = {}
    for top in (root, os.path.join(root, _SHIPPED)):
        for parent, folders, files in os.walk(top, followlinks=True):
            folders[:] = set(folders) - _NOT_SEARCHED
            for path in (Path(parent, file) for file in files if file.endswith(".h")):
                name = path.relative_to(top).as_posix()
                text = _read_with_private_parts(root, path, set())
                if name.startswith("absl/") and name not in texts and top != root:
                    text = _PROTOTYPE.sub("", text)  # Their code is in TensorFlow's C++ library.
                texts[name] = texts.get(name, "") + text
    return texts


def _propose_headers(name: str, texts: dict[str, str]) -> list[str]:
    """Returns the headers that seem to declare a name outside any class, the likeliest first."""
    word = name.rpartition("::")[2]
    forms = [
        rf"^(?:class|struct|enum|enum class|namespace|#\s*define) {word}\b(?!;)",
        rf"^(?:using |\w[^(\n]*[ *&])?(?:[\w:]*::)?{word}(?:\(| =|;| \{{| :)",
        rf"^\s*[A-Z_]+\({word}\b",  # A macro declares it.
    ]
    if word[0].isupper():
        forms.append(rf"(?:^ +|[{{,] |::){word}(?: =|[,;]| \}})")  # An enumerator, or in a `using`.
    mentioning = [header for header, text in texts.items() if word in text]
    mentioning.sort(key=lambda header: (not header.startswith("tensorflow/core/"), header))
    found = (one for form in forms for one in mentioning if re.search(form, texts[one], re.M))
    return list(dict.fromkeys(found))[:_TRIES]


def _list_used_members(name: str, output: str) -> list[str]:
    """Returns what follows `name::` in the quoted source, since a namespace has many headers."""
    return re.findall(rf"\b{name.rpartition('::')[2]}::(\w+)", output)[:1]


def diagnose(compiler: list[str], options: list[str], root: str, output: str) -> str:
    """Returns a failed compile's output, with one error for each header that it has to include.

    The errors that those headers cure are left out, so each unknown name that stays is lacking.
    """

    def check(headers: list[str]) -> str:
        forced = [word for header in headers for word in ("-include", header)]
        command = [*compiler, *stub_headers.drop_outputs(options), *forced, "-fsyntax-only"]
        return os.fsdecode(subprocess.run(command, capture_output=True, close_fds=False).stderr)

    if "-ferror-limit=" in output:  # clang has stopped early, and the list must be whole.
        options = [*options, "-ferror-limit=0"]
        output = check([])
    unknown = messages.find_unknown_names(output)
    texts = _read_headers(root) if unknown else {}
    errors: dict[str, str] = {}  # By header.
    searched: set[str] = set()
    while name := next((one for one in unknown if one not in searched), None):
        searched.add(name)
        words = [*_list_used_members(name, output), name]
        proposed = [header for word in words for header in _propose_headers(word, texts)]
        for header in [one for one in dict.fromkeys(proposed) if one not in errors][:_TRIES]:
            tried = check([*errors, header])
            left = messages.find_unknown_names(tried)
            # A header that TensorFlow ships may itself need what the stable ABI lacks.
            is_broken = _STOPPED.search(tried) or any(
                root in place for other, place in left.items() if other not in unknown
            )
            if name not in left and not is_broken:
                errors[header] = messages.describe_missing_include(unknown[name], name, header)
                output, unknown = tried, left
                break
    return "".join(errors.values()) + output
