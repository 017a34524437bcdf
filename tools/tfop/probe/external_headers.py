"""Finds the third-party headers that TensorFlow's own include, by what the folders hold.

TensorFlow's headers say `#include "farmhash.h"`, and its wheel keeps that file in a folder such as
include/external/farmhash_archive/src. The folders' names change between releases, so this reads the
`#include` lines, and looks for files whose paths end in those names. It exposes no more than is
asked for, since the whole folders would also put files such as config.h on the include path.
"""

from __future__ import annotations

import itertools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from tfop.facts import TensorFlow
from tfop.util import remembered

_EXTERNAL = "external/"
# It leaves out names without an ending, such as <version>, which are the standard library's.
_INCLUDE = re.compile(rb'\n#\s*include\s*(["<])([\w./+-]+\.\w+)[">]')
# A CUDA source must get these from the toolkit that compiles it, and never from TensorFlow's copy.
_CUDA_HEADER = re.compile(
    r"(cuda|cub|thrust|crt|nv|third_party/gpus)/|cooperative_groups|math_constants|nvrtc"
    r"|cu(da|blas|dnn|fft|pti|rand|solver|sparse|Complex)[^/]*$"
    r"|(device|driver|vector)_(types|functions|launch_parameters)\.h$"
)


def _walk(include: str) -> Iterator[str]:
    for parent, _, names in os.walk(include, followlinks=True):
        folder = parent[len(include) + 1 :]
        yield from (posixpath.join(folder, name) for name in names)


class _Search:
    """Follows the `#include` lines from TensorFlow's headers into its external ones."""

    def __init__(self, include: str) -> None:
        self._include = include
        self._files = set(_walk(include))
        self._by_file_name: dict[str, list[str]] = defaultdict(list)
        for path in self._files:
            if path.startswith(_EXTERNAL):
                self._by_file_name[posixpath.basename(path)].append(path)
        self._found: dict[str, str] = {}

    def _can_be_on_path(self, folder: str, is_quoted: bool) -> bool:
        """Returns whether a folder below external/ may be one that its library puts on the path.

        Many libraries have a file such as time.h or json/json.h somewhere deep inside, which is not
        what TensorFlow means by that name. A name in angle brackets is most often the system's.
        """
        below_library = folder.split("/")[2:]
        is_include_folder = below_library[-1:] == ["include"] and "third_party" not in below_library
        if is_quoted:
            return is_include_folder or len(below_library) <= 2
        is_usual = below_library in ([], ["src"]) or (is_include_folder and len(below_library) <= 2)
        return is_usual or f"{folder}/Python.h" in self._files

    def _rank(self, path: str) -> tuple[int, int, str]:
        """Prefers a library's own header to a copy deeper in another, and then the larger file."""
        return path.count("/"), -os.path.getsize(f"{self._include}/{path}"), path

    def _resolve(self, name: str, is_quoted: bool, includer: str) -> str | None:
        """Returns the file that an `#include` line reaches, unless that is known already."""
        beside = posixpath.normpath(f"{posixpath.dirname(includer)}/{name}")
        if beside in self._files and beside != includer:
            return beside
        # A library's `#include "config.h"` means its own, and no other library's.
        is_private = includer.startswith(_EXTERNAL) and "/" not in name
        if is_private or name in self._found or name in self._files or _CUDA_HEADER.match(name):
            return None
        paths = [
            path
            for path in self._by_file_name.get(posixpath.basename(name), [])
            if path.endswith(f"/{name}") and self._can_be_on_path(path[: -len(name) - 1], is_quoted)
        ]
        if paths:
            self._found[name] = min(paths, key=self._rank)
        return self._found.get(name)

    def find_included(self) -> dict[str, str]:
        """Returns the path of each external header that is included, by its include name."""
        queue = sorted(
            path
            for path in self._files
            if path.endswith(".h") and not (path.startswith(_EXTERNAL) or _CUDA_HEADER.match(path))
        )
        seen = set(queue)
        for includer in queue:
            with open(f"{self._include}/{includer}", "rb") as file:
                lines = _INCLUDE.findall(b"\n" + file.read())
            for bracket, name in lines:
                reached = self._resolve(name.decode(), bracket == b'"', includer)
                if reached and reached not in seen:
                    seen.add(reached)
                    queue.append(reached)
        return self._found


def _list_starts(name: str) -> list[str]:
    """Returns a, a/b and a/b/c.h for a/b/c.h."""
    return list(itertools.accumulate(name.split("/"), posixpath.join))


def _group_by_folder(found: dict[str, str]) -> dict[str, str]:
    """Replaces the headers of each library by the folder that holds them, as re2/re2.h by re2.

    A folder whose headers lie in several places, as those of cutlass do, is split among them.
    """
    roots = {name: path.removesuffix(name) for name, path in found.items()}
    below: dict[str, list[str]] = defaultdict(list)
    for name in found:
        for start in _list_starts(name):
            below[start].append(name)
    whole = {start for start, names in below.items() if len({roots[name] for name in names}) == 1}
    entries = {}
    for start in {next(filter(whole.__contains__, _list_starts(name))) for name in found}:
        names = below[start]
        folders = list(map(posixpath.dirname, names))
        # A folder such as src or lib gives only the part of it that is asked for.
        entry = start if start in found else posixpath.commonpath(folders)
        entries[entry] = roots[names[0]] + entry
    return dict(sorted(entries.items()))


def find(target: TensorFlow) -> dict[str, str]:
    """Returns the external headers and their folders, as paths below include/, by include name."""
    include = target.include_dir
    external = os.path.join(include, _EXTERNAL)
    folders = sorted(os.listdir(external)) if os.path.isdir(external) else []
    return remembered.recall(
        "external-headers",
        [target.fingerprint, folders],
        lambda: _group_by_folder(_Search(include).find_included()) if folders else {},
    )
