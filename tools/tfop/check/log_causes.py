"""Explains a log: by its known words, then by looking its names up, and else by its place."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from tfop.check import catalogue, log_guesses, log_patterns, log_place, log_symbols, op_packages
from tfop.check.findings import Builder, Finding, make_finding, wrap_message
from tfop.check.log_lookups import LOOKUPS, Evidence
from tfop.facts import TensorFlow

# Two of tfop's options hold a message for the wrong Bazel. --announce_rc prints those on any Bazel.
_ANNOUNCED_TRAP = re.compile(r"(?m)^.*(?:' options: |' options from ).*=tfop configured .*$")
_TERMINAL = re.compile(
    r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|[(=>]B?)"
)
_PLAIN_SIGNS = {"`": "'", "\u2018": "'", "\u2019": "'", "│": "", "┃": ""}
# As tfop prints a finding. Its examples and its fix follow on lines of their own.
_OWN_FINDING = re.compile(
    r"\[([a-z-]{5,30})\] ([^\n]{1,600})((?:\n {4}[^\n]{0,2000}){0,14})(?:\n *fix: ([^\n]{1,900}))?"
)
# As tfop prints an error that has no code.
_OWN_ERROR = re.compile(r"\n[ \t]{0,20}error: ([^\n]{1,900})\n[ \t]*fix: ([^\n]{1,900})")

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
    "likely",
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
_LOOKED_UP = 3  # Names of one kind.


class Explained(NamedTuple):
    findings: list[Finding]
    has_harmless: bool  # Whether it holds TensorFlow's start-up warnings.


def _explain_hit(hit: log_patterns.Hit, evidence: Evidence) -> list[Finding]:
    name = next(iter(hit.names), "it")
    note = op_packages.name_owner(name)
    usual = (
        [Finding(hit.entry, {"name": name, "package": note}, hit.names)] if hit.entry.cause else []
    )
    if not hit.entry.look_up:
        return usual
    found = (LOOKUPS[hit.entry.look_up](name, evidence) for name in hit.names[:_LOOKED_UP])
    by_code = {finding.code: finding for finding in reversed(list(filter(None, found)))}
    return list(reversed(by_code.values())) or usual


def _adapt_to_place(finding: Finding, evidence: Evidence) -> Finding:
    """Adds what is known of the failing op package, or says that the failing one has no ops."""
    place = evidence.place
    if finding.code in _OF_BUILDING | _OF_RELEASE and _IN_TENSORFLOW.search(evidence.log):
        return make_finding("tensorflow-unusable/mixed", finding.items)
    is_published = place.package and f"-packages/{place.package.module}/" in place.line
    if place.package and is_published and finding.code in _OF_BUILDING:
        # Its makers built and tested it, so the user can only have taken the wrong release.
        finding = make_finding("other-tensorflow/package", finding.items, name=place.package.name)
    if place.package and finding.code in _OF_RELEASE and not finding.advice:
        return replace(finding, advice=evidence.advise(place.package))
    is_import = re.search(r"(Import|OS)Error: ", place.line) and "tensorflow" not in place.line
    is_others = place.raised_in and not (place.package or "tensorflow" in place.raised_in)
    if is_import and is_others and finding.code in _OF_ANY_LIBRARY:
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


def _take_own_messages(text: str) -> tuple[list[Finding], str]:
    """Returns tfop's own messages in a text, and the rest of the text."""
    findings: dict[tuple[str, str], Finding] = {}
    entries = [*map(catalogue.look_up, catalogue.list_names()), *catalogue.list_log_entries()]
    usual_fixes = {entry.code: entry.fix for entry in reversed(entries) if "{" not in entry.fix}
    codes = {entry.code for entry in entries}

    def take_finding(match: re.Match[str]) -> str:
        code, cause, indented, fix = match.groups()
        if code not in codes:
            return match[0]
        lines = list(filter(None, map(str.strip, indented.split("\n"))))
        fix = fix or next((line[5:] for line in lines if line.startswith("fix: ")), None)
        fix = fix or usual_fixes.get(code, usual_fixes["explained"])
        examples = [line for line in lines if not re.match(r"fix: |and \d+ more", line)]
        findings.setdefault((code, cause), wrap_message(code, cause, fix, examples))
        return ""

    def take_error(match: re.Match[str]) -> str:
        cause, fix = match.groups()
        code = next((hit.entry.code for hit in log_patterns.find(cause)), "") or "explained"
        findings.setdefault((code, cause), wrap_message(code, cause, fix))
        return ""

    rest = _OWN_FINDING.sub(take_finding, text, count=20_000)
    rest = _OWN_ERROR.sub(take_error, "\n" + rest, count=20)
    return list(findings.values())[:70], rest


def explain(text: str, target: TensorFlow | None, builder: Builder = "unknown") -> Explained:
    """Returns the causes in a log, and looks its names up in `target`.

    A `builder` says that tfop itself ran the build. Nothing is then guessed from the place.
    """
    text = _TERMINAL.sub("", text).replace("\r\n", "\n").replace("\xa0", " ")
    own, text = _take_own_messages(_ANNOUNCED_TRAP.sub("", text))
    for sign, plain in _PLAIN_SIGNS.items():
        text = text.replace(sign, plain)
    hits = log_patterns.find(text)
    evidence = Evidence(text, log_place.read(text), target, builder)
    findings = log_symbols.explain(text, target)
    findings += [
        finding for hit in hits if hit.entry.code for finding in _explain_hit(hit, evidence)
    ]
    if any(hit.entry.code == "preloaded" for hit in hits):  # That explains its missing symbols.
        findings = [finding for finding in findings if finding.code == "preloaded"]
    if not (own or findings) and builder == "unknown":
        findings = log_guesses.guess(evidence.place, text)
    findings = [_adapt_to_place(finding, evidence) for finding in findings]
    # tfop's words follow a compiler's or ld.so's, and say more about the same fault.
    own_codes, own_text = {finding.code for finding in own}, "\n".join(map(str, own))
    others = [
        finding
        for finding in findings
        if finding.code not in own_codes and not (finding.items and finding.items[0] in own_text)
    ]
    return Explained(own + others, any(not hit.entry.code for hit in hits))
