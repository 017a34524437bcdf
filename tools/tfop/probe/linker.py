"""Asks the dynamic linker (ld.so) where it searches for libraries.

Its folders and the values of $LIB and $PLATFORM are compiled in, and vary by CPU.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from tfop.facts import DynamicLinker
from tfop.util import process
from tfop.util.files import read_if_present

_FIX = "Run tfop on a Linux with glibc, as TensorFlow's wheels need."


def _read_cache() -> dict[str, list[str]]:
    """Returns the paths in ld.so's cache, by soname."""
    search_path = os.pathsep.join(["/sbin", "/usr/sbin", os.environ.get("PATH", "")])
    program = shutil.which("ldconfig", path=search_path)
    listing = process.run([program, "-p"], fix=_FIX).output if program else ""
    paths: dict[str, list[str]] = {}
    for name, path in re.findall(r"^\t(\S+) \(.*\) => (.+)$", listing, re.M):
        paths.setdefault(name, []).append(path)
    return paths


def probe(python: str) -> DynamicLinker:
    """Describes how ld.so finds libraries when it starts the interpreter `python`."""
    # These make ld.so print each folder in which it looks for a missing library, and run nothing.
    variables = {
        "LD_TRACE_LOADED_OBJECTS": "1",
        "LD_DEBUG": "libs",
        "LD_PRELOAD": "libtfop-absent.so",
        "LD_LIBRARY_PATH": "/@/$LIB/@/$PLATFORM/@",
    }
    log = process.run([python], fix=_FIX, env=variables).output

    def list_searched(origin: str) -> list[str]:
        line = re.search(rf"search path=(.*?)\s+\({origin}\)", log)
        return line[1].split(":") if line else []

    # Each folder that it printed splits at /@ into $LIB, $PLATFORM and a subfolder.
    expansions = [folder.split("/@")[1:] for folder in list_searched("LD_LIBRARY_PATH")]
    first_expansion = expansions[0] if expansions else []
    subfolders = list(dict.fromkeys(parts[2] for parts in expansions)) or [""]
    suffixes = tuple(filter(None, subfolders))
    system_path = list_searched("system search path")
    library_path = os.environ.get("LD_LIBRARY_PATH", "")
    preloaded = f"{os.environ.get('LD_PRELOAD', '')} {read_if_present(Path('/etc/ld.so.preload'))}"
    return DynamicLinker(
        tokens={name: value[1:] for name, value in zip(["LIB", "PLATFORM"], first_expansion)},
        subfolders=subfolders,
        library_path=[entry or "." for entry in re.split("[:;]", library_path) if library_path],
        preloaded=preloaded.replace(":", " ").split(),
        cache=_read_cache(),
        system_folders=[folder for folder in system_path if not folder.endswith(suffixes)],
    )


def describe_foreign(folders: list[str]) -> DynamicLinker:
    """Describes the ld.so of another platform, whose system libraries lie in `folders`."""
    return DynamicLinker({}, [""], [], [], {}, folders)
