"""What the doctor says of whole wheels and of models, and what it runs for that."""

import json
from dataclasses import replace

import pytest

import helpers
import provide
import testbed
from helpers import doctor, findings, make_wheel, refused, run, shared_library, tfop
from tfop.binary import elf
from tfop.check import cxx_libraries
from tfop.doctor import pasted_logs

pytestmark = pytest.mark.tools

OP = """#include <cstdio>
#include <cstdlib>
#include "tensorflow/core/framework/op_kernel.h"
struct Kernel : tensorflow::OpKernel {
  using OpKernel::OpKernel;
  void Compute(tensorflow::OpKernelContext* c) override { c->set_output(0, c->input(0)); }
};
REGISTER_OP("Addons>Same").Input("x: T").Output("y: T").Attr("T: type = DT_FLOAT");
REGISTER_KERNEL_BUILDER(Name("Addons>Same").Device("CPU").TypeConstraint<TYPE>("T"), Kernel);
static bool unused = std::getenv("CRASH") && (std::abort(), true);
"""
SAVE = """
import sys, tensorflow as tf
same = tf.load_op_library(sys.argv[1]).addons_same
inner = tf.function(lambda x: tf.cond(x > 0, lambda: same(x), lambda: x))
model = tf.Module()
model.f = tf.function(
    lambda x: tf.numpy_function(abs, [inner(x)], tf.float32), [tf.TensorSpec([], tf.float32)]
)
tf.saved_model.save(model, "model")
graph = model.f.get_concrete_function().graph.as_graph_def()
tf.io.write_graph(graph, ".", "frozen.pb", as_text=False)
tf.io.write_graph(graph, ".", "frozen.pbtxt", as_text=True)
tf.io.write_graph(graph, ".", "text.pb")
nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
print(*sorted({node.op for node in nodes}))
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with an op library, and models that call its op two functions deep."""
    folder = helpers.write(tmp_path_factory.mktemp("models"), {"op.cc": OP})
    tfop("build", "op.cc", "-o", "op.so", "--stable-abi", "-DTYPE=float", cwd=folder)
    ops = run(testbed.tensorflow(testbed.NEWEST), "-c", SAVE, "./op.so", cwd=folder).stdout
    return helpers.write(folder, {"ops.txt": ops})


def test_a_model_lacks_an_op_until_its_supplier_is_named(made, newest, tmp_path):
    report = doctor(newest, made / "model")
    (found,) = report["findings"]
    assert found["examples"] == ["Addons>Same"] and "tensorflow-addons" in found["fix"]
    assert "PyFunc" in report["facts"]["Python"]
    wheel = make_wheel(tmp_path, {"other/op.so": made / "op.so"}, "tensorflow==2.22.*")
    report = doctor(newest, made / "frozen.pb", wheel, "--load", code=0)
    assert report["facts"]["Addons>Same"] == f"from {wheel}"


def test_a_supplier_runs_only_with_load(made, tmp_path):
    wheel = make_wheel(tmp_path, {"other/op.so": made / "op.so"}, "tensorflow==2.22.*")
    assert "Add --load" in refused("doctor", made / "model", wheel, code=2, env={"CRASH": "1"})


def test_a_supplier_needs_a_kernel_for_the_model_s_types(made, newest, tmp_path):
    """A SavedModel leaves out the type here, which is the op's default."""
    flags = ["--stable-abi", "-DTYPE=double", "--copt=-O0", "--copt=-DTFOP_NO_PCH"]
    tfop("build", made / "op.cc", "-o", tmp_path / "op.so", *flags)
    (found,) = doctor(newest, made / "model", tmp_path / "op.so", "--load")["findings"]
    assert (found["code"], found["examples"]) == (
        "kernel-not-registered",
        ["Addons>Same with T=float"],
    )


@pytest.mark.parametrize(
    "name", [pytest.param("frozen.pbtxt", marks=pytest.mark.matrix), "text.pb"]
)
def test_a_graph_in_text_has_the_ops_that_tensorflow_lists(made, newest, name):
    count = len((made / "ops.txt").read_text().split())
    facts = doctor(newest, made / name)["facts"]
    assert facts["Ops"] == f"{count}, of which TensorFlow lacks 1"


@pytest.mark.matrix
def test_a_graph_of_millions_of_nodes_that_starts_like_text(newest, tmp_path):
    node = b"\n\x08the_name\x12\x14" + b"Own" + b"X" * 17  # Its length is the code of a space.
    (tmp_path / "big.pb").write_bytes((b"\n\x20" + node) * 1_600_000)
    assert doctor(newest, tmp_path / "big.pb")["facts"]["Ops"] == "1, of which TensorFlow lacks 1"


def test_a_damaged_model_is_refused(made, tmp_path):
    data = (made / "model/saved_model.pb").read_bytes()
    files = {"cut/9/saved_model.pb": data, "cut/10/saved_model.pb": data[:-100], "a.h5": ""}
    helpers.write(tmp_path, files | {"lfs.pb": "version https://git"})
    with (tmp_path / "huge.pb").open("wb") as file:
        file.truncate(3 << 30)
    causes = {"cut": "cut short", "lfs.pb": "no protocol", "huge.pb": "2 GiB", "a.h5": "Keras"}
    for name, cause in causes.items():
        assert cause in refused("doctor", tmp_path / name, code=2)


def test_only_load_runs_a_library(made, newest):
    crash = {"env": {"CRASH": "1"}}
    assert doctor(newest, made / "op.so", code=0, **crash)["libraries"][0]["ops"] is None
    assert set(findings(doctor(newest, made / "op.so", "--load", **crash))) == {
        "initialiser-aborts"
    }
    assert "Addons>Same (CPU)" in tfop("doctor", "--load", "op.so", cwd=made).stdout


def test_a_wheel_for_another_release_gets_one_cause_on_one_screen(newest):
    wheel = provide.download_wheel("tensorflow-addons==0.23.0", "3.11")
    short = tfop("doctor", wheel, code=1).stdout.splitlines()
    assert len(short) < 20 and "".join(short).count("fix:") == 1
    assert "The package is for TensorFlow 2.1" in short[2] and "pip install 'tensorflow" in short[3]
    assert len(tfop("doctor", wheel, "--verbose", code=1).stdout.splitlines()) > 2 * len(short)


def test_a_helper_that_no_op_needs_is_no_problem(made, newest, tmp_path):
    helper = shared_library(tmp_path / "libhelper.so", "int glog(); int f() { return glog(); }")
    files = {"other/op.so": made / "op.so", "other/libhelper.so": helper}
    wheel = make_wheel(tmp_path, files, "tensorflow==2.22.*")
    verdicts = {verdict["name"]: verdict for verdict in doctor(newest, wheel, code=0)["libraries"]}
    assert [note["code"] for note in verdicts["other/libhelper.so"]["notes"]] == [
        "undefined-symbol"
    ]


@pytest.mark.parametrize(
    ("tag", "system"), [("macosx_10_14_x86_64", "macOS"), ("win32", "Windows")]
)
def test_a_wheel_for_another_system(tmp_path, tag, system):
    wheel = make_wheel(tmp_path, {"other/op.so": "not ELF"})
    wheel = wheel.rename(tmp_path / f"other-1.0-py3-none-{tag}.whl")
    (report,) = json.loads(tfop("doctor", "--json", wheel, code=1).stdout)["reports"]
    assert f"is for {system}" in findings(report)["wrong-architecture"]["cause"]


def test_harmless_warnings_are_no_finding_and_excuse_no_unknown_error():
    warning = (helpers.ROOT / "tests/fixtures/logs/harmless-libcuda-warning.log").read_text()
    assert "Harmless" in tfop("doctor", "-", stdin=warning).stdout
    unknown = refused("doctor", "-", stdin=warning + "\nKeyError: 'x'", code=2)
    assert "no error that the doctor knows, besides" in unknown


# It looks like an op library, and needs a symbol that only its builder could supply.
UNLINKED = 'extern "C" void TF_RegisterOpDefinition(); void Start() { TF_RegisterOpDefinition(); }'


def test_a_library_that_a_log_names_is_examined(newest, tmp_path):
    library = shared_library(tmp_path / "_ops.so", UNLINKED)
    report = doctor(newest, "-", stdin=f"Segmentation fault in {library}")
    assert list(findings(report)) == ["tensorflow-not-linked"]
    assert str(library) in report["facts"]["Examined"]


def test_only_what_the_log_is_about_is_examined(tmp_path):
    site, other = tmp_path / "site-packages", tmp_path / "other/site-packages"
    library = shared_library(site / "blur/_ops.so", UNLINKED)
    helpers.write(tmp_path, {"site-packages/pure/a.py": "", "other/site-packages/blur/a.py": ""})
    target = replace(helpers.facts(testbed.NEWEST), site_folders=[str(site)])
    frame = 'File "{}/a.py", line 1\nKeyError: 1'
    for log, expected in {
        frame.format("/far/site-packages/blur"): [site / "blur"],
        frame.format("/far/site-packages/pure"): [],
        frame.format(other / "blur"): [],
        "/far/site-packages/blur/_ops.so: undefined symbol: TF_RegisterOpDefinition": [library],
        f"{library}: undefined symbol: OfAnEarlierBuild": [],
        f"g++ -o {library}\nop.cc:1:1: error: expected ';'": [],
    }.items():
        assert pasted_logs.find_installed(log, target) == expected, log


def test_a_library_in_a_log_runs_only_with_load(made, newest):
    crash = {"stdin": f"{made}/op.so\npure virtual method called", "env": {"CRASH": "1"}}
    unknown = refused("doctor", "-", "--python", newest, code=2, **crash)
    assert "I don't know" in unknown and f"`tfop doctor --load {made}/op.so`" in unknown
    assert list(findings(doctor(newest, "-", "--load", **crash))) == ["initialiser-aborts"]


def test_a_private_class_named_string_view_gets_a_warning(made, tmp_path):
    source = "namespace absl { struct string_view {}; } void Count(absl::string_view) {}"
    library = elf.Library(shared_library(tmp_path / "op.so", source))
    target = helpers.facts(testbed.NEWEST)
    (note,) = cxx_libraries.list_notes(target, library)
    assert "Count(absl::string_view)" in note
    assert not cxx_libraries.list_notes(target, elf.Library(made / "op.so"))
    assert not cxx_libraries.list_notes(replace(target, abseil=None), library)


def test_a_failed_wheel_explains_bazel_s_log(space, oldest):
    rules = """load("@tfop//:defs.bzl", "custom_op_library", "op_wheel")
custom_op_library(name = "op", srcs = ["op.cc"], deps = ["@com_google_absl//absl/strings"])
op_wheel(name = "build_pip_pkg", pyproject = "pyproject.toml", deps = ["op"])
"""
    project = '[project]\nname = "op"\nversion = "1"\n'
    helpers.write(space.root, {"BUILD": rules, "op.cc": "", "pyproject.toml": project})
    message = space.tfop("wheel", "--python", oldest, code=1).stderr
    assert "[missing-repository] @com_google_absl" in message
    assert "@local_config_tf//:absl" in message.rpartition("fix: ")[2]
