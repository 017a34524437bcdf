"""Why a wheel does not admit every release."""

import testbed
from helpers import facts, run, shared_library, write
from tfop.binary.contents import scan
from tfop.util import events
from tfop.wheel import stability

ORDINARY = """namespace tensorflow { struct OpRegistry { static OpRegistry* Global(); }; }
auto registry = tensorflow::OpRegistry::Global();
"""


def test_every_reason_is_named_even_if_gpu_code_leaves_no_library_stable(tmp_path):
    target, said = facts(testbed.NEWEST), []
    write(tmp_path, {"gpu.cu": "__global__ void Fill(int* x) { *x = 1; }"})
    run(testbed.cuda() / "bin/nvcc", "-ccbin=g++", "-c", "-Xcompiler=-fPIC", "gpu.cu", cwd=tmp_path)
    root = write(tmp_path / "wheel", {"p/a_pb2.py": ""})
    shared_library(root / "p/gpu.so", ORDINARY, tmp_path / "gpu.o")
    shared_library(root / "p/plain.so", ORDINARY)
    with events.send_to(said.append):
        assert not stability.fits_every_release(scan(root), target, [])
    assert [line.strip() for line in said[0].text.splitlines()] == [
        f"The wheel is only for TensorFlow {target.version}, because:",
        "p/gpu.so has GPU code, which cannot be stable.",
        "p/plain.so is not stable.",
        "p/a_pb2.py is not stable, since it needs the protobuf of this release.",
    ]
