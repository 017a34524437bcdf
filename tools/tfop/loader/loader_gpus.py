"""The part of the loader that checks whether this machine's GPUs can run a library's code."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
import warnings
from typing import Any, Mapping

# 75 and 76 are the attributes for the two digits of a compute capability.
_ASK_DRIVER = """
import ctypes
driver = ctypes.CDLL("libcuda.so.1")
def ask(function, *arguments):
    answer = ctypes.c_int()
    if function(ctypes.byref(answer), *arguments):
        raise SystemExit(1)
    return answer.value
driver.cuInit(0)
gpus = [ask(driver.cuDeviceGet, index) for index in range(ask(driver.cuDeviceGetCount))]
digits = [[ask(driver.cuDeviceGetAttribute, key, gpu) for key in (75, 76)] for gpu in gpus]
print(ask(driver.cuDriverGetVersion), *(10 * major + minor for major, minor in digits))
"""


def ask_driver(variables: Mapping[str, str]) -> tuple[str, list[int]]:
    """Returns the driver's version of CUDA, and its GPUs' compute capabilities, such as 90.

    Only the driver knows which GPUs CUDA_VISIBLE_DEVICES means. Another process asks it, since
    this one could neither fork nor choose other GPUs once it has initialised CUDA.
    """
    if "python" not in os.path.basename(sys.executable or ""):  # Another program embeds Python.
        return "", []
    try:
        command = [sys.executable, "-I", "-S", "-c", _ASK_DRIVER]
        answer = subprocess.run(command, capture_output=True, timeout=10, env=variables).stdout
        version, *gpus = map(int, answer.split())
    except (OSError, subprocess.SubprocessError, ValueError):
        return "", []
    return f"{version // 1000}.{version % 1000 // 10}", sorted(set(gpus))


@functools.lru_cache(maxsize=None)
def _ask_driver_once() -> tuple[str, list[int]]:
    return ask_driver(os.environ)


def _parse_version(cuda: str) -> list[int]:
    return [int(number) for number in cuda.split(".")[:2] if number]


def _can_run_on(architecture: str, gpu: int) -> bool:
    """Returns whether code for an architecture, such as sm_86, runs on a GPU, such as 89.

    Machine code (sm_) runs on later GPUs of the same major version, and PTX (compute_) on all later
    GPUs. The suffix `f` ties either to its major version, and `a` to exactly that GPU.
    """
    kind, _, suffix = architecture.partition("_")
    number = int(suffix.rstrip("af"))
    if suffix.endswith("a"):
        return number == gpu
    return number <= gpu and (number // 10 == gpu // 10 or (kind == "compute" and suffix.isdigit()))


def find_gpu_fault(architectures: list[str], cuda: str) -> tuple[str, str] | None:
    """Checks that every GPU of this machine can run code for `architectures`.

    `cuda` is the oldest version of CUDA whose driver can compile the code's PTX. If some GPU
    cannot run the code, this returns why, and a value for --cuda-archs that suits all the GPUs.
    """
    driver, gpus = _ask_driver_once()
    cuda_archs = ",".join(f"{gpu / 10:.1f}" for gpu in gpus)
    for gpu in gpus:
        usable = [name for name in architectures if _can_run_on(name, gpu)]
        start = f"The GPU code is for {', '.join(architectures)}, and a GPU here is sm_{gpu}"
        if not usable:
            return f"{start}, which cannot run it.", cuda_archs
        has_machine_code = any(name.startswith("sm_") for name in usable)
        if not has_machine_code and _parse_version(driver) < _parse_version(cuda):
            why = f"its driver, for CUDA {driver}, cannot compile the PTX of CUDA {cuda}"
            return f"{start}. That GPU can use only the PTX, and {why}.", cuda_archs
    return None


def warn_about_gpus(cuda: dict[str, Any], path: str) -> None:
    """Warns if the library at `path` has GPU code that a GPU of this machine cannot run."""
    fault = find_gpu_fault(cuda["architectures"], cuda["toolkit"])
    if fault:
        with open(path, "rb") as file:
            has_gpu_code = b".nv_fatbin" in file.read()
        if has_gpu_code:
            fix = f"Rebuild the package with --cuda-archs {fault[1]}, or run its ops on the CPU."
            warnings.warn(f"{path}: {fault[0]} {fix}", RuntimeWarning, stacklevel=3)
