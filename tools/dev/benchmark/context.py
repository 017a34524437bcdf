"""What all measurements on one TensorFlow share."""

from __future__ import annotations

import os
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import provide
import testbed
from benchmark.measure import CORES, Command, run, time_commands
from tfop.probe import python as target_python

SAMPLES = ["tensorflow_time_two", "tensorflow_zero_out"]


class Bench:
    """One TensorFlow, a copy of the samples, and ways to time their builds."""

    def __init__(self, version: str, runs: int, scratch: Path) -> None:
        self.runs, self.scratch = runs, scratch
        self.is_newest = version == testbed.NEWEST  # Some targets depend on the release.
        self.python = testbed.tensorflow(version)
        self.bazel = str(provide.conda_bazel(provide.PINNED_BAZEL))
        os.environ["TFOP_BAZEL"] = self.bazel
        self.tfop = [sys.executable, "-m", "tfop"]
        self.configure = [*self.tfop, "configure", "--fresh", "--python", self.python]
        self.hermetic = [*self.configure, "--hermetic"]
        flags = target_python.ask(self.python, "sysconfig")
        self.gxx = ["g++", "-O2", "-fPIC", "-I.", *flags["compile_flags"]]
        self.link_flags = flags["link_flags"]
        self.samples = scratch / "samples"
        for name in SAMPLES:
            shutil.copytree(provide.ROOT / name, self.samples / name)
        for name in ("BUILD", "LICENSE", "samples.toml"):
            shutil.copy(provide.ROOT / name, self.samples)

    def take_medians(self, *measures: Callable[[], float]) -> list[float]:
        """Returns each measure's median. They take turns, so a drift in speed affects them all."""
        rounds = [[measure() for measure in measures] for _ in range(self.runs)]
        return [statistics.median(values) for values in zip(*rounds)]

    def time_build(self, workspace: Path, *flags: str) -> float:
        return time_commands(
            [[self.bazel, "build", f"--jobs={CORES}", *flags, "build_pip_pkg"]], workspace
        )

    def clean(self, workspace: Path) -> None:
        run([self.bazel, "clean", "--expunge"], workspace)

    def time_cold_build(self, workspace: Path, configure: Command, *flags: str) -> float:
        run(configure, workspace)
        self.clean(workspace)
        return self.time_build(workspace, *flags)

    def time_compiling(self, sources: list[Path], cwd: Path) -> float:
        return time_commands([[*self.gxx, "-c", path, "-o", os.devnull] for path in sources], cwd)

    def list_sources(self, name: str) -> list[Path]:
        return sorted((self.samples / name).glob("*s.cc"))  # Not the .cu.cc.

    def time_import(self) -> float:
        return time_commands([[self.python, "-c", "import tensorflow"]], self.scratch)
