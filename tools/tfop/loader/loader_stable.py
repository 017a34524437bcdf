"""The part of the loader that gives a stable library what TensorFlow's C API cannot give it.

That is full shape inference, the thread count, and the docs of its ops.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import itertools
import json
import re
from typing import Any


def read_docs(library: ctypes.CDLL) -> dict[str, str]:
    """Returns the docs of a stable library's ops, by the op's name."""
    docs: dict[str, str] = {}
    if hasattr(library, "tfop_stable_abi_1"):
        library.tfop_stable_abi_1.restype = ctypes.c_char_p
        doc = ctypes.c_char_p()
        for index in itertools.count():
            name = library.tfop_stable_abi_1(index, ctypes.byref(doc))
            if not name:
                break
            docs[name.decode()] = (doc.value or b"").decode(errors="replace")
    return docs


def _evaluate(tensor: Any) -> Any:
    """Returns the value of a tensor in a graph if TensorFlow can fold it, or else None."""
    from tensorflow.python.framework import smart_cond

    return smart_cond.smart_constant_value(tensor)


def _evaluate_as_shape(vector: Any) -> Any:
    """Returns what is known of the shape that a vector of sizes describes.

    It looks through the same ops as TensorFlow's own ShapeRefiner.
    """
    import tensorflow as tf

    op, inputs = vector.op, list(vector.op.inputs)
    if vector.shape.rank != 1 or not vector.shape.is_fully_defined():
        return tf.TensorShape(None)
    if op.type == "Cast":
        return _evaluate_as_shape(inputs[0])
    if op.type in ("Shape", "ShapeN"):
        return inputs[vector.value_index].shape
    if op.type == "VariableShape":
        from tensorflow.python.ops import handle_data_util

        handle_data = handle_data_util.get_resource_handle_data(inputs[0]).shape_and_type
        return tf.TensorShape(handle_data[0].shape if handle_data else None)
    if op.type in ("Concat", "ConcatV2"):
        parts = map(_evaluate_as_shape, inputs[1:] if op.type == "Concat" else inputs[:-1])
        return functools.reduce(tf.TensorShape.concatenate, parts)
    if op.type == "StridedSlice":
        whole, bounds = _evaluate_as_shape(inputs[0]), list(map(_evaluate, inputs[1:]))
        masks = [op.get_attr(f"{name}_mask") for name in ("ellipsis", "new_axis", "shrink_axis")]
        if whole.rank is None or any(masks) or any(bound is None for bound in bounds):
            return tf.TensorShape(None)
        begin, end, stride = (int(bound[0]) for bound in bounds)
        first = None if op.get_attr("begin_mask") else begin
        return whole[first : None if op.get_attr("end_mask") else end : stride]
    sizes = list(map(_evaluate, inputs)) if op.type == "Pack" else _evaluate(vector)
    if sizes is None:
        sizes = [None] * vector.shape.num_elements()
    return tf.TensorShape([None if size is None or size < 0 else int(size) for size in sizes])


def _store_constant(tensor: Any, kind: str, attribute: Any) -> None:
    """Stores what is known of a tensor's value in `attribute`, as a "tensor" or a "shape"."""
    import tensorflow as tf

    if kind == "shape":
        attribute.shape.CopyFrom(_evaluate_as_shape(tensor).as_proto())
        return
    value = _evaluate(tensor)
    if value is not None:
        attribute.tensor.CopyFrom(tf.make_tensor_proto(value, tensor.dtype))


class _StableShapes:
    """Gives a stable library's ops their output shapes as they are added to a graph.

    It takes the place of `_op_def_library` in the module that TensorFlow generates. The C API hides
    attributes and constant inputs from a shape function, so this runs the function again with them.
    The library's tfop/inference.h describes the question and the answer.
    """

    def __init__(self, helper: Any, infer: Any) -> None:
        self._helper, self._infer, self._decode = helper, infer, json.JSONDecoder().raw_decode
        infer.restype = ctypes.c_char_p
        infer.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._helper, name)

    def _apply_op_helper(self, *arguments: Any, **keywords: Any) -> Any:
        """Adds an op to the graph as TensorFlow does, and then sets its outputs' shapes."""
        result = self._helper._apply_op_helper(*arguments, **keywords)
        op = result[2]
        shapes, keeps_handle = self._infer_shapes(op)
        for output, shape in zip(op.outputs, shapes):
            output.set_shape(shape)
        if keeps_handle and not op.inputs[0].dtype.is_numpy_compatible:  # A resource or variant.
            from tensorflow.python.ops import handle_data_util

            handle_data_util.copy_handle_data(op.inputs[0], op.outputs[0])
        return result

    def _infer_shapes(self, op: Any) -> tuple[list[Any], bool]:
        """Returns the outputs' shapes, and whether output 0 keeps the handle data of input 0."""
        node = op.node_def  # A copy.
        shapes = node.attr["_input_shapes"].list.shape
        for tensor in op.inputs:  # TensorShape.as_proto would make adding the op 5% slower.
            sizes = tensor._shape_tuple()
            dimensions = shapes.add(unknown_rank=sizes is None).dim
            for size in sizes or ():
                dimensions.add().size = -1 if size is None else size
        while True:  # As TensorFlow does, evaluate only the inputs that the function asks for.
            question = node.SerializeToString()
            answer = self._infer(node.op.encode(), question, len(question))
            text = (answer or b"[[], 0, []]").decode(errors="replace")
            (outputs, keeps_handle, needed_inputs), end = self._decode(text)
            if outputs is None:
                input_shapes = ", ".join(str(tensor.shape) for tensor in op.inputs)
                raise ValueError(
                    f"{text[end + 1 :]} for '{op.name}' (op: '{op.type}') "
                    f"with input shapes: {input_shapes}."
                )
            if not needed_inputs:
                return outputs, keeps_handle
            for name in needed_inputs:
                _, kind, index = name.split("_")
                _store_constant(op.inputs[int(index)], kind, node.attr[name])


def _wrap_thread_count() -> Any:
    """Returns a C function that gives the thread count of `tf.config.threading`.

    It is never freed, because the library may call it at any time.
    """
    import tensorflow as tf

    callback = ctypes.CFUNCTYPE(ctypes.c_int)(tf.config.threading.get_intra_op_parallelism_threads)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))
    return callback


def complete(module: Any, library: ctypes.CDLL) -> None:
    """Completes a stable library, and the module of its ops that TensorFlow has made."""
    if hasattr(library, "tfop_stable_abi_threads_1"):
        library.tfop_stable_abi_threads_1(_wrap_thread_count())
    if hasattr(library, "tfop_stable_abi_shapes_1"):
        infer = library.tfop_stable_abi_shapes_1
        module._op_def_library = _StableShapes(module._op_def_library, infer)
    docs = {re.sub("[_>]", "", op).lower(): doc for op, doc in read_docs(library).items()}
    for name, function in inspect.getmembers(module, inspect.isfunction):
        doc = docs.get(name.replace("_", "").lower(), "").strip()
        if doc and function.__doc__:
            indented = doc.replace("\n", "\n  ")
            function.__doc__ = function.__doc__.replace("TODO: add doc.", indented, 1)
