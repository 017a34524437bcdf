"""A workspace in which one command configures and runs Bazel."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfop import platforms, releases
from tfop.probe import bazel, repository
from tfop.settings import Settings
from tfop.util import events, marks
from tfop.workspace import bazel_runner, choices, write

if TYPE_CHECKING:
    from tfop.plan.configuration import Plan

DEFAULT_TARGET = "//:build_pip_pkg"


class Workspace:
    """A workspace whose lock is held, with its own configuration or one for this run alone."""

    def __init__(
        self, root: Path, requests: list[choices.Resolved], elsewhere: Path | None = None
    ) -> None:
        """With `elsewhere`, that folder takes the configuration, whatever the workspace's own."""
        self.root = root
        stored, wanted = choices.read_stored(root), [request.choices.values for request in requests]
        self.elsewhere = elsewhere or repository.find_separate_state()
        # Only configure makes a --target the workspace's own.
        differs = stored.values != wanted[0] if stored else "target" in wanted[0]
        if not self.elsewhere and (len(wanted) > 1 or differs):
            from tfop.toolchain import user_cache

            self.elsewhere = user_cache.make_workspace_folder(root) / marks.FOLDER
        if self.elsewhere:
            write.tie_to_workspace(self.elsewhere, root)
        self.generated = self.elsewhere or root / marks.FOLDER

    def configure(self, request: choices.Resolved) -> Plan:
        # These take a tenth of a second, and `tfop develop` seldom needs them.
        from tfop.configure import workflow
        from tfop.toolchain.selection import ToolFinder

        settings = request.settings
        if not settings.bazel_version and not ToolFinder(settings).needs_bazel():
            settings = dataclasses.replace(settings, bazel_version=bazel.ask_version(self.root))
        request = request._replace(settings=settings)
        return workflow.apply(request, self.root, elsewhere=self.elsewhere)[0]

    def run_bazel(self, *words: str) -> str:
        return bazel_runner.run(self.root, *words, elsewhere=self.elsewhere)


def name_target(request: choices.Resolved) -> str:
    return request.settings.wheel_target or DEFAULT_TARGET


def request_releases(
    root: Path, flags: Settings, versions: Sequence[str]
) -> list[choices.Resolved]:
    """Fetches what a build for each of these releases needs, and returns the builds' settings.

    With --target, this machine's TensorFlow only has to tell the options of a release that tfop
    does not know. So the known ones share one environment, which saves 2 GB for each other.
    """
    from tfop.toolchain import environments, nightly

    is_foreign = bool(flags.target and platforms.find_target(platforms.parse_name(flags.target)))
    requests: list[choices.Resolved] = []
    shared: choices.Resolved | None = None
    for version in dict.fromkeys(map(nightly.resolve, versions)):
        is_known = not nightly.is_nightly(version) and bool(releases.look_up_cxx_standard(version))
        may_share = is_foreign and is_known
        if may_share and shared:
            settings = dataclasses.replace(shared.settings, target_release=version)
            requests.append(shared._replace(settings=settings))
            continue
        events.report("step", f"Fetching TensorFlow {version}")
        own = dataclasses.replace(flags, python=environments.fetch(version))
        requests.append(choices.resolve(own, root, keeps_platform=True))
        shared = requests[-1] if may_share else shared
    return requests
