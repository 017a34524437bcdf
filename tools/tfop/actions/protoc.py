"""Runs protoc for an `op_proto_library`."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

from tfop.library import protos
from tfop.workspace import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", type=json.loads, help="import path to file")
    parser.add_argument("outputs", type=json.loads, help="import path to its files, by suffix")


def run(arguments: argparse.Namespace) -> None:
    configuration = state.load(Path(os.environ["TFOP_FOLDER"]))
    target, protoc = configuration.tensorflow, configuration.protoc
    protos.generate(target, protoc, arguments.sources, arguments.outputs, in_bazel=True)
