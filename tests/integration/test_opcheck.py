"""opcheck finds each planted fault, and raises no false alarm."""

import functools
import json

import pytest

import helpers
import testbed
from helpers import ROOT, replace, run, tfop

pytestmark = pytest.mark.tools

FIXTURES = ROOT / "tests/fixtures/opcheck"
# tfop.testing must work with nothing else of tfop's installed.
ENV = {"PYTHONPATH": ROOT / "tools"}
# Each case of planted.py, the one check that fails, and a part of its report.
FAULTS = {
    "false_shape": ("shapes", "is [2], and the real one is [1]"),
    "guesses_size": ("shapes", "when the first size of each input is unknown"),
    "needs_rank": ("shapes", "when the ranks of the inputs are unknown"),
    "lacks_half": ("types", "no kernel for T=float16"),
    "reads_as_float": ("types", "input 0: float64[1]"),
    "clears_input": ("inputs", "writes to input 0"),
    "skips_last": ("memory", "did not write"),
    "adds_to_output": ("memory", "setZero()"),
    "counts_calls": ("state", "SetIsStateful"),
    "not_commutative": ("graph", "SetIsCommutative"),
    "differs_eagerly": ("eager", "is 2.0 instead of 1.0"),
    "differs_under_xla": ("xla", "is 2.0 instead of 1.0"),
    "forgetful_table": ("saved_model", "is 0.0 instead of 5.0"),
    "swaps_rows": ("vectorized_map", "RegisterPFor"),
    "shares_scratch": ("threads", "mutex"),
    "steep_gradient": ("gradient", "is 2.898, and finite differences give 2.841"),
    "ignores_upstream": ("gradient", "is 2, and finite differences give 2.841"),
    "steep_for_weights": ("gradient", "The gradient of the variable Variable:0 at [700]"),
    "overwrites_repeats": ("gradient", "(a repeated integer)"),
    "trusts_one_more_index": ("memory", "reads memory that is not its own"),
    "gradient_raises": ("gradient", "KeyError: 'a typo'"),
    "always_crashes": ("sample", "SIGABRT"),
    "needs_an_element": ("odd_inputs", "input 1: int32[0]"),
    "any_rank": ("odd_inputs", "(another rank): The kernel crashed"),
    "any_index": ("odd_inputs", "SIGSEGV"),
    "off_by_one": ("odd_inputs", "did not write"),
    "shape_function_crashes": ("odd_inputs", "The shape function crashed"),
    "refused_sample": ("sample", "An index is out of range"),
    "wrong_type": ("sample", "int32 not in list of allowed values"),
}
SOUND = ["sound", "sound_table", "sound_weights"]
NOT_IN_TENSORFLOW_1 = ["differs_under_xla", "swaps_rows", "forgetful_table", "sound_table"]
# `make test` takes from the newest release only what the oldest lacks, since it is slower.
# 2.16 lies between them, and gets only those cases and the sound ones.
CASES = [
    pytest.param(version, case, marks=[] if is_quick else [pytest.mark.matrix])
    for version in (testbed.OLDEST, "2.16", testbed.NEWEST)
    for case in [*FAULTS, *SOUND]
    if version != testbed.OLDEST or case not in NOT_IN_TENSORFLOW_1
    if version != "2.16" or case in NOT_IN_TENSORFLOW_1 + SOUND
    for is_quick in [version == (testbed.NEWEST if case in NOT_IN_TENSORFLOW_1 else testbed.OLDEST)]
]


@pytest.fixture(scope="module")
def build_planted(tmp_path_factory):
    @functools.cache
    def build(version):
        python, folder = testbed.tensorflow(version), tmp_path_factory.mktemp("planted")
        tfop("build", FIXTURES / "planted.cc", "--hermetic", "--python", python, cwd=folder)
        return folder / "planted.so"

    return build


@pytest.fixture(scope="module")
def read_reports(request, build_planted):
    """Returns a function that runs a release's selected cases, all in one process."""

    @functools.cache
    def read(version):
        python = testbed.tensorflow(version)
        tests = [item for item in request.session.items if item.originalname == "test_a_planted_op"]
        values = [test.callspec.params for test in tests]
        cases = [value["case"] for value in values if value["version"] == version]
        printed = run(python, FIXTURES / "planted.py", build_planted(version), *cases, env=ENV)
        return json.loads(printed.stdout)

    return read


@pytest.mark.parametrize(("version", "case"), CASES)
def test_a_planted_op(read_reports, version, case):
    report = read_reports(version)[case]
    if case in SOUND:
        assert report == ""
    else:
        check, text = FAULTS[case]
        assert report.partition("\n")[0].endswith(f"fails opcheck: {check}."), report
        assert text in report and "\n  fix: " in report


def test_a_wrapper_may_load_its_library_at_the_first_call(build_planted, oldest):
    source = """import functools, sys, tensorflow as tf
from tfop.testing import CHECKS, opcheck
tf.compat.v1.enable_eager_execution()
load = functools.lru_cache(None)(lambda: tf.load_op_library(sys.argv[1]))
def wrapper(x): return load().square_at(x, [0, 1, 0], fault="false_shape")
opcheck(wrapper, [1.0, 2.0], skip=set(CHECKS) - {"shapes"})
"""
    report = run(oldest, "-c", source, build_planted(testbed.OLDEST), env=ENV, code=1).stderr
    assert "wrapper fails opcheck: shapes." in report  # So the sample itself has run.


@pytest.mark.matrix
def test_an_xla_kernel_passes_until_it_disagrees_with_the_cpu(tmp_path, newest):
    tfop("new", tmp_path / "ops", "--xla", "--python", newest)
    with helpers.workspace(tmp_path / "ops") as space:
        space.configure(newest, "--hermetic")
        space.bazel("test", "--test_filter=test_under_xla", "//...")
        replace(space.root / "ops/my_op_op/xla.cc", "xla::Add", "xla::Mul")
        log = space.bazel("test", "//...", code=3).stdout
    assert "my_op fails opcheck: xla.\n" in log


@pytest.mark.matrix
def test_tensorflow_s_own_ops_raise_no_false_alarm(newest):
    reports = json.loads(run(newest, FIXTURES / "own_ops.py", env=ENV).stdout)
    assert len(reports) >= 40
    assert {name: report for name, report in reports.items() if report} == {}
