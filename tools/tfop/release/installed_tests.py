"""`tfop test`: runs a project's tests against its wheel, as installed in a clean environment."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from tfop.errors import InputError, translate_os_errors
from tfop.in_target import step_aside
from tfop.in_target.runner.script import Script
from tfop.probe import repository
from tfop.probe.package_index import anchor_path
from tfop.release import installation, suite
from tfop.release.installation import Candidate, Installed
from tfop.toolchain import environments, nightly
from tfop.util import events
from tfop.util.wording import list_few
from tfop.wheel import project_requirements, provenance
from tfop.workspace import render, write

_NO_TESTS = 5  # The runner's exit code, as pytest's.
_SHOWN = 5  # Of the sources that changed.


class Counts(NamedTuple):
    passed: int = 0
    skipped: int = 0
    failed: int = 0

    def describe(self) -> str:
        parts = [f"{count} {word}" for word, count in self._asdict().items() if count]
        return ", ".join(parts) or "no tests"


def add_up(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts)))


class Outcome(NamedTuple):
    """How one wheel did on one release."""

    wheel: Path
    release: str
    counts: dict[str, Counts]  # By the test file's path in the project.
    changed: list[str]  # The wheel's sources that the project has with other content.


def _count(report: Path) -> Counts:
    """Reads the runner's JUnit file. After a crash there is none."""
    with contextlib.suppress(OSError, ElementTree.ParseError):
        cases = [{one.tag for one in case} for case in ElementTree.parse(report).iter("testcase")]
        failed = sum(bool(tags & {"error", "failure"}) for tags in cases)
        passed = sum(not tags & {"error", "failure", "skipped"} for tags in cases)
        return Counts(passed, len(cases) - passed - failed, failed)
    return Counts()


def _has_main_block(path: Path) -> bool:
    with contextlib.suppress(SyntaxError):  # TensorFlow's Python may be newer than this one.
        return Script(str(path)).has_main_block
    return False


def _run_file(
    installed: Installed, runner: Path, folder: Path, place: Path, node: str, words: Sequence[str]
) -> Counts:
    """Runs the file at `place` in `folder` as an op_py_test does, or with `words`, by pytest."""
    uses_pytest = bool(node or words)  # A main block would not know pytest's options.
    named = place.as_posix() + node
    arguments = [json.dumps([named]), "", *words] if uses_pytest else ["[]", str(place)]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    # A script that imports the package and then starts pytest gets the wheel's copy of itself, if
    # there is one. pytest refuses that, though it does no harm where the two are the same.
    shipped = installed.site / place
    if shipped.is_file() and shipped.read_bytes() == (folder / place).read_bytes():
        variables["PY_IGNORE_IMPORTMISMATCH"] = "1"
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        unfinished = Path(scratch, "unfinished")  # The runner leaves it if a test ends the process.
        report = Path(scratch, "report.xml")
        variables |= {
            "TEST_TMPDIR": scratch,
            "TEST_PREMATURE_EXIT_FILE": str(unfinished),
            "XML_OUTPUT_FILE": str(report),
            step_aside.RUNNING: suite.name_module(place),
        }
        # Options such as -s and --pdb need the terminal. Otherwise only a failure's output shows.
        code = subprocess.call(
            [str(installed.python), "-B", str(runner), *arguments],
            cwd=folder,
            env={"TF_FORCE_GPU_ALLOW_GROWTH": "true", **variables},
            stdin=None if words else subprocess.DEVNULL,
            stdout=None if words else log,
            stderr=None if words else log,
        )
        counts = _count(report)
        if code not in (0, _NO_TESTS) or unfinished.exists():
            counts = counts._replace(failed=counts.failed or 1)
        elif not (code or uses_pytest or any(counts)) and _has_main_block(folder / place):
            counts = Counts(passed=1)  # A script that checks without a framework.
        log.seek(0)
        if counts.failed and not words:
            events.report("log", log.read().decode(errors="replace").rstrip())
        if counts.failed and uses_pytest and _has_main_block(folder / place):
            events.report(
                "warning",
                f"pytest ran {place} without its main block, since you gave options or named a "
                "test. If the tests need that block, as for Abseil's flags, name only the file.",
            )
        return counts


def run_suite(
    tests: suite.Suite, packed: set[Path], installed: Installed, words: Sequence[str]
) -> dict[str, Counts]:
    """Runs each chosen test file against the files `packed`, which are installed."""
    counts = {}
    with tempfile.TemporaryDirectory() as name:
        runner, folder = Path(name).resolve() / "runner", Path(name).resolve() / "project"
        write.create_files(runner, render.render_test_runner())
        places = suite.lay_out(tests, packed, installed.site, folder)
        for file, node in tests.chosen:
            title = file.as_posix() + node
            counts[title] = _run_file(
                installed, runner / "run_tests.py", folder, places[file], node, words
            )
            events.report("detail", f"  {title}: {counts[title].describe()}")
    return counts


def _compare_sources(wheel: Candidate, root: Path) -> list[str]:
    """Returns the wheel's sources that the project has with other content, and warns of them."""
    if not wheel.sources:
        text = f"{wheel.path.name} does not record its sources, so they may not be the project's."
        events.report("detail", text)
        return []
    if changed := provenance.list_changed(wheel.sources, root):
        events.report(
            "warning",
            f"{wheel.path.name} was built from other sources than the project's: "
            f"{list_few(changed, _SHOWN)} changed. `tfop wheel` builds it anew.",
        )
    return changed


def _list_releases(wheel: Candidate, tensorflows: str | None) -> list[str]:
    versions = environments.parse_versions(tensorflows) if tensorflows else wheel.releases
    if not versions:
        cause = f"{wheel.path.name} does not say which TensorFlow it was built for."
        raise InputError(cause, "Name the releases with --tensorflow.")
    return versions


@translate_os_errors()
def run_tests(
    wheels: Sequence[Path],
    workspace: str | None,
    tensorflows: str | None,
    requirements: Sequence[str],
    paths: Sequence[str] = (),
    words: Sequence[str] = (),
) -> list[Outcome]:
    """Runs the project's tests against each wheel, on each release of TensorFlow.

    Args:
      wheels: what to test.
      workspace: the project's folder, by default the nearest workspace.
      tensorflows: a list of releases, by default those that a wheel was built for.
      requirements: what the tests need, besides pytest and what the project lists for them.
      paths: the tests to run, by default all.
      words: options for pytest.
    """
    root = repository.find_root(workspace)
    candidates = list(map(installation.read_wheel, dict.fromkeys(wheels)))
    releases = [_list_releases(wheel, tensorflows) for wheel in candidates]
    tests = suite.find(root, paths)
    wanted = ["pytest", *map(anchor_path, requirements)]
    wanted += project_requirements.list_test_groups(root)
    outcomes = []
    for wheel, versions in zip(candidates, releases):
        changed = _compare_sources(wheel, root)
        for release in map(nightly.resolve, versions):
            events.report("step", f"Installing {wheel.path.name} beside TensorFlow {release}")
            with installation.open_environment(wheel, release, wanted) as installed:
                counts = run_suite(tests, wheel.files, installed, words)
            outcomes.append(Outcome(wheel.path, release, counts, changed))
    return outcomes
