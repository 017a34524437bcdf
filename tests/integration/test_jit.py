"""Ordinary kernels under jit_compile=True, through the bridge."""

import re
import runpy
import shlex

import pytest

import helpers
import testbed
from helpers import ROOT, append, call, refused, replace, run, tfop, write
from tfop.check import bridging, libraries
from tfop.loader import loader

FOLDER = ROOT / "tests/fixtures/jit"
GUIDE = ROOT / "docs/guides/jit.md"
SETTINGS = ["--jit-constant=Count.shape", "--jit-bound=Positives.y=x.size"]
SETTINGS += ["--jit-bound=Loose.y=2 * most + extra + x.rank", "--jit-bound=Flat.y=x.size, 1"]
LOAD = (
    f"import runpy, tensorflow as tf\nload = runpy.run_path({loader.__file__!r})['open_library']\n"
)
QUIET = {"TF_CPP_MIN_LOG_LEVEL": "2"}
ZERO_OUT = "".join(path.read_text() for path in ROOT.glob("tensorflow_zero_out/*.cc"))
SECOND_RULES = """custom_op_library(name = "_zero.so", srcs = ["zero.cc"], jit = True)
op_py_library(name = "second", ops = [":_zero.so"])
"""
# Its XLA kernel squares, so that a result tells which kernel ran.
BY_HAND = """#include "tensorflow/compiler/tf2xla/xla_op_kernel.h"
#include "tensorflow/compiler/tf2xla/xla_op_registry.h"
#include "xla/hlo/builder/xla_builder.h"
struct ByHand : tensorflow::XlaOpKernel {
  using XlaOpKernel::XlaOpKernel;
  void Compile(tensorflow::XlaOpKernelContext* c) override {
    c->SetOutput(0, xla::Mul(c->Input(0), c->Input(0)));
  }
};
REGISTER_XLA_OP(Name("Halve"), ByHand);
REGISTER_XLA_OP(Name("Stutter").TypeConstraint("T", tensorflow::DT_HALF), ByHand);
"""


def build(folder, python, *flags):
    source = runpy.run_path(str(FOLDER / "generated_ops.py"))["render_source"]()
    write(folder, {"generated.cc": source})
    words = [FOLDER / "ops.cc", "generated.cc", f"-I{FOLDER}", "--copt=-O0", "--jit", *SETTINGS]
    words += ["-DSTABLE"] if "--stable-abi" in flags else []
    return tfop("build", *words, *flags, "--python", python, cwd=folder, env={"TFOP_HERMETIC": 1})


def check_calls(folder, python):
    run(python, "-B", FOLDER / "bridged.py", loader.__file__, folder / "ops.so", env=QUIET)


@pytest.fixture(scope="module")
def built(tmp_path_factory, newest):
    folder = tmp_path_factory.mktemp("jit")
    return folder, build(folder, newest).stdout


def test_compiled_calls_equal_eager_ones_or_are_refused(built, newest):
    check_calls(built[0], newest)


def test_the_build_says_which_ops_are_bridged(built):
    bridged = re.search(r"Bridged for jit_compile=True: (.*)\.", built[1])[1].split(", ")
    reasons = dict(re.findall(r"Not bridged: (\w+), since it (.*)", built[1]))
    assert {"Squash", "Some>SquashGrad", "Made0"} <= set(bridged) - set(reasons)
    assert reasons.keys() == {"Calls", "Peek", "Shapeless", "Spell", "Tick"}
    assert reasons["Tick"].startswith("is stateful")
    assert "Spell (no kernel)" in built[1]  # The bridge's kernel does not count as the op's.


def test_random_bounds_are_read_or_refused(built, newest, tmp_path):
    tfop(
        "build", FOLDER / "bounds.cc", "--hermetic", "--copt=-O0", "--python", newest, cwd=tmp_path
    )
    (bridge,) = built[0].glob("_tfop_jit_*.so")
    run(newest, FOLDER / "bounds.py", tmp_path / "bounds.so", bridge, env=QUIET)


@pytest.mark.matrix
@pytest.mark.tools
def test_a_wrong_setting_stops_the_build(tmp_path, newest):
    words = ["build", *ROOT.glob("tensorflow_zero_out/*.cc"), "--hermetic", "--python", newest]
    message = refused(*words, "--jit", '--jit-constant=ZeroOut.size"', cwd=tmp_path)
    assert "[bad-jit-setting]" in message and "Its inputs are: to_zero." in message
    assert "Add --jit" in refused(*words, "--jit-constant=ZeroOut.to_zero", cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_without_its_bridge_a_library_works_as_before_and_xla_says_why(built, newest, tmp_path):
    write(tmp_path, {"ops.so": (built[0] / "ops.so").read_bytes(), "_tfop_jit_tf2.99.so": ""})
    source = """ops = load("./ops.so")
def function(x):
    return ops.halve(x * x + x - 1) * x + 2
x = tf.constant([2.0])
print(ops.supports_jit(), [float(tf.function(function)(x)[0]) for _ in range(3)])
tf.function(function, jit_compile=True)(x)
"""
    clusters = {"TF_XLA_FLAGS": "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"}
    result = call(newest, LOAD + source, cwd=tmp_path, env=clusters, code=1)
    assert result.stdout == "False [7.0, 7.0, 7.0]\n"
    assert (
        "ops.so comes with a bridge only for TensorFlow 2.99" in result.stderr.split("Traceback")[1]
    )


def test_a_tensorflow_that_lacks_a_symbol_of_the_bridge_is_named(built, newest, tmp_path):
    (bridge,) = built[0].glob("_tfop_jit_*.so")
    write(tmp_path, {"ops.so": (built[0] / "ops.so").read_bytes()})
    helpers.shared_library(tmp_path / bridge.name, 'extern "C" int XlaGone; int* p = &XlaGone;')
    target = helpers.facts(testbed.NEWEST)
    (loaded,) = libraries.check_prebuilt(
        target, {"ops.so": tmp_path / "ops.so"}
    ).load_test.libraries
    assert bridging.describe(loaded)[0].endswith("the bridge needs (undefined symbol: XlaGone).")


@pytest.mark.matrix
@pytest.mark.releases
@pytest.mark.parametrize(
    ("version", "flags"),
    [
        *((version, []) for version in ("2.13", "2.16", "2.19", "2.20")),
        *((version, ["--stable-abi"]) for version in ("2.16", "2.20", testbed.NEWEST)),
        ("conda", ["--no-hermetic"]),
    ],
)
def test_on_other_releases(tmp_path, version, flags):
    build(tmp_path, testbed.tensorflow(version), *flags)
    check_calls(tmp_path, testbed.tensorflow(version))


@pytest.mark.matrix
@pytest.mark.nightly
@pytest.mark.parametrize("flags", [[], ["--stable-abi"]])
def test_on_the_nightly(tmp_path, flags):
    build(tmp_path, testbed.tensorflow("nightly"), *flags)
    check_calls(tmp_path, testbed.tensorflow("nightly"))


@pytest.mark.matrix
@pytest.mark.tools
@pytest.mark.parametrize(
    ("version", "compiler"), [("2.16", "--no-hermetic"), ("2.22", "--hermetic")]
)
def test_the_bridge_compiles_without_a_warning(version, compiler):
    asked = ["flags", "--cxx", "--cflags", compiler, "--python", testbed.tensorflow(version)]
    strict = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    run(*shlex.split(tfop(*asked).stdout), *strict, ROOT / "third_party/tf/jit/bridge.cc")


@pytest.mark.matrix
@pytest.mark.releases
@pytest.mark.parametrize("version", ["2.19", testbed.NEWEST])
def test_a_kernel_written_for_xla_wins_whenever_it_is_loaded(tmp_path, version):
    python = testbed.tensorflow(version)
    library = helpers.facts(version).cc_library
    build(write(tmp_path, {"by_hand.cc": BY_HAND}), python, f"--linkopt={library}", "by_hand.cc")
    source = """ops = load("./ops.so")
def function(x):
    return ops.halve(x), ops.stutter(tf.cast(x, tf.half), 1), ops.stutter(x, 1)
print([float(y[0]) for y in tf.function(function, jit_compile=True)(tf.constant([3.0]))])
"""
    for first in ("", "tf.function(tf.abs, jit_compile=True)(tf.constant(1))\n"):
        assert call(python, LOAD + first + source, cwd=tmp_path).stdout == "[9.0, 9.0, 3.0]\n"


@pytest.mark.matrix
@pytest.mark.releases
def test_tfop_load_brings_the_bridge_and_opcheck_uses_it(tmp_path, newest):
    source = f"""import tensorflow as tf, tfop
from tfop.testing import opcheck
from tfop.testing.sequence import CHECKS
bounds = {{"Positives.y": "x.size"}}
ops = tfop.load({str(FOLDER / "ops.cc")!r}, hermetic=True, jit=True, jit_bounds=bounds)
def by_static_size(x):
    return ops.halve(x) / (x.shape[0] or 1)
for function in ops.halve, ops.positives, ops.shapeless, ops.unbounded, by_static_size:
    try:
        opcheck(function, tf.constant([1.0, -2.0]), skip=set(CHECKS) - {{"xla"}})
        print("passes")
    except AssertionError as error:
        print(" ".join(str(error).split()))
"""
    for _ in range(2):  # The second process finds both libraries in the cache.
        *sound, unbounded, static = call(newest, source, cwd=tmp_path).stdout.splitlines()
        assert sound == ["passes"] * 3
        assert 'jit_bounds = {"Unbounded.y"' in unbounded
        assert "on inputs of dynamic size, gives another result" in static


def read_guide(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)


@pytest.mark.matrix
@pytest.mark.shipping
def test_the_guide_and_a_wheel_with_a_stable_and_an_ordinary_library(tmp_path, newest):
    second, other = testbed.tensorflow("2.16"), testbed.tensorflow("2.20")
    tfop("new", tmp_path / "my_ops", "--op=Scale", "--stable-abi", "--python", newest)
    with helpers.workspace(tmp_path / "my_ops") as space:
        rules = space.root / "my_ops/scale_op/BUILD"
        start, _, rest = rules.read_text().partition("custom_op_library(")
        rules.write_text(start + read_guide("starlark")[0] + rest.partition("\n)\n")[2])
        space.configure(newest, "--hermetic")
        releases = ["--tensorflow", "2.16,2.22"]
        assert "Bridged for jit_compile=True: Scale." in space.tfop("wheel", *releases).text
        (stable,) = space.root.glob("dist/*.whl")
        space.tfop("add-op", "Gate", "--template=differentiable", "--python", newest)
        # A second library and package rule in that folder bring the same bridge and loader.
        append(rules, SECOND_RULES)
        write(rules.parent, {"zero.cc": ZERO_OUT})
        replace(rules, '    ops = [":_scale.so"],', '    ops = [":_scale.so"], deps = [":second"],')
        log = space.tfop("wheel", *releases, "-o", "mixed").stdout
        assert log.count("    Bridged for jit_compile=True: ") == 6
        (mixed,) = space.root.glob("mixed/*.whl")
        replace(rules, "jit = True,", 'jit = True, jit_bounds = {"Scale.z": "1"},')
        assert "Scale has no output `z`" in space.bazel("build", "//...", code=1).stderr
        replace(rules, "jit = True,", 'jit = select({"//conditions:default": False}),')
        assert "`jit` cannot be a select" in space.bazel("build", "//...", code=1).stderr
    assert "manylinux_2_24" in stable.name
    assert "tensorflow<3,>=2.9" in helpers.wheel_metadata(stable)
    training, saving, loading = read_guide("python")[:3]
    for index, python in enumerate([second, newest]):
        installed = helpers.install(stable, python, tmp_path / f"stable{index}")
        assert call(installed, training + saving, cwd=tmp_path).stdout.startswith("[2. 4.]\n")
        assert call(installed, loading, cwd=tmp_path).stdout == "[2. 4.]\n"
        installed = helpers.install(mixed, python, tmp_path / f"mixed{index}")
        both = "f = tf.function(lambda x: my_ops.gate(my_ops.scale(x), 0.0), jit_compile=True)"
        source = f"import my_ops, tensorflow as tf; {both}; print(f(tf.ones([1])).numpy())"
        assert call(installed, source).stdout == "[1.]\n"
    error = call(helpers.install(stable, other, tmp_path / "other"), training, code=1).stderr
    assert " ".join(read_guide("text")[1].split()) in re.sub(r"2\.20\.\d+", "2.20.0", error)

    assert "only for TensorFlow 2.16, 2.22" in tfop("doctor", stable, "--python", other).stdout

    # Python has the bridge, and a server does not.
    assert helpers.doctor(newest, "--load", tmp_path / "model", stable, code=0)["findings"] == []
    message = refused(
        "bundle", tmp_path / "model", stable, "-o", "ops", "--python", newest, cwd=tmp_path
    )
    assert "`jit = True` works only in Python" in message


@pytest.mark.matrix
@pytest.mark.platforms
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target=windows-x86_64"], "TensorFlow for Windows does not export XLA's functions"),
        (["--target=macos-arm64"], "tfop has no bridge for macOS"),
        (["--hermetic"], "the bridge needs TensorFlow 2.13 or newer"),
    ],
)
def test_where_there_can_be_no_bridge_the_build_says_so(space, newest, flags, cause):
    python = testbed.tensorflow("2.9") if "--hermetic" in flags else newest
    rules = 'load("@tfop//:defs.bzl", "custom_op_library")\n'
    rules += 'custom_op_library("ops.so", ["ops.cc"], jit = True, stable_abi = True)\n'
    write(space.root, {"BUILD": rules, "ops.cc": ZERO_OUT})
    space.configure(python, *flags)
    warning = f"No op of ops.so runs under jit_compile=True: {cause}"
    assert warning in space.bazel("build", "ops.so").stderr
    words = ["ops.cc", "--jit", "--stable-abi", *flags, "--python", python]
    assert space.tfop("build", *words).stderr.count(warning) == 1


@pytest.mark.matrix
@pytest.mark.platforms
def test_the_bridge_runs_on_aarch64(tmp_path, newest):
    build(tmp_path, newest, "--target=linux-aarch64")
    source = "print(tf.function(load('./ops.so').positives, jit_compile=True)([1.0, -2.0]).numpy())"
    python = helpers.emulate("linux-aarch64", testbed.NEWEST)
    assert run(python, "-c", LOAD + source, cwd=tmp_path).stdout == "[1.]\n"
