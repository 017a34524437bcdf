"""`tfop test`: runs a project's tests against its wheel, as installed in a clean environment."""

from __future__ import annotations

import contextlib
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.probe import repository
from tfop.probe.package_index import anchor_path
from tfop.project import requirement_lists
from tfop.release import installation, suite
from tfop.release.file_runs import Counts, Run
from tfop.release.installation import Candidate
from tfop.release.pool import Pool, count_jobs
from tfop.toolchain import environments, nightly
from tfop.util import events
from tfop.util.wording import list_few
from tfop.wheel import provenance

_SHOWN = 5  # Of the sources that changed.


class Outcome(NamedTuple):
    """How one wheel did on one release."""

    wheel: Path
    release: str
    counts: dict[str, Counts]  # By the test file's path in the project.
    changed: list[str]  # The wheel's sources that the project has with other content.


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
    jobs: int | None = None,
) -> list[Outcome]:
    """Runs the project's tests against each wheel, on each release of TensorFlow.

    Args:
      wheels: what to test.
      workspace: the project's folder, by default the nearest workspace.
      tensorflows: a list of releases, by default those that a wheel was built for.
      requirements: what the tests need, besides pytest and what the project lists for them.
      paths: the tests to run, by default those of `test-paths`, or all.
      words: options for pytest.
      jobs: how many files run at once. By default one for each core, and with `words` only one.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"{jobs} test files cannot run at once.", "Give -j a number from 1 on.")
    root = repository.find_root(workspace)
    candidates = list(map(installation.read_wheel, dict.fromkeys(wheels)))
    releases = [_list_releases(wheel, tensorflows) for wheel in candidates]
    tests = suite.find(root, paths)
    wanted = ["pytest", *map(anchor_path, requirements)]
    wanted += requirement_lists.list_test_groups(root)
    pool = Pool(jobs or (1 if words else count_jobs()))
    outcomes: list[Outcome] = []
    started: deque[tuple[Outcome, Run, contextlib.ExitStack]] = deque()

    def finish_all_but(count: int) -> None:
        while len(started) > count:
            outcome, run, own_folders = started.popleft()
            events.report("step", f"Testing {outcome.wheel.name} on TensorFlow {outcome.release}")
            outcomes.append(outcome._replace(counts=run.finish()))
            own_folders.close()

    def start(wheel: Candidate, release: str, changed: list[str]) -> None:
        events.report("step", f"Installing {wheel.path.name} beside TensorFlow {release}")
        own_folders = folders.enter_context(contextlib.ExitStack())
        installed = own_folders.enter_context(installation.open_environment(wheel, release, wanted))
        scratch = Path(own_folders.enter_context(tempfile.TemporaryDirectory())).resolve()
        run = Run(tests, wheel.files, installed, words, pool, scratch)
        started.append((Outcome(wheel.path, release, {}, changed), run, own_folders))

    with contextlib.ExitStack() as folders:
        try:
            for wheel, versions in zip(candidates, releases):
                changed = _compare_sources(wheel, root)
                for release in map(nightly.resolve, versions):
                    start(wheel, release, changed)
                    # One release's files go on while the next release is installed.
                    finish_all_but(1 if pool.jobs > 1 else 0)
        except TfopError:
            finish_all_but(0)  # What was installed before still gets its verdicts.
            raise
        else:
            finish_all_but(0)
        finally:
            pool.stop()
    return outcomes
