"""Answers one question about the Python that runs this file, and its TensorFlow.

Usage: inspector.py QUESTION [ARGUMENT...]
The answer is a line of JSON after `MARKER`, which sets it apart from whatever else is printed.
"""

from __future__ import annotations

import gc
import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any, Callable, NoReturn

MARKER = "@tfop-answer@"


def _answer(answer: dict[str, Any]) -> NoReturn:
    print("\n" + MARKER + json.dumps(answer), flush=True)
    os._exit(0)  # Taking TensorFlow down in good order would add a third to the time.


def _find_package(name: str) -> str | None:
    """Returns the folder of an installed package, without importing it."""
    spec = importlib.util.find_spec(name)
    if spec and spec.origin and os.path.isfile(spec.origin):
        return os.path.dirname(os.path.abspath(spec.origin))
    return None


def locate() -> dict[str, Any]:
    """Describes this interpreter, and finds TensorFlow without importing it."""
    return {
        "version": list(sys.version_info[:3]),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "path": sys.path,
        "system": sys.platform,
        "machine": os.uname().machine if hasattr(os, "uname") else "",
        "package": _find_package("tensorflow"),
        "numpy": _find_package("numpy"),
        "pybind11": _find_package("pybind11"),
        "base_prefix": sys.base_prefix,
        "name": "python{}.{}{}".format(*sys.version_info[:2], getattr(sys, "abiflags", "")),
        "extension_suffix": importlib.machinery.EXTENSION_SUFFIXES[0],
    }


def ask_sysconfig() -> dict[str, Any]:
    """Asks TensorFlow how it was built. That needs an import, which takes seconds."""
    import tensorflow as tf

    return {
        "version": tf.__version__,
        "cxx11_abi": int(tf.sysconfig.CXX11_ABI_FLAG),
        "compile_flags": tf.sysconfig.get_compile_flags(),
        "link_flags": tf.sysconfig.get_link_flags(),
        "is_cuda_build": bool(tf.test.is_built_with_cuda()),
    }


def _read_op_registry() -> dict[str, Any]:
    """Returns the OpDefs that TensorFlow has now, by name."""
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework import c_api_util

    api = getattr(c_api_util, "c_api")  # noqa: B009 (not a public name)
    listing = op_def_pb2.OpList()
    listing.ParseFromString(api.TF_GetBuffer(api.TF_GetAllOpList()))
    return {op.name: op for op in listing.op}


def list_ops() -> dict[str, Any]:
    """Lists the ops that TensorFlow registers."""
    return {"ops": sorted(_read_op_registry())}


def _run_sibling(name: str) -> dict[str, Any]:
    import runpy

    return runpy.run_path(os.path.join(os.path.dirname(__file__), name))


def _open_model(path: str) -> tuple[list[Any], set[str]]:
    """Returns a model's graphs, each with its nodes, and their ops. Or it answers with an error."""
    reader = _run_sibling("model_graphs.py")
    try:
        graphs = reader["read_graphs"](path)
    except Exception as error:  # Each implementation of protobuf has errors of its own.
        _answer({"error": f"it is cut short, or it holds no protocol buffer of a graph ({error})"})
    used = reader["list_used_ops"](graphs)
    if not used or "" in used:
        _answer({"error": "it holds no graph"})
    return [(meta, reader["list_nodes"](meta.graph_def)) for meta in graphs], used


def list_model_ops(path: str, package: str) -> dict[str, Any]:
    """Lists the ops that a model uses, without importing the TensorFlow in the folder `package`."""
    # An empty package lets TensorFlow's _pb2 modules be imported without its slow __init__.py.
    sys.modules["tensorflow"] = type(sys)("tensorflow")
    sys.modules["tensorflow"].__path__ = [package]
    return {"ops": sorted(_open_model(path)[1])}


def read_model(path: str, host: str, *libraries: str) -> dict[str, Any]:
    """Lists the ops that a model uses, and its faults once these op libraries are loaded.

    Only the `host` "python" has tfop's loader, and so the XLA bridge.
    """
    import tensorflow as tf

    gc.freeze()
    gc.enable()  # A large model makes much garbage.
    graphs, used = _open_model(path)
    list_faults = _run_sibling("model_trial.py")["list_faults"]
    custom = used - set(_read_op_registry())
    for library in libraries:
        tf.load_op_library(library)
        if host == "python" and sys.platform == "linux":
            _run_sibling("../loader/loader_jit.py")["connect"](library, tf.__version__)
    supplied = {name: op for name, op in _read_op_registry().items() if name in custom}
    faults: dict[str, list[str]] = {"changed": [], "refused": [], "unserved": []}
    for meta, nodes in graphs if supplied else []:
        for kind, text in list_faults(meta, nodes, supplied, is_whole=custom == set(supplied)):
            if text not in faults[kind]:
                faults[kind].append(text)
    return {"ops": sorted(used), "custom_ops": sorted(custom), **faults}


_QUESTIONS: dict[str, Callable[..., dict[str, Any]]] = {
    "locate": locate,
    "sysconfig": ask_sysconfig,
    "ops": list_ops,
    "model-ops": list_model_ops,
    "model": read_model,
}

if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]  # Or the files in this folder would hide modules of the same names.
    gc.disable()  # A fifth of TensorFlow's import would go into looking for garbage.
    _answer(_QUESTIONS[sys.argv[1]](*sys.argv[2:]))
