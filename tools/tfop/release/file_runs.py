"""Runs test files against an installed wheel, each in a folder of its own, and counts the tests."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from tfop.in_target import step_aside
from tfop.in_target.runner.script import Script
from tfop.release import suite
from tfop.release.installation import Installed
from tfop.release.pool import Pool
from tfop.util import events
from tfop.workspace import render, write

_NO_TESTS = 5  # The runner's exit code, as pytest's.
_KILLED = -9  # The exit code after SIGKILL, by which Linux frees memory.
# How TensorFlow, CUDA, Python and C++ say that memory, or a GPU for one process, is taken.
_NO_ROOM = re.compile(
    r"ResourceExhaustedError|OUT_OF_MEMORY|out of memory|_ALLOC_FAILED|busy or unavailable"
    r"|MemoryError|bad_alloc|crashed with SIGKILL"
)


class Counts(NamedTuple):
    passed: int = 0
    skipped: int = 0
    failed: int = 0

    def describe(self) -> str:
        parts = [f"{count} {word}" for word, count in self._asdict().items() if count]
        return ", ".join(parts) or "no tests"


def add_up(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts)))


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


class _Ending(NamedTuple):
    counts: Counts
    log: str  # Empty if the file had the terminal.
    may_lack_room: bool


class Run:
    """The chosen test files, as they run in a pool against one installed wheel."""

    def __init__(
        self,
        tests: suite.Suite,
        packed: set[Path],
        installed: Installed,
        words: Sequence[str],
        pool: Pool,
        scratch: Path,
    ) -> None:
        """Starts the files. `packed` are the wheel's, and `words` are options for pytest.

        `scratch` is an empty folder, which must stay until the run ends or the pool stops.
        """
        self._installed, self._words, self._pool = installed, words, pool
        self._runner, self._project = scratch / "runner", scratch / "project"
        write.create_files(self._runner, render.render_test_runner())
        self._places = suite.lay_out(tests, packed, installed.site, self._project)
        self._started = {
            choice: pool.submit(functools.partial(self._run_file, choice))
            for choice in tests.chosen
        }

    def _list_variables(self, place: Path, scratch: Path) -> dict[str, str]:
        variables = {name: text for name, text in os.environ.items() if name[:6] != "PYTHON"}
        # A script that imports the package and then starts pytest gets the wheel's copy of itself,
        # if there is one. pytest refuses that, though it does no harm where the two are the same.
        shipped = self._installed.site / place
        if shipped.is_file() and shipped.read_bytes() == (self._project / place).read_bytes():
            variables["PY_IGNORE_IMPORTMISMATCH"] = "1"
        # Debian's wine keeps the socket of its one server there, which outlives any single file.
        if not self._installed.is_emulated:
            variables["TMPDIR"] = str(scratch / "tmp")
        return {
            "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # Or the first file would take all of a GPU.
            **variables,
            "TEST_TMPDIR": str(scratch / "tmp"),
            "TEST_PREMATURE_EXIT_FILE": str(scratch / "unfinished"),
            "XML_OUTPUT_FILE": str(scratch / "report.xml"),
            step_aside.RUNNING: suite.name_module(place),
        }

    def _uses_pytest(self, choice: suite.Choice) -> bool:
        return bool(choice.node or self._words)  # A main block would not know pytest's options.

    def _run_file(self, choice: suite.Choice) -> _Ending:
        """Runs a file as an op_py_test does, or by pytest. A thread cannot report events."""
        place, uses_pytest = self._places[choice.file], self._uses_pytest(choice)
        named = json.dumps([place.as_posix() + choice.node])
        command = [str(self._installed.python), str(self._runner / "run_tests.py")]
        command += [named, "", *self._words] if uses_pytest else ["[]", str(place)]
        has_terminal = self._words and self._pool.jobs == 1  # Options such as --pdb need it.
        with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as log:
            # As in Bazel's sandbox, no file sees what another writes into its folders.
            scratch = Path(name).resolve()
            folder = shutil.copytree(self._project, scratch / "project", symlinks=True)
            (scratch / "tmp").mkdir()
            variables = self._list_variables(place, scratch)
            code = self._pool.call(command, folder, variables, None if has_terminal else log)
            counts = _count(scratch / "report.xml")
            # The runner leaves that file if a test ends the process.
            if code not in (0, _NO_TESTS) or (scratch / "unfinished").exists():
                counts = counts._replace(failed=counts.failed or 1)
            elif not (code or uses_pytest or any(counts)) and _has_main_block(folder / place):
                counts = Counts(passed=1)  # A script that checks without a framework.
            log.seek(0)
            text = (
                log.read().decode(errors="replace").rstrip() if counts.failed or self._words else ""
            )
        may_lack_room = bool(counts.failed and (code == _KILLED or _NO_ROOM.search(text)))
        return _Ending(counts, text, may_lack_room)

    def finish(self) -> dict[str, Counts]:
        """Waits for each file in turn and reports it. Returns the counts by the file's path."""
        counts = {}
        for choice, wait in self._started.items():
            title, place = choice.file.as_posix() + choice.node, self._places[choice.file]
            ending = wait()
            if ending.log:
                events.report("log", ending.log)
            # The file does not run again, since a second try would hide a flaky test.
            if ending.may_lack_room and self._pool.has_shared():
                events.report(
                    "warning",
                    f"If {title} failed for lack of memory or of a GPU, other files may have held "
                    "that. `-j 1` runs one file at a time.",
                )
            skips_main = self._uses_pytest(choice) and _has_main_block(self._project / place)
            if ending.counts.failed and skips_main:
                events.report(
                    "warning",
                    f"pytest ran {place} without its main block, since you gave options or named a "
                    "test. If the tests need that block, as for Abseil's flags, name only the "
                    "file.",
                )
            events.report("detail", f"  {title}: {ending.counts.describe()}")
            counts[title] = ending.counts
        return counts
