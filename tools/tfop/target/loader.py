"""Loads this package's op libraries, if they were built for the installed TensorFlow.

`_tfop_build.json` beside this file lists the variants: one for each TensorFlow. A library for
another TensorFlow may crash the process, so the check comes before the load.
"""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import inspect
import itertools
import json
import os
import re
import subprocess
import sys
import warnings
from typing import Any

OVERRIDE = "TFOP_SKIP_VERSION_CHECK"
_FIELDS = {
    "tensorflow": str,
    "distribution": str,
    "requirement": str,
    "cxx11_abi": int,
    "folder": str,
}
_STABLE_SINCE = [2, 9]
_HERE = os.path.dirname(os.path.abspath(__file__))


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def _nightly(version: str) -> str | None:
    found = re.search(r"dev(\d+)", version)
    return found.group(1) if found else None


def fits(variant: dict[str, Any], version: str, abi: int) -> bool:
    """Returns whether a variant works with this TensorFlow version and string ABI."""
    if variant.get("stable_abi"):
        return _STABLE_SINCE <= _release(version) < [3]
    return bool(
        _release(variant["tensorflow"]) == _release(version)
        and _nightly(variant["tensorflow"]) == _nightly(version)
        and variant["cxx11_abi"] == abi
    )


def _refusal(variants: list[dict[str, Any]], version: str, abi: int) -> str:
    show_abi = any(_release(variant["tensorflow"]) == _release(version) for variant in variants)

    def describe(number: str, string_abi: int) -> str:
        return f"{number} (C++11 string ABI {string_abi})" if show_abi else number

    built = ", ".join(describe(variant["tensorflow"], variant["cxx11_abi"]) for variant in variants)
    if variants[-1].get("stable_abi"):
        built = "2, from {}.{} on".format(*_STABLE_SINCE)
    return (
        f"{__package__} was built for TensorFlow {built}, "
        f"but TensorFlow {describe(version, abi)} is installed.\n"
        f"Install one that fits:  pip install '{variants[-1]['requirement']}'\n"
        f"or rebuild the package for yours. To try it anyway, set {OVERRIDE}=1."
    )


def choose(variants: list[dict[str, Any]], version: str, abi: int) -> dict[str, Any]:
    """Returns the one to load. `variants` runs from the oldest TensorFlow to the newest."""
    for variant in variants:
        if fits(variant, version, abi):
            return variant
    if os.environ.get(OVERRIDE, "").strip().lower() in ("", "0", "false", "no", "off"):
        raise ImportError(_refusal(variants, version, abi))
    older = [
        variant for variant in variants if _release(variant["tensorflow"]) <= _release(version)
    ]
    return older[-1] if older else variants[0]


def _variants(path: str) -> list[dict[str, Any]]:
    try:
        with open(path, encoding="utf-8") as file:
            record = json.load(file)
        variants: list[dict[str, Any]] = record["builds"]
        sound = all(
            type(variant[key]) is kind for variant in variants for key, kind in _FIELDS.items()
        )
        if record["format"] == 1 and variants and sound:
            return variants
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise ImportError(f"{path} is missing, damaged or of another format. Reinstall {__package__}.")


@functools.lru_cache(maxsize=None)
def _nvidia_smi(*options: str) -> str:
    """It runs in a process of its own, so CUDA is not initialised in this one."""
    try:
        return subprocess.run(
            ["nvidia-smi", *options], capture_output=True, errors="replace", timeout=10
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def _gpus() -> list[int]:
    """Returns the compute capabilities of the GPUs that this process may use, such as 90."""
    listing = _nvidia_smi("--query-gpu=compute_cap,uuid", "--format=csv,noheader")
    rows = re.findall(r"(?m)^(\d+)\.(\d)\b[, ]*(\S*)", listing)
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = list(filter(None, (allowed or "").replace(" ", "").split(",")))
    return [
        int(major + minor)
        for index, (major, minor, uuid) in enumerate(rows)
        if allowed is None or str(index) in names or uuid.startswith(tuple(names))
    ]


def _runs(architecture: str, gpu: int) -> bool:
    kind, _, code = architecture.partition("_")
    number = int(code.rstrip("af"))
    if code.endswith("a"):
        return number == gpu
    return number <= gpu and (number // 10 == gpu // 10 or (kind == "compute" and code.isdigit()))


def gpu_fault(architectures: list[str], cuda: str) -> tuple[str, str] | None:
    """Returns why some GPU here cannot run this code, and the --cuda-archs that all could.

    `cuda` is the oldest version of CUDA whose driver can compile the PTX among it.
    """
    gpus = sorted(set(_gpus()))
    wanted = ",".join(f"{gpu / 10:.1f}" for gpu in gpus)
    for gpu in gpus:
        fitting = [each for each in architectures if _runs(each, gpu)]
        start = f"The GPU code is {', '.join(architectures)}, and a GPU here is sm_{gpu}"
        if not fitting:
            return f"{start}, which runs none of that.", wanted
        if not any(each.startswith("sm_") for each in fitting):
            driver = re.search(r"CUDA Version: *([\d.]+)", _nvidia_smi())
            if driver and _release(driver[1]) < _release(cuda):
                why = f"the driver, for CUDA {driver[1]}, cannot compile the PTX of CUDA {cuda}"
                return f"{start}. It needs the PTX, and {why}.", wanted
    return None


def _warn_about_gpus(cuda: dict[str, Any], path: str) -> None:
    fault = gpu_fault(cuda["architectures"], cuda["toolkit"])
    if fault:
        with open(path, "rb") as file:
            has_gpu_code = b".nv_fatbin" in file.read()
        if has_gpu_code:
            fix = f"Rebuild the package with --cuda-archs {fault[1]}, or run its ops on the CPU."
            warnings.warn(f"{path}: {fault[0]} {fix}", RuntimeWarning, stacklevel=3)


def _docs(path: str) -> dict[str, str]:
    """Returns the docs of a stable library's ops, by their names in lower case and no signs."""
    ask = getattr(ctypes.CDLL(path), "tfop_stable_abi_1", None)
    if not ask:
        return {}
    ask.restype, doc, docs = ctypes.c_char_p, ctypes.c_char_p(), {}
    for index in itertools.count():
        name = ask(index, ctypes.byref(doc))
        if not name:
            break
        docs[re.sub("[_>]", "", name.decode()).lower()] = (doc.value or b"").decode(
            errors="replace"
        )
    return docs


def opened(path: str) -> Any:
    """Returns the module of ops in a library, as `tf.load_op_library` does, with two mends."""
    import tensorflow as tf

    module = tf.load_op_library(path)
    if not hasattr(module, "_tfop_loaded"):  # TensorFlow keeps each library's module.
        module._tfop_loaded, docs = True, _docs(path)
        for name, function in inspect.getmembers(module, inspect.isfunction):
            doc = docs.get(name.replace("_", "").lower(), "").strip()
            if doc and function.__doc__:  # The C API takes no docs.
                indented = doc.replace("\n", "\n  ")
                function.__doc__ = function.__doc__.replace("TODO: add doc.", indented, 1)
            if not name.startswith("_"):  # AutoGraph would warn that it finds no source.
                setattr(module, name, tf.autograph.experimental.do_not_convert(function))
    return module


def become(variants: list[dict[str, Any]], file: str) -> None:
    """Replaces the running module with the variant of `file` that fits the installed TensorFlow."""
    import tensorflow as tf

    variant = choose(variants, tf.__version__, int(tf.sysconfig.CXX11_ABI_FLAG))
    path = os.path.normpath(os.path.join(_HERE, variant["folder"], file))
    spec = importlib.util.spec_from_file_location(__name__, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def load(name: str) -> Any:
    """Returns the module of ops in the library `name`, a path relative to this package."""
    variants = _variants(os.path.join(_HERE, "_tfop_build.json"))

    import tensorflow as tf

    variant = choose(variants, tf.__version__, int(tf.sysconfig.CXX11_ABI_FLAG))
    path = os.path.normpath(os.path.join(_HERE, variant["folder"], name))
    if not os.path.exists(path):
        raise ImportError(f"{path} is missing. List it in the `ops` of this package's BUILD file.")
    if variant.get("cuda"):
        _warn_about_gpus(variant["cuda"], path)
    try:
        return opened(path)
    except tf.errors.NotFoundError as error:
        raise ImportError(
            f"{error}\n{__package__} was built for "
            f"{variant['distribution']} {variant['tensorflow']}, "
            f"and TensorFlow {tf.__version__} is installed. The same version from another source, "
            "such as conda against PyPI, is another build.\n"
            f"Install that one:  pip install --force-reinstall '{variant['requirement']}'\n"
            "or rebuild the package for yours. `tfop doctor` on the library names the cause."
        ) from None
