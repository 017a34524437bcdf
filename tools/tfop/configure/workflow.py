"""Configures a workspace: probe, plan, render, write."""

from __future__ import annotations

import shlex
import sys
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from tfop import releases
from tfop.configure import common_headers, proof
from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.facts import Compiler, Machine, TensorFlow
from tfop.plan import configuration
from tfop.plan.configuration import Plan
from tfop.plan.cuda_choice import Cuda
from tfop.plan.workspace_files import Bazel
from tfop.probe import headers, hints, repository, tensorflow
from tfop.probe.bazel import find, find_fixed_version, read_pinned_version
from tfop.project import git_files
from tfop.settings import NOTHING, Settings
from tfop.toolchain import emulators, user_cache
from tfop.toolchain.selection import ToolFinder
from tfop.util import events, locks, marks, quoting, textfiles
from tfop.workspace import choices, render, write


@dataclass(frozen=True)
class Configured:
    workspace: Path
    changed: bool  # Whether anything was written.
    build_id: str
    tensorflow: TensorFlow
    compiler: Compiler
    cuda: Cuda | None
    bazel: Bazel
    summary: str
    next_command: str
    bazel_command: str  # How to start the Bazel that was configured for, if there is one.


def _probe_machine(settings: Settings, root: Path, tools: ToolFinder) -> Machine:
    with ThreadPoolExecutor(1) as pool:
        asked = None if settings.bazel_version else pool.submit(find_fixed_version, root)
        compilers, needs_bazel = tools.find_compilers(), tools.needs_bazel()
    fixed = asked.result() if asked else None
    target, interpreter = compilers.tensorflow, tools.find_own_tensorflow().python
    may_ask_bazelisk = not (needs_bazel or settings.bazel_version)
    workspace, launcher = repository.probe(root, interpreter, fixed, may_ask_bazelisk), None
    ignored_edits = git_files.find_ignored(root, repository.list_edited(workspace))
    workspace = replace(workspace, ignored_edits=ignored_edits)
    if needs_bazel:
        launcher, version = tools.fetch_bazel(workspace)
        workspace = replace(workspace, fixed_bazel=version)
    return Machine(
        workspace=workspace,
        tool=repository.describe_tfop(),
        **vars(compilers),
        fetched_bazel=launcher,
        shipped=headers.probe(target),
        protoc=tools.find_protoc(target),
        worker_bundles=tools.find_worker_bundles(),
    )


def _explain_missing_lines(blocks: dict[str, str]) -> TfopError:
    parts = [
        f"\n\nAt the {'top' if name == '.bazelrc' else 'end'} of {name}:\n\n"
        + textwrap.indent(lines, "    ").rstrip()
        for name, lines in blocks.items()
    ]
    return TfopError(
        f"Bazel would not find tfop without a few lines in {' and '.join(blocks)}, and tfop does "
        "not change your files unasked.",
        "Run configure again with --adopt, or add these lines yourself and run it again. For a "
        "repository that has its own tf_configure, run `tfop migrate`." + "".join(parts),
    )


def summarize(plan: Plan) -> str:
    target, bazel = plan.tensorflow, plan.bazel
    strings = "libc++" if target.holds_libcxx else f"C++11 ABI {target.cxx11_abi}"
    rows = {
        "TensorFlow": f"{target.distribution} {target.version} ({target.cxx_standard}, "
        f"{strings}, {Path(target.framework).name})",
        "Python": target.python,
        "Compiler": f"{plan.compiler.family} {plan.compiler.version} "
        f"({' '.join(plan.compiler.command)})",
        "CUDA": "off",
        "Bazel": f"{bazel.version} with {'MODULE.bazel' if bazel.bzlmod else 'WORKSPACE'}"
        + (", offline" if bazel.stubs else ""),
    }
    if reported := [*target.compile_options, *target.link_options]:
        rows["Options"] = f"{shlex.join(reported)}, as TensorFlow asks"
    if platform := target.platform:
        del rows["Python"]
        rows = {"Target": f"{platform.name}; {emulators.describe(platform)}", **rows}
        rows["TensorFlow"] = f"{target.distribution} {target.version}, fetched for that platform"
        rows["Compiler"] = f"clang {plan.compiler.version}, hermetic, for {platform.sysroot.triple}"
    elif plan.compiler.sysroot:
        rows["Compiler"] = f"clang {plan.compiler.version}, hermetic, for glibc 2.17 and newer"
    if plan.worker_bundles:
        rows["Compiler"] += "; sent to remote workers"
    if plan.fetched_bazel:
        rows["Bazel"] += f", fetched as {marks.FOLDER}/bazel"
    if gpu := plan.cuda:
        rows["CUDA"] = f"{gpu.toolkit.version} in {gpu.toolkit.root} ({gpu.reason})"
        rows["CUDA"] += f"\n{'':12}{', '.join(gpu.architectures)}"
        if plan.cuda_host:
            rows["CUDA"] += f"; host: {plan.cuda_host.command[-1]}"
    if plan.for_tf_serving:
        rows["Serving"] = "op libraries are archives, for the server to link; there is no wheel"
    return "\n".join(f"{name:<12}{value}" for name, value in rows.items())


def _name_bazel(plan: Plan, settings: Settings, root: Path) -> str:
    """Returns the command that starts the configured Bazel, or nothing if there is none."""
    try:
        program = f"{marks.FOLDER}/bazel" if plan.fetched_bazel else hints.name_program(find())
    except TfopError:
        return ""
    if settings.bazel_version and plan.bazel.version != (
        read_pinned_version(root) or releases.PINNED_BAZEL
    ):
        program = f"USE_BAZEL_VERSION={quoting.quote_shell(plan.bazel.version)} {program}"
    return program


def _suggest_command(program: str, root: Path) -> str:
    """Returns the command that builds the workspace, or that fetches a Bazel to build it with."""
    if not program:
        return hints.run_in(root, hints.format_tfop("configure", "--hermetic"))
    builds = textfiles.read_text(root / "BUILD") + textfiles.read_text(root / "BUILD.bazel")
    has_wheel = "op_wheel" in builds and '"build_pip_pkg"' in builds
    rest = "build_pip_pkg && bazel-bin/build_pip_pkg artifacts" if has_wheel else "//..."
    return hints.run_in(root, f"{program} build {rest}")


def apply(
    resolved: choices.Resolved,
    root: Path,
    *,
    elsewhere: Path | None = None,
    adopt: bool = False,
    dry_run: bool = False,
) -> tuple[Plan, bool]:
    """Configures a workspace whose lock is held. Returns the plan, and whether it wrote.

    A configuration that is written `elsewhere` leaves the workspace's own as it is.
    """
    settings, folder = resolved.settings, elsewhere or root / marks.FOLDER
    machine = _probe_machine(settings, root, ToolFinder(settings, may_fetch=not dry_run))
    refusal = proof.find_ordinary_refusal(settings, machine, may_build=not dry_run)
    compiled_rc = "" if dry_run else user_cache.offer_compiled_to_bazel()
    machine = replace(machine, ordinary_refusal=refusal, compiled_rc=compiled_rc)
    plan = configuration.make(settings, machine, str(elsewhere) if elsewhere else None)
    if plan.compiler.sysroot and not dry_run:
        plan = common_headers.undeclare(plan, machine.worker_bundles)
    tree = render.render_generated_folder(plan, resolved.choices)
    blocks = render.render_missing_lines(plan.bazel)
    for clash in plan.bazel.clashes:
        events.report("warning", clash)
    if blocks and not adopt:
        # With nothing to lose, write the folder: the lines then work as soon as they are added.
        if not dry_run and not folder.exists():
            write.write_generated_folder(folder, tree)
        raise _explain_missing_lines(blocks)
    if dry_run:
        return plan, False
    changed = write.write_generated_folder(folder, tree)
    files = render.render_root_files(plan.bazel.generated)
    seeds = {} if ".bazelrc" in blocks else {".bazelrc": render.IMPORT_LINE}
    if plan.bazel.owned:
        seeds[".bazelversion"] = f"{plan.bazel.version}\n"
    files |= {name: text for name, text in seeds.items() if not (root / name).exists()}
    for name, text in files.items():
        changed |= write.replace_file(root / name, text.encode())
    write.adopt(root, blocks)
    return plan, changed or bool(blocks)


def _fetch_tensorflow(
    release: str, requirements: Sequence[str], settings: Settings, dry_run: bool
) -> str:
    from tfop.toolchain import environments

    versions = environments.parse_versions(release)
    if len(versions) > 1 or settings.python or dry_run:
        raise InputError(
            "--tensorflow installs the one release to build for, so it takes no list, no --python "
            "and no --dry-run.",
            "Leave one out. For a wheel that fits several, run `tfop wheel --tensorflow LIST`.",
        )
    return environments.fetch(versions[0], requirements=requirements)


@translate_os_errors()
def configure(
    workspace: str | Path | None = None,
    settings: Settings = NOTHING,
    *,
    adopt: bool = False,
    dry_run: bool = False,
    fresh: bool = False,
    release: str | None = None,
    requirements: Sequence[str] = (),
    progress: events.Listener | None = None,
) -> Configured:
    """Sets a workspace up, by default the nearest one at or above the current folder.

    `settings` stand where flags do. The choices of the last configure hold, unless `fresh`. With
    a `release` of TensorFlow, uv makes an environment that has it and `requirements`, and that is
    the target.
    """
    with events.send_to(progress):
        tensorflow.refuse_windows(sys.platform)
        root = repository.find_root(workspace)
        if release is not None:
            python = _fetch_tensorflow(release, requirements, settings, dry_run)
            settings = replace(settings, python=python)
        with locks.lock_folder(root):
            # Whoever runs configure with another environment's Python means that one's TensorFlow.
            is_elsewhere = not fresh and choices.is_run_from_elsewhere(root)
            is_meant = is_elsewhere and find_spec("tensorflow") is not None
            resolved = choices.resolve(
                settings, root, fresh=fresh, keeps_target=not is_meant, keeps_platform=True
            )
            resolved.report_remembered()
            separate = repository.find_separate_state()
            if separate and not dry_run:
                write.tie_to_workspace(separate, root)
            plan, changed = apply(resolved, root, elsewhere=separate, adopt=adopt, dry_run=dry_run)
        program = _name_bazel(plan, resolved.settings, root)
        # Bazel by itself would read the workspace's own configuration.
        suggested = hints.format_tfop("wheel") if separate else _suggest_command(program, root)
        return Configured(
            workspace=root,
            changed=changed,
            build_id=plan.build_id,
            tensorflow=plan.tensorflow,
            compiler=plan.compiler,
            cuda=plan.cuda,
            bazel=plan.bazel,
            summary=summarize(plan),
            next_command=suggested,
            bazel_command=program,
        )
