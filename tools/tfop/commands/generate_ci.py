"""`tfop generate-ci`: tests on several TensorFlows, and a release, for GitHub Actions or Kokoro."""

from __future__ import annotations

import argparse

from tfop import platforms
from tfop.scaffold.projects import generate_ci


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("provider", choices=["github", "kokoro"], help="the CI system")
    parser.add_argument(
        "--tensorflow",
        metavar="LIST",
        default="2.16,2.20,2.22",
        help="the releases to test and build for; nightly beside them is only tested "
        "(default: %(default)s)",
    )
    parser.add_argument(
        "--target",
        metavar="LIST",
        default="",
        help=f"on GitHub, also release wheels for {', '.join(platforms.PLATFORMS)}",
    )

    more = parser.add_argument_group("what else CI does")
    more.add_argument(
        "--tfop-requirement", metavar="SPEC", help="the pip requirement by which CI installs tfop"
    )
    more.add_argument(
        "--all-platforms",
        action="store_true",
        help="on GitHub, also test on Bazel 7 and 9, macOS and aarch64",
    )
    more.add_argument("--cibuildwheel", action="store_true", help="also write ci/cibuildwheel.toml")


def run(arguments: argparse.Namespace) -> None:
    written = generate_ci(
        arguments.provider,
        arguments.tensorflow,
        arguments.tfop_requirement,
        arguments.all_platforms,
        arguments.target,
        arguments.cibuildwheel,
    )
    print("\n".join(f"Wrote {name}" for name in written.names))
    if written.obstacles:
        print("\nBefore you push, correct what would stop these scripts in a clone:")
    for obstacle in written.obstacles:
        print(f"\n- {obstacle.cause}\n  fix: {obstacle.fix}")
