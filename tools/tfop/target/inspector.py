"""Answers one question about the Python that runs it, as a marked line of JSON."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
from typing import Any

MARKER = "@tfop-answer@"


def locate() -> dict[str, Any]:
    """Finds TensorFlow without importing it."""
    spec = importlib.util.find_spec("tensorflow")
    origin = spec.origin if spec and spec.origin and os.path.isfile(spec.origin) else None
    return {
        "version": list(sys.version_info[:3]),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "system": sys.platform,
        "machine": os.uname().machine if hasattr(os, "uname") else "",
        "package": origin and os.path.dirname(os.path.abspath(origin)),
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


def _kernels() -> list[tuple[str, str]]:
    from tensorflow.python.framework import kernels

    return [(item.op, item.device_type) for item in kernels.get_all_registered_kernels().kernel]


def _ops() -> set[str]:
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework import c_api_util

    api = getattr(c_api_util, "c_api")  # noqa: B009 (not a public name)
    listing = op_def_pb2.OpList()
    listing.ParseFromString(api.TF_GetBuffer(api.TF_GetAllOpList()))
    return {op.name for op in listing.op}


def ops() -> dict[str, Any]:
    """Lists the ops that TensorFlow registers."""
    return {"ops": sorted(_ops())}


def load(root: str, libraries: list[str], modules: list[str]) -> dict[str, Any]:
    """Loads op libraries and then imports modules, from the unpacked wheel at `root`."""
    from collections import Counter

    import tensorflow as tf

    sys.path.insert(0, root)
    answer: dict[str, Any] = {"libraries": {}, "failure": None, "absent": []}
    for library in libraries:
        known_ops, known_kernels = _ops(), Counter(_kernels())
        try:
            tf.load_op_library(os.path.join(root, library))
        except Exception as error:
            return dict(answer, failure=f"{library} does not load: {error}")
        answer["libraries"][library] = {
            "ops": sorted(_ops() - known_ops),
            "kernels": sorted(Counter(_kernels()) - known_kernels),
        }
    for module in modules:
        try:
            importlib.import_module(module)
        except Exception as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if not missing or missing.split(".")[0] in [*modules, "tensorflow"]:
                return dict(answer, failure=f"`import {module}` fails: {error}")
            answer["absent"].append(missing)
    return answer


if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    result = globals()[sys.argv[1]](**json.loads(sys.argv[2]))
    print("\n" + MARKER + json.dumps(result), flush=True)
