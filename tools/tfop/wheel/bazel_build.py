"""Configures, builds and packs, for one TensorFlow or several."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfop import pins, releases
from tfop.configure.session import Workspace, name_target, request_releases
from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.facts import TensorFlow
from tfop.plan import stable_headers
from tfop.probe import repository, tensorflow
from tfop.settings import NOTHING, Settings
from tfop.toolchain import environments
from tfop.toolchain.selection import ToolFinder
from tfop.util import events, locks
from tfop.wheel import pinning, tags
from tfop.wheel.packager import Wheel, write_wheel
from tfop.wheel.payload import Payload, WheelOptions, prepare
from tfop.wheel.verify import early_import, imports
from tfop.workspace import choices, runfiles

_DEFAULTS = WheelOptions()


def _build_payload(
    workspace: Workspace,
    request: choices.Resolved,
    scratch: Path,
    options: WheelOptions,
    is_first_of_several: bool,
) -> Payload:
    """Configures and builds for one TensorFlow, and lays the files out in `scratch`."""
    from tfop.configure import workflow  # Not before TensorFlow's import has started.

    plan, label = workspace.configure(request), name_target(request)
    events.report("step", f"Building for {plan.tensorflow.title}")
    events.report("detail", workflow.summarize(plan))
    if is_first_of_several:
        _require_loader_used(workspace, label)
    scratch.mkdir()
    workspace.run_bazel(*runfiles.format_command(label, scratch))
    return prepare(workspace.generated, *runfiles.locate(label, scratch), scratch, options)


def _serves(payload: Payload, other: TensorFlow) -> bool:
    """Returns whether a payload fits another TensorFlow too, as one on the stable ABI may."""
    if payload.contents.wants_bridges:  # Each release needs an XLA bridge of its own.
        return False
    is_any_python = all(tag.abi == "none" for tag in payload.tags)
    fits_python = is_any_python or payload.target.extension_suffix == other.extension_suffix
    return payload.is_stable and fits_python and not stable_headers.find_objection(other)


def _require_distinct(targets: list[TensorFlow]) -> None:
    seen: dict[object, TensorFlow] = {}
    for target in targets:
        other = seen.setdefault((releases.parse_release(target.version), target.cxx11_abi), target)
        if other is not target:
            raise InputError(
                f"{other.python or other.title} and {target.python or target.title} have the same "
                "TensorFlow release.",
                "Name one of them: a build serves every patch of its release.",
            )


def _finds(workspace: Workspace, query: str) -> bool:
    return bool(workspace.run_bazel("query", "--noimplicit_deps", query).strip())


def _require_pin(
    workspace: Workspace,
    request: choices.Resolved,
    targets: list[TensorFlow],
    options: WheelOptions,
) -> None:
    """Refuses TensorFlows that the pin cannot admit, before minutes go into their builds."""
    exclusion = pinning.foresee_refusal(workspace.root / "pyproject.toml", targets)
    with contextlib.suppress(TfopError):
        pins.choose_pin(targets)
        if not exclusion:
            return  # The usual pin serves, so Bazel need not be asked.
    workspace.configure(request)
    label = name_target(request)
    finds = functools.partial(_finds, workspace)
    if options.tensorflow_requirement or finds(f'attr(tensorflow_requirement, ".+", {label})'):
        return
    is_optional = bool(options.tensorflow_extra) or finds(f'attr(tensorflow_extra, ".+", {label})')
    # Of a library from another rule, only the built file tells. The packager checks again.
    may_be_stable = not finds(f'kind("^checked_library rule", deps({label}))')
    pins.choose_pin(targets, may_be_stable, is_optional=is_optional)
    is_certain = not may_be_stable and not is_optional
    if (
        exclusion
        and is_certain
        and finds(f'filter("^@*//:pyproject.toml$", labels(pyproject, {label}))')
    ):
        raise exclusion


def _require_loader_used(workspace: Workspace, label: str) -> None:
    """Refuses what the merge of several releases would, before minutes go into their builds."""
    packed = "target.default_runfiles.files.to_list()"
    sources = f'"\\n".join([file.path for file in {packed} if file.is_source])'
    listing = workspace.run_bazel(
        "cquery", label, "--output=starlark", f"--starlark:expr={sources}"
    )
    modules = [workspace.root / name for name in listing.splitlines() if name.endswith(".py")]
    places = imports.list_direct_loads(filter(Path.is_file, modules))
    # A wheel of stable libraries alone has one copy of each. Of a library from another rule, only
    # the built file tells, so the merge checks again.
    if places and _finds(workspace, f'kind("^checked_library rule", deps({label}))'):
        imports.refuse_direct_loads(
            [f"{path.relative_to(workspace.root)}:{line}" for path, line in places]
        )


def build(
    root: Path, requests: list[choices.Resolved], output: Path, options: WheelOptions
) -> Wheel:
    """Writes one wheel for the TensorFlow of each of `requests`."""
    tensorflow.refuse_windows(sys.platform)
    finders = [ToolFinder(request.settings) for request in requests]
    targets = [finder.find_tensorflow() for finder in finders]
    _require_distinct(targets)
    tags.require_fitting_policy(options.plat, targets[0])
    with (
        tempfile.TemporaryDirectory() as name,
        early_import.start(targets if options.verify else []) as early,
    ):
        scratch = Path(name).resolve()
        payloads: list[Payload] = []
        with locks.lock_folder(root):
            workspace = Workspace(root, requests)
            _require_pin(workspace, requests[0], targets, options)
            for index, (request, target) in enumerate(zip(requests, targets)):
                if payloads and _serves(payloads[0], target):
                    payload = dataclasses.replace(payloads[0], target=target)
                else:
                    folder = scratch / str(index)
                    leads_several = index == 0 and len(targets) > 1
                    payload = _build_payload(workspace, request, folder, options, leads_several)
                payloads.append(payload)
        return write_wheel(payloads, scratch, output, options, early)


@translate_os_errors()
def build_wheel(
    workspace: str | Path | None = None,
    settings: Settings = NOTHING,
    *,
    output: str | Path | None = None,
    pythons: Sequence[str | Path] = (),
    tensorflows: Sequence[str] = (),
    options: WheelOptions = _DEFAULTS,
    progress: events.Listener | None = None,
) -> Wheel:
    """Writes one wheel into `output`, by default the workspace's dist folder.

    It fits the TensorFlow of each of `pythons`, and each release in `tensorflows`, which uv
    installs. With neither, it builds what the workspace was configured with, as far as
    `settings` say nothing else.
    """
    with events.send_to(progress):
        root = repository.find_root(workspace)
        versions = environments.parse_versions(",".join(tensorflows)) if tensorflows else []
        per_python = [dataclasses.replace(settings, python=str(path)) for path in pythons]
        requests = [
            choices.resolve(flags, root, keeps_platform=True)
            for flags in (per_python if per_python or versions else [settings])
        ]
        requests += request_releases(root, settings, versions)
        requests[0].report_remembered()
        return build(root, requests, Path(output or root / "dist"), options)
