"""Measures `tfop wheel`, the doctor, the samples' kernels and the packager's memory.

The large wheel has 1 GiB of random bytes. It is packed once, with --no-verify, since importing
TensorFlow would hide the packager's memory.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from benchmark.context import Bench
from benchmark.measure import Command, measure_peak_memory, run, time_commands
from benchmark.report import Row
from tfop.probe import cuda_toolkits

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
    run(bench.hermetic, bench.samples)
    pack: Command = [*bench.tfop, "wheel", "--output", bench.scratch]
    run(pack, bench.samples)
    ours, theirs = bench.take_medians(
        lambda: time_commands([pack], bench.samples), bench.time_import
    )
    yield Row("tfop wheel, nothing changed", ours, "s", 1.2, theirs, "import tensorflow")
    wheel = str(next(bench.scratch.glob("*.whl")))
    doctor = [*bench.tfop, "doctor", "--python", bench.python, wheel]
    ours, theirs = bench.take_medians(
        lambda: time_commands([doctor], bench.scratch), bench.time_import
    )
    yield Row("doctor", ours, "s", 1.0, theirs, "import tensorflow")
    yield Row("doctor, memory", measure_peak_memory(doctor, bench.scratch), "MB", 300)
    yield measure_kernel(bench, "CPU", 16_000_000, "time_two on 16M floats", 1 / 0.9)


def measure_kernel(bench: Bench, device: str, size: int, work: str, target: float) -> Row:
    runfiles = bench.samples / "bazel-bin/build_pip_pkg.runfiles/_main"
    printed = run([bench.python, "-c", _KERNEL_TIMES, device, str(size)], runfiles)
    ours, theirs = map(float, printed.split()[-2:])
    return Row(work, 1000 * ours, "ms", target, 1000 * theirs, "tf.multiply")


def measure_gpu(bench: Bench) -> Iterator[Row]:
    run([*bench.hermetic, "--cuda", "--cuda-archs", "native"], bench.samples)
    bench.time_build(bench.samples)
    yield measure_kernel(bench, "GPU", 2**28, "time_two on a GPU, 2^28 floats", 1.05)


def measure(bench: Bench) -> Iterator[Row]:
    yield from measure_wheel(bench)
    yield from measure_packing(bench)
    if cuda_toolkits.list_native_architectures():
        yield from measure_gpu(bench)
