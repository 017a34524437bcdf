"""`tfop configure`: probe, plan, render, write."""

from __future__ import annotations

import argparse
import json
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from tfop import releases, settings
from tfop.errors import TfopError
from tfop.facts import Machine
from tfop.plan import configuration
from tfop.plan.configuration import Plan
from tfop.probe import compiler, cuda, tensorflow, workspace
from tfop.settings import Settings
from tfop.util import locks, marks, textfiles
from tfop.workspace import render, write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workspace", metavar="DIR", help="default: the nearest one above here")
    parser.add_argument("--adopt", action="store_true", help="add tfop's lines to your own files")
    parser.add_argument("--json", action="store_true", help="print the facts")
    parser.add_argument("--dry-run", action="store_true", help="write nothing")
    settings.add_flags(parser, ["python", *settings.BUILD_OPTIONS])


def probe(chosen: Settings, root: Path) -> Machine:
    with ThreadPoolExecutor(1) as pool:
        host = pool.submit(compiler.probe, chosen.compiler)
        target = tensorflow.probe(chosen)
    wants_cuda = chosen.cuda and target.accelerator == "cuda"
    wants_native = wants_cuda and "native" in (chosen.cuda_archs or "").lower()
    return Machine(
        workspace=workspace.probe(root, target.python),
        tool=workspace.tool(),
        tensorflow=target,
        compiler=host.result(),
        toolkits=cuda.probe(chosen, target) if wants_cuda else [],
        native_architectures=cuda.native_architectures() if wants_native else [],
    )


def _unjoined(plan: Plan) -> TfopError:
    parts = []
    for name in plan.bazel.unjoined:
        place = "top" if name == ".bazelrc" else "end"
        lines = textwrap.indent(render.setup_lines(plan, name), "    ")
        parts.append(f"\n\nAt the {place} of {name}:\n\n{lines.rstrip()}")
    return TfopError(
        f"This workspace is yours, so tfop left {' and '.join(plan.bazel.unjoined)} alone.",
        "Run configure again with --adopt, or add these lines yourself and run it again."
        + "".join(parts),
    )


def configure(
    chosen: Settings, root: Path, *, adopt: bool = False, dry_run: bool = False
) -> tuple[Plan, bool]:
    """Configures the workspace, and returns the plan and whether anything was written."""
    tensorflow.refuse_windows(sys.platform)
    with locks.locked(root):
        plan = configuration.make(chosen, probe(chosen, root))
        tree = render.generated_folder(plan)
        for clash in plan.bazel.clashes:
            print(f"warning: {clash}", file=sys.stderr)
        if plan.bazel.unjoined and not adopt:
            # With nothing to lose, write the folder: the lines then work as soon as they are added.
            if not dry_run and not (root / marks.FOLDER).exists():
                write.generated_folder(root, tree)
            raise _unjoined(plan)
        if dry_run:
            return plan, False
        changed = write.generated_folder(root, tree)
        files = render.root_files(plan)
        if plan.bazel.owned:
            seeds = {".bazelrc": render.setup_lines(plan, ".bazelrc")}
            seeds[".bazelversion"] = plan.bazel.version + "\n"
            files |= {name: text for name, text in seeds.items() if not (root / name).exists()}
        for name, text in files.items():
            changed |= write.replace_file(root / name, text.encode())
        write.adopt(root, {name: render.setup_lines(plan, name) for name in plan.bazel.unjoined})
        return plan, changed or bool(plan.bazel.unjoined)


def summary(plan: Plan) -> str:
    target, bazel = plan.tensorflow, plan.bazel
    rows = {
        "TensorFlow": f"{target.distribution} {target.version} ({target.cxx_standard}, "
        f"C++11 ABI {target.cxx11_abi}, {Path(target.framework).name})",
        "Python": target.python,
        "Compiler": f"{plan.compiler.family} {plan.compiler.version} "
        f"({' '.join(plan.compiler.command)})",
        "CUDA": "off",
        "Bazel": f"{bazel.version} with {'MODULE.bazel' if bazel.bzlmod else 'WORKSPACE'}"
        + (", offline" if bazel.stand_ins else ""),
    }
    if gpu := plan.cuda:
        rows["CUDA"] = f"{gpu.toolkit.version} in {gpu.toolkit.root} ({gpu.reason})"
        rows["CUDA"] += f"\n{'':12}{', '.join(gpu.architectures)}"
    return "\n".join(f"{name:<12}{value}" for name, value in rows.items())


def _next_command(plan: Plan, chosen: Settings, root: Path) -> str:
    pinned = workspace.pinned_bazel(root) or releases.PINNED_BAZEL
    differs = chosen.bazel_version and plan.bazel.version != pinned
    prefix = f"USE_BAZEL_VERSION={plan.bazel.version} " if differs else ""
    builds = textfiles.read_text(root / "BUILD") + textfiles.read_text(root / "BUILD.bazel")
    if "op_wheel" in builds and '"build_pip_pkg"' in builds:
        return f"{prefix}bazel build build_pip_pkg && bazel-bin/build_pip_pkg artifacts"
    return f"{prefix}bazel build //..."


def run(arguments: argparse.Namespace) -> None:
    root = workspace.find_root(arguments.workspace)
    chosen = settings.load(vars(arguments), root)
    plan, changed = configure(chosen, root, adopt=arguments.adopt, dry_run=arguments.dry_run)
    if arguments.json:
        facts = asdict(plan)
        keys = ["build_id", "tensorflow", "compiler", "cuda", "bazel"]
        document = {"version": 1, "workspace": str(root), "changed": changed}
        print(json.dumps(document | {key: facts[key] for key in keys}, indent=2))
        return
    print(summary(plan))
    if arguments.dry_run:
        print("\nDry run: nothing was written.")
    else:
        print(f"\n{'Configured' if changed else 'Nothing changed in'} {root}")
        print(f"Next: {_next_command(plan, chosen, root)}")
