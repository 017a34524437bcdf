"""Starts projects, and adds ops and CI files to them."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from tfop import pins, platforms, releases
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.plan import stable_headers
from tfop.probe import bazel, compiler, hints, origin, python, repository, tensorflow
from tfop.scaffold import floors, layout, names, taken
from tfop.scaffold.op_kinds import TEMPLATES, NewOp
from tfop.settings import Settings, choose, parse_list
from tfop.toolchain import environments, nightly
from tfop.util import events, locks, remembered, textfiles
from tfop.workspace import choices, render, write

_XLA_HEADER = "tensorflow/compiler/tf2xla/xla_op_kernel.h"
_OTHER_BAZELS = ["7.x", "9.x"]
_OTHER_RUNNERS = [platforms.LINUX_AARCH64.github_runner, platforms.MACOS_ARM64.github_runner]


@dataclass(frozen=True)
class Added:
    folder: Path
    name: str  # Of its function or class, with the package.
    cuda_is_on: bool
    next_command: str


@dataclass(frozen=True)
class CiFiles:
    names: list[str]
    obstacles: list[TfopError]  # What would stop the scripts in a clone.


def _check_op(op: NewOp, resolved: Settings) -> TensorFlow | None:
    """Refuses an op that TensorFlow has or cannot build. Returns that TensorFlow, if any."""
    try:
        target = tensorflow.probe(resolved)
    except TfopError as error:
        if resolved.python:
            raise
        text = f"{op.name} was not checked against TensorFlow's ops. {error.cause}"
        events.report("warning", text)
        return None
    oldest = TEMPLATES[op.template].oldest_tensorflow
    if releases.parse_release(target.version) < oldest:
        raise InputError(
            f"The template `{op.template}` needs TensorFlow {releases.format_release(oldest)} or "
            f"newer, and this is {target.version}.",
            "Install a newer one, or leave out --template.",
        )
    if op.xla and not Path(target.include_dir, _XLA_HEADER).is_file():
        cause = f"TensorFlow {target.version} does not ship the headers of XLA kernels."
        raise InputError(cause, "Install a newer one, or leave out --xla.")
    objection = stable_headers.find_objection(target) if op.stable_abi else None
    if objection:
        raise InputError(objection, "Install a newer one, or leave out --stable-abi.")
    key = [target.fingerprint, target.python, target.watched]
    registered = remembered.recall("ops", key, lambda: python.ask(target.python, "ops"))["ops"]
    for name in op.list_ops():
        names.require_unregistered(name, registered)
    return target


def _suggest_build(root: Path, flags: Settings) -> str:
    """Returns the command that builds a project in place, with fetched tools if need be."""
    words = ["develop", *(["--python", os.path.abspath(flags.python)] if flags.python else [])]
    try:
        resolved = choices.resolve(flags, root).settings
        if not resolved.hermetic:
            bazel.find()
            compiler.probe(resolved.compiler)
    except TfopError:
        words.append("--hermetic")
    return hints.run_in(root, hints.format_tfop(*words))


def create_project(folder: str, op: NewOp, tfop: str | None, settings: Settings) -> Added:
    """Writes a project with one op. `tfop` is the requirement that installs tfop there."""
    root = Path(os.path.abspath(folder))
    package = names.name_package(root.name)
    # A repository or an environment made beforehand is no content.
    if root.is_file() or {path.name for path in root.glob("*")} - {".git", ".venv"}:
        raise InputError(f"{root} is not an empty folder.", "Choose a new or empty one.")
    requirement = origin.find_requirement(tfop)
    target = _check_op(op, choices.resolve(settings, root).settings)
    pin = pins.choose_pin([target]) if target else None
    files = layout.render_project(package, op, requirement, pin)
    files["pyproject.toml"] = floors.add(files["pyproject.toml"].encode(), op).decode()
    write.create_files(root, files | render.render_root_files())
    return Added(
        root, f"{package}.{op.list_exports()[-1]}", op.cuda, _suggest_build(root, settings)
    )


def _find_package(root: Path) -> str:
    builds = [path for path in root.glob("*/BUILD") if not path.parent.is_symlink()]
    packages = [path.parent.name for path in builds if '"*_op"' in textfiles.read_text(path)]
    if len(packages) != 1:
        raise InputError(
            f"{root} is not a project as `tfop new` lays it out: one package that collects its "
            "NAME_op folders.",
            "Run this inside such a project, or add a custom_op_library to a BUILD file.",
        )
    return packages[0]


def add_op(op: NewOp, settings: Settings) -> Added:
    root = repository.find_root()
    package = _find_package(root)
    folder, index = root / layout.name_op_folder(package, op), root / package / "__init__.py"
    resolved = choices.resolve(settings, root).settings
    if not index.is_file():
        raise InputError(
            f"{index} is missing, and it is what exports each op's function.",
            "Restore it, or create it with a line `from .NAME_op import NAME` for each op.",
        )
    _check_op(op, resolved)
    with locks.lock_folder(root):
        if os.path.lexists(folder):
            raise InputError(f"{folder} exists.", "Choose another name for the op.")
        taken.require_free(root, package, op)
        exports = textfiles.add_lines(
            textfiles.read_bytes(index), layout.render_exports(op), index.name
        )
        edits = {f"{package}/{index.name}": exports}
        if pyproject := textfiles.read_bytes(root / "pyproject.toml"):
            edits["pyproject.toml"] = floors.add(pyproject, op)
        rules = textfiles.read_text(root / package / "BUILD")
        write.create_files(root, layout.render_op(package, op, rules))
        try:
            write.replace_files(root, edits)
        except BaseException:
            shutil.rmtree(folder)
            raise
    return Added(
        folder,
        f"{package}.{op.list_exports()[-1]}",
        bool(resolved.cuda),
        _suggest_build(root, settings),
    )


def _read_tfop_requirement(root: Path) -> str | None:
    system = textfiles.read_toml(root / "pyproject.toml").get("build-system")
    listed = system.get("requires", []) if isinstance(system, dict) else []
    return next((text for text in map(str, listed) if re.match(r"tfop\s*[\[@=<>~]", text)), None)


def _parse_targets(text: str, provider: str, oldest_version: str) -> list[platforms.Platform]:
    """Returns the platforms in a list, other than the one that every release has."""
    names = dict.fromkeys(map(platforms.parse_name, parse_list(text, "--target")))
    targets = [platforms.PLATFORMS[name] for name in names if name != platforms.OWN]
    if targets and provider != "github":
        raise InputError(
            "A release tests each wheel on its own platform, and tfop knows only GitHub's runners.",
            "Leave out --target, or generate for github.",
        )
    for platform in targets:
        environments.require_release(platform, oldest_version)
    return targets


def generate_ci(
    provider: str,
    tensorflows: str,
    tfop: str | None,
    all_platforms: bool,
    targets: str = "",
    cibuildwheel: bool = False,
) -> CiFiles:
    from tfop.scaffold import ci_obstacles  # `tfop new` need not wait for its imports.

    root = repository.find_root()
    versions = environments.parse_versions(tensorflows)
    # A release leaves out the nightly, which changes by the day, unless the list has nothing else.
    released = [version for version in versions if version != nightly.NAME]
    if released:
        pins.format_specifier(released)  # One wheel must be able to serve them all.
    since = releases.HERMETIC_CUDA_SINCE
    in_file = choose(Settings(), root, environ={})[0]  # CI has no other source of settings.
    if in_file.cuda and released and releases.parse_release(versions[0]) < since:
        raise InputError(
            f"The project has `cuda = true`, and TensorFlow {versions[0]} needs an older CUDA "
            f"than the {releases.HERMETIC_CUDA} that CI would get.",
            f"Name releases from {releases.format_release(since)} on with --tensorflow.",
        )
    own = _read_tfop_requirement(root)
    requirement = origin.find_requirement(tfop or own)
    extra = [("ubuntu-24.04", version) for version in _OTHER_BAZELS]
    extra += [(runner, "pinned") for runner in _OTHER_RUNNERS]
    foreign = _parse_targets(targets, provider, versions[0])
    files = layout.render_ci(
        provider,
        cibuildwheel,
        name=root.name,
        versions=released or versions,
        tested=versions,
        newest_requirement=environments.format_requirement((released or versions)[-1]),
        tfop_requirement=requirement if tfop or not own else None,
        extra_jobs=extra if all_platforms else [],
        targets=foreign,
    )
    write.create_files(root, files)
    obstacles = ci_obstacles.find(root, list(files), released, foreign, provider == "github")
    if "file://" in requirement:
        home = "pyproject.toml" if own and not tfop else "ci/tfop_requirement.py"
        cause = "CI cannot reach a tfop on this machine."
        obstacles.append(InputError(cause, f"Name it by a URL in {home}."))
    return CiFiles(list(files), obstacles)
