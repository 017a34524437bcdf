"""Explains a compile that failed under Bazel. The compiler's words come on standard input."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from tfop.catalogue.findings import make_error
from tfop.logs import causes
from tfop.util import textfiles
from tfop.workspace import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> None:
    target = state.load(Path(os.environ["TFOP_FOLDER"])).tensorflow
    output = textfiles.decode(sys.stdin.buffer.read())
    if findings := causes.explain(output, target, "bazel").findings:
        print(f"error: {make_error(findings[:1], builder='bazel')}")
