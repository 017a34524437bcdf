"""Builds and loads the op libraries of a migrated repository, and says what stops each."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.check.libraries import check_other_rule
from tfop.facts import TensorFlow
from tfop.logs import causes
from tfop.migrate import survey
from tfop.util import events
from tfop.workspace import bazel_runner

# The build of one of tfop's own targets loads it too.
_CHECKED = 'attr(module, "^$", kind("^(checked|stable)_library rule", //...))'
_UNCHECKED = (
    'attr(linkshared, 1, kind(cc_binary, //...)) except filter("[.]unchecked[.]so$", //...)'
)
_OF_THE_PACKAGE = 'kind("^op_(wheel|py_test) rule", //...)'
# Options in a .bazelrc could make Bazel succeed by building nothing.
_SKIP_NOTHING = ("--analyze", "--build", "--build_tag_filters=", "--nobuild_tests_only")
_AS_STABLE = "--repo_env=TFOP_TRY_STABLE_ABI=1"  # rules/repositories.bzl reads it.
_CXX_SOURCES = (".cc", ".cpp", ".cxx")
_COMPILERS_ERROR = re.compile(r"(?!ERROR|error: ).*\berror: ")  # Not Bazel's, and not tfop's.


class Obstacle(NamedTuple):
    labels: list[str]
    explanation: str


class Verdicts(NamedTuple):
    passed: list[str]
    obstacles: list[Obstacle]


class Readiness(NamedTuple):
    libraries: Verdicts  # Whether each was built and loaded.
    stable: Verdicts  # Whether each of those that tfop's rule builds would on the stable ABI.
    package: Verdicts  # Whether the wheel's and the tests' targets build.


def _query(root: Path, expression: str) -> bazel_runner.Outcome:
    return bazel_runner.ask(root, "query", "--keep_going", "--output=label", expression)


def _explain(log: list[str]) -> str:
    """Returns the cause and the fix if tfop knows them, and else the first error."""
    findings = causes.explain("\n".join(log), None, "bazel").findings
    errors = [line for line in log if _COMPILERS_ERROR.match(line)]
    if not findings:
        return errors[0] if errors else bazel_runner.quote_first_error(log)
    # A finding without a code quotes one of tfop's actions, which does not say where the error is.
    place = errors[:1] if not findings[0].code else []
    return "\n".join([*place, findings[0].format("bazel")])


def _has_cxx_sources(package: Path) -> bool:
    for parent, folders, names in os.walk(package):
        if any(name.endswith(_CXX_SOURCES) for name in names):
            return True
        folders[:] = [
            folder
            for folder in folders
            if not folder.startswith(".")
            and not any(Path(parent, folder, name).exists() for name in survey.BUILDS)
        ]
    return False


def _list_broken_packages(root: Path, wants_wheel: bool) -> list[str]:
    """Returns patterns for the packages that do not load, and that might hold what is wanted."""
    if not bazel_runner.ask(root, "query", "--keep_going", "//...:*").output:
        return ["//..."]  # The workspace itself does not load.
    builds = (name for name in survey.read(root) if posixpath.basename(name) in survey.BUILDS)
    packages = sorted({*map(posixpath.dirname, builds)})
    patterns = [
        f"//{package}:all"
        for package in packages
        if _has_cxx_sources(root / package) or (wants_wheel and not package)
    ]
    return [pattern for pattern in patterns if bazel_runner.ask(root, "query", pattern).code]


def _judge(labels: Sequence[str], find_obstacle: Callable[[str], str]) -> Verdicts:
    passed, failed = list[str](), dict[str, list[str]]()
    for label in labels:
        obstacle = find_obstacle(label)
        if obstacle:
            failed.setdefault(obstacle, []).append(label)
        else:
            passed.append(label)
    return Verdicts(passed, [Obstacle(names, text) for text, names in failed.items()])


def _build_all(root: Path, labels: Sequence[str], *options: str) -> Callable[[str], str]:
    """Builds the targets. Returns a function that tells why one of them fails, or else nothing."""
    command = ("build", *_SKIP_NOTHING, bazel_runner.NO_LINKS, *options)
    is_whole = not labels or not bazel_runner.ask(root, *command, "--keep_going", *labels).code

    def find_obstacle(label: str) -> str:
        # Only a build of each tells to which an error belongs.
        outcome = None if is_whole else bazel_runner.ask(root, *command, "--nokeep_going", label)
        return _explain(outcome.log) if outcome and outcome.code else ""

    return find_obstacle


def _load(root: Path, label: str, target: TensorFlow) -> str:
    """Returns why a library from another rule than tfop's does not load, or else nothing."""
    outputs = bazel_runner.ask(root, "cquery", "--output=files", label).output.splitlines()
    execroot = Path(bazel_runner.ask(root, "info", "execution_root").output.strip())
    if not outputs:
        return ""
    path = execroot / outputs[0]
    findings = check_other_rule(target, path.name, path).findings
    return findings[0].format("bazel") if findings else ""


def analyse(root: Path, target: TensorFlow, packaging: bool) -> Readiness:
    """Builds each op library, which downloads what it needs. `packaging` asks for all verdicts."""
    listing = _query(root, _UNCHECKED)
    unchecked, checked = listing.output.splitlines(), _query(root, _CHECKED).output.splitlines()
    broken = _list_broken_packages(root, packaging) if listing.code else []
    stable = package = Verdicts([], [])
    # This comes first, so that Bazel keeps the outputs of the real build.
    if packaging and checked:
        events.report("log", "Trying the op libraries on the stable ABI.")
        stable = _judge(checked, _build_all(root, checked, _AS_STABLE))

    events.report("log", "Building and loading the op libraries. Bazel may download for them.")
    labels = [*sorted(checked + unchecked), *broken]
    find_build_obstacle = _build_all(root, labels)

    def find_obstacle(label: str) -> str:
        obstacle = find_build_obstacle(label)
        return obstacle or (_load(root, label, target) if label in unchecked else "")

    libraries = _judge(labels, find_obstacle)
    if packaging and not libraries.obstacles:
        labels = _query(root, _OF_THE_PACKAGE).output.splitlines()
        package = _judge(labels, _build_all(root, labels))
    # What stops a library's ordinary build says nothing of the stable ABI.
    obstacles = []
    for obstacle in stable.obstacles:
        if own := [label for label in obstacle.labels if label in libraries.passed]:
            obstacles.append(obstacle._replace(labels=own))
    return Readiness(libraries, Verdicts(stable.passed, obstacles), package)
