"""Configures, builds and packs, for one TensorFlow or several."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop import releases
from tfop.api import configuring, packing
from tfop.api.equipping import Equipment
from tfop.api.packing import LaidOut, Wheel, WheelOptions
from tfop.errors import InputError, TfopError, translated
from tfop.facts import TensorFlow
from tfop.plan import stable
from tfop.plan.configuration import Plan
from tfop.probe import bazel as launcher
from tfop.probe import tensorflow
from tfop.probe import workspace as workspaces
from tfop.provide import environments
from tfop.record import Manifest
from tfop.settings import NOTHING, Choices, Settings, choose
from tfop.util import locks, marks, process, records
from tfop.util.progress import Event, Progress, silent
from tfop.wheels import archive, merge
from tfop.workspace import bazel, state, write

_DEFAULTS = WheelOptions()
_NAME_ONE = "Name an op_wheel with --wheel-target."
_DRAFT = "''.join([v.draft for k, v in providers(target).items() if k.endswith('%OpWheelInfo')])"


class _Request(NamedTuple):
    """What to configure and build for one target."""

    settings: Settings
    choices: Choices
    target: TensorFlow


def _request(flags: Settings, root: Path, earlier: Choices | None) -> _Request:
    chosen, choices = choose(flags, root, earlier=earlier)
    if earlier and chosen.python and chosen.python != earlier.values.get("python"):
        chosen, choices = choose(flags, root, earlier=earlier.without_target())
    return _Request(chosen, choices, tensorflow.probe(chosen))


@contextlib.contextmanager
def _configuration_kept(root: Path) -> Iterator[None]:
    """Puts the workspace's configuration back afterwards, if it has one."""
    before = state.read_tree(root / marks.FOLDER / "current")
    try:
        yield
    finally:
        if before:
            write.generated_folder(root, before)


def _built(root: Path, label: str, scratch: Path, progress: Progress) -> tuple[Path, str]:
    """Builds an op_wheel, and returns its runfiles and the name of its manifest there."""
    # Unlike `build`, `run` lays the runfiles out whatever the user's options say.
    script = scratch / "op_wheel"
    bazel.run(root, "run", f"--script_path={script}", "--", label, progress=progress)
    answer = process.run([str(script), "--locate"], fix=_NAME_ONE).output.split("\0")
    if len(answer) != 4:
        raise TfopError(f"{label} is not an op_wheel.", _NAME_ONE)
    return Path(answer[1]), answer[2]


def _configured(request: _Request, root: Path, progress: Progress) -> Plan:
    chosen = request.settings
    if not chosen.bazel_version and not Equipment(chosen, progress).bazel():
        chosen = dataclasses.replace(chosen, bazel_version=launcher.version(root))
    return configuring.apply(chosen, request.choices, root, progress)[0]


def _label(request: _Request) -> str:
    return request.settings.wheel_target or "//:build_pip_pkg"


def _for_a_frontend(flags: Settings, root: Path) -> _Request:
    stored = state.choices(root / marks.FOLDER)
    return _request(flags, root, stored and stored.without_target())


def target_of(flags: Settings, root: Path) -> TensorFlow:
    """Returns the TensorFlow that pip's build would be for."""
    return _for_a_frontend(flags, root).target


def drafted(flags: Settings, root: Path, progress: Progress) -> Manifest:
    """Returns what Bazel knows of the wheel that pip would build, having compiled nothing."""
    request = _for_a_frontend(flags, root)
    with locks.locked(root, progress), _configuration_kept(root):
        _configured(request, root, progress)
        options = ["--output=starlark", f"--starlark:expr={_DRAFT}", "--", _label(request)]
        answer = bazel.run(root, "cquery", *options, progress=progress)
    if not answer.strip():
        raise TfopError(f"{_label(request)} is not an op_wheel.", _NAME_ONE)
    return records.parse(Manifest, answer, _label(request), _NAME_ONE)


def _unpacked(
    request: _Request, root: Path, scratch: Path, options: WheelOptions, progress: Progress
) -> LaidOut:
    """Builds for one TensorFlow, and unpacks the wheel."""
    plan = _configured(request, root, progress)
    progress(Event("step", f"Building for TensorFlow {plan.tensorflow.version}"))
    progress(Event("detail", configuring.summary(plan)))
    scratch.mkdir()
    runfiles, manifest = _built(root, _label(request), scratch, progress)
    generated = root / marks.FOLDER
    built = packing.lay_out(generated, runfiles, manifest, scratch, options, progress)
    if built.target != plan.tensorflow:  # Possible only where the file system has no locks.
        raise TfopError(
            "Another tfop configured the workspace during this build.",
            "Run one build at a time, or give each a copy of the workspace.",
        )
    return built


def _serves(built: LaidOut, other: TensorFlow) -> bool:
    """A stable wheel is built once, and only verified with the other TensorFlows."""
    same_python = built.target.extension_suffix == other.extension_suffix
    any_python = archive.tags(built.root)[0].startswith("py3-")
    return built.is_stable and not stable.objection(other) and (same_python or any_python)


def _require_distinct(targets: list[TensorFlow]) -> None:
    seen: dict[object, TensorFlow] = {}
    for target in targets:
        other = seen.setdefault((releases.release(target.version), target.cxx11_abi), target)
        if other is not target:
            raise InputError(
                f"{other.python} and {target.python} have the same TensorFlow release.",
                "Name one of them: a build serves every patch of its release.",
            )


def build(
    root: Path,
    flags: list[Settings],
    output: Path,
    options: WheelOptions,
    progress: Progress,
    configured_target: bool = True,
) -> Wheel:
    """Writes one wheel for the TensorFlow of each of `flags`, or else the configured one."""
    tensorflow.refuse_windows(sys.platform)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        with locks.locked(root, progress):
            stored = state.choices(root / marks.FOLDER)
            earlier = stored if configured_target or not stored else stored.without_target()
            requests = [_request(each, root, earlier) for each in flags]
            targets = [request.target for request in requests]
            _require_distinct(targets)
            # With the settings of the last configure, the new configuration stays. With
            # others, the old one is put back.
            same = stored and [stored.values] == [each.choices.values for each in requests]
            same = same and configured_target
            with contextlib.nullcontext() if same else _configuration_kept(root):
                built: list[LaidOut] = []
                for index, request in enumerate(requests):
                    if built and _serves(built[0], request.target):
                        built.append(built[0]._replace(target=request.target))
                    else:
                        built += [_unpacked(request, root, scratch / str(index), options, progress)]
        unpacked = built[0].root
        if any(each.root != unpacked for each in built):
            progress(Event("step", "Merging the wheels"))
            merge.merge([each.root for each in built], unpacked := scratch / "merged")
        packing.warn_of_a_loose_pin(unpacked, built, progress)
        verified = built if options.verify and not options.editable else []
        return packing.deliver(unpacked, scratch, verified, output, progress)


@translated()
def build_wheel(
    workspace: str | Path | None = None,
    settings: Settings = NOTHING,
    *,
    output: str | Path | None = None,
    pythons: Sequence[str | Path] = (),
    tensorflows: Sequence[str] = (),
    options: WheelOptions = _DEFAULTS,
    progress: Progress = silent,
) -> Wheel:
    """Writes one wheel into `output`, by default the workspace's dist folder.

    It fits the TensorFlow of each of `pythons`, and each release in `tensorflows`, which uv
    installs. With neither, it builds what the workspace was configured with, as far as
    `settings` say nothing else.
    """
    root = workspaces.find_root(workspace)
    interpreters = list(map(str, pythons))
    for version in environments.parse(",".join(tensorflows)) if tensorflows else []:
        progress(Event("step", f"Providing TensorFlow {version}"))
        interpreters.append(environments.provide(version, progress=progress))
    flags = [dataclasses.replace(settings, python=each) for each in interpreters]
    return build(root, flags or [settings], Path(output or root / "dist"), options, progress)
