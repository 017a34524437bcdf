"""Reads what the XLA bridge said of a library's ops in a load test."""

from __future__ import annotations

from tfop.catalogue.findings import Finding, make_finding
from tfop.facts import Loaded, LoadTest
from tfop.plan import jit_bridge
from tfop.util import events


def check_settings(test: LoadTest) -> list[Finding]:
    return [
        make_finding("bad-jit-setting", quote=library.bridging.cause, library=library.name)
        for library in test.libraries
        if library.bridging and library.bridging.fault == "settings"
    ]


def describe(library: Loaded) -> list[str]:
    """Returns lines that say which ops are bridged, and why each other one is not."""
    if not library.bridging:
        return []
    if library.bridging.fault:
        return [jit_bridge.describe_absence(library.name, library.bridging.cause)]
    refusals = library.bridging.refusals
    if not refusals:
        return [f"{library.name} defines no op to bridge. Turn jit on where REGISTER_OP stands."]
    bridged = ", ".join(op for op, reason in refusals.items() if not reason)
    return [
        *([f"Bridged for jit_compile=True: {bridged}."] if bridged else []),
        *(f"Not bridged: {op}, since {reason}." for op, reason in refusals.items() if reason),
    ]


def report_build(test: LoadTest) -> None:
    """Lists the ops of what was just built. A build that made no bridge has said why already."""
    for library in test.libraries:
        fault = library.bridging.fault if library.bridging else ""
        if fault == "missing":
            continue
        for line in describe(library):
            events.report("warning" if fault else "detail", line)
