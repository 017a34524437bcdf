"""Asks Bazel which op libraries of a migrated repository it could build."""

from __future__ import annotations

import os
import posixpath
from pathlib import Path
from typing import NamedTuple

from tfop.check import log_causes
from tfop.migrate import survey
from tfop.util import events
from tfop.workspace import bazel_runner

_SHARED_LIBRARIES = "attr(linkshared, 1, kind(cc_binary, //...))"
# Analysis takes any name that is no target for a source file. Building the sources, and nothing
# else, shows that they exist.
_SOURCES_ONLY = (
    "--aspects=@tfop//private:sources.bzl%sources_aspect",
    "--output_groups=tfop_sources",
    "--norun_validations",
)
# Options in a .bazelrc could make Bazel succeed by building nothing.
_SKIP_NOTHING = ("--analyze", "--build", "--build_tag_filters=", "--nobuild_tests_only")
_CXX_SOURCES = (".cc", ".cpp", ".cxx")


class Obstacle(NamedTuple):
    labels: list[str]
    explanation: str


class Readiness(NamedTuple):
    ready: list[str]
    obstacles: list[Obstacle]


def _ask(root: Path, *words: str) -> bazel_runner.Outcome:
    with events.send_to(lambda event: None):
        return bazel_runner.attempt(root, *words)


def _explain(log: list[str]) -> str:
    """Returns the cause and the fix if the catalogue has them, and else Bazel's first error."""
    if findings := log_causes.explain("\n".join(log), None, "bazel").findings:
        return findings[0].format("bazel")
    return bazel_runner.quote_first_error(log)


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


def _list_broken_packages(root: Path) -> list[str]:
    """Returns patterns for the packages that do not load, and that might hold op libraries."""
    if not _ask(root, "query", "--keep_going", "//...:*").output:
        return ["//..."]  # The workspace itself does not load.
    builds = (name for name in survey.read(root) if posixpath.basename(name) in survey.BUILDS)
    packages = sorted({*map(posixpath.dirname, builds)})
    patterns = [f"//{package}:all" for package in packages if _has_cxx_sources(root / package)]
    return [pattern for pattern in patterns if _ask(root, "query", pattern).code]


def _find_obstacle(root: Path, *labels: str) -> str:
    """Returns why Bazel could not start to build these libraries, or nothing if it could."""
    outcome = _ask(root, "build", *_SOURCES_ONLY, *_SKIP_NOTHING, "--nokeep_going", *labels)
    return _explain(outcome.log) if outcome.code else ""


def analyse(root: Path) -> Readiness:
    """Has Bazel analyse each op library, which downloads what it needs and compiles nothing."""
    events.report("log", "Asking Bazel which op libraries are ready. It may download for them.")
    listing = _ask(root, "query", "--keep_going", "--output=label", _SHARED_LIBRARIES)
    labels = listing.output.splitlines()
    # If all are ready, one build says so. Only a build of each tells to which an error belongs.
    are_all_ready = len(labels) > 1 and not _find_obstacle(root, *labels)
    ready, doubtful = (labels, []) if are_all_ready else ([], labels)
    failed: dict[str, list[str]] = {}
    for label in doubtful + (_list_broken_packages(root) if listing.code else []):
        obstacle = _find_obstacle(root, label)
        (failed.setdefault(obstacle, []) if obstacle else ready).append(label)
    return Readiness(ready, [Obstacle(labels, text) for text, labels in failed.items()])
