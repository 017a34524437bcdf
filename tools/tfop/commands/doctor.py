"""`tfop doctor`: will it load, and if not, why."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import textwrap
import zipfile
from dataclasses import asdict
from pathlib import Path

from tfop import settings
from tfop.audit import library, logs, tree
from tfop.audit.loader import Loader
from tfop.audit.tree import Report
from tfop.binary import elf
from tfop.commands import doctor_machine
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.probe import tensorflow, workspace
from tfop.settings import Settings
from tfop.util import terminal, textfiles
from tfop.wheels import archive

MAX_LOG_BYTES = 16 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a .so, a wheel or a folder; - reads an error message; none checks this machine",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    settings.add_flags(parser, ["python"])


def _target(chosen: Settings) -> TensorFlow:
    try:
        target = tensorflow.probe(chosen)
    except TfopError as error:
        raise InputError(error.cause, error.fix) from None
    if target.system != "linux":
        raise InputError("The doctor reads only Linux libraries.", "Run it on Linux.")
    return target


def _log(chosen: Settings) -> Report:
    data = sys.stdin.buffer.read(MAX_LOG_BYTES + 1)
    if len(data) > MAX_LOG_BYTES:
        raise InputError(f"The log is larger than {MAX_LOG_BYTES >> 20} MiB.", "Pass its end.")
    try:
        loader = Loader(_target(chosen))
    except TfopError:
        if chosen.python:
            raise
        loader = None  # The names alone still say much.
    findings = logs.explain(textfiles.decode(data), loader)
    if not findings:
        raise InputError(
            "The text holds no error that the doctor knows.",
            "Paste the whole message, or run `tfop doctor` on the library or wheel.",
        )
    return Report("log", findings)


def _path(name: str, target: TensorFlow) -> Report:
    path = Path(name)
    if path.is_dir():
        report = tree.audit(target, path.resolve(), name, is_wheel=False)
    elif not path.is_file():
        raise InputError(f"{name} is no file or folder.", "Name a .so, a wheel or a folder.")
    elif not elf.is_elf(path) and (path.suffix.lower() == ".whl" or zipfile.is_zipfile(path)):
        with tempfile.TemporaryDirectory() as scratch:
            archive.unpack(path, Path(scratch))
            report = tree.audit(target, Path(scratch).resolve(), name, is_wheel=True)
    else:
        one = elf.Library(path.absolute(), name)
        beside = [*one.path.parent.parent.glob("*/*.so*"), *one.path.parent.parent.glob("*.so*")]
        verdicts = [library.audit(Loader(target), one, beside)] if one.is_shared else []
        report = Report(name, [], verdicts)
    if not report.libraries and not report.findings:
        raise InputError(f"{name} holds no Linux shared library.", "Name what holds the ops.")
    return report


def _print(report: Report) -> None:
    terminal.say(report.subject, "bold")
    for name, fact in report.facts.items():
        terminal.say(f"  {name:<12}{fact}")
    for verdict in report.libraries:
        notes = [f"likely built for TensorFlow {verdict.built_for}"] if verdict.built_for else []
        notes += [f"CUDA {' '.join(names)}"] if (names := verdict.cuda_architectures) else []
        outcome = "loads" if verdict.loads else "will NOT load"
        line = f"  {verdict.name}: {outcome}" + (f" ({'; '.join(notes)})" if notes else "")
        terminal.say(line, "red" if verdict.findings else "green")
        for finding in verdict.findings:
            terminal.say(textwrap.indent(str(finding), "    "))
    for finding in report.findings:
        terminal.say(textwrap.indent(str(finding), "  "), "yellow")


def _examine(arguments: argparse.Namespace) -> tuple[list[Report], TensorFlow | None]:
    root = workspace.find_root(None)
    chosen = settings.load(vars(arguments), root)
    if not arguments.paths:
        return [doctor_machine.check(chosen, root)], None
    if arguments.paths == ["-"]:
        return [_log(chosen)], None
    target = _target(chosen)
    return [
        _log(chosen) if name == "-" else _path(name, target) for name in arguments.paths
    ], target


def run(arguments: argparse.Namespace) -> int:
    try:
        reports, target = _examine(arguments)
    except OSError as error:
        cause = f"Cannot read {error.filename}: {error.strerror}."
        raise InputError(cause, "Check its permissions.") from None
    count = sum(len(report.all_findings) for report in reports)
    if arguments.json:
        document = {"version": 1, "sound": not count, "tensorflow": target and target.version}
        print(json.dumps({**document, "reports": list(map(asdict, reports))}, indent=2))
    else:
        if target:
            terminal.say(f"Against {target.distribution} {target.version} of {target.python}")
        for report in reports:
            _print(report)
        terminal.say(f"{count or 'No'} problem{'' if count == 1 else 's'} found.")
    return 1 if count else 0
