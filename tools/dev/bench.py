"""Measures tfop beside its baselines, in one run. See docs/performance.md for the method."""

from __future__ import annotations

import argparse
import compileall
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

import bench_report
import provide
import testbed
from bench_report import Row
from tfop.probe import python as target_python
from tfop.scaffold import layout
from tfop.workspace import write

CORES = os.cpu_count() or 1
SAMPLES = ["tensorflow_time_two", "tensorflow_zero_out"]
_KERNEL_TIMES = """
import statistics, timeit, tensorflow as tf, tensorflow_time_two as op
x = tf.random.uniform([16_000_000])
calls = [lambda: op.time_two(x), lambda: tf.multiply(x, 2)]
rounds = [[timeit.timeit(call, number=5) / 5 for call in calls] for _ in range(21)]
print(*(statistics.median(times) for times in zip(*rounds)))
"""
_LARGE_WHEEL = """
op_wheel(
    name = "large",
    data = ["large.bin"],
    metadata_files = ["LICENSE"],
    pyproject = "samples.toml",
    deps = ["//tensorflow_zero_out"],
)
"""
Command = Sequence["str | Path"]


def run(command: Command, cwd: Path) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stderr[-3000:]}")
    return result.stderr + result.stdout


def seconds(commands: list[Command], cwd: Path) -> float:
    """Times `commands`, as many at once as there are cores."""
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda command: run(command, cwd), commands))
    return time.perf_counter() - start


def peak_megabytes(command: Command, cwd: Path) -> float:
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(run([sys.executable, "-S", "-c", measure, *command], cwd).split()[-1]) / 1024


def cpu_seconds(command: Command, cwd: Path) -> float:
    before = os.times()
    run(command, cwd)
    return sum(os.times()[2:4]) - sum(before[2:4])


def disk_megabytes(folder: Path) -> float:
    return int(run(["du", "-sk", folder], folder).split()[0]) / 1024


@contextlib.contextmanager
def bazel_memory(workspace: Path, peaks: list[float]) -> Iterator[None]:
    """Samples the resident megabytes of a workspace's Bazel server and all that it runs."""
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.5):
            with contextlib.suppress(psutil.Error):
                for server in psutil.process_iter(["cmdline"]):
                    if f"--workspace_directory={workspace}" in (server.info["cmdline"] or []):
                        family = [server, *server.children(recursive=True)]
                        peaks.append(sum(each.memory_info().rss for each in family) / 2**20)

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class Bench:
    def __init__(self, version: str, runs: int, scratch: Path) -> None:
        self.runs, self.scratch = runs, scratch
        self.python = testbed.tensorflow(version)
        self.bazel = str(provide.conda_bazel(provide.PINNED_BAZEL))
        os.environ["TFOP_BAZEL"] = self.bazel
        self.tfop = [sys.executable, "-m", "tfop"]
        self.configure = [*self.tfop, "configure", "--python", self.python]
        flags = target_python.ask(self.python, "sysconfig")
        self.gxx = ["g++", "-O2", "-fPIC", "-I.", *flags["compile_flags"]]
        self.link_flags = flags["link_flags"]
        self.samples = scratch / "samples"
        for name in SAMPLES:
            shutil.copytree(provide.ROOT / name, self.samples / name)
        for name in ("BUILD", "LICENSE", "samples.toml"):
            shutil.copy(provide.ROOT / name, self.samples)

    def medians(self, *measures: Callable[[], float]) -> list[float]:
        """Takes the measures in turn, so that a drift of the machine meets them all."""
        rounds = [[measure() for measure in measures] for _ in range(self.runs)]
        return [statistics.median(values) for values in zip(*rounds)]

    def build(self, workspace: Path, *flags: str) -> float:
        return seconds(
            [[self.bazel, "build", f"--jobs={CORES}", *flags, "build_pip_pkg"]], workspace
        )

    def clean(self, workspace: Path) -> None:
        run([self.bazel, "clean", "--expunge"], workspace)
        shutil.rmtree(workspace / ".tfop/pch", ignore_errors=True)

    def cold(self, workspace: Path, *flags: str) -> float:
        self.clean(workspace)
        return self.build(workspace, *flags)

    def compile_alone(self, sources: list[Path], cwd: Path) -> float:
        return seconds([[*self.gxx, "-c", path, "-o", os.devnull] for path in sources], cwd)

    def sample_sources(self, name: str) -> list[Path]:
        return sorted((self.samples / name).glob("*s.cc"))  # Not the .cu.cc.

    def baseline(self) -> float:
        commands: list[Command] = [
            [
                *self.gxx,
                "-shared",
                *self.sample_sources(name),
                "-o",
                f"../{name}.so",
                *self.link_flags,
            ]
            for name in SAMPLES
        ]
        return seconds(commands, self.samples)

    def importing(self) -> float:
        return seconds([[self.python, "-c", "import tensorflow"]], self.scratch)

    def configuring(self) -> Iterator[Row]:
        def fresh() -> float:
            shutil.rmtree(self.samples / ".tfop", ignore_errors=True)
            return seconds([self.configure], self.samples)

        ours, theirs = self.medians(fresh, self.importing)
        yield Row("configure", ours, "s", 0.1, theirs, "import tensorflow")
        yield Row("configure, memory", peak_megabytes(self.configure, self.samples), "MB", 80)

    def building(self) -> Iterator[Row]:
        folder = self.samples
        sources = [path for name in SAMPLES for path in self.sample_sources(name)]
        cold, baseline, floor = self.medians(
            lambda: self.cold(folder), self.baseline, lambda: self.compile_alone(sources, folder)
        )
        yield Row("cold build", cold, "s", 1.0, baseline, "g++ by hand")
        yield Row("compiling alone (the floor)", floor, "s", None, baseline, "g++ by hand")
        base = Path(run([self.bazel, "info", "output_base"], folder).split()[-1])
        yield Row("output base", disk_megabytes(base), "MB", 20)
        if "1 process: 1 internal" not in run([self.bazel, "build", "build_pip_pkg"], folder):
            sys.exit("A build with nothing changed ran actions.")
        (idle,) = self.medians(lambda: self.build(folder))
        yield Row("nothing changed", idle, "s", 0.1, baseline, "g++ by hand")
        check: Command = [base / "external/local_config_tf/tfop", "_check"]
        linked = list(folder.glob("bazel-bin/tensorflow_*/*.unchecked.so"))
        checks = self.medians(
            *(partial(cpu_seconds, [*check, path, os.devnull], folder) for path in linked)
        )
        yield Row("a library's symbol and load checks, CPU", max(checks), "s", 1.0)

    def packing(self) -> Iterator[Row]:
        with (self.samples / "large.bin").open("wb") as file:
            file.writelines(os.urandom(1 << 20) for _ in range(1024))
        with (self.samples / "BUILD").open("a") as rules:
            rules.write(_LARGE_WHEEL)
        run([self.bazel, "build", "large"], self.samples)
        # Verifying imports TensorFlow, which takes more than the limit whatever is packed.
        pack = ["bazel-bin/large", "../large", "--no-verify"]
        peak = peak_megabytes(pack, self.samples)
        (wheel,) = self.scratch.glob("large/*.whl")
        repair: Command = [*self.tfop, "repair", wheel, "-w", "large/again", "--no-verify"]
        peak = max(peak, peak_megabytes(repair, self.scratch))
        shutil.rmtree(wheel.parent)
        yield Row("packing and repairing a 1 GB file, memory", peak, "MB", 300)

    def using_the_wheel(self) -> Iterator[Row]:
        run(["bazel-bin/build_pip_pkg", self.scratch], self.samples)
        doctor = [
            *self.tfop,
            "doctor",
            "--python",
            self.python,
            str(next(self.scratch.glob("*.whl"))),
        ]
        ours, theirs = self.medians(lambda: seconds([doctor], self.scratch), self.importing)
        yield Row("doctor", ours, "s", 1.0, theirs, "import tensorflow")
        yield Row("doctor, memory", peak_megabytes(doctor, self.scratch), "MB", 300)
        runfiles = self.samples / "bazel-bin/build_pip_pkg.runfiles/__main__"
        ours, theirs = map(float, run([self.python, "-c", _KERNEL_TIMES], runfiles).split()[-2:])
        yield Row(
            "time_two on 16M floats", 1000 * ours, "ms", 1 / 0.9, 1000 * theirs, "tf.multiply"
        )

    def editing(self) -> Iterator[Row]:
        self.build(self.samples, "--config=dev")
        for name in SAMPLES:
            kernel = self.sample_sources(name)[0]

            def edit(kernel: Path = kernel) -> float:
                with kernel.open("a") as file:
                    file.write(f"int edit_{time.time_ns()};\n")
                return self.build(self.samples, "--config=dev")

            def alone(kernel: Path = kernel) -> float:
                return self.compile_alone([kernel], self.samples)

            first = edit()
            ours, theirs = self.medians(edit, alone)
            yield Row(f"edit {kernel.name}", ours, "s", 0.5, theirs, "compiling it alone")
            yield Row(f"first edit of {kernel.name}", first, "s", None)
        self.clean(self.samples)

    def monorepo(self, size: int) -> Path:
        folder = self.scratch / f"ops{size}"
        files = layout.project_files("ops", "Op0", False, "tfop @ file:///", None)
        for index in range(1, size):
            files |= layout.op_files("ops", f"Op{index}", False)
        write.create_files(folder, files)
        run(self.configure, folder)
        return folder

    def scaling(self) -> Iterator[Row]:
        small, large = self.monorepo(20), self.monorepo(200)
        sources = sorted(small.glob("ops/*/*.cc"))
        peaks: list[float] = []

        def cold() -> float:
            with bazel_memory(small, peaks):
                return self.cold(small, "--config=pch")

        ours, theirs = self.medians(cold, lambda: self.compile_alone(sources, small))
        yield Row("20 libraries, cold", ours, "s", 0.6, theirs, "compiling alone")
        yield Row("20 libraries, memory", max(peaks), "MB", 4096)

        def analyse(workspace: Path) -> float:
            self.clean(workspace)
            run([self.bazel, "info", "server_pid"], workspace)
            return self.build(workspace, "--nobuild")

        ours, theirs = self.medians(lambda: analyse(large), lambda: analyse(small))
        yield Row("analysis of 200 libraries", ours, "s", 10, theirs, "that of 20")
        for workspace in (small, large):
            self.clean(workspace)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tensorflow", nargs="+", default=["2.16", testbed.NEWEST])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="leave out the monorepos")
    parser.add_argument("--write", action="store_true", help="put the figures into docs/")
    arguments = parser.parse_args()
    compileall.compile_dir(provide.ROOT / "tools/tfop", quiet=1)  # As an install would.
    results: dict[str, list[Row]] = {}
    for version in arguments.tensorflow:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(version, arguments.runs, Path(scratch).resolve())
            parts = [bench.configuring, bench.building, bench.using_the_wheel, bench.packing]
            parts.append(bench.editing)
            for part in parts + ([] if arguments.quick else [bench.scaling]):
                for row in part():
                    print(f"{version:6}{row.work:44}{row.cell()}", flush=True)
                    results.setdefault(version, []).append(row)
    if arguments.write:
        bench_report.write(results, arguments.runs, provide.ROOT / "docs")


if __name__ == "__main__":
    main()
