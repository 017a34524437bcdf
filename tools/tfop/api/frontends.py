"""Builds for pip, build and uv, which choose the TensorFlow by the environment that they make."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from pathlib import Path

from packaging.requirements import Requirement

from tfop import pins
from tfop.api import building
from tfop.api.packing import Wheel, WheelOptions
from tfop.errors import TfopError, translated
from tfop.probe import tensorflow
from tfop.provide import conda
from tfop.settings import Settings, choose, load
from tfop.util import marks, textfiles
from tfop.util.progress import Progress
from tfop.wheels import archive, sdist
from tfop.workspace import bazel, state

_ISOLATION = (
    "An isolated build cannot see the TensorFlow that you installed. Pass --no-build-isolation "
    "(`python -m build`: --no-isolation) to build against it, or pin one release in "
    "[build-system] requires, such as 'tensorflow==2.22.*'."
)


def _build_requirement(root: Path) -> Requirement | None:
    requires = (
        textfiles.read_toml(root / "pyproject.toml").get("build-system", {}).get("requires", [])
    )
    listed = [each for each in map(Requirement, requires) if pins.is_tensorflow(each.name)]
    return next((each for each in listed if not each.marker or each.marker.evaluate()), None)


def _is_isolated() -> bool:
    """pip, build and uv each give their temporary environment a telling name."""
    places = [sys.prefix, os.environ.get("PYTHONPATH", "")]
    return any(mark in place for place in places for mark in ("build-env-", f"{os.sep}builds-v"))


def _require_meant_tensorflow(chosen: Settings, root: Path) -> None:
    if chosen.python:
        # A named interpreter lies outside the isolation, which these would extend to it.
        if _is_isolated():
            for name in ("PYTHONPATH", "PYTHONNOUSERSITE"):
                os.environ.pop(name, None)
        return
    requirement = _build_requirement(root)
    if _is_isolated() and not (requirement and pins.releases_admitted(requirement) <= 1):
        listed = (
            f"has `{requirement}`, which is no one release" if requirement else "has no TensorFlow"
        )
        raise TfopError(f"[build-system] requires {listed}.", _ISOLATION)
    try:
        tensorflow.probe(chosen)
    except TfopError as error:
        raise TfopError(error.cause, f"{error.fix} {_ISOLATION}") from None


@translated()
def requirements(root: Path, settings: Settings) -> list[str]:
    """Returns what an isolated build must install besides its [build-system] requires."""
    chosen, _ = choose(settings, root, earlier=state.choices(root / marks.FOLDER))
    return conda.REQUIREMENTS if chosen.hermetic and _is_isolated() else []


@translated()
def build_wheel(
    root: Path, folder: Path, settings: Settings, options: WheelOptions, progress: Progress
) -> Wheel:
    _require_meant_tensorflow(load(settings, root), root)
    try:
        return building.build(root, [settings], folder, options, progress, configured_target=False)
    finally:
        # An unpacked sdist is about to be deleted, and its server and outputs would stay.
        if (root / "PKG-INFO").exists() and (root / marks.FOLDER).exists():
            with contextlib.suppress(TfopError):
                bazel.run(root, "clean", "--expunge", progress=progress)


@translated()
def build_sdist(root: Path, folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        return archive.deliver(sdist.pack(root, Path(scratch)), folder)
