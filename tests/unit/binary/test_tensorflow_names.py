"""Whose library, symbol or header this is."""

import fnmatch

import pytest

from tfop.binary import mangling, tensorflow_names

THEIRS = [
    "_ZTIN10tensorflow8OpKernelE",
    "_ZNK3tsl6Status2okEv",
    "_ZN4absl12lts_202308025Mutex4LockEv",
    "_ZN5nsync13nsync_mu_lockEPv",
    "_ZN6google8protobuf7Message5ClearEv",
    "TFE_NewContext",
]
OTHERS = ["_ZN6google10LogMessageC1EPKci", "_ZN4mine1fEN10tensorflow6TensorE", "_Z3tslv", "TFoo"]


@pytest.mark.parametrize("symbol", THEIRS + OTHERS)
def test_a_symbol_has_one_owner_however_it_is_written(symbol):
    for spelling in (symbol, mangling.demangle(symbol)):
        assert tensorflow_names.is_symbol(spelling) == (symbol in THEIRS)


def test_abseil_alone_does_not_show_tensorflow():
    for symbol in ("_ZN4absl5Mutex4LockEv", "absl::Mutex::Lock()", "?Lock@Mutex@absl@@QEAAXXZ"):
        assert tensorflow_names.mentions_export(symbol)
        assert not tensorflow_names.mentions_own_code(symbol)
    for symbol in ("_Z1fN3tsl6StatusE", "f(xla::Shape)", "?Global@OpRegistry@tensorflow@@SAXZ"):
        assert tensorflow_names.mentions_own_code(symbol)


@pytest.mark.parametrize(
    ("name", "is_theirs"),
    [
        ("libtensorflow_framework.so.2", True),
        ("libtensorflow.so", True),
        ("_pywrap_tensorflow_common.so", True),
        ("libtensorflow_helper.so", False),
        ("libtensorflowlite.so", False),
    ],
)
def test_auditwheel_leaves_out_just_what_the_checks_take_for_tensorflow(name, is_theirs):
    assert tensorflow_names.is_library(name) == is_theirs
    assert any(fnmatch.fnmatch(name, glob) for glob in tensorflow_names.LIBRARY_GLOBS) == is_theirs
