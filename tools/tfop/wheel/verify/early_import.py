"""Imports TensorFlow for the check of a wheel while that wheel is still being made.

The import is most of the check's time. It runs in a clean environment that holds only what
TensorFlow requires, and the wheel and its other requirements join that later. This gives the same
process as an import that came after them, unless TensorFlow would have noticed one of them. The
check then starts a new process.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.in_target import run_load_test
from tfop.probe import cores, load_test, standby
from tfop.util import process
from tfop.wheel.verify.clean_environment import CleanEnvironment
from tfop.wheel.verify.required_packages import Requirements
from tfop.workspace import state

_MAX_IMPORTS = 4  # Each holds about 400 MB while it waits.
# What has no effect in site-packages until something asks for it by this name. A .pth file or a
# folder such as tensorflow-plugins has.
_PASSIVE = re.compile(r"(\w+)(\.(py|libs|tfop)|(\..+)?\.so|-.+\.(dist-info|egg-info|data))?")


def _describe(path: Path) -> object:
    """Returns what tells one entry of site-packages, which holds only links, from another."""
    if path.is_symlink():
        return os.readlink(path)
    return state.read_tree(path) if path.is_dir() else None


class EarlyImport:
    """A process that imports the target's TensorFlow. It lasts as long as `stack`."""

    def __init__(self, target: TensorFlow, stack: contextlib.ExitStack) -> None:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        empty = scratch / "wheel"
        empty.mkdir()
        self.requirements = Requirements(scratch / "tfop_empty-0.dist-info", target)
        self._place = CleanEnvironment(scratch / "required", empty, self.requirements)
        self._place.fill()
        inside = dataclasses.replace(target, python=str(self._place.python), python_path="")
        launch = load_test.describe_launch(inside, quick=False, variables=self._place.variables)
        self._standby = stack.enter_context(standby.keep_one(launch))

    def take_over(self, clean: CleanEnvironment) -> standby.Standby | None:
        """Moves a filled environment here, if it only adds to this one. Returns the process."""
        site = self._place.site
        own = os.listdir(site)
        if clean.has_fetched or any(
            _describe(site / name) != _describe(clean.site / name) for name in own
        ):
            return None
        added = {name: _PASSIVE.fullmatch(name) for name in {*os.listdir(clean.site)} - {*own}}
        if not all(added.values()):
            return None
        shutil.copytree(
            clean.site,
            site,
            symlinks=True,
            ignore=lambda folder, _: own if Path(folder) == clean.site else [],
            copy_function=os.link,
            dirs_exist_ok=True,
        )
        clean.site, clean.python = site, self._place.python
        names = [match[1] for match in added.values() if match]

        def do(launch: standby.Launch, work: standby.Work) -> process.Result | None:
            result = self._standby(launch, {**work, "latecomers": names})
            return result if result and run_load_test.MARKER in result.output else None

        return do


@contextlib.contextmanager
def start(targets: Sequence[TensorFlow]) -> Iterator[dict[str, EarlyImport]]:
    """Yields the imports by their targets' interpreters. The check starts any other by itself."""
    own = [target for target in targets if not target.platform]
    with contextlib.ExitStack() as stack:
        imports = {}
        for target in own[: min(cores.count_cores(), _MAX_IMPORTS)]:
            with contextlib.suppress(TfopError):  # The check reports it, after the build's errors.
                imports[target.python] = EarlyImport(target, stack)
        yield imports
