"""The check that Bazel runs on every `custom_op_library`: its symbols, and then a real load."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

from tfop.audit import library as symbols
from tfop.audit import trials
from tfop.audit.findings import FIXES, Finding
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


def _for_a_build(finding: Finding) -> Finding:
    needs_wheel = finding.fix == FIXES["missing-library"]
    return dataclasses.replace(finding, fix=_MISSING_LIBRARY) if needs_wheel else finding


def check_library(
    generated: Path, linked: Path, name: str, runfiles: list[Path], progress: Progress
) -> Checked:
    """Returns what stops the library `name`, linked as `linked`, from loading whole."""
    target = state.load(generated).tensorflow
    loader = Loader(target, linker.probe(target.python), list(filter(elf.is_elf, runfiles)))
    library = elf.Library(linked, name)
    findings = symbols.audit(loader, library).findings
    if findings:
        return Checked(target.version, list(map(_for_a_build, findings)))
    if runtime := next(filter(_SANITIZER.match, library.needed), None):
        cause = f"{name} was not loaded: it loads only with {runtime} in LD_PRELOAD."
        progress(Event("warning", cause))
        return Checked(target.version, [])
    supplied = [each.path for each in loader.scope(library).libraries if each.path in runfiles]
    folders = [path.absolute().parent for path in supplied]
    result = trial.run(target, {name: linked}, quick=True, folders=folders)
    return Checked(target.version, trials.loading(result))
