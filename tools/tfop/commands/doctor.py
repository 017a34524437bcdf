"""`tfop doctor`: will it load, and if not, why."""

from __future__ import annotations

import argparse
import json
import sys
import textwrap
from dataclasses import asdict

from tfop import api, settings
from tfop.api.auditing import Report
from tfop.errors import InputError
from tfop.util import terminal, textfiles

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


def _standard_input() -> str:
    data = sys.stdin.buffer.read(MAX_LOG_BYTES + 1)
    if len(data) > MAX_LOG_BYTES:
        raise InputError(f"The log is larger than {MAX_LOG_BYTES >> 20} MiB.", "Pass its end.")
    return textfiles.decode(data)


def run(arguments: argparse.Namespace) -> int:
    paths = [path for path in arguments.paths if path != "-"]
    log = _standard_input() if "-" in arguments.paths else None
    result = api.audit(paths, settings.given(vars(arguments)), log=log)
    reports, target, count = list(result.reports), result.tensorflow, len(result.findings)
    if log is not None:
        reports.insert(arguments.paths.index("-"), reports.pop())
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
