"""Answers one question about the Python that runs it, as a marked line of JSON."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any

MARKER = "@tfop-answer@"


def _package(name: str) -> str | None:
    spec = importlib.util.find_spec(name)
    origin = spec.origin if spec and spec.origin and os.path.isfile(spec.origin) else None
    return origin and os.path.dirname(os.path.abspath(origin))


def locate() -> dict[str, Any]:
    """Finds TensorFlow without importing it."""
    return {
        "version": list(sys.version_info[:3]),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "path": sys.path,
        "system": sys.platform,
        "machine": os.uname().machine if hasattr(os, "uname") else "",
        "package": _package("tensorflow"),
        "numpy": _package("numpy"),
        "pybind11": _package("pybind11"),
        "base_prefix": sys.base_prefix,
        "name": "python{}.{}{}".format(*sys.version_info[:2], getattr(sys, "abiflags", "")),
        "extension_suffix": importlib.machinery.EXTENSION_SUFFIXES[0],
    }


def sysconfig() -> dict[str, Any]:
    """Asks TensorFlow itself, which takes seconds."""
    import tensorflow as tf

    return {
        "version": tf.__version__,
        "cxx11_abi": int(tf.sysconfig.CXX11_ABI_FLAG),
        "compile_flags": tf.sysconfig.get_compile_flags(),
        "link_flags": tf.sysconfig.get_link_flags(),
        "is_cuda_build": bool(tf.test.is_built_with_cuda()),
    }


def ops() -> dict[str, Any]:
    """Lists the ops that TensorFlow registers."""
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework import c_api_util

    api = getattr(c_api_util, "c_api")  # noqa: B009 (not a public name)
    listing = op_def_pb2.OpList()
    listing.ParseFromString(api.TF_GetBuffer(api.TF_GetAllOpList()))
    return {"ops": sorted(op.name for op in listing.op)}


if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    result = globals()[sys.argv[1]]()
    print("\n" + MARKER + json.dumps(result), flush=True)
