"""Says whether libraries will load and why not, without running them."""

from __future__ import annotations

import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfop.api import machine
from tfop.audit import library, logs, tree
from tfop.audit.findings import Finding
from tfop.audit.loader import Loader
from tfop.audit.tree import Report as Report
from tfop.binary import elf
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.probe import linker, tensorflow, workspace
from tfop.settings import NOTHING, Settings, load, switch
from tfop.util import marks
from tfop.util.progress import Event, Progress, silent
from tfop.wheels import archive
from tfop.workspace import state


@dataclass(frozen=True)
class Audit:
    tensorflow: TensorFlow | None  # What the paths were judged against.
    reports: list[Report]

    @property
    def findings(self) -> list[Finding]:
        return [each for report in self.reports for each in report.all_findings]

    @property
    def sound(self) -> bool:
        return not self.findings


def _target(chosen: Settings) -> TensorFlow:
    try:
        target = tensorflow.probe(chosen)
    except TfopError as error:
        raise InputError(error.cause, error.fix) from None
    if target.system != "linux":
        raise InputError("The doctor reads only Linux libraries.", "Run it on Linux.")
    return target


def _log(text: str, chosen: Settings) -> Report:
    try:
        target = _target(chosen)
        loader = Loader(target, linker.probe(target.python))
    except TfopError:
        if chosen.python:
            raise
        loader = None  # The names alone still say much.
    findings = logs.explain(text, loader)
    if not findings:
        raise InputError(
            "The text holds no error that the doctor knows.",
            "Paste the whole message, or run `tfop doctor` on the library or wheel.",
        )
    return Report("log", findings)


def _path(name: str, target: TensorFlow) -> Report:
    path, search = Path(name), linker.probe(target.python)
    if path.is_dir():
        report = tree.audit(target, search, path.resolve(), name, is_wheel=False, with_gpus=True)
    elif not path.is_file():
        raise InputError(f"{name} is no file or folder.", "Name a .so, a wheel or a folder.")
    elif not elf.is_elf(path) and (path.suffix.lower() == ".whl" or zipfile.is_zipfile(path)):
        with tempfile.TemporaryDirectory() as scratch:
            archive.unpack(path, Path(scratch))
            report = tree.audit(
                target, search, Path(scratch).resolve(), name, is_wheel=True, with_gpus=True
            )
    else:
        one = elf.Library(path.absolute(), name)
        beside = [*one.path.parent.parent.glob("*/*.so*"), *one.path.parent.parent.glob("*.so*")]
        verdicts = (
            [library.audit(Loader(target, search), one, beside, with_gpus=True)]
            if one.is_shared
            else []
        )
        report = Report(name, [], verdicts)
    if not report.libraries and not report.findings:
        raise InputError(f"{name} holds no Linux shared library.", "Name what holds the ops.")
    return report


def audit(
    paths: Sequence[str | Path] | str | Path = (),
    settings: Settings = NOTHING,
    *,
    log: str | None = None,
    progress: Progress = silent,
) -> Audit:
    """Judges libraries, wheels and folders, and then a log. With neither, it checks the machine."""
    names = list(map(str, [paths] if isinstance(paths, (str, Path)) else paths))
    try:
        root = workspace.find_root()
        chosen = load(settings, root)
        if not names and log is None:
            progress(Event("step", "Checking this machine"))
            stored = state.choices(root / marks.FOLDER)
            if chosen.hermetic is None and stored and "hermetic" in stored.values:
                chosen = replace(chosen, hermetic=switch(stored.values["hermetic"], "--hermetic"))
            return Audit(None, [machine.check(chosen, root)])
        target = _target(chosen) if names else None
        reports = []
        for name in names:
            assert target
            progress(Event("step", f"Reading {name}"))
            reports.append(_path(name, target))
        return Audit(target, reports + ([] if log is None else [_log(log, chosen)]))
    except OSError as error:
        cause = f"Cannot read {error.filename}: {error.strerror}."
        raise InputError(cause, "Check its permissions.") from None
