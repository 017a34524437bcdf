"""Answers a pasted log: from the op libraries that it names, from its words, or not at all."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from tfop.binary import elf, tensorflow_names
from tfop.check import linkage
from tfop.doctor.report import Report
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.logs import causes, places, undefined_symbols

_FAILED = re.compile(
    r"Traceback|Error:|ERROR:|error:(?<!dlerror:)|Aborted|Segmentation|Check failed|Illegal instr"
    r"|pure virtual method"
)
_PATH = re.compile(r"[^\s:'\"()\[\],]{1,1000}")
_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/((\w+)/.*)")
_READ = 200_000  # Characters from the log's end.
_MOST = 5  # Libraries and packages to examine.
# The causes that a log's words leave open, and that the library itself decides.
_OF_LOADING = [
    "compiler-mangling",
    "cuda-runtime",
    "cxx-library",
    "cxx-standard",
    "missing-library",
    "needs-tensorflow-library",
    "not-exported",
    "op-file-absent",
    "other-tensorflow",
    "string-abi",
    "tensorflow-not-linked",
    "undefined-symbol",
    "wrong-soname",
]


def _is_op_library(path: Path, symbols: Sequence[str]) -> bool:
    """Returns whether a file registers ops. If the log misses symbols, it must need one of them."""
    with contextlib.suppress(OSError, TfopError):
        if path.is_file() and elf.is_elf(path) and not tensorflow_names.is_library(path.name):
            library = elf.Library(path)
            imports = {symbol.name for symbol in library.imports}
            is_same_build = not symbols or not imports.isdisjoint(symbols)
            return library.is_shared and is_same_build and linkage.registers_ops(library)
    return False


def find_installed(text: str, target: TensorFlow) -> list[Path]:
    """Returns the op libraries that a log names and that are here, or else its op packages."""
    text = causes.remove_colours(text[-_READ:])
    if places.read(text).stage not in ("", "run"):
        return []  # A build's log names the library that it failed to replace.
    sites = list(map(os.path.realpath, target.site_folders))
    libraries, packages = [], []
    for word in dict.fromkeys(reversed(_PATH.findall(text))):
        if not (installed := _INSTALLED.fullmatch(word)):
            libraries += [Path(word)] if word.endswith(".so") else []
            continue
        site, file, package = installed.groups()
        if os.path.isdir(site) and os.path.realpath(site) not in sites:
            return []  # Another Python of this machine wrote the log, with another TensorFlow.
        if package not in ("tensorflow", "tensorflow_core"):
            libraries += [Path(folder, file) for folder in sites if file.endswith(".so")]
            packages += [Path(folder, package) for folder in sites]
    symbols = [symbol.name for symbol in undefined_symbols.find(text)]
    if libraries:
        return [path for path in dict.fromkeys(libraries) if _is_op_library(path, symbols)][:_MOST]
    return [
        folder
        for folder in list(dict.fromkeys(packages))
        if any(_is_op_library(path, symbols) for path in folder.rglob("*.so"))
    ][:_MOST]


def _choose_command(text: str, examined: Sequence[Report]) -> str:
    """Returns the one command that would tell most about an unknown error, and what it tells."""
    place = places.read(causes.remove_colours(text))
    if place.stage == "compile":
        return (
            "Run `tfop build --hermetic SOURCES`. It uses a compiler and options that suit this "
            "TensorFlow, so an error that stays is in the source."
        )
    if place.stage == "bazel":
        return "Run `tfop migrate` in the workspace. It says what stops each op library."
    if place.stage in ("configure", "install"):
        return "Run `tfop doctor`. It says whether this machine can build an op."
    is_loaded = any(verdict.ops for report in examined for verdict in report.libraries)
    if place.tool in ("crash", "check") and (is_loaded or not examined):
        return (
            "Run `gdb -ex run -ex bt --args python SCRIPT`. It shows whose code ends the process."
        )
    subject = shlex.quote(examined[0].subject) if examined else "LIBRARY"
    return (
        f"Run `tfop doctor --load {subject}`, with the Python that failed. It loads an op library "
        "or a package's folder, and says whether that is at fault."
    )


def check_log(text: str, target: TensorFlow | None, examined: Sequence[Report]) -> Report:
    """Explains a log. `examined` has the reports on what `find_installed` returned for it."""
    findings, has_harmless = causes.explain(text, target)
    facts = {}
    if has_harmless:
        facts["Harmless"] = "TensorFlow's start-up warnings. They matter only if you miss a GPU."
    if examined and target:
        subjects = ", ".join(report.subject for report in examined)
        facts["Examined"] = f"{subjects}, as installed here, against TensorFlow {target.version}"
    if faulty := [report for report in examined if report.all_findings]:
        findings = [finding for finding in findings if finding.code not in _OF_LOADING]
        # A known error of another kind is what the log is about, so it stays in front.
        lead = next(iter(findings), faulty[0].lead)
        findings += [finding for report in faulty for finding in report.findings]
        verdicts = [verdict for report in faulty for verdict in report.libraries]
        return Report("log", findings, verdicts, facts, lead)
    if findings or (has_harmless and not _FAILED.search(text)):
        return Report("log", findings, facts=facts)
    cause = "I don't know the cause: the text holds no error that the doctor knows"
    cause += ", besides TensorFlow's harmless start-up warnings." if has_harmless else "."
    if examined:
        cause += f" It found no fault in {facts['Examined']}."
    raise InputError(cause, _choose_command(text, examined))
