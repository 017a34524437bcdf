"""The two tools of `bazel coverage`: one for each test, and one for the combined report."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tfop.api import covering


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("output_file", "coverage_dir", "source_file_manifest", "reports_file"):
        parser.add_argument(f"--{name}", type=Path)
    for unused in ("filter_sources", "sources_to_replace_file"):
        parser.add_argument(f"--{unused}", action="append")


def run(arguments: argparse.Namespace) -> None:
    if arguments.reports_file:
        text = covering.combined(arguments.reports_file)
    else:
        generated = Path(os.environ["TFOP_FOLDER"])
        text = covering.of_test(generated, arguments.coverage_dir, arguments.source_file_manifest)
    arguments.output_file.write_bytes(os.fsencode(text))
