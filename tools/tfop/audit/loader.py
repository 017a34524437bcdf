"""Finds the libraries that the dynamic loader would, in a process that imported TensorFlow."""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from tfop.binary import elf
from tfop.facts import TensorFlow
from tfop.util.files import read


@dataclass
class Scope:
    """What a library's symbols are looked up in."""

    libraries: list[elf.Library] = field(default_factory=list)  # The library itself comes first.
    by_name: dict[str, elf.Library] = field(default_factory=dict)
    missing: dict[str, elf.Library] = field(default_factory=dict)  # Name to what needs it.


def _configured_folders(path: Path, depth: int = 0) -> list[str]:
    folders = []
    for line in read(path).splitlines():
        words = line.partition("#")[0].split()
        if words[:1] == ["include"] and depth < 4:
            for pattern in words[1:]:
                place = path.parent / pattern
                for included in sorted(place.parent.glob(place.name)):
                    folders += _configured_folders(included, depth + 1)
        else:
            folders += words
    return folders


@functools.cache
def _system_folders() -> list[str]:
    return [
        *_configured_folders(Path("/etc/ld.so.conf")),
        "/lib64",
        "/usr/lib64",
        "/lib",
        "/usr/lib",
    ]


class Loader:
    """`supplied` libraries are found by name. A tree at `root` counts as installed."""

    def __init__(
        self, tensorflow: TensorFlow, supplied: list[Path] | None = None, root: Path | None = None
    ) -> None:
        self.tensorflow = tensorflow
        self._root = root
        self._opened: dict[Path, elf.Library] = {}
        self._supplied = {path.name: path for path in supplied or []}
        self.loaded: dict[str, elf.Library] = {}
        self.framework = self.open(Path(tensorflow.framework))
        interpreter = Path(tensorflow.python).resolve()
        # Python imports TensorFlow with RTLD_LOCAL: only the interpreter's symbols are global.
        self.global_scope = self._load(self.open(interpreter)) if elf.is_elf(interpreter) else []
        self._load(self.framework)
        paths = {
            "libtensorflow_cc": tensorflow.cc_library,
            "pywrap_tensorflow_internal": tensorflow.pywrap_library,
        }
        # By the name of their target in @local_config_tf, each with what it loads.
        self.other_libraries = {
            name: self._load(self.open(Path(path))) for name, path in paths.items() if path
        }

    def open(self, path: Path) -> elf.Library:
        if path not in self._opened:
            self._opened[path] = elf.Library(path)
        return self._opened[path]

    def _load(self, library: elf.Library) -> list[elf.Library]:
        scope = self.scope(library)
        self.loaded = scope.by_name | {library.soname or library.path.name: library} | self.loaded
        return scope.libraries

    def _runpath(self, library: elf.Library) -> list[str]:
        origin = os.path.dirname(os.path.abspath(library.path))
        folders = [
            re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: origin, entry) for entry in library.runpath
        ]
        if self._root:
            site = Path(self.tensorflow.framework).parent.parent
            inside = [folder for folder in folders if folder.startswith(str(self._root))]
            folders += [f"{site}/{os.path.relpath(folder, self._root)}" for folder in inside]
        return folders

    def _find(self, name: str, folders: list[str], machine: str) -> elf.Library | None:
        if name in self.loaded:
            return self.loaded[name]
        places = [Path(folder, name) for folder in folders] if "/" not in name else [Path(name)]
        for path in [self._supplied[name]] if name in self._supplied else places:
            if os.path.isfile(path) and elf.is_elf(path) and self.open(path).machine == machine:
                return self.open(path)
        return None

    def scope(self, library: elf.Library) -> Scope:
        """Returns `library` and all that it needs, breadth first."""
        scope = Scope([library])
        variable = [entry for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":") if entry]
        inherited: dict[Path, list[str]] = {library.path: []}
        for current in scope.libraries:
            own, handed = self._runpath(current), inherited[current.path]
            if current.runpath_is_inherited:
                handed = own + handed
                folders = handed + variable
            else:
                folders = variable + own
            for name in current.needed:
                if name in scope.by_name or name in scope.missing:
                    continue
                found = self._find(name, folders + _system_folders(), library.machine)
                if not found:
                    scope.missing[name] = current
                    continue
                scope.by_name[name] = found
                if found.path not in inherited:
                    inherited[found.path] = handed
                    scope.libraries.append(found)
        return scope
