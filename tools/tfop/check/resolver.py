"""Finds the libraries that ld.so(8) would, in a program or a Python with TensorFlow."""

from __future__ import annotations

import copy
import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tfop.binary import elf
from tfop.facts import DynamicLinker, TensorFlow
from tfop.probe import linker
from tfop.util.stamps import read_stamp

_TOKEN = re.compile(r"\$\{(\w+)\}|\$(\w+)", re.ASCII)


@functools.lru_cache(maxsize=64)
def _open_installed(path: Path, stamp: tuple[int, ...]) -> elf.Library:
    """Opens a library of TensorFlow's or of the system's once, for all checks of this process."""
    return elf.Library(path)


@dataclass
class Scope:
    """What a library's symbols are looked up in."""

    libraries: list[elf.Library] = field(default_factory=list)  # The library itself comes first.
    by_name: dict[str, elf.Library] = field(default_factory=dict)
    missing: dict[str, elf.Library] = field(default_factory=dict)  # Name to what needs it.
    non_libraries: list[Path] = field(default_factory=list)  # Found by name, and no library.


class LibraryFinder:
    """Finds the libraries that others need, in a process of `program`.

    It finds the `supplied` ones by their names alone.
    """

    _is_reading_installed = False

    def __init__(self, linker: DynamicLinker, program: Path, supplied: Sequence[Path] = ()) -> None:
        self._linker = linker
        self._opened: dict[Path, elf.Library] = {}
        self._is_folder = functools.cache(os.path.isdir)
        self._supplied = {path.name: path for path in supplied}
        self.loaded: dict[str, elf.Library] = {}
        self._library_path = [self._expand(folder, program) for folder in linker.library_path]
        self._program_rpath: list[str] = []
        self.global_scope: list[elf.Library] = []
        if elf.is_elf(program):
            main = self.open(program)
            self.global_scope = self._load(main, linker.preloaded)
            if main.runpath_is_inherited:
                self._program_rpath = self._expand_runpath(main)

    def open(self, path: Path) -> elf.Library:
        if path not in self._opened:
            self._opened[path] = (
                _open_installed(path, read_stamp(path))
                if self._is_reading_installed
                else elf.Library(path)
            )
        return self._opened[path]

    def _load(self, library: elf.Library, preloaded: Sequence[str] = ()) -> list[elf.Library]:
        scope = self.resolve(library, preloaded)
        self.loaded = scope.by_name | {library.soname or library.path.name: library} | self.loaded
        return scope.libraries

    def _expand(self, text: str, owner: Path) -> str:
        values = {**self._linker.tokens, "ORIGIN": os.path.dirname(owner.absolute())}
        return _TOKEN.sub(lambda token: values.get(token[1] or token[2], token[0]), text)

    def _expand_runpath(self, library: elf.Library) -> list[str]:
        return [self._expand(entry, library.path) for entry in library.runpath]

    def _list_places(self, name: str, folders: list[str], user: elf.Library) -> list[str]:
        if name in self._supplied:
            return [str(self._supplied[name])]
        expanded = self._expand(name, user.path)
        if "/" in expanded:
            return [expanded]

        def look_in(folders: list[str]) -> list[str]:
            present = filter(self._is_folder, folders)  # TensorFlow's runpath has hundreds.
            subfolders = self._linker.subfolders
            return [f"{folder}{below}/{expanded}" for folder in present for below in subfolders]

        system, cached = self._linker.system_folders, self._linker.cache.get(expanded, [])
        if user.skips_system_folders:
            return look_in(folders) + [
                path for path in cached if not path.startswith(tuple(system))
            ]
        return look_in(folders) + cached + look_in(system)

    def _find(self, name: str, folders: list[str], user: elf.Library) -> Path | None:
        """Finds a library as ld.so does: it skips one for another CPU, but no other file."""
        for path in map(Path, filter(os.path.isfile, self._list_places(name, folders, user))):
            if not elf.is_elf(path) or self.open(path).machine == user.machine:
                return path
        return None

    def resolve(self, library: elf.Library, preloaded: Sequence[str] = ()) -> Scope:
        """Returns `library` and all that it needs, breadth first."""
        scope = Scope([library], {library.soname: library} if library.soname else {})
        # A DT_RPATH serves all that its library loads. The program's comes last.
        inherited = {library.path: self._program_rpath}
        for current in scope.libraries:
            own, handed = self._expand_runpath(current), inherited[current.path]
            if current.runpath_is_inherited:
                handed = own + handed
                folders = handed + self._library_path
            else:
                folders = self._library_path + own
            for name in [*(preloaded if current is library else ()), *current.needed]:
                if name in scope.by_name or name in scope.missing:
                    continue
                known = self.loaded.get(name)
                path = known.path if known else self._find(name, folders, current)
                if not path:
                    scope.missing[name] = current
                elif not elf.is_elf(path):
                    scope.non_libraries.append(path)
                else:
                    needed = scope.by_name[name] = self.open(path)
                    scope.by_name.setdefault(needed.soname or name, needed)
                    if path not in inherited:
                        inherited[path] = handed
                        scope.libraries.append(needed)
        return scope


class Resolver(LibraryFinder):
    """Finds libraries in a Python that imported TensorFlow.

    That import keeps TensorFlow's symbols out of the global scope. An unpacked wheel at `root` is
    treated as if it were installed beside TensorFlow.
    """

    def __init__(
        self, tensorflow: TensorFlow, supplied: Sequence[Path] = (), root: Path | None = None
    ) -> None:
        self.tensorflow, self._root = tensorflow, root
        self._is_reading_installed = True
        # ld.so has no use for these. They may show why the linker did not find a symbol.
        self.archives = [path for path in supplied if path.suffix == ".a"]
        platform = tensorflow.platform
        if platform and platform.emulator:
            folders = [f"{tensorflow.runtime}/{folder}" for folder in platform.runtime_libraries]
            program = Path(tensorflow.runtime, platform.emulator.python)
            super().__init__(linker.describe_foreign(folders), program.resolve(), supplied)
        else:
            super().__init__(
                linker.probe(tensorflow.python), Path(tensorflow.python).resolve(), supplied
            )
        self.framework = self.open(Path(tensorflow.framework))
        self._load(self.framework)
        paths = {
            "libtensorflow_cc": tensorflow.cc_library,
            "pywrap_tensorflow_internal": tensorflow.pywrap_library,
        }
        # By their name in @local_config_tf, each with what it loads.
        self.other_libraries = {
            name: self._load(self.open(Path(path))) for name, path in paths.items() if path
        }
        self._is_reading_installed = False

    def extend(self, paths: Sequence[Path]) -> Resolver:
        """Returns a resolver that finds these by name too."""
        other = copy.copy(self)
        other._supplied = {path.name: path for path in paths} | self._supplied
        return other

    def _expand_runpath(self, library: elf.Library) -> list[str]:
        folders = super()._expand_runpath(library)
        if self._root:
            site = Path(self.tensorflow.framework).parent.parent
            inside = [folder for folder in folders if folder.startswith(str(self._root))]
            folders += [f"{site}/{os.path.relpath(folder, self._root)}" for folder in inside]
        return folders
