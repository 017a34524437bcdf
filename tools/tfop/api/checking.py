"""The check that Bazel runs on every `custom_op_library`."""

from __future__ import annotations

from pathlib import Path

from tfop.audit import library
from tfop.audit.findings import Finding
from tfop.audit.loader import Loader
from tfop.binary import elf
from tfop.facts import TensorFlow
from tfop.workspace import state


def check_library(
    generated: Path, linked: Path, supplied: list[Path]
) -> tuple[TensorFlow, list[Finding]]:
    """Returns the configured TensorFlow, and what stops a library from loading into it."""
    target = state.load(generated).tensorflow
    return target, library.audit(Loader(target, supplied), elf.Library(linked)).findings
