"""Machines with environment modules, a newer glibc, a read-only home or an index of their own."""

import os
import sys

import pytest

import build_farm
import helpers
import provide
import testbed
from helpers import refused, run, write
from tfop.toolchain import environments

pytestmark = pytest.mark.platforms

RULES = """load("@tfop//:defs.bzl", "custom_op_library", "op_py_test")
custom_op_library(name = "op.so", srcs = ["op.cc"])
op_py_test(name = "t", srcs = ["t.py"], data = ["op.so"])
"""
CUDA_RULES = 'cc_library(name = "k", srcs = ["k.cu.cc"], copts = ["-x cuda"])'
KERNEL = "__global__ void Turn(double* x) { *x = cospi(*x); }"
STARTER = """#include <unistd.h>
void Module();
int main(int, char** words) { Module(); return execv(words[0] = (char*)PROGRAM, words); }
"""


def make_module(folder, name, program):
    """Returns a program that runs `program`, and starts only with LD_LIBRARY_PATH."""
    library = helpers.shared_library(folder / "lib/libmodule.so", "void Module() {}")
    command = [
        "g++",
        "-xc++",
        "-",
        "-xnone",
        library,
        f'-DPROGRAM="{program}"',
        "-o",
        folder / name,
    ]
    run(*command, stdin=STARTER)
    return folder / name


def test_python_the_compiler_and_the_driver_may_need_a_library_path(tmp_path, oldest):
    module = tmp_path / "it's a $module"
    python, compiler = (
        make_module(module, "python", oldest),
        make_module(module, "gcc", "/usr/bin/gcc"),
    )
    driver = helpers.build_fake_driver(tmp_path / "driver")
    files = {
        "BUILD": RULES,
        "op.cc": "",
        "t.py": "import ctypes\nctypes.CDLL('libcuda.so.1').cuInit",
    }
    with helpers.workspace(write(tmp_path / "ops", files), cache=False) as space:
        space.env["LD_LIBRARY_PATH"] = module / "lib"
        space.configure(python, "--compiler", compiler)
        space.bazel("build", "op.so")
        # The driver's module is loaded only later, on a node that has a GPU.
        assert "1 test passes" in space.bazel("test", "t", env={"LD_LIBRARY_PATH": driver}).stdout


@pytest.mark.matrix
def test_a_glibc_that_cuda_12_cannot_read(tmp_path, newest):
    headers = testbed.new_sysroot()
    compiler = provide.write_script(
        tmp_path / "bin/gcc", f'exec /usr/bin/gcc --sysroot={headers} "$@"'
    )
    flags = ["--python", newest, "--cuda", "--cuda-path", testbed.cuda(), "--compiler", compiler]
    with helpers.workspace(
        write(tmp_path / "ops", {"BUILD": CUDA_RULES, "k.cu.cc": KERNEL})
    ) as space:
        message = refused("configure", *flags, cwd=space.root)
        assert "glibc 2.41" in message and "Add --hermetic" in message
        space.tfop("configure", *flags, "--hermetic")
        space.bazel("build", "k")


@pytest.mark.parametrize("arguments", [["--hermetic"], ["--tensorflow=2.16"]])
def test_a_read_only_home_is_named(tmp_path, arguments):
    (home := tmp_path / "home").mkdir()
    sandbox = [
        build_farm.fetch_programs()[1] / "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--ro-bind",
        home,
        home,
    ]
    env = {"HOME": home, "TFOP_CACHE": "", "XDG_CACHE_HOME": ""}
    command = [*sandbox, sys.executable, "-m", "tfop", "configure", *arguments]
    message = run(*command, cwd=tmp_path, env=env, code=1).stderr
    assert "Read-only file system" in message and "TFOP_CACHE" in message
    assert "network" not in message and "space" not in message


@pytest.mark.parametrize("source", ["pip.conf", "PIP_INDEX_URL"])
def test_tensorflow_comes_from_pip_s_index(tmp_path, source, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TFOP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    with helpers.package_index(tmp_path / "index", "--disable-fallback") as url:
        for name in ("pip", "tensorflow"):
            files = {f"{name}.py": "print('ours')"}
            helpers.make_wheel(tmp_path / "index", files, "pip", name, "2.99.0")
        settings = f"[install]\nindex-url = {url}/simple/\nextra-index-url =\nfind-links ="
        if source == "PIP_INDEX_URL":
            monkeypatch.setenv(source, f"{url}/simple/")
            settings = settings.replace("/simple/", "/overridden/")
        write(tmp_path, {"pip.conf": settings})
        python = environments.fetch("2.99", sys.executable)
    assert helpers.call(python, "import tensorflow").stdout == "ours\n"
