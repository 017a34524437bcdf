"""The PEP 517 and PEP 660 build backend.

Config settings are those of [tool.tfop], and `repair` (default true) and `plat`.
"""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Optional

from packaging.requirements import Requirement

from tfop import pins, settings
from tfop.commands import wheel
from tfop.errors import TfopError
from tfop.probe import tensorflow
from tfop.settings import Settings
from tfop.util import marks, textfiles
from tfop.wheels import archive, sdist
from tfop.workspace import bazel

Config = Optional[dict[str, Any]]
_ISOLATION = (
    "An isolated build cannot see the TensorFlow that you installed. Pass --no-build-isolation "
    "(`python -m build`: --no-isolation) to build against it, or pin one release in "
    "[build-system] requires, such as 'tensorflow==2.22.*'."
)


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except TfopError as error:
        raise SystemExit(f"error: {error}") from None


def _settings(config: Config) -> tuple[Settings, list[str]]:
    """Returns configure's settings, and the packager's options."""
    given = dict(config or {})
    options = [f"--plat={given.pop('plat')}"] if "plat" in given else []
    options += [] if settings.switch(given.pop("repair", True), "`repair`") else ["--no-repair"]
    return settings.load(settings.known_names(given, "--config-settings"), Path.cwd()), options


def _build_requirement() -> Requirement | None:
    requires = (
        textfiles.read_toml(Path("pyproject.toml")).get("build-system", {}).get("requires", [])
    )
    listed = [each for each in map(Requirement, requires) if pins.is_tensorflow(each.name)]
    return next((each for each in listed if not each.marker or each.marker.evaluate()), None)


def _is_isolated() -> bool:
    """pip, build and uv each give their temporary environment a telling name."""
    places = [sys.prefix, os.environ.get("PYTHONPATH", "")]
    return any(mark in place for place in places for mark in ("build-env-", f"{os.sep}builds-v"))


def _require_meant_tensorflow(chosen: Settings) -> None:
    if chosen.python:
        # A named interpreter lies outside the isolation, which these would extend to it.
        if _is_isolated():
            for name in ("PYTHONPATH", "PYTHONNOUSERSITE"):
                os.environ.pop(name, None)
        return
    requirement = _build_requirement()
    if _is_isolated() and not (requirement and pins.releases_admitted(requirement) <= 1):
        listed = (
            f"has `{requirement}`, which is no one release" if requirement else "has no TensorFlow"
        )
        raise TfopError(f"[build-system] requires {listed}.", _ISOLATION)
    try:
        tensorflow.probe(chosen)
    except TfopError as error:
        raise TfopError(error.cause, f"{error.fix} {_ISOLATION}") from None


def _build(directory: str, config: Config, extra: list[str]) -> str:
    root = Path.cwd()
    with _reported(), tempfile.TemporaryDirectory() as scratch, wheel.configuration_kept(root):
        chosen, options = _settings(config)
        _require_meant_tensorflow(chosen)
        try:
            built = wheel.build(
                chosen, root, Path(scratch).resolve(), [*options, *extra, "--quiet"]
            )
        finally:
            # An unpacked sdist is about to be deleted, and its server and outputs would stay.
            if (root / "PKG-INFO").exists() and (root / marks.FOLDER).exists():
                with contextlib.suppress(TfopError):
                    bazel.run(root, "clean", "--expunge")
        return archive.deliver(built, Path(directory)).name


def build_wheel(
    wheel_directory: str, config_settings: Config = None, metadata_directory: str | None = None
) -> str:
    return _build(wheel_directory, config_settings, [])


def build_editable(
    wheel_directory: str, config_settings: Config = None, metadata_directory: str | None = None
) -> str:
    """Edits to Python files take effect at once. C++ and new files need another install."""
    return _build(wheel_directory, config_settings, ["--editable"])


def build_sdist(sdist_directory: str, config_settings: Config = None) -> str:
    with _reported(), tempfile.TemporaryDirectory() as scratch:
        return archive.deliver(sdist.pack(Path.cwd(), Path(scratch)), Path(sdist_directory)).name
