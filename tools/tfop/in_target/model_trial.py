"""Has TensorFlow load a model's graphs with the ops' real definitions, and runs none of them."""

from __future__ import annotations

import contextlib
import importlib
import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import types_pb2
from tensorflow.python.framework import function_def_to_graph, kernels

_XLA_DEVICES = ["XLA_CPU_JIT", "XLA_GPU_JIT"]


def _format_value(value: Any) -> str:
    """Returns the start of an AttrValue's text, without the name of the field that holds it."""
    text: str = text_format.MessageToString(value, as_one_line=True)
    return text.partition(" ")[2][:60]


def _map_defaults(op: Any) -> dict[str, Any]:
    return {attr.name: attr.default_value for attr in op.attr if attr.HasField("default_value")}


def _list_changed_attributes(node: Any, op: Any, saved_defaults: dict[str, Any]) -> Iterator[str]:
    """Yields the attributes that would have another value than when the model was saved.

    TensorFlow loads such a node without an error. It drops an attribute that the op lacks, and it
    takes today's default for one that the model left out for having the default of that time. An
    op may lack an attribute that was left at its default: that is how ops gain attributes.
    """
    names = {attr.name for attr in op.attr}
    for name, value in sorted(node.attr.items()):
        if name not in names and not name.startswith("_") and value != saved_defaults.get(name):
            yield f"{op.name} lacks `{name}`, which the model sets to {_format_value(value)}"
    for name, value in _map_defaults(op).items():
        if name not in node.attr and saved_defaults.get(name, value) != value:
            old, new = _format_value(saved_defaults[name]), _format_value(value)
            yield f"{op.name} has {new} as the default of `{name}`, and the model relies on {old}"


def _has_kernel(node: Any, devices: list[str]) -> bool:
    """Asks the lookup that places nodes. It answers for a GPU even where the machine has none."""
    is_old = tf.__version__.startswith(("1.", "2.0.", "2.1."))
    home = "pywrap_tensorflow" if is_old else "util._pywrap_kernel_registry"
    find = importlib.import_module(f"tensorflow.python.{home}").TryFindKernelClass
    placed = type(node)(name=node.name, op=node.op)
    for name, value in node.attr.items():
        placed.attr[name].CopyFrom(value)
    for device in devices:
        placed.device = f"/device:{device}:0"
        name = find(placed.SerializeToString())
        if name and name != b"NoBridge":  # That kernel only says why XLA cannot run the op.
            return True
    return False


def _list_compiled(graph: Any) -> set[str]:
    """Returns the names of the functions with `jit_compile=True`, and of all that those call."""
    functions = {function.signature.name: function for function in graph.library.function}
    names = [
        name
        for name, function in functions.items()
        if "_XlaMustCompile" in function.attr and function.attr["_XlaMustCompile"].b
    ]
    for name in names:
        for node in functions[name].node_def:
            called = [
                one.name for value in node.attr.values() for one in (value.func, *value.list.func)
            ]
            names += {node.op, *called}.intersection(functions).difference(names)
    return set(names)


def _can_run(node: Any, is_compiled: bool) -> bool:
    """Returns whether some device has a kernel for a node, which has all its attributes."""
    registered = kernels.get_registered_kernels_for_op(node.op).kernel
    devices = sorted({kernel.device_type for kernel in registered} - {*_XLA_DEVICES})
    # XLA's kernels serve only what XLA compiles. An op that has no others must be meant for that.
    if devices and not is_compiled:
        return _has_kernel(node, devices)
    with contextlib.suppress(Exception):  # An old or partial TensorFlow cannot compile.
        tf.function(lambda x: x + x, jit_compile=True)(tf.constant(1.0))  # XLA then lists them.
    return _has_kernel(node, _XLA_DEVICES)


def _describe_types(node: Any) -> str:
    words = []
    for name, value in sorted(node.attr.items()):
        numbers = [value.type] if value.type else value.list.type
        if numbers and not name.startswith("_"):
            types = (types_pb2.DataType.Name(number)[3:].lower() for number in numbers)
            words.append(f"{name}={','.join(types)}")
    return f"{node.op} with {', '.join(words)}" if words else str(node.op)


def _import_graph(graph: Any, functions: list[Any]) -> str:
    """Returns why TensorFlow refuses a GraphDef or these of its functions, or else nothing."""
    with tf.Graph().as_default():
        try:
            tf.import_graph_def(graph, name="")
            # TensorFlow looks into a function only when it is first called.
            for function in functions:
                function_def_to_graph.function_def_to_graph(function)
        except KeyError as error:  # A function names an op's outputs as NODE:OUTPUT:INDEX.
            return f"The model reads the output {error}, which the op does not have"
        except (TypeError, ValueError, tf.errors.OpError) as error:
            return " ".join(str(getattr(error, "message", error)).split())[:600]
    return ""


def list_faults(
    meta: Any, nodes: Iterator[tuple[Any, Any]], ops: dict[str, Any], is_whole: bool
) -> Iterator[tuple[str, str]]:
    """Yields the kind and the text of each fault of a MetaGraphDef.

    Args:
        meta: The graph. Its nodes get the defaults of their ops.
        nodes: Its nodes that are ops, each with the function that holds it, or None.
        ops: The OpDefs that the libraries added, by name.
        is_whole: Whether TensorFlow has all ops of the graph, so that it can load it.
    """
    saved = {op.name: _map_defaults(op) for op in meta.meta_info_def.stripped_op_list.op}
    uses = [(node, function) for node, function in nodes if node.op in ops]
    # The types in a function with placeholders come from each caller.
    generic = [
        function for node, function in uses if any(v.placeholder for v in node.attr.values())
    ]
    for node, _ in uses:
        for text in _list_changed_attributes(node, ops[node.op], saved.get(node.op, {})):
            yield "changed", text
        for name, value in _map_defaults(ops[node.op]).items():
            if name not in node.attr:
                node.attr[name].CopyFrom(value)
    uses = [(node, function) for node, function in uses if function not in generic]
    functions = {function.signature.name: function for _, function in uses if function is not None}
    refusal = _import_graph(meta.graph_def, [*functions.values()]) if uses and is_whole else ""
    if refusal:
        # TensorFlow often names only the node, whose name the model's author may have chosen.
        words = set(re.findall(r"[\w./>-]+", refusal))
        named = sorted({node.op for node, _ in uses if node.name in words})
        yield "refused", f"{', '.join(named)}: {refusal}" if named else refusal
        return
    compiled = _list_compiled(meta.graph_def)
    for node, function in uses:
        is_compiled = function is not None and function.signature.name in compiled
        if not _can_run(node, is_compiled):
            place = ", which needs an XLA kernel under jit_compile=True" if is_compiled else ""
            yield "unserved", _describe_types(node) + place
