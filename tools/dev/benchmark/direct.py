"""Measures builds without Bazel, and calls of ops on the stable ABI.

`tfop build` compiles the zero_out sample as one file, with all checks. The first time, the cache
has only the compiler. An edit is a build that finds the precompiled header there. `tfop.load` is
timed in a process that has imported TensorFlow, and a cached load from `import tfop` on.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import provide
from benchmark.context import Bench
from benchmark.measure import run, time_commands
from benchmark.report import Row
from tfop.loader import loader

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
COMPILERS = {"hermetic": "--hermetic", "gcc": "--no-hermetic"}


class DirectBuilds:
    """The zero_out sample as one file."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self.folder = bench, bench.scratch / "direct"
        self.folder.mkdir(exist_ok=True)
        self.sample = "".join(map(Path.read_text, bench.list_sources("tensorflow_zero_out")))

    def time_edit(self, *flags: str) -> float:
        (self.folder / "op.cc").write_text(f"{self.sample}int edit_{time.time_ns()};\n")
        command = [*self._bench.tfop, "build", "op.cc", *flags]
        return time_commands([[*command, "--python", self._bench.python]], self.folder)

    def time_first_build(self, *flags: str) -> float:
        self._bench.forget_headers()
        return self.time_edit(*flags)

    def time_by_hand(self) -> float:
        command = [*self._bench.gxx, "-shared", "op.cc", "-o", os.devnull, *self._bench.link_flags]
        return time_commands([command], self.folder)


def measure(bench: Bench) -> Iterator[Row]:
    """Measures `tfop build` and `tfop.load`, which do not use Bazel, with each compiler."""
    builds = DirectBuilds(bench)
    folder, time_by_hand = builds.folder, builds.time_by_hand

    def time_load(compiler: str) -> float:
        # tfop and its dependencies come from this environment, behind the target's packages.
        paths = [str(provide.ROOT / "tools"), *(p for p in sys.path if "site-packages" in p)]
        printed = run([bench.python, "-c", _LOAD, compiler, *paths], folder)
        return float(printed.split()[-1])

    kinds = {
        f"{compiler}: tfop build{abi}": [flag, *abi.split()]
        for compiler, flag in COMPILERS.items()
        for abi in ("", " --stable-abi")
    }
    firsts = [partial(builds.time_first_build, *flags) for flags in kinds.values()]
    *times, theirs = bench.take_medians(*firsts, time_by_hand)
    for work, ours in zip(kinds, times):
        yield Row(f"{work}, the first time", ours, "s", 1.3, theirs, "g++ by hand")

    edits = [partial(builds.time_edit, flag) for flag in COMPILERS.values()]
    for edit in edits * 2:  # gcc makes its headers in a second build.
        edit()
    loads = [partial(time_load, compiler) for compiler in COMPILERS]
    *times, theirs = bench.take_medians(*edits, *loads, time_by_hand)
    works = [f"{name}: {way}" for way in ("tfop build", "tfop.load") for name in COMPILERS]
    for work, ours, target in zip(works, times, [0.25, 0.5, 0.15, 0.5]):
        yield Row(f"{work}, an edit", ours, "s", target, theirs, "g++ by hand")
    ours, theirs = bench.take_medians(partial(time_load, "cached"), bench.time_import)
    yield Row("a cached tfop.load", ours, "s", 0.1, theirs, "import tensorflow")


def measure_stable_calls(bench: Bench) -> Iterator[Row]:
    builds = DirectBuilds(bench)
    folder, sample = builds.folder, builds.sample
    for name, text in (("plain", sample), ("sized", _SIZED)):
        stable_name = "stable" if name == "plain" else "stable_sized"
        (folder / f"{name}.cc").write_text(text)
        (folder / f"{stable_name}.cc").write_text(text.replace('"ZeroOut', '"StableOut'))
        for arguments in ([f"{name}.cc"], [f"{stable_name}.cc", "--stable-abi"]):
            run([*bench.tfop, "build", *arguments, "--python", bench.python], folder)
    printed = run([bench.python, "-c", _CALLS, loader.__file__], folder)
    call, plain_call, tracing, plain_tracing = map(float, printed.split()[-4:])
    yield Row("an eager call, stable", 1e6 * call, "µs", 1.1, 1e6 * plain_call, "the C++ op")
    yield Row("tracing 1,000 ops, stable", tracing, "s", 1.5, plain_tracing, "the C++ op")
