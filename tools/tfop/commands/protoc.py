"""The action of an `op_proto_library`."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

from tfop.api.protos import generate
from tfop.util import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", type=json.loads, help="import path to file")
    parser.add_argument("outputs", type=json.loads, help="import path to its files, by suffix")


def run(arguments: argparse.Namespace) -> None:
    generate(Path(os.environ["TFOP_FOLDER"]), arguments.sources, arguments.outputs, terminal.show)
