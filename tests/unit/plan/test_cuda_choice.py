"""Which toolkit and which GPU architectures a build gets."""

import random
from dataclasses import replace

import pytest

import recorded
from tfop.errors import InputError, TfopError
from tfop.plan import cuda_choice
from tfop.plan.cuda_choice import parse_architectures
from tfop.settings import Settings


def test_every_spelling_of_architectures_means_the_same():
    chance = random.Random(2)
    for _ in range(200):
        codes = sorted(chance.sample([60, 75, 80, 86, 90, 100, 120], 3))
        words = [chance.choice([f"{c}", f"{c / 10}", f"sm_{c}", f"SM_{c}"]) for c in codes]
        words.append(chance.choice([f"compute_{codes[0]}", f"{codes[0] / 10}+PTX"]))
        chance.shuffle(words)
        text = chance.choice([",", ";", " ", " , "]).join(words)
        expected = [*(f"sm_{code}" for code in codes), f"compute_{codes[0]}"]
        assert parse_architectures(text, []) == expected
    assert parse_architectures("sm_90a native", ["8.6"]) == ["sm_86", "sm_90a"]
    for bad in ("ampere", "8", ",", "native", "8.0.1"):
        with pytest.raises(InputError):
            parse_architectures(bad, [])


CUDA_12, CUDA_13 = recorded.toolkit("cuda-12"), recorded.toolkit("cuda-13")


def choose(release="2.22", toolkits=(CUDA_12,), machine=None, **settings):
    changes = {"toolkits": list(toolkits), **(machine or {})}
    return cuda_choice.choose(Settings(**settings), recorded.machine(release, **changes))


def test_the_default_architectures_are_tensorflows_own_with_ptx_for_the_newest():
    chosen = choose()
    assert chosen.architectures == ["sm_60", "sm_70", "sm_80", "sm_89", "sm_90", "compute_90"]
    assert "-gencode=arch=compute_90,code=compute_90" in chosen.nvcc_flags


def test_a_toolkit_of_tensorflows_major_version_wins_over_an_earlier_find():
    chosen = choose(toolkits=[CUDA_13, CUDA_12])
    assert chosen.toolkit == CUDA_12 and not chosen.mismatch
    assert f"passed over {CUDA_13.version}" in chosen.reason


def test_an_allowed_mismatch_is_recorded_and_drops_what_that_nvcc_lacks():
    chosen = choose(toolkits=[CUDA_13], allow_cuda_mismatch=True)
    assert chosen.mismatch and chosen.architectures[0] == "sm_80"


def test_native_means_the_gpus_here():
    chosen = choose(machine={"native_architectures": ["8.6"]}, cuda_archs="native")
    assert chosen.architectures == ["sm_86"]


def test_beside_libcxx_clang_gets_the_architectures():
    flags = choose("nightly", cuda_archs="8.0+PTX").nvcc_flags
    assert flags[1:] == ["--offload-arch=sm_80", "--cuda-include-ptx=sm_80"]


@pytest.mark.parametrize(
    ("case", "cause", "fix"),
    [
        ({"release": "conda"}, "is a CPU-only build", "without --cuda"),
        ({"toolkits": []}, "There is no nvcc", "cuda-version=12.9"),
        ({"toolkits": [CUDA_13]}, "another major version", "--allow-cuda-mismatch"),
        ({"cuda_version": "12.4"}, "is not the version 12.4", "--cuda-path"),
        ({"toolkits": [replace(CUDA_12, version="12.4.1")]}, "IfRRef", "cuda-version=12.9"),
        ({"toolkits": [replace(CUDA_12, glibc_fault="cospi")]}, "glibc 2.36", "--hermetic"),
        (
            {"machine": {"compiler": recorded.compiler("gcc", version="15.1.0")}},
            "supports gcc up to 14",
            "--compiler gcc-14",
        ),
        ({"cuda_archs": "3.5"}, "cannot build sm_35", "50, 52"),
        ({"release": "nightly", "cuda_archs": "sm_100f"}, "cannot build sm_100f", "without the"),
    ],
)
def test_each_refusal_has_its_cause_and_its_fix(case, cause, fix):
    with pytest.raises(TfopError) as caught:
        choose(**case)
    assert cause in caught.value.cause and fix in caught.value.fix


def test_a_toolkit_that_fails_on_one_release_still_serves_an_older_one():
    assert choose("2.16", [replace(CUDA_12, version="12.4.1")]).toolkit.version == "12.4.1"
