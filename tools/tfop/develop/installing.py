"""Puts a project's editable wheel into the user's environment."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Sequence
from importlib.metadata import Distribution, distributions
from pathlib import Path

from tfop import pins
from tfop.develop import editable_wheel
from tfop.develop.editable_wheel import Editable
from tfop.errors import TfopError
from tfop.probe import package_index, pip_settings, python
from tfop.util import events, process
from tfop.workspace import write

_INSTALL_SECONDS = 86400


def _find_installed(name: str, path: list[str]) -> Distribution | None:
    return next(iter(distributions(name=name, path=path)), None)


def _has_files(installed: Distribution | None, files: dict[str, Path]) -> bool:
    copies = (
        {Path(str(installed.locate_file(name))): files[name] for name in files} if installed else {}
    )
    return bool(copies) and all(
        copy.is_file() and copy.read_bytes() == file.read_bytes() for copy, file in copies.items()
    )


def _run_installer(interpreter: str, path: list[str], arguments: Sequence[str]) -> None:
    """Runs the environment's own pip, or uv if it has none."""
    command, variables = [interpreter, "-m", "pip", "install"], dict(os.environ)
    if not _find_installed("pip", path):
        variables, options = pip_settings.translate_for_uv()
        command = [*package_index.find_uv(), "pip", "install", "--python", interpreter, *options]
    result = process.run(
        [*command, "--quiet", *arguments],
        fix=f"Install uv, or run `{interpreter} -m ensurepip`.",
        timeout=_INSTALL_SECONDS,
        env=variables,
    )
    if result.code:
        raise TfopError(
            f"Cannot install the project for {interpreter}:{result.format_tail(12)}",
            "Correct what the installer reports, or activate a virtual environment that has "
            "TensorFlow.",
        )


def install(editable: Editable, interpreter: str, path: list[str]) -> None:
    """Installs for an interpreter whose import path is `path`, unless that has this install."""
    project = editable.project
    with tempfile.TemporaryDirectory() as scratch:
        files = editable_wheel.lay_out(editable, Path(scratch, "files"))
        if _has_files(_find_installed(project.name, path), files):
            return
        events.report("step", f"Installing {project.name} for {interpreter}")
        if not all(pins.is_tensorflow(wanted.name) for wanted in project.dependencies):
            # The pin goes along, so that the installer keeps TensorFlow working.
            _run_installer(interpreter, path, list(map(str, project.dependencies)))
        wheel = editable_wheel.pack(editable, files, Path(scratch))
        _run_installer(interpreter, path, ["--force-reinstall", "--no-deps", str(wheel)])
    # The installer noted the temporary wheel as the origin. With this record instead, pip lists
    # the project as editable, and replaces it with a real wheel of the same version.
    origin = {"url": Path(editable.install.workspace).as_uri(), "dir_info": {"editable": True}}
    installed = _find_installed(project.name, python.ask(interpreter, "locate")["path"])
    for file in installed.files or [] if installed else []:
        if file.name == "direct_url.json":
            write.replace_file(Path(str(file.locate())), json.dumps(origin).encode())
