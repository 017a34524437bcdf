"""CUDA: finding and judging toolkits, and real builds with nvcc."""

import dataclasses
import json
import os
import re
import shutil

import pytest

import helpers
import testbed
from helpers import refused, run, tfop, write
from tfop.binary import elf, fatbin
from tfop.errors import TfopError
from tfop.facts import Machine
from tfop.plan import cuda_choice
from tfop.probe import compiler, cuda_toolkits
from tfop.settings import Settings

pytestmark = pytest.mark.platforms

GPU_KERNELS = """
from tensorflow.python.framework import kernels
print(sorted(k.device_type for k in kernels.get_registered_kernels_for_op("TimeTwo").kernel))
"""
PLAIN = {
    "plain/BUILD": """
load("@local_config_cuda//cuda:build_defs.bzl", "if_cuda_is_configured")
cc_library(
    name = "plain",
    srcs = if_cuda_is_configured(["a.cu.cc", "b.cu.cc", "a.h"]),
    copts = ["-x cuda", "-nvcc_options=relaxed-constexpr", "-nvcc_options=ftz=true", "-DPAIR=1,2"],
    deps = ["@local_config_cuda//cuda:cuda_headers", "@local_config_cuda//cuda:cudart"],
)
""",
    "plain/a.h": "constexpr int One() { return 1; }\n",
    "plain/a.cu.cc": '#include "plain/a.h"\n__global__ void A(int* p) { *p = One(); }\n',
    "plain/b.cu.cc": '#include "third_party/gpus/cuda/include/cuda.h"\n'
    "#include <cub/version.cuh>\n#include <thrust/version.h>\n"
    'static_assert(CUDA_VERSION == 12090 && CUB_VERSION >= 200800, "of the toolkit");\n'
    "__global__ void B(int* p) { int pair[] = {PAIR}; *p = pair[1]; }\n",
}


def chosen(folder, *flags, **options):
    arguments = ["configure", "--cuda", "--dry-run", "--json", *flags]
    return json.loads(tfop(*arguments, cwd=folder, **options).stdout)["cuda"]


@pytest.fixture(scope="module")
def machine():
    target = helpers.facts(testbed.NEWEST)
    found = cuda_toolkits.probe(Settings(cuda_path=str(testbed.cuda())), target)
    return Machine(None, None, target, compiler.probe(None), found, [])


@pytest.mark.matrix
def test_a_gpu_wheel(newest, tmp_path):
    python, expected = newest, ["sm_80", "sm_90a", "compute_80"]
    flags = ["--cuda", "--cuda-path", testbed.cuda(), "--cuda-archs", "sm_90a compute_80"]
    root = write(helpers.copy_samples(tmp_path / "samples"), PLAIN)
    with helpers.workspace(root, cache=False) as space:
        space.configure(python, *flags)
        space.bazel("build", "build_pip_pkg", "//plain")
        wheel = space.pack(tmp_path / "out")

        helpers.replace(space.root / "plain/a.h", "1", "2")
        assert space.compiled("//plain") == ["a.cu.cc"]
        space.configure(python, "--fresh")
        assert space.compiled("//plain", "@local_config_cuda//cuda:all") == []
        space.bazel("build", "//tensorflow_time_two")
        library = space.root / "bazel-bin/tensorflow_time_two/_time_two_ops.so"
        assert not elf.Library(library).read_section(".nv_fatbin")
        space.configure(python, *flags)
        assert space.compiled("build_pip_pkg") == []

    installed = helpers.install(wheel, python, tmp_path / "env")
    lines = helpers.call(installed, helpers.CALL_SAMPLES + GPU_KERNELS).stdout.splitlines()
    assert lines == [helpers.SAMPLE_RESULTS, "['CPU', 'CPU', 'GPU', 'GPU']"]
    path = helpers.site_of(installed) / "tensorflow_time_two/_time_two_ops.so"
    listing = run(testbed.cuobjdump(), "-lelf", "-lptx", path).stdout
    kinds = {"cubin": "sm", "ptx": "compute"}
    found = {f"{kinds[kind]}_{code}" for code, kind in re.findall(r"sm_(\w+)\.(\w+)", listing)}
    assert found == set(expected)
    assert helpers.doctor(python, wheel, code=0)["libraries"][0]["cuda_architectures"] == expected
    library = elf.Library(path)
    assert fatbin.find_cuda_for_ptx(library) == "12.9"
    driver = helpers.build_fake_driver(tmp_path / "driver")
    older = {"env": {"LD_LIBRARY_PATH": driver, "FAKE_GPUS": "7.0", "FAKE_CUDA": 12090}}
    assert helpers.findings(helpers.doctor(python, wheel, **older))["cuda-architecture"][
        "fix"
    ].endswith("--cuda-archs 7.0.")
    warned = helpers.call(
        installed, "import tensorflow_time_two, tensorflow_zero_out", **older
    ).stderr
    assert warned.count("--cuda-archs 7.0") == 1 and "_time_two_ops.so" in warned
    assert not library.runpath and not [name for name in library.needed if "cuda" in name]
    assert not [symbol for symbol in library.imports if "cuda" in symbol.name]
    assert not library.defines("cudaLaunchKernel")
    assert not re.search(b"tmpxft|/tmp/|" + bytes(testbed.cuda()), path.read_bytes())


@pytest.mark.parametrize(
    "version", [testbed.NEWEST, pytest.param("2.16", marks=pytest.mark.matrix)]
)
def test_cuda_13_is_refused_unless_allowed_and_then_recorded(version, tmp_path):
    flags = [
        "--cuda",
        "--python",
        testbed.tensorflow(version),
        "--cuda-path",
        testbed.pypi_cuda_13(),
    ]
    message = refused("configure", *flags, cwd=tmp_path)
    assert "cudaDeviceProp" in message and "cuda-version=12.9" in message
    tfop("configure", *flags, "--allow-cuda-mismatch", cwd=tmp_path)
    (build,) = json.loads((tmp_path / ".tfop/current/local_config_tf/build.json").read_text())[
        "builds"
    ]
    assert build["cuda"]["mismatch_allowed"] and build["cuda"]["architectures"][0] == "sm_80"


def test_a_wrapper_on_path_is_followed_and_the_default_architectures_are_tensorflows(tmp_path):
    write(tmp_path, {"bin/nvcc": f'#!/bin/sh\nexec {testbed.cuda()}/bin/nvcc "$@"'})
    found = chosen(tmp_path, env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    assert found["toolkit"]["root"] == str(testbed.cuda())
    assert found["architectures"] == ["sm_60", "sm_70", "sm_80", "sm_89", "sm_90", "compute_90"]


def test_of_several_toolkits_the_one_that_suits_is_taken(tmp_path):
    info = "build_info = {'is_cuda_build': True, 'cuda_version': '12.3'}"
    files = {"tensorflow/python/platform/build_info.py": info}
    python = helpers.fake_tensorflow(tmp_path / "env", files=files)
    (helpers.site_of(python) / "nvidia").symlink_to(testbed.pypi_cuda_13().parent)
    (tmp_path / "nvcc").symlink_to(testbed.cuda() / "bin/nvcc")
    found = chosen(tmp_path, "--python", python, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert found["reason"].startswith("on PATH; suits TensorFlow's CUDA 12.3; passed over 13.0")


def test_debians_layout_takes_only_cuda_from_the_systems_headers(tmp_path):
    """The files lie as in Debian's nvidia-cuda-toolkit, with conda-forge's nvcc among them."""
    headers = ["cuda_runtime.h", "cub/cub.cuh", "curses.h", "stdio.h"]
    files = {f"usr/include/{name}": "" for name in headers}
    files["usr/lib/x86_64-linux-gnu/libcudart_static.a"] = ""
    files["usr/bin/nvcc"] = f'#!/bin/sh\nexec {tmp_path}/usr/lib/nvidia-cuda-toolkit/bin/nvcc "$@"'
    home = write(tmp_path, files) / "usr/lib/nvidia-cuda-toolkit/bin"
    home.mkdir(parents=True)
    shutil.copy(testbed.cuda() / "bin/nvcc", home)
    toolkit = chosen(tmp_path, "--cuda-path", "usr")["toolkit"]
    assert sorted(toolkit["headers"]) == ["cub", "cuda_runtime.h"]


def test_a_wrong_path_is_no_reason_to_look_elsewhere(tmp_path):
    env = {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": tmp_path, "CUDA_HOME": testbed.cuda()}
    assert "no bin/nvcc" in refused("configure", cwd=tmp_path, env=env)


def test_a_cpu_only_tensorflow(tmp_path, oldest):
    assert "CPU-only" in refused("configure", "--cuda", "--python", oldest, cwd=tmp_path)


def test_refusals(machine):
    def refusal(settings=None, **changes):
        with pytest.raises(TfopError) as caught:
            cuda_choice.choose(settings or Settings(), dataclasses.replace(machine, **changes))
        return str(caught.value)

    change = dataclasses.replace
    assert "ROCm" in refusal(tensorflow=change(machine.tensorflow, accelerator="rocm"))
    assert re.search(r"and-cuda.*no nvcc.\nfix: .*conda create", refusal(toolkits=[]))
    assert "gcc up to 14" in refusal(compiler=change(machine.compiler, version="15.1.0"))
    assert "IfRRef" in refusal(toolkits=[change(machine.toolkits[0], version="12.4.131")])
    assert "cannot build sm_35" in refusal(Settings(cuda_archs="3.5"))
    for name in ("sm_80a", "sm_90f"):
        assert f"cannot build {name}" in refusal(Settings(cuda_archs=name))
    assert cuda_choice.choose(Settings(cuda_archs="sm_90a,100f"), machine).architectures == [
        "sm_90a",
        "sm_100f",
    ]
    assert "not the version 12.3" in refusal(Settings(cuda_version="12.3"))
    assert cuda_choice.choose(Settings(cuda_version="12"), machine).toolkit.version.startswith(
        "12.9"
    )


@pytest.mark.matrix
def test_a_library_with_gpu_sources_is_stable_only_without_cuda(newest):
    rules = """load("@tfop//:defs.bzl", "custom_op_library")
custom_op_library(name = "op.so", srcs = ["op.cc"], cuda_srcs = ["op.cu.cc"], stable_abi = True)
"""
    with helpers.warm_workspace({"BUILD": rules}) as space:
        for flags, kind in [([], "stable"), (["--cuda", "--cuda-path", testbed.cuda()], "checked")]:
            space.configure(newest, *flags)
            listed = space.bazel("query", "--output=label_kind", "//:op.so").stdout
            assert listed == f"{kind}_library rule //:op.so\n"
