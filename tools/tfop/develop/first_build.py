"""The build with which an editable install begins. Bazel waits for this, so it imports little."""

from __future__ import annotations

import dataclasses
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path

from tfop.configure import session
from tfop.develop import configuring, rebuild
from tfop.develop.records import Install
from tfop.errors import InputError
from tfop.facts import TensorFlow
from tfop.probe import bazel, repository
from tfop.settings import Settings
from tfop.util import events, locks, marks
from tfop.workspace import choices


def _describe_install(root: Path, flags: Settings, python: str, configs: list[str]) -> Install:
    """Resolves the settings, and configures a workspace that was never configured."""
    stored = choices.read_stored(root)
    named = configuring.name_python(python, stored)
    request = choices.resolve(dataclasses.replace(flags, python=named), root)
    request.report_remembered()
    if not stored:
        with locks.lock_folder(root):
            configuring.apply(request, root, python)
    values = request.choices.values
    usual = stored.values if stored else values
    # An empty value makes the install forget a setting of the workspace's.
    own = {
        name: values.get(name, "") for name in usual | values if values.get(name) != usual.get(name)
    }
    version = {"bazel_version": flags.bazel_version} if flags.bazel_version else {}
    try:
        program = bazel.find()
    except bazel.AbsentError:
        program = ""
    label, tool = session.name_target(request), repository.describe_tfop()
    key = hashlib.sha256(ascii([python, label]).encode()).hexdigest()[:12]
    return Install(
        workspace=str(root),
        folder=str(root / marks.FOLDER / "installs" / key),
        label=label,
        configs=configs,
        own_settings=own | version,
        all_settings=values | version,
        bazel=program,
        tfop_python=tool.python,
        tfop_path=tool.path,
    )


def build(
    root: Path,
    flags: Settings,
    python: str,
    configs: list[str],
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[Install, rebuild.Build]:
    """Builds for the TensorFlow of `python`, with these configs of Bazel's.

    It calls `meanwhile` just before Bazel runs, to start work that can go on beside that.
    """

    def announce(target: TensorFlow) -> None:
        events.report("step", f"Building for {target.title}")
        meanwhile()

    if sys.platform != "linux":
        from tfop.probe import tensorflow

        tensorflow.refuse_windows(sys.platform)
    if flags.target:
        raise InputError("An editable install is for this machine.", "Leave out `target`.")
    install = _describe_install(root, flags, python, configs)
    return install, rebuild.rebuild(install, python, on_start=announce)
