"""The loader's choice of a variant, and its parts that need no TensorFlow."""

import platform
import py_compile
import sys
import sysconfig

import pytest

from helpers import run, shared_library
from tfop.loader import loader, loader_cpu, loader_runfiles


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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It runs the cpuid instruction.")
def test_an_x64_python_on_windows_on_arm_asks_its_emulator(monkeypatch):
    wanted = ["avx2", "xop", "avx512f"]  # No CPU has all three.
    missing = loader_cpu.list_missing_cpu_features(wanted)
    monkeypatch.setattr(platform, "machine", lambda: "ARM64")
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "win-amd64")
    assert missing and loader_cpu.list_missing_cpu_features(wanted) == missing


@pytest.mark.parametrize(
    "names", [["ops.so", "my_ops.so", "a.so"], ["z.so", "my_ops.so", "ops.so"]]
)
def test_among_runfiles_a_library_comes_after_those_that_it_links(tmp_path, names):
    (links := tmp_path / "_tfop_ops/main/package").mkdir(parents=True)
    package, linked = tmp_path / "main/package", []
    for name in names:
        linked = [shared_library(package / name, "", "-Wl,--no-as-needed", *linked)]
        (links / name).symlink_to(package / name)
    assert loader_runfiles.list_op_libraries(str(package)) == names
    with pytest.raises(ImportError, match="nothing lists its op libraries"):
        loader_runfiles.list_op_libraries(str(tmp_path))


def test_the_loader_finds_its_parts_where_only_bytecode_is_installed(tmp_path):
    for module, name in [(loader, "core"), (loader_cpu, "core_cpu")]:
        py_compile.compile(module.__file__, tmp_path / f"{name}.pyc")
    source = "import core; print(core._import_part('cpu').list_missing_cpu_features([]))"
    assert run(sys.executable, "-c", source, cwd=tmp_path).stdout == "[]\n"
