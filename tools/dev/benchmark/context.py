"""What all measurements on one TensorFlow share."""

from __future__ import annotations

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import provide
import testbed
from benchmark.measure import CORES, Command, run, time_commands
from tfop.probe import python as target_python
from tfop.scaffold import layout
from tfop.scaffold.op_kinds import NewOp
from tfop.toolchain import user_cache
from tfop.workspace import write

SAMPLES = ["tensorflow_time_two", "tensorflow_zero_out"]
_OPS_OF_ANOTHER = 5  # gcc precompiles a header for the fifth source that needs it.


def render_ops(ops: list[NewOp]) -> dict[str, str]:
    """Returns a project as `tfop new` and `tfop add-op` write it. Its package is `ops`."""
    files = layout.render_project("ops", ops[0], "tfop", None)
    for op in ops[1:]:
        files |= layout.render_op("ops", op, files["ops/BUILD"])
    return files


class Bench:
    """One TensorFlow, a copy of the samples, and ways to time their builds."""

    def __init__(self, version: str, runs: int, scratch: Path) -> None:
        self.runs, self.scratch = runs, scratch
        self.cache = scratch / "cache"  # tfop's. It starts with the fetched tools alone.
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

    def make_project(self, name: str, op: NewOp) -> Path:
        write.create_files(self.scratch / name, render_ops([op]))
        return self.scratch / name

    def forget_headers(self) -> None:
        """Empties tfop's cache of all that it compiled."""
        shutil.rmtree(self.cache / user_cache.COMPILED, ignore_errors=True)

    def time_first_workspace(self, workspace: Path, configure: Command, *flags: str) -> float:
        """Times a cold build that has an empty cache of compiled files for itself."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as empty:
            command = ["env", f"TFOP_COMPILED={empty}", *configure]
            return self.time_cold_build(workspace, command, *flags)

    def build_another_project(self, configure: Command, stable_abi: bool = False) -> None:
        """Leaves in tfop's cache what the build of an unrelated project leaves there."""
        names = [f"Another{index}" for index in range(_OPS_OF_ANOTHER)]
        folder = self.scratch / "another"
        write.create_files(folder, render_ops([NewOp(n, stable_abi=stable_abi) for n in names]))
        self.time_cold_build(folder, configure)
        self.clean(folder)
        shutil.rmtree(folder)

    def time_compiling(self, sources: list[Path], cwd: Path) -> float:
        return time_commands([[*self.gxx, "-c", path, "-o", os.devnull] for path in sources], cwd)

    def list_sources(self, name: str) -> list[Path]:
        return sorted((self.samples / name).glob("*s.cc"))  # Not the .cu.cc.

    def time_import(self) -> float:
        return time_commands([[self.python, "-c", "import tensorflow"]], self.scratch)


def edit(source: Path) -> None:
    """Adds a line that changes the object and the library."""
    with source.open("a") as file:
        file.write(f"int edit_{time.time_ns()};\n")


@contextlib.contextmanager
def open_bench(version: str, runs: int) -> Iterator[Bench]:
    """Yields a bench with a cache of its own, and stops its Bazel servers afterwards."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(version, runs, Path(scratch).resolve())
        bench.cache.mkdir()
        for entry in user_cache.list_own_paths():
            if entry.name.startswith("tensorflow-") or (entry / user_cache.PACKAGES).is_file():
                (bench.cache / entry.name).symlink_to(entry)
        os.environ["TFOP_CACHE"] = str(bench.cache)
        try:
            yield bench
        finally:
            for link in bench.scratch.glob("*/bazel-out"):
                clean = [bench.bazel, "clean", "--expunge"]
                subprocess.run(clean, cwd=link.parent, capture_output=True)
            os.environ["TFOP_CACHE"] = str(provide.CACHE)
