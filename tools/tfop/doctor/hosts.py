"""Says whether a program without Python has what op libraries need. It runs neither."""

from __future__ import annotations

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from tfop.binary import elf, mangling, tensorflow_names
from tfop.binary.contents import list_files
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import linkage, stable_symbols
from tfop.check.resolver import LibraryFinder
from tfop.doctor.report import Report
from tfop.errors import InputError
from tfop.probe import linker
from tfop.util import textfiles

LISTING = "libraries.txt"  # In a bundle: its op libraries.
PRELOAD = "preload"  # The folder of a bundle with the libraries for LD_PRELOAD.


def _open_host(name: str) -> elf.Library:
    path = Path(name if Path(name).exists() else shutil.which(name) or name).resolve()
    if not elf.is_elf(path):
        raise InputError(
            f"{name} is not a Linux program or library.",
            "Name the server's own program, not a script that starts it, or libtensorflow.so.",
        )
    return elf.Library(path, name)


def name_copy(listed: str) -> str:
    """Returns the path in a bundle of an op library's copy for LD_PRELOAD."""
    return f"{PRELOAD}/{listed.replace('/', '.')}"


def _open_op_libraries(path: Path) -> tuple[list[elf.Library], list[elf.Library]]:
    """Returns the op libraries of a bundle, a folder or a file, and their copies for LD_PRELOAD."""
    if (path / LISTING).is_file():
        names = list(filter(None, map(str.strip, textfiles.read_text(path / LISTING).splitlines())))
        copies = list(map(name_copy, names)) if (path / PRELOAD).is_dir() else []
        for name in names + copies:
            if not (path / name).is_file():
                cause = f"{path} lacks {name}, which belongs to it by its {LISTING}."
                raise InputError(cause, "Copy the whole folder, or run `tfop bundle` again.")
        return [elf.Library(path / name) for name in names], [
            elf.Library(path / name) for name in copies
        ]
    files = filter(elf.is_elf, list_files(path) if path.is_dir() else [path])
    if libraries := list(filter(linkage.registers_ops, map(elf.Library, files))):
        return libraries, []
    raise InputError(
        f"{path} is neither an op library nor a folder with one.",
        "Name the folder that `tfop bundle MODEL WHEEL -o DIR` writes.",
    )


def _explain_faults(
    finder: LibraryFinder, host: elf.Library, library: elf.Library
) -> list[Finding]:
    if library.machine != host.machine:
        return [make_finding("wrong-architecture", machine=library.machine, wanted=host.machine)]
    scope, name = finder.resolve(library), Path(host.label).name
    findings = [
        make_finding("host-lacks-symbols/library", library=needed, host=name)
        if tensorflow_names.is_library(needed)
        else make_finding("missing-library", [needed], user=user.path.name)
        for needed, user in scope.missing.items()
    ]
    if findings:
        return findings
    missing = linkage.find_missing(finder, scope)
    if missing.symbols:
        entry = "host-lacks-symbols" + ("" if stable_symbols.is_marked(library) else "/ordinary")
        findings.append(
            make_finding(entry, list(map(mangling.demangle, missing.symbols)), host=name)
        )
    if missing.system_versions:
        findings.append(make_finding("system-too-old", missing.system_versions))
    return findings


def _check_preloading(
    finder: LibraryFinder, host: elf.Library, libraries: list[elf.Library]
) -> list[Finding]:
    """Finds the host's own libraries that an older one would replace, if these load first."""
    paths = [str(library.path.absolute()) for library in libraries]
    preloaded = LibraryFinder(replace(linker.probe(sys.executable), preloaded=paths), host.path)
    replaced = {}
    for user in finder.global_scope:
        for name, version in user.needed_versions.values():
            own, other = finder.loaded.get(name), preloaded.loaded.get(name)
            if not own or not other or version in other.defined_versions.values():
                continue
            if version in own.defined_versions.values():
                replaced[name] = own.path.parent
    return [
        make_finding("system-too-old/preloaded", library=name, folder=os.path.normpath(folder))
        for name, folder in replaced.items()
    ]


def check_host(program: str, subject: str) -> Report:
    """Checks the op libraries at `subject` against a program, or the library that it loads."""
    host = _open_host(program)
    finder = LibraryFinder(linker.probe(sys.executable), host.path)
    has_framework = any(map(tensorflow_names.is_framework, finder.loaded))
    originals, copies = _open_op_libraries(Path(subject))
    verdicts = []
    for library in originals if has_framework or not copies else copies:
        findings = _explain_faults(finder, host, library)
        verdicts.append(linkage.Verdict(library.label, not findings, None, [], findings))
    facts = {"Host": f"{program}, through {'TF_LoadLibrary' if has_framework else 'LD_PRELOAD'}"}
    if not originals:
        facts["Libraries"] = "none: the model needs only TensorFlow's own ops"
    if absent := list(finder.resolve(host).missing):
        facts["Not read"] = f"{', '.join(absent)}, which the host needs and this machine lacks"
    clashes = _check_preloading(finder, host, copies)
    if has_framework and clashes:  # Such a host need not preload anything.
        facts["LD_PRELOAD"], clashes = f"{clashes[0].cause} {clashes[0].fix}", []
    return Report(subject, clashes, verdicts, facts)
