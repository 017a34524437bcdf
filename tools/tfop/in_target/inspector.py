"""Answers one question about the Python that runs this file, and its TensorFlow.

Usage: inspector.py QUESTION [ARGUMENT...]
The answer is a line of JSON after `MARKER`, which sets it apart from whatever else is printed.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import re
import sys
from typing import Any, Callable

MARKER = "@tfop-answer@"


def _find_package(name: str) -> str | None:
    """Returns the folder of an installed package, without importing it."""
    spec = importlib.util.find_spec(name)
    origin = spec.origin if spec and spec.origin and os.path.isfile(spec.origin) else None
    return origin and os.path.dirname(os.path.abspath(origin))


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


def list_ops() -> dict[str, Any]:
    """Lists the ops that TensorFlow registers."""
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework import c_api_util

    api = getattr(c_api_util, "c_api")  # noqa: B009 (not a public name)
    listing = op_def_pb2.OpList()
    listing.ParseFromString(api.TF_GetBuffer(api.TF_GetAllOpList()))
    return {"ops": sorted(op.name for op in listing.op)}


def _read_graphs(path: str) -> list[Any]:
    """Returns the GraphDefs in a SavedModel or a frozen graph, saved as binary or as text."""
    from google.protobuf import text_format
    from tensorflow.core.framework import graph_pb2
    from tensorflow.core.protobuf import saved_model_pb2

    with open(path, "rb") as file:
        data = file.read()
    # tf.io.write_graph writes text by default, whatever the file's name. Text starts with a field.
    field = re.match(rb"(?:\xef\xbb\xbf)?(?:\s|#.*\n)*([a-z_]{4,})\s*[:{<]", data)
    # In binary, a SavedModel starts with its schema version, whose tag is the byte 8.
    start = field[1] if field else data[:1]
    is_saved_model = start in (b"\x08", b"saved_model_schema_version", b"meta_graphs")
    message = saved_model_pb2.SavedModel() if is_saved_model else graph_pb2.GraphDef()
    if field:
        text_format.Parse(data.decode("utf-8-sig"), message, allow_unknown_field=True)
    else:
        message.ParseFromString(data)
    return [meta.graph_def for meta in message.meta_graphs] if is_saved_model else [message]


def read_model(path: str) -> dict[str, Any]:
    """Lists the ops that a SavedModel or a frozen graph uses, without running any of them."""
    from tensorflow.core.framework import types_pb2

    built_in_ops = set(list_ops()["ops"])
    try:
        graphs = _read_graphs(path)
    except Exception as error:  # Each implementation of protobuf has errors of its own.
        return {"error": f"it is cut short, or it holds no protocol buffer of a graph ({error})"}
    functions = [function for graph in graphs for function in graph.library.function]
    nodes = [node for graph in graphs for node in graph.node]
    nodes += [node for function in functions for node in function.node_def]
    # A node that calls one of the graph's functions has that function's name as its op.
    used_ops = {node.op for node in nodes} - {function.signature.name for function in functions}
    if not used_ops or "" in used_ops:
        return {"error": "it holds no graph"}
    custom_nodes = (
        {
            "op": node.op,
            "types": {
                name: [value.type] if value.type else list(value.list.type)
                for name, value in sorted(node.attr.items())
                if value.type or value.list.type or value.placeholder
            },
            "label": node.attr["_kernel"].s.decode(errors="replace"),
        }
        for node in nodes
        if node.op in used_ops and node.op not in built_in_ops
    )
    return {
        "used": sorted(used_ops),
        "custom": list({repr(node): node for node in custom_nodes}.values()),
        "type_names": {name[3:].lower(): number for name, number in types_pb2.DataType.items()},
    }


_QUESTIONS: dict[str, Callable[..., dict[str, Any]]] = {
    "locate": locate,
    "sysconfig": ask_sysconfig,
    "ops": list_ops,
    "model": read_model,
}

if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]  # Or the files in this folder would hide modules of the same names.
    answer = _QUESTIONS[sys.argv[1]](*sys.argv[2:])
    print("\n" + MARKER + json.dumps(answer), flush=True)
