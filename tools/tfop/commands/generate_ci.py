"""`tfop generate-ci`: a TensorFlow matrix build for GitHub Actions or Kokoro."""

from __future__ import annotations

import argparse
import re

from tfop import releases
from tfop.errors import InputError
from tfop.probe import origin, workspace
from tfop.provide import environments
from tfop.scaffold import layout
from tfop.util import textfiles
from tfop.workspace import write

_NEWER_BAZELS = ["8.x", "9.x"]
_OTHER_RUNNERS = ["ubuntu-24.04-arm", "macos-14"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("provider", choices=["github", "kokoro"])
    parser.add_argument(
        "--tensorflow", metavar="LIST", default="2.16,2.20,2.22", help="default: %(default)s"
    )
    parser.add_argument("--tfop-requirement", metavar="SPEC", help="how CI installs tfop")
    parser.add_argument(
        "--all-platforms",
        action="store_true",
        help="also Bazel 8 and 9, macOS and aarch64 (GitHub)",
    )


def _requirement(named: str | None, pyproject: dict[str, object]) -> str:
    project, system = pyproject.get("project"), pyproject.get("build-system")
    if not named and isinstance(project, dict) and project.get("name") == "tfop":
        return "."
    listed = system.get("requires", []) if isinstance(system, dict) else []
    own = (text for text in map(str, listed) if re.match(r"tfop\s*[@=<>~]", text))
    return origin.requirement(named or next(own, None))


def run(arguments: argparse.Namespace) -> None:
    root = workspace.find_root(None)
    versions = environments.parse(arguments.tensorflow)
    bazel = workspace.pinned_bazel(root) or releases.PINNED_BAZEL
    requirement = _requirement(
        arguments.tfop_requirement, textfiles.read_toml(root / "pyproject.toml")
    )
    if not re.fullmatch(r"[\w./-]+", bazel):
        raise InputError(f".bazelversion holds {bazel!r}.", "Write a version there, such as 7.7.1.")
    extra = [("ubuntu-24.04", version) for version in _NEWER_BAZELS]
    extra += [(runner, bazel) for runner in _OTHER_RUNNERS]
    files = layout.ci_files(
        arguments.provider,
        name=root.name,
        versions=versions,
        bazel_version=bazel,
        tfop_requirement=requirement,
        extra_jobs=extra if arguments.all_platforms else [],
    )
    write.create_files(root, files)
    print("\n".join(f"Wrote {name}" for name in files))
    if "file://" in requirement:
        print("CI cannot reach a tfop on this machine: set tfop_requirement in ci/ to a URL.")
