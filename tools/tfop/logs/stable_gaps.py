"""Explains a failed compile on the stable ABI, with all that the source needs and the ABI lacks.

The stable ABI's headers decide what it lacks, and have the compiler say so. This module gathers
those errors, and the notes that the compiler's wrapper adds, into one finding.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from tfop.binary import tensorflow_names
from tfop.catalogue.findings import Builder, Finding, join_findings, make_finding
from tfop.cc_wrapper import messages

_NEEDED_OPTION = re.compile(r"error: .{0,400}(stable_abi needs .*?\.) ([A-Z].*\.)")
# Before gcc 12, the words come in a warning beside the error.
_FEATURE = re.compile(r"(?:error|warning): .*stable_abi has no (.{1,400}?)\. Turn stable_abi off")
_GPU_HEADERS = ("cuda", "third_party/gpus/")


def _join_once(words: Iterable[str], separator: str = ", ") -> str:
    return separator.join(dict.fromkeys(words))


def _explain_includes(log: str) -> list[Finding]:
    """Names the headers to include for what the stable ABI does have."""
    missing = messages.MISSING_INCLUDE.findall(log)
    if not missing:
        return []
    by_file: dict[str, list[str]] = {}
    for file, _, line in missing:
        by_file.setdefault(file, []).append(line)
    edits = " ".join(f"In {file}, add {_join_once(lines)}." for file, lines in by_file.items())
    names = _join_once(name for _, name, _ in missing)
    return [make_finding("stable-abi-lacks/include", names=names, edits=edits)]


def _explain_lacks(log: str) -> list[Finding]:
    if needed := _NEEDED_OPTION.search(log):
        return [make_finding("stable-abi-lacks/option", need=needed[1], remedy=needed[2])]
    findings = []
    absent = [name for _, name in messages.ABSENT_HEADER.findall(log)]
    features = _FEATURE.findall(log)
    if any(name.startswith(_GPU_HEADERS) for name in absent):
        features.append("GPU kernels")
    if features:
        listed = _join_once(features, "; no ")
        findings.append(make_finding("stable-abi-lacks/features", features=listed))
    if headers := _join_once(filter(tensorflow_names.is_header, absent)):
        findings.append(make_finding("stable-abi-lacks/headers", headers=headers))
    if names := _join_once(f"`{name}`" for name in messages.find_unknown_names(log)):
        findings.append(make_finding("stable-abi-lacks/names", names=names))
    # An empty header is no fault by itself. It may be why a name or a base class is unknown.
    stubbed = _join_once(messages.STUB_NOTE.findall(log))
    if stubbed and (findings or "expected class-name" in log):
        findings.append(make_finding("stable-abi-lacks/stubs", headers=stubbed))
    return findings


def explain(log: str, builder: Builder) -> Finding | None:
    """Returns nothing unless the log shows a compile on the stable ABI that lacks something."""
    signs = (messages.STABLE_NOTE, "stable_abi has no ", "stable_abi needs ")
    if not any(sign in log for sign in signs):
        return None
    parts = _explain_includes(log) + _explain_lacks(log)
    return join_findings(parts, builder) if parts else None
