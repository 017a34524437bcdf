"""TensorFlow checks a model against ops that have changed since it was saved."""

import pytest

import testbed
from helpers import doctor, make_wheel, refused, run, tfop, write
from tfop.probe import saved_models, tensorflow
from tfop.settings import Settings

pytestmark = pytest.mark.shipping

# Each op's definition when the model was saved, and now.
PLAIN = '.Input("x: float").Output("y: float")'
TYPED = '.Input("x: T").Output("y: T").Attr("T: %s")'
FACTOR = PLAIN + '.Attr("factor: float = 2")'
OPS = {
    "Dropped": (FACTOR, PLAIN),
    "Redefaulted": (FACTOR, FACTOR.replace("2", "3")),
    "Biased": (PLAIN, PLAIN + '.Input("bias: float")'),
    "Retyped": (PLAIN, PLAIN.replace("x: float", "x: int64")),
    "Narrowed": (TYPED % "type", TYPED % "{int32, int64}"),
    "Limited": (PLAIN + '.Attr("n: int = 1")', PLAIN + '.Attr("n: int >= 1 = 1")'),
    "Demanding": (PLAIN, PLAIN + '.Attr("level: int")'),
    "Renamed": (PLAIN, PLAIN.replace("y:", "z:")),
    "Unserved": (TYPED % "type", TYPED % "type"),
    "Grown": (PLAIN, FACTOR),
    "Shrunk": (FACTOR, PLAIN),
    "OnGpu": (PLAIN, PLAIN),
}
KERNELS = {"Unserved": 'Device("CPU").TypeConstraint<double>("T")', "OnGpu": 'Device("GPU")'}
KERNEL = """#include "tensorflow/core/framework/op_kernel.h"
struct K : tensorflow::OpKernel {
  using OpKernel::OpKernel;
  void Compute(tensorflow::OpKernelContext* c) override { c->set_output(0, c->input(0)); }
};
"""
# TensorFlow stops at a graph's first fault, so each op gets a graph of its own in one model.
SAVE = """import sys, tensorflow.compat.v1 as tf
library = tf.load_op_library("./saved.so")
attributes = {"Dropped": {"factor": 5.0}, "Limited": {"n": 0}}
def save(folder, ops, wrap):
    builder = tf.saved_model.Builder(folder)
    for op in ops:
        with tf.Graph().as_default(), tf.Session() as session:
            call = lambda x: getattr(library, op)(x=x, **attributes.get(op, {}))
            tf.identity(wrap(call)(tf.placeholder(tf.float32)))
            options = {"tags": [op], "strip_default_attrs": True}
            if op == ops[0]:
                builder.add_meta_graph_and_variables(session, **options)
            else:
                builder.add_meta_graph(**options)
    builder.save()
function = lambda call: tf.function(call, autograph=False)
save("nested", sys.argv[1:], lambda call: function(lambda x: function(call)(x)))
save("flat", sys.argv[1:], lambda call: call)
save("fitting", sys.argv[-3:], function)
"""
CAUSES = {
    "Dropped": "lacks `factor`, which the model sets to 5",
    "Redefaulted": "as the default of `factor`, and the model relies on 2",
    "Biased": "do not match 1 inputs specified",
    "Retyped": "incompatible with expected int64",
    "Narrowed": "not in the list of allowed values",
    "Limited": "must be at least minimum 1",
    "Demanding": "missing attr 'level'",
    "Unserved": "Unserved with T=float",
}
# Only a function calls an output by its name.
IN_FUNCTIONS = {
    "Renamed": "Renamed:y:0",
    "Biased": "beyond input size",
    "Retyped": "int64 != float",
}


@pytest.fixture(
    scope="module", params=[testbed.OLDEST, pytest.param(testbed.NEWEST, marks=pytest.mark.matrix)]
)
def python(request):
    return testbed.tensorflow(request.param)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("changed")
    now = KERNEL
    for op, (_, new) in OPS.items():
        device = KERNELS.get(op, 'Device("CPU")')
        now += f'REGISTER_OP("{op}"){new};\nREGISTER_KERNEL_BUILDER(Name("{op}").{device}, K);\n'
    kernels = "".join(f'REGISTER_KERNEL_BUILDER(Name("{op}").Device("CPU"), K);\n' for op in OPS)
    saved = KERNEL + "".join(f'REGISTER_OP("{op}"){old};\n' for op, (old, _) in OPS.items())
    for name, source in {"saved": saved + kernels, "now": now}.items():
        write(folder, {f"{name}.cc": source})
        flags = ["--python", python, "--hermetic", "--copt=-O0"]
        tfop("build", f"{name}.cc", "-o", f"{name}.so", *flags, cwd=folder)
    run(python, "-c", SAVE, *OPS, cwd=folder)
    make_wheel(folder, {"ops/now.so": folder / "now.so"}, "tensorflow").rename(folder / "a.whl")
    return folder


@pytest.mark.parametrize("name", ["flat", "nested"])
def test_each_change_that_breaks_a_model_is_named(folder, python, name):
    target = tensorflow.probe(Settings(python=python))
    model = saved_models.read(folder / name / "saved_model.pb", target, [folder / "now.so"], True)
    faults, causes = model.changed + model.refused + model.unserved, dict(CAUSES)
    if name == "nested":
        causes |= IN_FUNCTIONS
        if target.version.startswith("1."):  # It does not save the defaults of a function's ops.
            del causes["Redefaulted"]
    for op, cause in causes.items():
        assert [text for text in faults if op in text and cause in text], (op, faults)
    assert not [text for text in faults if any(op in text for op in OPS.keys() - causes)]


def test_the_doctor_loads_a_model_with_a_wheel_s_ops(folder, python):
    found = doctor(python, folder / "flat", folder / "a.whl", "--load")["findings"]
    codes = ["model-does-not-fit", "model-does-not-fit", "kernel-not-registered"]
    assert [finding["code"] for finding in found] == codes


def test_a_bundle_is_written_only_for_ops_that_still_fit(folder, python):
    arguments = ["a.whl", "--python", python, "-o", "bundle"]
    assert "[model-does-not-fit]" in refused("bundle", "nested", *arguments, cwd=folder)
    assert not (folder / "bundle").exists()
    tfop("bundle", "fitting", *arguments, cwd=folder)
    assert (folder / "bundle/libraries.txt").read_text() == "ops/now.so\n"


def test_a_compiled_function_needs_an_xla_kernel(folder, python):
    source = """import tensorflow.compat.v1 as tf
op = tf.load_op_library("./saved.so").Shrunk
with tf.Graph().as_default() as graph:
    inner = tf.function(lambda x: op(x=x), autograph=False)
    tf.function(lambda x: inner(x), autograph=False)(tf.placeholder(tf.float32))
model = graph.as_graph_def()
for function in model.library.function:  # What jit_compile=True notes, where TensorFlow has that.
    function.attr["_XlaMustCompile"].b = all(node.op != "Shrunk" for node in function.node_def)
open("compiled.pb", "wb").write(model.SerializeToString())
"""
    run(python, "-c", source, cwd=folder)
    target = tensorflow.probe(Settings(python=python))
    model = saved_models.read(folder / "compiled.pb", target, [folder / "saved.so"], True)
    assert model.unserved == ["Shrunk, which needs an XLA kernel under jit_compile=True"]
