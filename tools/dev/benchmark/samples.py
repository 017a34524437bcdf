"""Measures configure, cold builds, the wheel and the kernels of the samples."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark.context import SAMPLES, Bench
from benchmark.measure import (
    Command,
    measure_cpu_seconds,
    measure_disk,
    measure_peak_memory,
    run,
    time_commands,
)
from benchmark.report import Row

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
_LARGE_WHEEL = """
op_wheel(
    name = "large",
    data = ["large.bin"],
    metadata_files = ["LICENSE"],
    pyproject = "samples.toml",
    deps = ["//tensorflow_zero_out"],
)
"""


def time_baseline(bench: Bench) -> float:
    """Times building the samples with g++ by hand, as TensorFlow's guide does."""
    commands: list[Command] = []
    for name in SAMPLES:
        inputs = [*bench.list_sources(name), *bench.link_flags]
        commands.append([*bench.gxx, "-shared", "-o", f"../{name}.so", *map(str, inputs)])
    return time_commands(commands, bench.samples)


def measure_configure(bench: Bench) -> Iterator[Row]:
    def time_fresh(command: Command) -> float:
        shutil.rmtree(bench.samples / ".tfop", ignore_errors=True)
        return time_commands([command], bench.samples)

    run(bench.hermetic, bench.samples)  # It fills the cache.
    target = 0.1 if bench.is_newest else 0.15
    hermetic, ours, theirs = bench.take_medians(
        partial(time_fresh, bench.hermetic), partial(time_fresh, bench.configure), bench.time_import
    )
    yield Row("configure", ours, "s", target, theirs, "import tensorflow")
    yield Row("hermetic: configure, warm cache", hermetic, "s", target, theirs, "import tensorflow")
    yield Row("configure, memory", measure_peak_memory(bench.configure, bench.samples), "MB", 80)


def measure_fetch(bench: Bench) -> Iterator[Row]:
    cache = bench.scratch / "cache"
    first = time_commands([["env", f"TFOP_CACHE={cache}", *bench.hermetic]], bench.samples)
    yield Row("hermetic: the first configure, which downloads", first, "s", None)
    yield Row("hermetic: the CPU toolchain on disk", measure_disk(cache), "MB", 800)
    shutil.rmtree(cache)


def measure_builds(bench: Bench) -> Iterator[Row]:
    folder = bench.samples
    sources = [path for name in SAMPLES for path in bench.list_sources(name)]
    hermetic, cold, baseline, floor = bench.take_medians(
        partial(bench.time_cold_build, folder, bench.hermetic),
        partial(bench.time_cold_build, folder, bench.configure),
        partial(time_baseline, bench),
        partial(bench.time_compiling, sources, folder),
    )
    target = 0.6 if bench.is_newest else 1.0
    yield Row("hermetic: cold build", hermetic, "s", target, baseline, "g++ by hand")
    yield Row(
        "gcc: cold build", cold, "s", 1.0 if bench.is_newest else None, baseline, "g++ by hand"
    )
    yield Row("gcc: compiling alone (the floor)", floor, "s", None, baseline, "g++ by hand")
    base = Path(run([bench.bazel, "info", "output_base"], folder).split()[-1])
    yield Row("output base", measure_disk(base), "MB", 20)
    if "1 process: 1 internal" not in run([bench.bazel, "build", "build_pip_pkg"], folder):
        sys.exit("A build with nothing changed ran actions.")
    (idle,) = bench.take_medians(lambda: bench.time_build(folder))
    yield Row("nothing changed", idle, "s", 0.1, baseline, "g++ by hand")
    check: Command = [next(base.glob("external/*local_config_tf/tfop")), "_check"]
    linked = list(folder.glob("bazel-bin/tensorflow_*/*.unchecked.so"))
    checks = bench.take_medians(
        *(partial(measure_cpu_seconds, [*check, path, os.devnull], folder) for path in linked)
    )
    yield Row("a library's symbol and load checks, CPU", max(checks), "s", 1.0)


def measure_packing(bench: Bench) -> Iterator[Row]:
    with (bench.samples / "large.bin").open("wb") as file:
        file.writelines(os.urandom(1 << 20) for _ in range(1024))
    with (bench.samples / "BUILD").open("a") as rules:
        rules.write(_LARGE_WHEEL)
    run([bench.bazel, "build", "large"], bench.samples)
    # Verifying imports TensorFlow, which takes more than the limit whatever is packed.
    pack = ["bazel-bin/large", "../large", "--no-verify"]
    peak = measure_peak_memory(pack, bench.samples)
    (wheel,) = bench.scratch.glob("large/*.whl")
    repair: Command = [*bench.tfop, "repair", wheel, "-w", "large/again", "--no-verify"]
    peak = max(peak, measure_peak_memory(repair, bench.scratch))
    shutil.rmtree(wheel.parent)
    yield Row("packing and repairing a 1 GB file, memory", peak, "MB", 300)


def measure_wheel(bench: Bench) -> Iterator[Row]:
    run(["bazel-bin/build_pip_pkg", bench.scratch], bench.samples)
    wheel = str(next(bench.scratch.glob("*.whl")))
    doctor = [*bench.tfop, "doctor", "--python", bench.python, wheel]
    ours, theirs = bench.take_medians(
        lambda: time_commands([doctor], bench.scratch), bench.time_import
    )
    yield Row("doctor", ours, "s", 1.0, theirs, "import tensorflow")
    yield Row("doctor, memory", measure_peak_memory(doctor, bench.scratch), "MB", 300)
    yield measure_kernel(bench, "CPU", 16_000_000, "time_two on 16M floats", 1 / 0.9)


def measure_kernel(bench: Bench, device: str, size: int, work: str, target: float) -> Row:
    runfiles = bench.samples / "bazel-bin/build_pip_pkg.runfiles/__main__"
    printed = run([bench.python, "-c", _KERNEL_TIMES, device, str(size)], runfiles)
    ours, theirs = map(float, printed.split()[-2:])
    return Row(work, 1000 * ours, "ms", target, 1000 * theirs, "tf.multiply")


def measure_gpu(bench: Bench) -> Iterator[Row]:
    run([*bench.hermetic, "--cuda", "--cuda-archs", "native"], bench.samples)
    bench.time_build(bench.samples)
    yield measure_kernel(bench, "GPU", 2**28, "time_two on a GPU, 2^28 floats", 1.05)
