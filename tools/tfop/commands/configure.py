"""`tfop configure`: sets a workspace up for the installed TensorFlow."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from tfop import api, settings
from tfop.commands import workspace_flag
from tfop.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fresh", action="store_true", help="forget the flags of earlier runs")
    parser.add_argument(
        "--tensorflow",
        metavar="RELEASE",
        help="install this release, or nightly, into tfop's cache, and build for it",
    )

    project = parser.add_argument_group("project")
    workspace_flag.add(project)
    project.add_argument(
        "--adopt",
        action="store_true",
        help="add tfop's lines to your own WORKSPACE or MODULE.bazel, and to .bazelrc",
    )
    project.add_argument(
        "--with-requirements",
        metavar="FILE",
        type=Path,
        help="with --tensorflow, also install the packages that this file lists",
    )

    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print what was found as JSON")
    output.add_argument("--dry-run", action="store_true", help="write nothing")

    settings.add_flags(
        parser, ["python", "target", *settings.BUILD_OPTIONS], first=["python", "cuda", "hermetic"]
    )


def _read_requirements(arguments: argparse.Namespace) -> list[str]:
    if not arguments.with_requirements:
        return []
    if arguments.tensorflow is None:
        raise InputError(
            "--with-requirements needs --tensorflow: tfop installs nothing into your environments.",
            f"Add --tensorflow RELEASE, or run `pip install -r {arguments.with_requirements}`.",
        )
    from tfop.project import requirement_lists

    return requirement_lists.read_file(arguments.with_requirements)


def run(arguments: argparse.Namespace) -> None:
    result = api.configure(
        arguments.workspace,
        settings.read_flags(vars(arguments)),
        adopt=arguments.adopt,
        dry_run=arguments.dry_run,
        fresh=arguments.fresh,
        release=arguments.tensorflow,
        requirements=_read_requirements(arguments),
    )
    if arguments.json:
        facts = asdict(result)
        for name in ("stubs", "workspace_stubs"):  # Format 1 has other names for these.
            facts["bazel"][name.replace("stubs", "stand_ins")] = facts["bazel"].pop(name)
        keys = ["changed", "build_id", "tensorflow", "compiler", "cuda", "bazel"]
        document = {"version": 1, "workspace": str(result.workspace)}
        print(json.dumps(document | {key: facts[key] for key in keys}, indent=2))
        return
    print(result.summary)
    if arguments.dry_run:
        print("\nDry run: nothing was written.")
    else:
        print(f"\n{'Configured' if result.changed else 'Nothing changed in'} {result.workspace}")
        print(f"Next: {result.next_command}")
