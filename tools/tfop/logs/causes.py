"""Explains a log: by its known words, and by looking its names up. It never guesses.

The known words, with their causes and fixes, are in catalogue/causes.toml. Add a new one there.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from tfop.binary import tensorflow_names
from tfop.catalogue.findings import Builder, Finding, make_finding, wrap_message
from tfop.cc_wrapper import messages
from tfop.facts import TensorFlow
from tfop.logs import op_packages, other_platform, patterns, places, stable_gaps, undefined_symbols
from tfop.logs.lookups import LOOKUPS, Evidence

# Two of tfop's options hold a message for the wrong Bazel. --announce_rc prints those on any Bazel.
_ANNOUNCED_TRAP = re.compile(r"(?m)^.*(?:' options: |' options from ).*=tfop configured .*$")
_TERMINAL = re.compile(
    r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|[(=>]B?)"
)
_PLAIN_SIGNS = {"`": "'", "\u2018": "'", "\u2019": "'", "│": "", "┃": ""}

# The faults that any library can have, and those that come from a wrong release of a package.
_OF_ANY_LIBRARY = {
    "cuda-runtime",
    "missing-library",
    "static-tls",
    "system-too-old",
    "undefined-symbol",
}
_OF_RELEASE = {
    "cxx-standard",
    "other-tensorflow",
    "string-abi",
    "windows",
    "wrong-soname",
}
# The faults that only a library's builder can mend.
_OF_BUILDING = {
    "cxx-standard",
    "needs-tensorflow-library",
    "string-abi",
    "tensorflow-not-linked",
    "undefined-symbol",
}
_IN_TENSORFLOW = re.compile(
    r"-packages/tensorflow/(core|python)/[\w/.]{1,200}\.so: undefined symbol"
)
_NAMES_TENSORFLOW = re.compile(r"(?i)tensorflow|\bNotFoundError|load_op_library|local_config_tf")
_LOOKED_UP = 3  # Names of one kind.


class Explained(NamedTuple):
    findings: list[Finding]
    has_harmless: bool  # Whether it holds TensorFlow's start-up warnings.


def _explain_hit(hit: patterns.Hit, evidence: Evidence) -> list[Finding]:
    name = next(iter(hit.names), "it")
    note = op_packages.name_owner(name)
    usual = []
    if hit.entry.cause:
        usual.append(Finding(hit.entry, {"name": name, "package": note}, hit.names))
    if not hit.entry.look_up:
        return usual
    found = (LOOKUPS[hit.entry.look_up](name, evidence) for name in hit.names[:_LOOKED_UP])
    by_code = {finding.code: finding for finding in reversed(list(filter(None, found)))}
    return list(reversed(by_code.values())) or usual


def _is_imported_by_other(place: places.Place) -> bool:
    """Returns whether Python failed to import a library of a package that has no known ops."""
    is_others = place.raised_in and not (place.package or "tensorflow" in place.raised_in)
    return bool(is_others and re.search(r"(Import|OS)Error: ", place.line))


def _is_of_tensorflow(evidence: Evidence) -> bool:
    """Returns whether more than its symbols shows that the failing library is for TensorFlow."""
    if evidence.builder != "unknown" or evidence.place.package:
        return True
    is_named = bool(_NAMES_TENSORFLOW.search(evidence.log))
    return is_named and not _is_imported_by_other(evidence.place)


def _adapt_to_place(finding: Finding, evidence: Evidence) -> Finding:
    """Adds what is known of the failing op package, or says that the failing one has no ops."""
    place = evidence.place
    if finding.code in _OF_BUILDING | _OF_RELEASE and _IN_TENSORFLOW.search(evidence.log):
        return make_finding("tensorflow-unusable/mixed", finding.items)
    package = place.package if place.package and evidence.is_published(place.package) else None
    is_of_tensorflow = any(map(tensorflow_names.mentions_export, finding.items))
    if package and finding.code == "undefined-symbol" and not is_of_tensorflow:
        return make_finding("undefined-symbol/package", finding.items, name=package.name)
    if package and finding.code in _OF_BUILDING:
        # Its makers built and tested it, so the user can only have taken the wrong release.
        finding = make_finding("other-tensorflow/package", finding.items, name=package.name)
    if package and finding.code in _OF_RELEASE and not finding.advice:
        return replace(finding, advice=evidence.advise(package))
    is_others = _is_imported_by_other(place) and "tensorflow" not in place.line
    if is_others and finding.code in _OF_ANY_LIBRARY:
        reinstall = (
            f"Install {place.raised_in} again, in a build that suits this system's libraries."
        )
        fix = finding.fix if finding.code in ("missing-library", "static-tls") else reinstall
        return make_finding(
            "not-a-custom-op/import",
            finding.items,
            cause=finding.cause,
            fix=fix,
            name=place.raised_in,
        )
    return finding


def _quote_action(text: str) -> list[Finding]:
    """Returns the first error that one of tfop's actions printed under Bazel, word for word."""
    before, _, after = f"\n{text}".partition("\nfix: ")
    _, start, cause = before.rpartition("\nerror: ")
    return [wrap_message("", cause, after.partition("\n")[0])] if start and after else []


def _explain_build_mode(text: str, target: TensorFlow | None, builder: Builder) -> Finding | None:
    """Explains what a compile lacks because it is for another platform or on the stable ABI.

    These come first. The catalogue's other entries assume this machine and all of TensorFlow's
    headers, so they would name a false cause.
    """
    if messages.UNDECLARED_NOTE.search(text):
        return None  # The missing header is the project's own, whatever its name suggests.
    gap = stable_gaps.explain(text, builder)
    if not (target and target.platform_name):
        return gap
    return other_platform.explain(text, target.platform_name, gap, builder)


def remove_colours(text: str) -> str:
    return _TERMINAL.sub("", text).replace("\r\n", "\n").replace("\xa0", " ")


def explain(text: str, target: TensorFlow | None, builder: Builder = "unknown") -> Explained:
    """Returns the causes in a log, and looks its names up in `target`.

    A `builder` says that tfop itself ran the build, on this machine.
    """
    text = _ANNOUNCED_TRAP.sub("", remove_colours(text))
    quoted = _quote_action(text) if builder == "bazel" else []
    if quoted:
        return Explained(quoted, False)  # The action had the files, and so knew more than its log.
    if of_mode := _explain_build_mode(text, target, builder):
        return Explained([of_mode], False)
    for sign, plain in _PLAIN_SIGNS.items():
        text = text.replace(sign, plain)
    hits = patterns.find(text)
    evidence = Evidence(text, places.read(text), target, builder)
    findings = []
    if not any(hit.entry.explains_symbols for hit in hits):
        findings = undefined_symbols.explain(text, target, _is_of_tensorflow(evidence))
    findings += [
        finding for hit in hits if hit.entry.code for finding in _explain_hit(hit, evidence)
    ]
    findings = [_adapt_to_place(finding, evidence) for finding in findings]
    return Explained(findings, any(not hit.entry.code for hit in hits))
