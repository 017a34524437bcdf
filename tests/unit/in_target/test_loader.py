"""The loader's choice of a variant."""

import pytest

from tfop.in_target import loader


def test_the_loader_tells_nightlies_and_string_abis_apart():
    build = {"tensorflow": "2.23.0.dev20260101", "cxx11_abi": 1, "requirement": "x"}
    assert loader.choose([build], "2.23.0-dev20260101", 1) is build
    with pytest.raises(ImportError, match="dev20260102"):
        loader.choose([build], "2.23.0-dev20260102", 1)
    with pytest.raises(ImportError, match="string ABI 0"):
        loader.choose([build], "2.23.0-dev20260101", 0)


def test_a_build_is_for_one_cxx_library():
    older = {"tensorflow": "2.23.0", "cxx11_abi": 0, "requirement": "x"}  # It names no library.
    with_libcxx = older | {"cxx_library": "libc++"}
    assert loader.choose([older, with_libcxx], "2.23.1", 0, "libc++") is with_libcxx
    assert loader.choose([with_libcxx, older], "2.23.1", 0) is older
    with pytest.raises(ImportError, match=r"2.23.0 \(libc\+\+\), but TensorFlow 2.23.1 \(libstdc"):
        loader.choose([with_libcxx], "2.23.1", 1)
