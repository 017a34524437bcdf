"""A workspace in which one command configures and runs Bazel."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from tfop.probe import bazel
from tfop.util import marks
from tfop.workspace import bazel_runner, choices, state, write

if TYPE_CHECKING:
    from tfop.plan.configuration import Plan


class Workspace:
    """A workspace whose lock is held, with its own configuration or one for this run alone."""

    def __init__(
        self, root: Path, requests: list[choices.Resolved], elsewhere: Path | None = None
    ) -> None:
        """With `elsewhere`, that folder takes the configuration, whatever the workspace's own."""
        self.root = root
        stored, wanted = choices.read_stored(root), [request.choices.values for request in requests]
        self.elsewhere = elsewhere
        # Only configure makes a --target the workspace's own.
        differs = stored.values != wanted[0] if stored else "target" in wanted[0]
        if not elsewhere and (len(wanted) > 1 or differs):
            from tfop.toolchain import user_cache

            self.elsewhere = user_cache.make_workspace_folder(root) / marks.FOLDER
        if self.elsewhere:
            self.elsewhere.mkdir(exist_ok=True)
            write.link(self.elsewhere / state.WORKSPACE, str(root))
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
    return request.settings.wheel_target or "//:build_pip_pkg"
