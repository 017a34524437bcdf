"""Builds for pip, build and uv, which choose the TensorFlow by the environment that they make."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

from tfop import pins, releases
from tfop.errors import TfopError, translate_os_errors
from tfop.probe import tensorflow
from tfop.project import metadata
from tfop.settings import Settings
from tfop.util import marks, textfiles
from tfop.wheel import bazel_build
from tfop.wheel.payload import WheelOptions
from tfop.workspace import bazel_runner, choices

_ISOLATION = (
    "An isolated build cannot see the TensorFlow that you installed. Pass --no-build-isolation "
    "(`python -m build`: --no-isolation) to build against it, or pin one release in "
    "[build-system] requires, such as 'tensorflow==2.22.*'."
)


def _resolve(flags: Settings, root: Path) -> choices.Resolved:
    return choices.resolve(flags, root, keeps_target=False)


def _find_tensorflow_requirement(root: Path) -> Requirement | None:
    system = textfiles.read_toml(root / "pyproject.toml").get("build-system", {})
    for wanted in map(Requirement, system.get("requires", [])):
        if pins.is_tensorflow(wanted.name) and (not wanted.marker or wanted.marker.evaluate()):
            return wanted
    return None


def is_isolated() -> bool:
    """Tells an isolated build by the name that pip, build and uv give its environment."""
    places = [sys.prefix, os.environ.get("PYTHONPATH", "")]
    return any(mark in place for place in places for mark in ("build-env-", f"{os.sep}builds-v"))


def _require_meant_tensorflow(settings: Settings, root: Path) -> None:
    if settings.python:
        # pip isolates its build with these variables, which would hide that Python's TensorFlow.
        if is_isolated():
            for name in ("PYTHONPATH", "PYTHONNOUSERSITE"):
                os.environ.pop(name, None)
        return
    requirement = _find_tensorflow_requirement(root)
    if is_isolated() and not (requirement and len(pins.list_admitted_releases(requirement)) <= 1):
        listed = (
            f"has `{requirement}`, which admits several releases"
            if requirement
            else "has no TensorFlow"
        )
        raise TfopError(f"[build-system] requires {listed}.", _ISOLATION)
    try:
        tensorflow.probe(settings)
    except TfopError as error:
        raise TfopError(error.cause, f"{error.fix} {_ISOLATION}") from None


@translate_os_errors()
def list_build_requirements(root: Path, settings: Settings) -> list[str]:
    """Returns what an isolated build must install besides its [build-system] requires."""
    is_hermetic = _resolve(settings, root).settings.hermetic
    return releases.HERMETIC_EXTRA if is_hermetic and is_isolated() else []


@contextlib.contextmanager
def _clean_up_sdist(root: Path) -> Iterator[None]:
    """Ends an unpacked sdist's Bazel server and removes its outputs, which would outlive it."""
    try:
        yield
    finally:
        if (root / "PKG-INFO").exists() and (root / marks.FOLDER).exists():
            with contextlib.suppress(TfopError):
                bazel_runner.run(root, "clean", "--expunge")


def resolve_for_wheel(root: Path, settings: Settings) -> choices.Resolved:
    """Returns the settings of a frontend's build, once its TensorFlow is the one that is meant."""
    request = _resolve(settings, root)
    _require_meant_tensorflow(request.settings, root)
    metadata.warn_of_static_dependencies(root / "pyproject.toml")
    return request


@translate_os_errors()
def build_wheel(root: Path, folder: Path, settings: Settings, options: WheelOptions) -> Path:
    request = resolve_for_wheel(root, settings)
    with _clean_up_sdist(root):
        return bazel_build.build(root, [request], folder, options).path
