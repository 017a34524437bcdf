"""What the doctor makes of pasted errors, with and without a TensorFlow to look symbols up in."""

import csv
from dataclasses import replace

import pytest

import helpers
import testbed
from tfop.catalogue import entries
from tfop.logs import causes

pytestmark = pytest.mark.releases

DATA = helpers.ROOT / "tests/fixtures"
LINES = [line for line in (DATA / "logs.tsv").read_text().splitlines() if line[0] != "#"]
ROWS = list(csv.DictReader(LINES, delimiter="\t", restval="", quoting=csv.QUOTE_NONE))
KINDS = entries.list_log_entries()
WARNINGS = "\n".join(kind.example for kind in KINDS if not kind.code)


@pytest.fixture(
    scope="module", params=[None, testbed.NEWEST, pytest.param("2.16", marks=pytest.mark.matrix)]
)
def target(request):
    """A log may come from any TensorFlow, so the installed one must not change the answer."""
    return request.param and helpers.facts(request.param)


def codes(text, target=None):
    return [finding.code for finding in causes.explain(text, target).findings]


def test_reports_get_their_causes(target):
    assert {row["log"] for row in ROWS} == {path.stem for path in DATA.glob("logs/*")}
    for row in ROWS:
        text = (DATA / f"logs/{row['log']}.log").read_text()
        found = causes.explain(f"{WARNINGS}\n{text}", target).findings
        assert [finding.code for finding in found] == row["codes"].split(), row
        assert row["the answer says"] in "".join(map(str, found)), row


def test_each_symbol_gets_its_verdict(target):
    known = map(entries.look_up, entries.list_names())
    for entry in (entry for entry in known if entry.example):
        (found,) = causes.explain(entry.example, target).findings
        (unaided,) = causes.explain(entry.example, None).findings
        assert entry.code == found.code or f"[{entry.code}]" in found.cause, entry
        assert not target or entry in (found.entry, unaided.entry), entry


def test_the_user_of_a_published_package_is_not_told_to_link_it(target):
    error = "NotFoundError: /env/{}/_ops.so: undefined symbol: _ZTIN10tensorflow8OpKernelE"
    assert codes(error.format("my_ops"), target) == ["tensorflow-not-linked"]
    assert codes(error.format("site-packages/tensorflow_addons"), target) == ["other-tensorflow"]


def test_a_package_that_was_installed_from_one_s_own_build_gets_no_advice(tmp_path):
    helpers.write(tmp_path, {"tensorflow_addons-0.24.dist-info/direct_url.json": "{}"})
    target = replace(helpers.facts(testbed.NEWEST), site_folders=[str(tmp_path)])
    log = "/site-packages/tensorflow_addons/_ops.so: undefined symbol: _ZTIN10tensorflow8OpKernelE"
    assert codes(log, target) == ["tensorflow-not-linked"]


def test_an_abseil_without_a_release_is_an_old_tensorflow_s(target):
    symbol = (
        "_ZN10tensorflow14kernel_factory17OpKernelRegistrar12InitInternalEPKNS_9KernelDefEN4absl"
        "11string_viewESt10unique_ptrINS0_15OpKernelFactoryESt14default_deleteIS8_EE"
    )
    assert codes(f"undefined symbol: {symbol}", target) == ["other-tensorflow"]


@pytest.mark.parametrize(
    ("abseil", "code"),
    [
        ("4absl", "string-abi"),
        ("4absl14lts_2020_02_25", "string-abi"),
        ("4absl12lts_20210324", "string-abi"),
        ("4absl12lts_20211102", "other-tensorflow"),
    ],
)
def test_an_abseil_from_before_the_new_string_abi_does_not_hide_that_abi(target, abseil, code):
    symbol = "_ZN10tensorflow7strings8internal9CatPiecesB5cxx11ESt16initializer_listIN"
    assert codes(f"undefined symbol: {symbol}{abseil}11string_viewEE", target) == [code]


MISSING = "op.cc:1:10: fatal error: {}: No such file or directory"


@pytest.mark.parametrize(
    ("log", "code", "answer"),
    [
        (MISSING.format("tensorflow/core/framework/op.h"), "missing-headers", "not on the include"),
        (MISSING.format("third_party/eigen3/Eigen/Core"), "moved-header", "at Eigen/Core"),
        (MISSING.format("xla/client/xla_builder.h"), "moved-header", "xla/hlo/builder/xla_builder"),
        (MISSING.format("tensorflow/contrib/mine/status.h"), "header-not-shipped", "ships no"),
        (MISSING.format("tensorflow/tsl/lib/io/path.h"), "moved-header", "io/path.h"),
        (
            "/env/site-packages/tensorflow/include/tensorflow/a.h:1:1: fatal error: "
            "absl/base/macros.h: No such file or directory",
            "missing-headers",
            "its wheel lacks the header",
        ),
        (
            "/app/_ops.so: cannot open shared object file: No such file",
            "op-file-absent",
            "other CPU",
        ),
        (
            "/env/site-packages/reverb/libops.so: undefined symbol: _ZN6reverb5TableC1Ev",
            "undefined-symbol",
            "dm-reverb expects them in another library",
        ),
        (MISSING.format("version"), "missing-headers", "C++ library has no <version>"),
        (MISSING.format("op_kernel.h"), "missing-headers", "not TensorFlow's"),
        ("No registered 'CudnnRNNV3' OpKernel for XLA_GPU_JIT", "not-a-custom-op", "compile=False"),
        (
            MISSING.format("tensorflow/core/framework/op_kernal.h"),
            "header-not-shipped",
            "op_kernel.h",
        ),
        (
            MISSING.format("tensorflow/contrib/rnn/kernels/cells.h"),
            "header-not-shipped",
            "ships no",
        ),
        (MISSING.format("tensorflow/core/util/cuda_kernel_helper.h"), "moved-header", "gpu_kernel"),
        (MISSING.format("Python.h"), "missing-headers", "python3-dev"),
        ("No OpKernel was registered to support Op 'CudnnRNN'", "not-a-custom-op", "need a GPU"),
        (
            "ImportError: /env/site-packages/psycopg2/_psycopg.so: undefined symbol: PQconninfo",
            "not-a-custom-op",
            "Install psycopg2 again",
        ),
        (
            "/env/site-packages/tensorflow/core/kernels/libsobol.so: undefined symbol: "
            "_ZN10tensorflow8OpKernel11TraceStringEPNS_15OpKernelContextEb",
            "tensorflow-unusable",
            "two releases",
        ),
        (MISSING.format("knobs.pb.h"), "missing-headers", "from knobs.proto"),
        (MISSING.format("cublas_v2.h"), "cuda-headers", "-lcublas"),
        (MISSING.format("utils.h"), "missing-headers", "not TensorFlow's"),
        (
            "error: 'tensorflow::DeviceBase' has no member named 'tensorflow_gpu_device_info'",
            "renamed-member",
            "tensorflow_accelerator_device_info",
        ),
        ("error: 'ResourceMgr' was not declared in this scope", "renamed-member", "resource_mgr.h"),
        ("error: 'Nonesuch' is not a member of 'tensorflow'", "renamed-member", "declares no"),
        ("NotFoundError: Op type not registered 'Einsum'", "not-a-custom-op", "TensorFlow's own"),
        ("org.tensorflow.X: Op type not registered 'Scale'", "op-not-in-server", "loadLibrary"),
    ],
)
def test_a_missing_name_is_looked_up(log, code, answer):
    (found,) = causes.explain(log, helpers.facts(testbed.NEWEST)).findings
    assert found.code == code and answer in str(found)


@pytest.mark.parametrize(
    "log",
    [
        "op.cc:3:1: error: 'class Table' has no member named 'input'",
        'File "/env/site-packages/tensorflow_io/audio.py", line 8, in f\nValueError: wrong rank',
        "op.cc:3:1: error: 'min' was not declared in this scope",
        "op.cc:2:1: error: expected ';'\nop.cc:3:1: error: 'Tensor' was not declared in this scope",
    ],
)
def test_the_user_s_own_slip_is_not_laid_on_tensorflow(log):
    assert codes(log, helpers.facts(testbed.NEWEST)) == []
