"""Prints the doctor's reports: on one screen, in full, or as JSON."""

from __future__ import annotations

import textwrap
from typing import Any

from tfop.catalogue.findings import Finding
from tfop.check.linkage import Verdict
from tfop.doctor.report import OTHER_RELEASE, Report
from tfop.util import terminal

_LIBRARIES = 6  # The most that a short report lists.
_CAUSES = 3
# Format 1 of --json.
_JSON_FIELDS = {
    Report: "subject findings libraries facts lead",
    Verdict: "name loads built_for cuda_architectures findings notes ops defines",
    Finding: "code cause fix examples count",
}


def convert_to_json(record: Report | Verdict | Finding) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _JSON_FIELDS[type(record)].split()}


def _show_finding(finding: Finding, indent: int, style: str = "") -> None:
    terminal.say(textwrap.indent(str(finding), " " * indent), style)


def _show_library(verdict: Verdict) -> None:
    notes = []
    if verdict.built_for:
        notes.append(f"likely built for TensorFlow {verdict.built_for}")
    if verdict.cuda_architectures:
        notes.append(f"CUDA {' '.join(verdict.cuda_architectures)}")
    if verdict.notes:
        notes.append("no op needs it")
    outcome = "loads" if verdict.loads else "will NOT load"
    line = f"  {verdict.name}: {outcome}"
    if notes:
        line += f" ({'; '.join(notes)})"
    if verdict.findings:
        terminal.say(line, "red")
    else:
        terminal.say(line, "yellow" if verdict.notes else "green")
    for op, devices in (verdict.ops or {}).items():
        terminal.say(f"    {op} ({', '.join(devices) or 'no kernel'})")


def _show_in_full(report: Report) -> None:
    for verdict in report.libraries:
        _show_library(verdict)
        for finding in verdict.findings + verdict.notes:
            _show_finding(finding, 4)
    for finding in report.findings:
        _show_finding(finding, 2, "yellow")


def _show_in_short(report: Report) -> None:
    """Shows the main cause, and only those others that its fix would leave."""
    causes: dict[str, Finding] = {}
    for finding in filter(None, [report.lead, *report.all_findings]):
        causes.setdefault(finding.code, finding)
    if causes.keys() & set(OTHER_RELEASE):
        lasting = {"bundled-tensorflow", "not-a-library", "system-too-old", next(iter(causes))}
        causes = {code: finding for code, finding in causes.items() if code in lasting}
    for finding in list(causes.values())[:_CAUSES]:
        _show_finding(finding, 2, "yellow")
    shown = [verdict for verdict in report.libraries if not verdict.notes]
    blamed = report.lead.values.get("releases", "") if report.lead else ""
    shown.sort(
        key=lambda verdict: (not verdict.findings, not verdict.ops, verdict.built_for != blamed)
    )
    shown = shown[:_LIBRARIES] + [verdict for verdict in shown[_LIBRARIES:] if verdict.ops]
    for verdict in shown:
        _show_library(verdict)
    more, others = len(report.libraries) - len(shown), len(report.all_findings) - len(causes)
    if more or others > 0:
        count = len(report.libraries)
        terminal.say(f"  --verbose lists every library ({count}) and every fault.")


def show(report: Report, verbose: bool) -> None:
    terminal.say(report.subject, "bold")
    for name, fact in report.facts.items():
        terminal.say(f"  {name:<11} {fact}")
    is_one_library = [verdict.name for verdict in report.libraries] == [report.subject]
    (_show_in_full if verbose or is_one_library or not report.libraries else _show_in_short)(report)
