"""Whether a library's GPU code runs on this machine's GPUs. A small library plays the driver."""

import pytest

import helpers
from tfop.loader import loader_gpus
from tfop.probe import cuda_toolkits


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return helpers.build_fake_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def fake_gpus(driver, monkeypatch):
    def install(*capabilities, cuda="12090", visible=None):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(driver))
        monkeypatch.setenv("FAKE_GPUS", " ".join(capabilities))
        monkeypatch.setenv("FAKE_CUDA", cuda)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        loader_gpus._ask_driver_once.cache_clear()

    yield install
    loader_gpus._ask_driver_once.cache_clear()


@pytest.mark.parametrize(
    ("code", "gpu", "runs"),
    [
        ("sm_86", "9.0", False),
        ("sm_80", "8.9", True),
        ("sm_86", "8.0", False),
        ("compute_80", "12.0", True),
        ("compute_90", "8.9", False),
        ("sm_90a", "9.0", True),
        ("compute_90a", "10.0", False),
        ("sm_100a", "10.3", False),
        ("sm_100f", "10.3", True),
        ("compute_100f", "12.0", False),
    ],
)
def test_which_code_runs(fake_gpus, code, gpu, runs):
    fake_gpus(gpu)
    fault = loader_gpus.find_gpu_fault([code], "12.9")
    assert fault is None if runs else fault[1] == gpu


def test_only_ptx_needs_a_driver_as_new(fake_gpus):
    fake_gpus("9.0", cuda="12040")
    assert (
        "for CUDA 12.4, cannot compile"
        in loader_gpus.find_gpu_fault(["sm_80", "compute_80"], "12.9")[0]
    )
    assert loader_gpus.find_gpu_fault(["sm_90", "compute_90"], "12.9") is None


@pytest.mark.parametrize(
    ("visible", "cuda_archs"),
    [
        (None, "8.6,9.0"),
        ("1", "9.0"),
        ("MIG-1a", "9.0"),
        ("1,-1,0", "9.0"),
        ("0,-1,1", None),
        ("", None),
    ],
)
def test_hidden_gpus_do_not_count(fake_gpus, visible, cuda_archs):
    fake_gpus("8.6", "9.0", visible=visible)
    assert (loader_gpus.find_gpu_fault(["sm_86"], "12.9") or [None, None])[1] == cuda_archs
    assert cuda_toolkits.list_native_architectures() == ["8.6", "9.0"]
