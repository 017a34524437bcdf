"""Bazel's check of every op library and extension: its symbols, and then a real load."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

from tfop.audit import library as symbols
from tfop.audit import trials
from tfop.audit.findings import FIXES, Finding, finding
from tfop.audit.loader import Loader
from tfop.binary import elf
from tfop.probe import linker, trial
from tfop.util.progress import Event, Progress
from tfop.workspace import state

# The usual fix needs a wheel, which a build does not have yet.
_MISSING_LIBRARY = (
    "Declare that library with cc_import and list it in `deps`. If it stays in a folder that "
    "`linkopts` name with -L, add -Wl,-rpath,FOLDER there too."
)
_SANITIZER = re.compile(r"lib(clang_rt\.)?(a|hwa|l|t)san\b")


@dataclass(frozen=True)
class Checked:
    tensorflow: str
    findings: list[Finding]


def _for_a_build(found: Finding) -> Finding:
    needs_wheel = found.fix == FIXES["missing-library"]
    return dataclasses.replace(found, fix=_MISSING_LIBRARY) if needs_wheel else found


def _entry_point(library: elf.Library, module: str) -> list[Finding]:
    if library.defines(f"PyInit_{module}"):
        return []
    cause = f"Python will look for PyInit_{module}, which it does not export."
    return [finding("extension-name", cause, library.exports_containing("PyInit_", 3))]


def check_library(
    generated: Path,
    linked: Path,
    name: str,
    runfiles: list[Path],
    progress: Progress,
    module: str | None = None,
) -> Checked:
    """Returns what stops the library `name`, linked as `linked`, from loading whole."""
    target = state.load(generated).tensorflow
    loader = Loader(target, linker.probe(target.python), list(filter(elf.is_elf, runfiles)))
    library = elf.Library(linked, name)
    findings = [
        each for each in symbols.audit(loader, library).findings if each.code != "sanitized"
    ]
    findings += _entry_point(library, module) if module else []
    if findings or module:  # Starting a module may take the rest of its package.
        return Checked(target.version, list(map(_for_a_build, findings)))
    runtime = next(filter(_SANITIZER.match, library.needed), None)
    if runtime or symbols.is_sanitized(library):
        needed = runtime or "the sanitizer's runtime"
        progress(
            Event("warning", f"{name} was not loaded: it loads only with {needed} in LD_PRELOAD.")
        )
        return Checked(target.version, [])
    supplied = [each.path for each in loader.scope(library).libraries if each.path in runfiles]
    folders = [path.absolute().parent for path in supplied]
    result = trial.run(target, {name: linked}, quick=True, folders=folders)
    return Checked(target.version, trials.loading(result))
