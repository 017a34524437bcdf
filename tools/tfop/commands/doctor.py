"""`tfop doctor`: will it load, and if not, why."""

from __future__ import annotations

import argparse
import json
import sys

from tfop import api, settings
from tfop.commands import doctor_report
from tfop.errors import InputError
from tfop.util import terminal, textfiles
from tfop.util.events import Event

MAX_LOG_BYTES = 16 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a .so, a wheel, a folder, a SavedModel or a frozen graph; - reads an error "
        "message; none checks this machine",
    )
    parser.epilog = (
        "The doctor also says which ops a model lacks, but never runs a model. Only with\n"
        "--load does it run the libraries that you name, in a child process."
    )
    parser.add_argument(
        "--load",
        action="store_true",
        help="also load the libraries, which runs their code, and list their ops",
    )
    parser.add_argument(
        "--tensorflow", metavar="RELEASE", help="fetch this release, or nightly, and judge by it"
    )

    judge = parser.add_argument_group("what else to judge by")
    settings.add_flag(judge, "python")
    judge.add_argument(
        "--target",
        metavar="PLATFORM",
        help="the platform of a library or a folder; a wheel says it",
    )
    judge.add_argument(
        "--host",
        metavar="PROGRAM",
        help="judge by a server or a libtensorflow.so, which has no Python",
    )

    output = parser.add_argument_group("output")
    output.add_argument("--verbose", action="store_true", help="list every library and fault")
    output.add_argument("--json", action="store_true", help="print the findings as JSON")


def _show_fetching(event: Event) -> None:
    """Shows only what goes to standard error, so that --json gives JSON alone."""
    if event.kind in ("log", "progress"):
        terminal.show(event)


def _read_log() -> str:
    data = sys.stdin.buffer.read(MAX_LOG_BYTES + 1)
    if len(data) > MAX_LOG_BYTES:
        raise InputError(f"The log is larger than {MAX_LOG_BYTES >> 20} MiB.", "Pass its end.")
    return textfiles.decode(data)


def run(arguments: argparse.Namespace) -> int:
    paths = [path for path in arguments.paths if path != "-"]
    log = _read_log() if "-" in arguments.paths else None
    flags = settings.read_flags(vars(arguments))
    result = api.audit(
        paths,
        flags,
        log=log,
        load=arguments.load,
        release=arguments.tensorflow,
        host=arguments.host,
        progress=_show_fetching,
    )
    reports, target, count = list(result.reports), result.tensorflow, len(result.findings)
    if log is not None:
        reports.insert(arguments.paths.index("-"), reports.pop())
    if arguments.json:
        release = target.version if target else None
        document = {"version": 1, "sound": not count, "tensorflow": release}
        convert = doctor_report.convert_to_json
        print(json.dumps({**document, "reports": reports}, indent=2, default=convert))
    else:
        if target:
            origin = "from PyPI" if target.platform else f"of {target.python}"
            terminal.say(f"Against {target.distribution} {target.version} {origin}")
        for report in reports:
            doctor_report.show(report, arguments.verbose)
        terminal.say("Problems were found." if count else "No problems found.")
    return 1 if count else 0
