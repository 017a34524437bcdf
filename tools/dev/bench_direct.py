"""The benchmark's rows on the stable ABI, and on building without a workspace."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import provide
from bench_measure import Command, run, seconds
from bench_report import Row

if TYPE_CHECKING:
    from bench import Bench

_CALLS = """
import statistics, timeit, tensorflow as tf
calls = [tf.load_op_library("./stable.so").stable_out, tf.load_op_library("./plain.so").zero_out]
x = tf.constant([1, 2, 3])
rounds = [[timeit.timeit(lambda: call(x), number=2000) / 2000 for call in calls] for _ in range(31)]
print(*(statistics.median(times) for times in zip(*rounds)))
"""
_LOAD = """
import sys, time, tensorflow
sys.path += sys.argv[1:]
start = time.perf_counter()
import tfop
tfop.load(["op.cc"])
print(time.perf_counter() - start)
"""


def rows(bench: Bench) -> Iterator[Row]:
    folder = bench.scratch / "direct"
    folder.mkdir()
    sample = "".join(path.read_text() for path in bench.sample_sources("tensorflow_zero_out"))
    (folder / "op.cc").write_text(sample)
    (folder / "stable.cc").write_text(sample.replace('"ZeroOut"', '"StableOut"'))
    cached: Command = ["env", f"TFOP_CACHE={folder}/cache"]

    def first_build(*arguments: str) -> float:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        return seconds(
            [[*cached, *bench.tfop, "build", *arguments, "--python", bench.python]], folder
        )

    by_hand = [*bench.gxx, "-shared", "op.cc", "-o", os.devnull, *bench.link_flags]
    stable, plain, theirs = bench.medians(
        lambda: first_build("stable.cc", "--stable-abi"),
        lambda: first_build("op.cc", "-o", "plain.so"),
        lambda: seconds([by_hand], folder),
    )
    yield Row("tfop build --stable-abi", stable, "s", 0.3, theirs, "g++ by hand")
    yield Row("tfop build", plain, "s", None, theirs, "g++ by hand")
    ours, theirs = map(float, run([bench.python, "-c", _CALLS], folder).split()[-2:])
    yield Row("an eager call, stable", 1e6 * ours, "µs", 1.2, 1e6 * theirs, "the C++ op")
    # tfop and its dependencies come from this environment, behind the target's own packages.
    paths = [str(provide.ROOT / "tools"), *(each for each in sys.path if "site-packages" in each)]
    load: Command = [*cached, bench.python, "-c", _LOAD, *paths]
    run(load, folder)
    ours, theirs = bench.medians(lambda: float(run(load, folder).split()[-1]), bench.importing)
    yield Row("a cached tfop.load", ours, "s", 0.1, theirs, "import tensorflow")
