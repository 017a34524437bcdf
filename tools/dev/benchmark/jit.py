"""Measures ordinary kernels inside compiled functions, and the build of their bridge.

The op negates floats into an output of its own. Its time is what 1,000 more calls, or 20 more on
2^20 floats, add to a chain. The training step has that op among 20 dense layers of 32 units. Those
are medians of 21 rounds, and the first build is a single run.
"""

from __future__ import annotations

from collections.abc import Iterator

from benchmark.context import Bench
from benchmark.measure import run, time_commands
from benchmark.report import Row
from tfop.loader import loader

# The kernel does so little that any copy of its input or output would show.
_SOURCE = """
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
REGISTER_OP("NAME").Input("x: float").Output("y: float")
    .SetShapeFn(shape_inference::UnchangedShape);
namespace {
struct Kernel : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* c) override {
    Tensor* y = nullptr;
    OP_REQUIRES_OK(c, c->allocate_output(0, c->input(0).shape(), &y));
    y->flat<float>() = -c->input(0).flat<float>();
  }
};
}
REGISTER_KERNEL_BUILDER(Name("NAME").Device(DEVICE_CPU), Kernel);
"""
_CALLS = """
import runpy, statistics, sys, timeit, keras, tensorflow as tf
load = runpy.run_path(sys.argv[1])["open_library"]
ops = [load("./ordinary.so").ordinary, load("./stable.so").stable]
tf.RegisterGradient("Ordinary")(lambda op, upstream: ops[0](upstream))

def take_medians(calls, number):
    times = [[timeit.timeit(call, number=number) / number for call in calls] for _ in range(21)]
    return list(map(statistics.median, zip(*times)))

def make_chain(op, length, is_compiled, x):
    def chain(y):
        for _ in range(length):
            y = op(y)
        return y
    function = tf.function(chain, jit_compile=is_compiled, autograph=False)
    return lambda: function(x).numpy

def make_step(is_compiled):
    layers = [keras.layers.Dense(32, "tanh") for _ in range(20)]
    layers.insert(10, keras.layers.Lambda(lambda x: ops[0](x), output_shape=(32,)))
    model = keras.Sequential([keras.Input([32]), *layers])
    model.compile("adam", "mse", jit_compile=is_compiled)
    assert model.jit_compile == is_compiled
    batch = tf.random.normal([32, 32])
    step = tf.function(lambda x: model.train_step((x, x)), jit_compile=is_compiled)
    return lambda: step(batch)["loss"].numpy()

figures = []
for op in ops:
    for size, more, number in ((4, 1000, 50), (2**20, 20, 5)):
        x = tf.ones([size])
        calls = [make_chain(op, n, mode, x) for mode in (True, False) for n in (2, 2 + more)]
        short, long, plain_short, plain_long = take_medians(calls, number)
        figures += [(long - short) / more, (plain_long - plain_short) / more]
print(*figures, *take_medians([make_step(True), make_step(False)], 50))
"""


def measure(bench: Bench) -> Iterator[Row]:
    folder = bench.scratch

    def time_build(name: str, *flags: str) -> float:
        (folder / f"{name}.cc").write_text(_SOURCE.replace("NAME", name.title()))
        command = [*bench.tfop, "build", f"{name}.cc", "--hermetic", "--python", bench.python]
        return time_commands([[*command, *flags]], folder)

    without = time_build("ordinary")
    bench.forget_headers()
    first = time_build("ordinary", "--jit")
    yield Row("tfop build --jit, a machine's first", first, "s", None, without, "without --jit")
    later, without = bench.take_medians(
        lambda: time_build("ordinary", "--jit"), lambda: time_build("plain")
    )
    yield Row("tfop build --jit, later", later, "s", None, without, "without --jit")

    time_build("stable", "--jit", "--stable-abi")
    printed = run([bench.python, "-c", _CALLS, loader.__file__], folder)
    figures = (1e6 * float(word) for word in printed.split()[-10:])
    for kind in ("", ", stable"):
        tiny, _ = next(figures), next(figures)
        yield Row(f"a tiny op in a compiled chain{kind}", tiny, "µs", 0.8)
        large, plain = next(figures), next(figures)
        yield Row(f"an op on 2^20 floats, compiled{kind}", large, "µs", 1.2, plain, "a plain graph")
    step, plain = next(figures) / 1000, next(figures) / 1000
    yield Row("a training step, compiled", step, "ms", None, plain, "not compiled")
