"""Configures, builds and packs, for one TensorFlow or several."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfop import pins, releases
from tfop.configure import workflow
from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.facts import TensorFlow
from tfop.plan import stable_headers
from tfop.probe import repository, tensorflow
from tfop.settings import NOTHING, Settings
from tfop.toolchain import environments, nightly
from tfop.toolchain.selection import ToolFinder
from tfop.util import events, locks, marks, process
from tfop.util.files import hash_files
from tfop.wheel import tags
from tfop.wheel.packager import Wheel, write_wheel
from tfop.wheel.payload import Payload, WheelOptions, prepare
from tfop.wheel.session import Workspace, name_target
from tfop.workspace import choices

_DEFAULTS = WheelOptions()
_NAME_ONE = "Name an op_wheel with --wheel-target."
# All that an op_wheel needs, with the CUDA sources that a build without CUDA ignores.
_NEEDED = """
let built = deps({label}) in
let needed = $built + deps(attr(tags, "tfop-cuda-sources", siblings($built) intersect //...)) in
"""
_SOURCES = 'kind("source file", $needed) + filter(":BUILD([.]bazel)?$", siblings($needed))'
_NOT_METADATA = " - labels(pyproject, $built) - labels(metadata_files, $built)"
_CONFIGURED = ("local_config_cuda", "local_config_tf")


def _query_sources(workspace: Workspace, query: str) -> list[Path]:
    places = workspace.run_bazel("query", "--noimplicit_deps", "--output=location", query)
    paths = map(Path, re.findall(r"(?m)^(.*):\d+:\d+: source file ", places))
    return [path for path in paths if not marks.is_develop_link(path)]


def _query_starlark_files(workspace: Workspace, needed: str) -> list[Path]:
    """Returns the workspace's BUILD and .bzl files. Bazel knows no location of a .bzl file."""
    query = ["query", "--noimplicit_deps", "--output=label", needed + "buildfiles($needed)"]
    labels = workspace.run_bazel(*query).splitlines()
    return [workspace.root.joinpath(*name[2:].split(":")) for name in labels if name[0] == "/"]


def list_sources(request: choices.Resolved, root: Path) -> list[Path]:
    """Returns the source files and BUILD files that the wheel needs, on any platform."""
    with locks.lock_folder(root):
        workspace = Workspace(root, [request])
        workspace.configure(request)
        needed = _NEEDED.format(label=name_target(request))
        sources = _query_sources(workspace, needed + _SOURCES)
        return sources + _query_starlark_files(workspace, needed)


def _hash_sources(workspace: Workspace, label: str) -> dict[str, str]:
    """Returns the digests of the files that a user may edit, and that the wheel is built from."""
    needed = _NEEDED.format(label=label)
    paths = _query_sources(workspace, needed + _SOURCES + _NOT_METADATA)
    paths += [*_query_starlark_files(workspace, needed), workspace.root / ".bazelrc"]
    # A local_repository's files are links. Those of a download are not, and those of the
    # configured repositories are checked by configure.
    return hash_files(
        path.resolve()
        for path in paths
        if path.is_relative_to(workspace.root) or path.resolve() != path
        if not any(part.endswith(_CONFIGURED) for part in path.parts)
    )


def _build_payload(
    workspace: Workspace,
    request: choices.Resolved,
    scratch: Path,
    options: WheelOptions,
    bazel_options: Sequence[str],
) -> Payload:
    """Configures and builds for one TensorFlow, and lays the files out in `scratch`."""
    plan, label = workspace.configure(request), name_target(request)
    events.report("step", f"Building for {plan.tensorflow.title}")
    events.report("detail", workflow.summarize(plan))
    scratch.mkdir()
    # Before the build, so that an edit made during it counts as a later one.
    digests = _hash_sources(workspace, label) if options.editable else {}
    # Unlike `build`, `run` lays the runfiles out whatever the user's options say.
    script = scratch / "op_wheel"
    workspace.run_bazel("run", *bazel_options, f"--script_path={script}", "--", label)
    answer = process.run([str(script), "--locate"], fix=_NAME_ONE).output.split("\0")
    if len(answer) != 4:
        raise TfopError(f"{label} is not an op_wheel.", _NAME_ONE)
    _, runfiles, manifest, _ = answer
    payload = prepare(workspace.generated, Path(runfiles), manifest, scratch, options)
    for path in filter(Path.is_symlink, payload.contents.files):
        digests.pop(str(path.resolve()), None)  # An edit of a linked file takes effect at once.
    return dataclasses.replace(payload, built_from=digests)


def _serves(payload: Payload, other: TensorFlow) -> bool:
    """Returns whether a payload fits another TensorFlow too, as one on the stable ABI may."""
    is_any_python = all(tag.abi == "none" for tag in payload.tags)
    fits_python = is_any_python or payload.target.extension_suffix == other.extension_suffix
    return payload.is_stable and fits_python and not stable_headers.find_objection(other)


def _require_distinct(targets: list[TensorFlow]) -> None:
    seen: dict[object, TensorFlow] = {}
    for target in targets:
        other = seen.setdefault((releases.parse_release(target.version), target.cxx11_abi), target)
        if other is not target:
            raise InputError(
                f"{other.python} and {target.python} have the same TensorFlow release.",
                "Name one of them: a build serves every patch of its release.",
            )


def _require_pin(
    workspace: Workspace,
    request: choices.Resolved,
    targets: list[TensorFlow],
    options: WheelOptions,
) -> None:
    """Refuses TensorFlows that no pin can admit together, before minutes go into their builds."""
    with contextlib.suppress(TfopError):
        pins.choose_pin(targets)
        return  # The usual pin serves, so Bazel need not be asked.
    workspace.configure(request)
    label = name_target(request)

    def finds(query: str) -> bool:
        return bool(workspace.run_bazel("query", "--noimplicit_deps", query).strip())

    if options.tensorflow_requirement or finds(f'attr(tensorflow_requirement, ".+", {label})'):
        return
    is_optional = bool(options.tensorflow_extra) or finds(f'attr(tensorflow_extra, ".+", {label})')
    # Of a library from another rule, only the built file tells. The packager checks again.
    may_be_stable = not finds(f'kind("^checked_library rule", deps({label}))')
    pins.choose_pin(targets, may_be_stable, is_optional=is_optional)


@contextlib.contextmanager
def build_payloads(
    root: Path,
    requests: list[choices.Resolved],
    options: WheelOptions,
    bazel_options: Sequence[str] = (),
) -> Iterator[tuple[list[Payload], Path]]:
    """Yields a payload for the TensorFlow of each of `requests`, and the folder that has them."""
    tensorflow.refuse_windows(sys.platform)
    finders = [ToolFinder(request.settings) for request in requests]
    _require_distinct([finder.find_own_tensorflow() for finder in finders])
    targets = [finder.find_tensorflow() for finder in finders]
    tags.require_fitting_policy(options.plat, targets[0])
    with tempfile.TemporaryDirectory() as name:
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
                    payload = _build_payload(workspace, request, folder, options, bazel_options)
                payloads.append(payload)
        yield payloads, scratch


def build(
    root: Path, requests: list[choices.Resolved], output: Path, options: WheelOptions
) -> Wheel:
    """Writes one wheel for the TensorFlow of each of `requests`."""
    with build_payloads(root, requests, options) as (payloads, scratch):
        return write_wheel(payloads, scratch, output, options)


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
        interpreters = list(map(str, pythons))
        versions = environments.parse_versions(",".join(tensorflows)) if tensorflows else []
        for version in dict.fromkeys(map(nightly.resolve, versions)):
            events.report("step", f"Fetching TensorFlow {version}")
            interpreters.append(environments.fetch(version))
        per_python = [dataclasses.replace(settings, python=path) for path in interpreters]
        requests = [
            choices.resolve(flags, root, keeps_platform=True) for flags in per_python or [settings]
        ]
        requests[0].report_remembered()
        return build(root, requests, Path(output or root / "dist"), options)
