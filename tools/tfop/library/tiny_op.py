"""Builds and loads a tiny op, to learn whether this machine can do that for a TensorFlow."""

from __future__ import annotations

import dataclasses
import tempfile
from pathlib import Path

from tfop.cc_wrapper import pch
from tfop.library import direct_build
from tfop.plan.direct_commands import BuildOptions
from tfop.settings import Settings
from tfop.util import resources

_SOURCE = resources.BAZEL_FILES / "tiny_op.cc"


def build(settings: Settings, stable_abi: bool = False) -> None:
    """Raises the error of the compiler, the linker or the load, if there is one."""
    options = BuildOptions(stable_abi, copts=[pch.OFF, "-O0"])
    without_cuda = dataclasses.replace(settings, cuda=False, remote_execution=False, fetch=None)
    with tempfile.TemporaryDirectory() as folder:
        direct_build.build([_SOURCE], Path(folder, "tiny_op.so"), without_cuda, options)
