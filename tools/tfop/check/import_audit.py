"""Says whether a library of macOS or Windows would load into TensorFlow there, without running it.

On both, an import names the library that must have it, so no search order decides.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tfop import releases
from tfop.binary import images, mangling, tensorflow_names
from tfop.binary.images import Image, Import
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import linkage, release_hints, stable_symbols, symbol_causes
from tfop.facts import TensorFlow

OLDEST_MACOS = releases.parse_release(releases.OLDEST_MACOS)
# Of what is looked up in the whole process, these are the C++ library's or Python's.
_OF_THE_PROCESS = re.compile(r"_Z(n[aw]|d[al]|(T[ISTV]|GV)?Z?N?K?St)|_?Py[A-Z_]")


def is_marked(image: Image) -> bool:
    """Returns whether it was compiled with the headers of the stable ABI."""
    return any(name.startswith(releases.STABLE_MARK) for name in image.exports)


def _is_tensorflows(symbol: Import) -> bool:
    if symbol.library:
        return tensorflow_names.is_library(os.path.basename(symbol.library))
    return tensorflow_names.is_symbol(symbol.name)


def list_unstable_imports(image: Image) -> list[str]:
    """Returns what it takes from just one release of TensorFlow."""
    return [
        mangling.demangle(symbol.name)
        for symbol in filter(_is_tensorflows, image.imports)
        if not symbol.weak and symbol.name not in releases.read_stable_functions()
    ]


class _Audit:
    """Follows the imports of one library, and of those that it loads."""

    def __init__(self, target: TensorFlow, supplied: Sequence[Path], root: Path | None) -> None:
        self._target, self._system, self._root = target, target.operating_system, root
        self._supplied = {path.name.lower(): path for path in supplied}
        paths = [target.framework, target.cc_library, target.pywrap_library]
        self._tensorflows = [Path(path) for path in paths if path]
        self.findings: list[Finding] = []
        self.missing: list[Import] = []
        self.followed: dict[Path, Image] = {}

    def _read_exports(self, path: Path) -> frozenset[str]:
        own = self.followed.get(path)
        return own.exports if own else images.read_tensorflows_exports(path)

    def _list_places(self, name: str, user: Image) -> list[Path]:
        file = os.path.basename(name)
        if tensorflow_names.is_library(file):  # The import of TensorFlow has loaded it.
            package = Path(self._target.site_folders[0], "tensorflow")
            return [package / file, package / "python" / file]
        routes = [name.replace("@rpath", folder) for folder in user.rpaths] + [name]
        routes = [route.replace("@loader_path", ".") for route in routes]
        places = [user.path.parent / route for route in routes if not route.startswith(("/", "@"))]
        return places + ([self._supplied[file.lower()]] if file.lower() in self._supplied else [])

    def _explain_missing_library(self, name: str, user: Image) -> Finding:
        file = os.path.basename(name)
        if tensorflow_names.is_library(file):
            return make_finding("other-tensorflow/library", library=file, target=self._target)
        is_packed = self._root and any(self._root.rglob(file))
        entry = "missing-runpath/other-system" if is_packed else "missing-library/other-system"
        return make_finding(entry, [name], user=user.label, system=self._system.title)

    def follow(self, image: Image) -> None:
        self.followed[image.path.resolve()] = image
        if image.lacks_signature:
            self.findings.append(make_finding("not-signed", library=image.label))
        providers: dict[str, Path] = {}
        for name in image.needed:
            if re.fullmatch(self._system.own_libraries, name):
                continue
            path = next(filter(Path.is_file, self._list_places(name, image)), None)
            if not path:
                self.findings.append(self._explain_missing_library(name, image))
            elif unfit := linkage.check_platform({path.name: path}, self._target):
                self.findings += unfit
            else:
                providers[name] = path.resolve()
                if (
                    not tensorflow_names.is_library(path.name)
                    and path.resolve() not in self.followed
                ):
                    self.follow(images.read(path, path.name))
        for symbol in image.imports:
            if symbol.library:
                paths = [providers[symbol.library]] if symbol.library in providers else []
            elif not _OF_THE_PROCESS.match(symbol.name):
                paths = [*providers.values(), *self._tensorflows]
            else:
                continue
            is_found = any(symbol.name in self._read_exports(path) for path in paths)
            if paths and not is_found and not symbol.weak:
                self.missing.append(symbol)
        if self._system.links == "nothing" and is_marked(image):  # It binds all of them itself.
            framework = self._tensorflows[0]
            absent = releases.read_stable_functions() - self._read_exports(framework)
            self.missing += [Import(name, framework.name, False) for name in sorted(absent)]


def _check_oldest_system(image: Image, promised: releases.Release) -> list[Finding]:
    if not image.oldest_system or image.oldest_system <= promised:
        return []
    needed, oldest = map(releases.format_release, (image.oldest_system, promised))
    return [
        make_finding("system-too-old/macos", library=image.label, needed=needed, promised=oldest)
    ]


def check_imports(
    target: TensorFlow,
    image: Image,
    supplied: Sequence[Path] = (),
    *,
    root: Path | None = None,
    must_be_stable: bool = False,
    oldest_system: releases.Release = OLDEST_MACOS,
    must_vouch: bool = True,
) -> linkage.Verdict:
    """Says whether a library loads.

    Args:
      target: the TensorFlow of its platform.
      image: the library.
      supplied: libraries that count as found, wherever they lie.
      root: the unpacked wheel that has it.
      must_be_stable: whether it must keep to the stable ABI, even without its mark.
      oldest_system: the macOS that it must run on.
      must_vouch: whether a C function that it seeks in the whole process must be found. Without
        that, it is taken for one of the system's, whose libraries tfop does not have.
    """
    audit = _Audit(target, supplied, root)
    audit.follow(image)
    built_for = release_hints.guess([symbol.name for symbol in image.imports], [])
    if is_marked(image):
        built_for = release_hints.STABLE._replace(first=target.operating_system.stable_since)
    findings = audit.findings
    if theirs := [symbol.name for symbol in audit.missing if _is_tensorflows(symbol)]:
        findings.append(symbol_causes.explain_other_release(target, theirs, built_for))
    others = [
        symbol.name
        for symbol in audit.missing
        if not _is_tensorflows(symbol)
        and (must_vouch or symbol.library or symbol.name.startswith("_Z"))
    ]
    if others:
        findings.append(make_finding("undefined-symbol", list(map(mangling.demangle, others))))
    loads = not findings
    for library in audit.followed.values():
        findings += _check_oldest_system(library, oldest_system)
    if must_be_stable or is_marked(image):
        findings += stable_symbols.explain_unstable(
            list_unstable_imports(image), sorted(image.exports)
        )
    return linkage.Verdict(
        image.label,
        loads,
        built_for,
        [],
        findings,
        registers_ops=is_marked(image) or linkage.registers_ops(image),
        registers_xla_kernels=linkage.registers_xla_kernels(image),
    )
