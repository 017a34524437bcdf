"""Measures tfop beside its baselines, in one run. See docs/performance.md for the method."""

from __future__ import annotations

import argparse
import compileall
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bench_farm
import bench_report
import bench_targets
import provide
import testbed
from bench_measure import (
    CORES,
    Command,
    measure_cpu_seconds,
    measure_disk,
    measure_peak_memory,
    run,
    sample_bazel_memory,
    time_commands,
)
from bench_report import Row
from tfop.in_target import loader
from tfop.probe import cuda_toolkits
from tfop.probe import python as target_python
from tfop.scaffold import layout
from tfop.scaffold.op_kinds import NewOp
from tfop.workspace import write

SAMPLES = ["tensorflow_time_two", "tensorflow_zero_out"]
_KERNEL_TIMES = """
import statistics, sys, timeit, tensorflow as tf, tensorflow_time_two as op
device, size = sys.argv[1], int(sys.argv[2])
if not tf.config.list_physical_devices(device):
    sys.exit(f"TensorFlow sees no {device}.")
with tf.device(device):
    x = tf.random.uniform([size])
    def five(call):
        for _ in range(5):
            call()
        tf.test.experimental.sync_devices()
    calls = [lambda: op.time_two(x), lambda: tf.multiply(x, 2)]
    rounds = [[timeit.timeit(lambda: five(c), number=1) / 5 for c in calls] for _ in range(21)]
print(*(statistics.median(times) for times in zip(*rounds)))
"""
# Each kernel of the monorepo starts with one item of each list, and no two kernels start alike.
_STANDARD = ["algorithm", "cmath", "cstring", "random", "vector"]
_STARTS = [
    '#include "tensorflow/core/framework/register_types.h"',
    '#define EIGEN_USE_THREADS\n#include "tensorflow/core/util/work_sharder.h"',
    '#include "tensorflow/core/framework/tensor_types.h"\nstruct Functor {};',
    '#define BLOCK_LENGTH 64\n#include "tensorflow/core/lib/core/errors.h"',
]
_LARGE_WHEEL = """
op_wheel(
    name = "large",
    data = ["large.bin"],
    metadata_files = ["LICENSE"],
    pyproject = "samples.toml",
    deps = ["//tensorflow_zero_out"],
)
"""
# On the stable ABI, only the loader can run this shape function.
_SIZED = """
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"
REGISTER_OP("ZeroOutSized").Input("x: int32").Output("y: int32").Attr("size: int").SetShapeFn(
    [](tensorflow::shape_inference::InferenceContext* c) {
      int size;
      TF_RETURN_IF_ERROR(c->GetAttr("size", &size));
      c->set_output(0, c->Matrix(c->Dim(c->input(0), 0), size));
      return tensorflow::Status();
    });
"""
_CALLS = """
import runpy, statistics, sys, timeit, tensorflow as tf
def compare(calls, number, rounds):
    times = [[timeit.timeit(call, number=number) / number for call in calls] for _ in range(rounds)]
    print(*map(statistics.median, zip(*times)))
def trace(op):
    def chain(y):
        for _ in range(1000):
            y = op(y, size=3)
        assert y.shape == [2, 3]
    tf.function(chain, autograph=False).get_concrete_function(tf.TensorSpec([2], tf.int32))
stable = tf.load_op_library("./stable.so").stable_out
plain = tf.load_op_library("./plain.so").zero_out
x = tf.constant([1, 2, 3])
compare([lambda: stable(x), lambda: plain(x)], 2000, 31)
load = runpy.run_path(sys.argv[1])["open_library"]
stable, plain = load("./stable_sized.so").stable_out_sized, load("./sized.so").zero_out_sized
compare([lambda: trace(stable), lambda: trace(plain)], 1, 9)
"""
_LOAD = """
import pathlib, sys, time, tensorflow
sys.path += sys.argv[2:]
source, compiler = pathlib.Path("loaded.cc"), sys.argv[1]
if compiler != "cached":
    source.write_text(pathlib.Path("op.cc").read_text() + f"int loaded_{time.time_ns()};")
    import tfop.api
start = time.perf_counter()
import tfop
tfop.load([source], hermetic=compiler == "hermetic")
print(time.perf_counter() - start)
"""


class Bench:
    """The measurements on one TensorFlow. The `measure_` methods give the table's rows."""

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

    def time_baseline(self) -> float:
        """Times building the samples with g++ by hand, as TensorFlow's guide does."""
        commands: list[Command] = []
        for name in SAMPLES:
            inputs = [*self.list_sources(name), *self.link_flags]
            commands.append([*self.gxx, "-shared", "-o", f"../{name}.so", *map(str, inputs)])
        return time_commands(commands, self.samples)

    def time_import(self) -> float:
        return time_commands([[self.python, "-c", "import tensorflow"]], self.scratch)

    def measure_configure(self) -> Iterator[Row]:
        def time_fresh(command: Command) -> float:
            shutil.rmtree(self.samples / ".tfop", ignore_errors=True)
            return time_commands([command], self.samples)

        run(self.hermetic, self.samples)  # It fills the cache.
        target = 0.1 if self.is_newest else 0.15
        hermetic, ours, theirs = self.take_medians(
            partial(time_fresh, self.hermetic),
            partial(time_fresh, self.configure),
            self.time_import,
        )
        yield Row("configure", ours, "s", target, theirs, "import tensorflow")
        yield Row(
            "hermetic: configure, warm cache", hermetic, "s", target, theirs, "import tensorflow"
        )
        yield Row("configure, memory", measure_peak_memory(self.configure, self.samples), "MB", 80)

    def measure_fetch(self) -> Iterator[Row]:
        cache = self.scratch / "cache"
        first = time_commands([["env", f"TFOP_CACHE={cache}", *self.hermetic]], self.samples)
        yield Row("hermetic: the first configure, which downloads", first, "s", None)
        yield Row("hermetic: the CPU toolchain on disk", measure_disk(cache), "MB", 800)
        shutil.rmtree(cache)

    def measure_builds(self) -> Iterator[Row]:
        folder = self.samples
        sources = [path for name in SAMPLES for path in self.list_sources(name)]
        hermetic, cold, baseline, floor = self.take_medians(
            partial(self.time_cold_build, folder, self.hermetic),
            partial(self.time_cold_build, folder, self.configure),
            self.time_baseline,
            partial(self.time_compiling, sources, folder),
        )
        target = 0.6 if self.is_newest else 1.0
        yield Row("hermetic: cold build", hermetic, "s", target, baseline, "g++ by hand")
        yield Row(
            "gcc: cold build", cold, "s", 1.0 if self.is_newest else None, baseline, "g++ by hand"
        )
        yield Row("gcc: compiling alone (the floor)", floor, "s", None, baseline, "g++ by hand")
        base = Path(run([self.bazel, "info", "output_base"], folder).split()[-1])
        yield Row("output base", measure_disk(base), "MB", 20)
        if "1 process: 1 internal" not in run([self.bazel, "build", "build_pip_pkg"], folder):
            sys.exit("A build with nothing changed ran actions.")
        (idle,) = self.take_medians(lambda: self.time_build(folder))
        yield Row("nothing changed", idle, "s", 0.1, baseline, "g++ by hand")
        check: Command = [base / "external/local_config_tf/tfop", "_check"]
        linked = list(folder.glob("bazel-bin/tensorflow_*/*.unchecked.so"))
        checks = self.take_medians(
            *(partial(measure_cpu_seconds, [*check, path, os.devnull], folder) for path in linked)
        )
        yield Row("a library's symbol and load checks, CPU", max(checks), "s", 1.0)

    def measure_packing(self) -> Iterator[Row]:
        with (self.samples / "large.bin").open("wb") as file:
            file.writelines(os.urandom(1 << 20) for _ in range(1024))
        with (self.samples / "BUILD").open("a") as rules:
            rules.write(_LARGE_WHEEL)
        run([self.bazel, "build", "large"], self.samples)
        # Verifying imports TensorFlow, which takes more than the limit whatever is packed.
        pack = ["bazel-bin/large", "../large", "--no-verify"]
        peak = measure_peak_memory(pack, self.samples)
        (wheel,) = self.scratch.glob("large/*.whl")
        repair: Command = [*self.tfop, "repair", wheel, "-w", "large/again", "--no-verify"]
        peak = max(peak, measure_peak_memory(repair, self.scratch))
        shutil.rmtree(wheel.parent)
        yield Row("packing and repairing a 1 GB file, memory", peak, "MB", 300)

    def measure_wheel(self) -> Iterator[Row]:
        run(["bazel-bin/build_pip_pkg", self.scratch], self.samples)
        wheel = str(next(self.scratch.glob("*.whl")))
        doctor = [*self.tfop, "doctor", "--python", self.python, wheel]
        ours, theirs = self.take_medians(
            lambda: time_commands([doctor], self.scratch), self.time_import
        )
        yield Row("doctor", ours, "s", 1.0, theirs, "import tensorflow")
        yield Row("doctor, memory", measure_peak_memory(doctor, self.scratch), "MB", 300)
        yield self.measure_kernel("CPU", 16_000_000, "time_two on 16M floats", 1 / 0.9)

    def measure_kernel(self, device: str, size: int, work: str, target: float) -> Row:
        runfiles = self.samples / "bazel-bin/build_pip_pkg.runfiles/__main__"
        printed = run([self.python, "-c", _KERNEL_TIMES, device, str(size)], runfiles)
        ours, theirs = map(float, printed.split()[-2:])
        return Row(work, 1000 * ours, "ms", target, 1000 * theirs, "tf.multiply")

    def measure_gpu(self) -> Iterator[Row]:
        run([*self.hermetic, "--cuda", "--cuda-archs", "native"], self.samples)
        self.time_build(self.samples)
        yield self.measure_kernel("GPU", 2**28, "time_two on a GPU, 2^28 floats", 1.05)

    def time_edits(self, configure: Command, *flags: str) -> list[tuple[float, float, float]]:
        """Times each kernel's first edit after a cold build, its second, and g++ alone on it."""

        def time_edit(kernel: Path) -> float:
            with kernel.open("a") as file:
                file.write(f"int edit_{time.time_ns()};\n")
            return self.time_build(self.samples, *flags)

        measures: list[Callable[[], float]] = [
            partial(self.time_cold_build, self.samples, configure, *flags)
        ]
        for name in SAMPLES:
            kernel = self.list_sources(name)[0]
            measures += [partial(time_edit, kernel)] * 2
            measures.append(partial(self.time_compiling, [kernel], self.samples))
        self.last_cold, *times = self.take_medians(*measures)
        return list(zip(times[::3], times[1::3], times[2::3]))

    def measure_edits(self) -> Iterator[Row]:
        def pick_slowest(work: str, pairs: list[tuple[float, float]], target: float) -> Row:
            ours, theirs = max(pairs, key=lambda pair: pair[0] / pair[1])
            return Row(work, ours, "s", target, theirs, "g++ compiling that file")

        times = self.time_edits(self.hermetic)
        yield pick_slowest(
            "hermetic: the slowest edit",
            [(max(first, later), gxx) for first, later, gxx in times],
            0.25,
        )
        times = self.time_edits(self.configure, "--config=dev")
        yield Row("gcc, dev: the first build", self.last_cold, "s", None)
        yield pick_slowest(
            "gcc, dev: the slowest edit",
            [(max(first, later), gxx) for first, later, gxx in times],
            1.3,
        )
        yield pick_slowest("gcc, dev: later edits", [(later, gxx) for _, later, gxx in times], 0.5)
        self.clean(self.samples)

    def measure_direct_builds(self) -> Iterator[Row]:
        """Measures `tfop build` and `tfop.load`, which do not use Bazel, with each compiler."""
        folder, cache = self.scratch / "direct", self.scratch / "direct/cache"
        cache.mkdir(parents=True)
        for bundle in (provide.conda("clang"), provide.conda("sysroot")):
            (cache / bundle.name).symlink_to(bundle)
        sample = "".join(path.read_text() for path in self.list_sources("tensorflow_zero_out"))
        source = folder / "op.cc"
        source.write_text(sample)
        cached: Command = ["env", f"TFOP_CACHE={cache}"]

        def time_edit(*flags: str) -> float:
            source.write_text(f"{sample}int edit_{time.time_ns()};\n")
            command = [*cached, *self.tfop, "build", "op.cc", *flags, "--python", self.python]
            return time_commands([command], folder)

        def time_first_build(*flags: str) -> float:
            for headers in cache.glob("headers-*"):
                shutil.rmtree(headers)
            return time_edit(*flags)

        def time_load(compiler: str) -> float:
            # tfop and its dependencies come from this environment, behind the target's packages.
            paths = [str(provide.ROOT / "tools"), *(p for p in sys.path if "site-packages" in p)]
            printed = run([*cached, self.python, "-c", _LOAD, compiler, *paths], folder)
            return float(printed.split()[-1])

        by_hand = [*self.gxx, "-shared", "op.cc", "-o", os.devnull, *self.link_flags]
        time_by_hand = partial(time_commands, [by_hand], folder)
        kinds = {
            f"{compiler}: tfop build{abi}": [flag, *abi.split()]
            for compiler, flag in (("hermetic", "--hermetic"), ("gcc", "--no-hermetic"))
            for abi in ("", " --stable-abi")
        }
        firsts = [partial(time_first_build, *flags) for flags in kinds.values()]
        *times, theirs = self.take_medians(*firsts, time_by_hand)
        for work, ours in zip(kinds, times):
            yield Row(f"{work}, the first time", ours, "s", 1.3, theirs, "g++ by hand")

        edits = [partial(time_edit, *flags) for flags in kinds.values()]
        for edit in edits * 2:  # gcc makes its headers in a second build.
            edit()
        loads = [partial(time_load, compiler) for compiler in ("hermetic", "gcc")]
        *times, theirs = self.take_medians(*edits, *loads, time_by_hand)
        works = [*kinds, "hermetic: tfop.load", "gcc: tfop.load"]
        for work, ours, target in zip(works, times, [0.25, 0.25, 0.5, 0.5, 0.15, 0.5]):
            yield Row(f"{work}, an edit", ours, "s", target, theirs, "g++ by hand")
        ours, theirs = self.take_medians(partial(time_load, "cached"), self.time_import)
        yield Row("a cached tfop.load", ours, "s", 0.1, theirs, "import tensorflow")

    def measure_stable_calls(self) -> Iterator[Row]:
        folder = self.scratch / "direct"
        sample = "".join(path.read_text() for path in self.list_sources("tensorflow_zero_out"))
        cached: Command = ["env", f"TFOP_CACHE={folder}/cache"]
        for name, text in (("plain", sample), ("sized", _SIZED)):
            stable_name = "stable" if name == "plain" else "stable_sized"
            (folder / f"{name}.cc").write_text(text)
            (folder / f"{stable_name}.cc").write_text(text.replace('"ZeroOut', '"StableOut'))
            for arguments in ([f"{name}.cc"], [f"{stable_name}.cc", "--stable-abi"]):
                run([*cached, *self.tfop, "build", *arguments, "--python", self.python], folder)
        printed = run([self.python, "-c", _CALLS, loader.__file__], folder)
        call, plain_call, tracing, plain_tracing = map(float, printed.split()[-4:])
        yield Row("an eager call, stable", 1e6 * call, "µs", 1.2, 1e6 * plain_call, "the C++ op")
        yield Row("tracing 1,000 ops, stable", tracing, "s", 1.5, plain_tracing, "the C++ op")

    def make_monorepo(self, size: int) -> Path:
        folder = self.scratch / f"ops{size}"
        files = layout.render_project("ops", NewOp("Op0"), "tfop @ file:///", None)
        for index in range(1, size):
            files |= layout.render_op("ops", NewOp(f"Op{index}"))
        for index, name in enumerate(sorted(name for name in files if name.endswith(".cc"))):
            start = f"{_STARTS[index // 2 % 4]}\n" if name.endswith("kernel.cc") else ""
            files[name] = f"#include <{_STANDARD[index // 2 % 5]}>\n{start}{files[name]}"
        write.create_files(folder, files)
        run(self.configure, folder)
        return folder

    def measure_monorepos(self) -> Iterator[Row]:
        small, large = self.make_monorepo(20), self.make_monorepo(200)
        sources = sorted(small.glob("ops/*/*.cc"))
        peaks: list[float] = []

        def time_hermetic() -> float:
            with sample_bazel_memory(small, peaks):
                return self.time_cold_build(small, self.hermetic)

        (ours,), theirs = self.take_medians(time_hermetic), self.time_compiling(sources, small)
        target = 0.35 if self.is_newest else 0.4
        yield Row(
            "hermetic: 20 varied libraries, cold", ours, "s", target, theirs, "g++ compiling them"
        )
        yield Row("hermetic: 20 varied libraries, memory", max(peaks), "MB", 3072)
        yield from bench_farm.measure(self.bazel, small, self.hermetic)
        ours = self.time_cold_build(small, self.configure, "--config=pch")
        yield Row(
            "gcc, pch: 20 varied libraries, cold", ours, "s", 0.6, theirs, "g++ compiling them"
        )

        def time_analysis(workspace: Path) -> float:
            self.clean(workspace)
            run([self.bazel, "info", "server_pid"], workspace)
            return self.time_build(workspace, "--nobuild")

        ours, theirs = self.take_medians(lambda: time_analysis(large), lambda: time_analysis(small))
        yield Row("analysis of 200 libraries", ours, "s", 10, theirs, "that of 20")
        for workspace in (small, large):
            self.clean(workspace)

    def measure_targets(self) -> Iterator[Row]:
        folder = self.scratch / "targets"
        yield from bench_targets.measure(
            folder, self.configure, self.time_cold_build, self.take_medians
        )
        self.clean(folder)

    def measure_all(self, quick: bool) -> Iterator[Row]:
        """Takes the measurements in order, since some use what an earlier one built."""
        yield from self.measure_fetch()
        yield from self.measure_configure()
        yield from self.measure_builds()
        yield from self.measure_wheel()
        yield from self.measure_packing()
        yield from self.measure_edits()
        yield from self.measure_direct_builds()
        yield from self.measure_stable_calls()
        if cuda_toolkits.list_native_architectures():
            yield from self.measure_gpu()
        if not quick:
            yield from self.measure_targets()
            yield from self.measure_monorepos()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tensorflow", nargs="+", default=["2.16", testbed.NEWEST])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--quick", action="store_true", help="leave out other platforms and the monorepos"
    )
    parser.add_argument("--write", action="store_true", help="put the figures into docs/")
    arguments = parser.parse_args()
    compileall.compile_dir(provide.ROOT / "tools/tfop", quiet=1)  # As an install would.
    results: dict[str, list[Row]] = {}
    for version in arguments.tensorflow:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(version, arguments.runs, Path(scratch).resolve())
            for row in bench.measure_all(arguments.quick):
                figure = row.format_figure() + row.format_verdict()
                print(f"{version:6}{row.work:52}{figure}", flush=True)
                results.setdefault(version, []).append(row)
    if arguments.write:
        bench_report.write(results, arguments.runs, provide.ROOT / "docs")


if __name__ == "__main__":
    main()
