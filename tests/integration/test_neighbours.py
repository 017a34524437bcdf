"""What two op libraries in one process share, and what each keeps for itself."""

import json
import shlex

import pytest

import helpers
import testbed
from helpers import call, run, tfop, write

pytestmark = pytest.mark.releases

# Both libraries have every name here but their ops'. N tells them apart.
OPS = """#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/framework/variant_encode_decode.h"
using namespace tensorflow;
template <class T> struct Table { static T value; };
template <class T> T Table<T>::value = N;
inline int& Count() { static int count = N; return count; }
inline int& Mine() { static thread_local int mine = N; return mine; }
struct Base { virtual int Get() { return N; } };
Base* base = new Base;
int global = N;
struct Store : ResourceBase {
  int value = N;
  string DebugString() const override { return ""; }
};
struct Box {
  int value = N;
  string TypeName() const { return "Box"; }
  void Encode(VariantTensorData*) const {}
  bool Decode(const VariantTensorData&) { return true; }
};
struct Write : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* c) override {
    static const int kTable[] = {N, N + 1};
    Tensor own(DT_INT32, {6}), handle(DT_RESOURCE, {}), box(DT_VARIANT, {});
    int values[] = {kTable[c->num_inputs()], Table<int>::value, Count()++, Mine()++,
                    base->Get(), global};
    std::copy_n(values, 6, own.flat<int>().data());
    handle.scalar<ResourceHandle>()() = MakeResourceHandle<Store>(c, "stores", name());
    OP_REQUIRES_OK(c, CreateResource(c, handle.scalar<ResourceHandle>()(), new Store));
    box.scalar<Variant>()() = Box();
    c->set_output(0, own);
    c->set_output(1, handle);
    c->set_output(2, box);
  }
};
struct Read : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* c) override {
    core::RefCountPtr<Store> store;
    OP_REQUIRES_OK(c, LookupResource(c, HandleFromInput(c, 0), &store));
    const Box* box = c->input(1).scalar<Variant>()().get<Box>();
    c->set_output(0, Tensor(store->value * 10 + (box ? box->value : 0)));
  }
};
REGISTER_OP("Write@").Output("own: int32").Output("store: resource").Output("box: variant")
    .SetIsStateful();
REGISTER_OP("Read@").Input("store: resource").Input("box: variant").Output("y: int32");
REGISTER_KERNEL_BUILDER(Name("Write@").Device("CPU"), Write);
REGISTER_KERNEL_BUILDER(Name("Read@").Device("CPU"), Read);
"""
EXCHANGE = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
first, second = (tf.load_op_library(f"./{n}.so") for n in (1, 2))
one, two = first.write1(), second.write2()
print(*one.own.numpy(), *two.own.numpy())
print(second.read2(*one[1:]).numpy(), first.read1(*two[1:]).numpy())
"""


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "way"),
    [
        (testbed.OLDEST, "build"),
        (testbed.NEWEST, "build"),
        (testbed.NEWEST, "build --hermetic"),
        ("2.9", "flags"),
    ],
)
def test_each_has_its_own_statics_and_takes_the_other_s_resources(tmp_path, version, way):
    python = testbed.tensorflow(version)
    for number in "12":
        source = OPS.replace("@", number).replace(" N", f" {number}").replace("{N", "{" + number)
        write(tmp_path, {f"{number}.cc": source})
        if way == "flags":
            flags = shlex.split(tfop("flags", "--python", python).stdout)
            run("g++", "-shared", f"{number}.cc", "-o", f"{number}.so", *flags, cwd=tmp_path)
        else:
            tfop(*way.split(), f"{number}.cc", "--copt=-O0", "--python", python, cwd=tmp_path)
    assert call(python, EXCHANGE, cwd=tmp_path).stdout == "1 1 1 1 1 1 2 2 2 2 2 2\n11 22\n"


PROTO = {
    "common/BUILD": """load("@tfop//:defs.bzl", "op_proto_library")
op_proto_library(name = "settings", srcs = ["settings.proto"], visibility = ["//visibility:public"])
""",
    "common/settings.proto": 'syntax = "proto3"; package common; message Settings { int32 n = 1; }',
}
RULES = """
load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_wheel")
cc_import(name = "prebuilt", shared_library = "libprebuilt.so.1")
cc_binary(name = "libbuiltN.so", srcs = ["built.c"], linkshared = True)
DEPS = [":prebuilt", "//common:settings"]
SRCS = ["op.cc", ":libbuiltN.so"]
custom_op_library(name = "_op.so", srcs = SRCS, deps = DEPS, allow_empty = True)
op_py_library(name = "package", srcs = ["__init__.py"], ops = [":_op.so"])
op_wheel(name = "wheel", pyproject = "project.toml", deps = [":package"])
"""
DEFAULT = """#include "common/settings.pb.h"
#include "tensorflow/core/framework/op.h"
extern "C" int Prebuilt(), Built();
struct Table { static int Get(int i) { static int values[] = {@, 0}; return values[i]++; } };
REGISTER_OP("Op@").Output("y: int32").Doc(std::to_string(
    Table::Get(common::Settings().ByteSizeLong()) * 100 + Prebuilt() * 10 + Built()));
"""
IMPORT = "import p1, p2; print(p1.op.__doc__.split()[0], p2.op.__doc__.split()[0])"


@pytest.mark.matrix
def test_two_wheels_keep_their_own_libraries_or_name_the_clash(tmp_path, oldest):
    root = write(tmp_path / "both", PROTO)
    for n in "12":
        files = {
            "BUILD": RULES.replace("builtN", f"built{n}"),
            "op.cc": DEFAULT.replace("@", n),
            "built.c": f"int Built(void) {{ return {n}; }}",
            "__init__.py": f"from ._tfop_loader import load\nop = load('_op.so').op{n}",
            "project.toml": f'[project]\nname = "p{n}"\nversion = "1"',
        }
        source = f'extern "C" int Prebuilt() {{ return {n}; }}'
        helpers.shared_library(write(root / f"p{n}", files) / "libprebuilt.so.1", source)
    with helpers.workspace(root) as space:
        space.configure(oldest, "--fetch=protoc")
        space.bazel("build", "//...")
        first, second = (space.pack(tmp_path / n, target=f"p{n}/wheel") for n in "12")
        space.bazel("build", "--per_file_copt=settings@-O1", "//p2:wheel")
        others = {"libcommon_settings_pb": space.pack(tmp_path / "proto", target="p2/wheel")}
        helpers.replace(root / "p2/BUILD", "libbuilt2", "libbuilt1")
        space.bazel("build", "//p2:wheel")
        others["libbuilt1"] = space.pack(tmp_path / "helper", target="p2/wheel")

    python = helpers.install(first, oldest, tmp_path / "env")
    install = [python, "-m", "pip", "install", "-q", "--no-deps", "--force-reinstall"]
    run(*install, second)
    assert call(python, IMPORT).stdout == "111 222\n"
    tfop("doctor", "--python", oldest, first, second)

    for name, other in others.items():
        run(*install, other)
        assert f"has loaded another build of {name}" in call(python, IMPORT, code=1).stderr
        answer = tfop("doctor", "--json", "--python", oldest, first, other, code=1).stdout
        assert list(helpers.findings(json.loads(answer)["reports"][1])) == ["library-clash"]
