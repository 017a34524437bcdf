"""The last action in the build of an `op_wheel`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tfop.api.sealing import seal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("draft", type=Path, help="the manifest, without digests")
    parser.add_argument("places", type=Path, help="JSON: where each file lies during the build")
    parser.add_argument("output", type=Path)


def run(arguments: argparse.Namespace) -> None:
    seal(arguments.draft, arguments.places, arguments.output)
