"""Traces Python into graphs in this process, while the worker shields it from shape functions."""

from __future__ import annotations

import contextlib
import gc
import logging
import os
import threading
from typing import Any, Callable, Iterator
from unittest import mock

import tensorflow as tf
from tensorflow.core.framework import function_pb2
from tensorflow.python.framework import ops

from . import arrays
from .execution import Program
from .faults import Fault, Refusal
from .worker_client import Worker

_SHAPE_FUNCTION_SECONDS = 30
_HANDLES = (tf.resource, tf.variant)
_OWNERLESS = (
    "opcheck runs ops in a second process, and cannot copy a {kind} tensor there that belongs to "
    "no tf.Variable or TrackableResource. Create that tensor inside the function that you check."
)


def list_nodes(function: Any) -> list[Any]:
    """Returns the NodeDefs of a concrete function, and of the functions that it calls."""
    graph = function.graph.as_graph_def()
    return [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]


def _find_owner(handle: Any) -> Any:
    """Returns the variable or table to which a resource tensor belongs."""
    for candidate in gc.get_objects():
        if hasattr(type(candidate), "handle") or hasattr(type(candidate), "resource_handle"):
            fields = getattr(candidate, "__dict__", {})
            values = [
                fields.get(n) for n in ("_handle", "_resource_handle", "_resource_handle_value")
            ]
            if any(value is handle for value in values):
                return candidate
    raise ValueError(_OWNERLESS.format(kind=handle.dtype.name))


def _describe_input(tensor: Any) -> tuple[int, Any, Any]:
    """Returns what a shape function can know of an input: its type, shape and constant value."""
    shape = None if tensor.shape.rank is None else tensor.shape.as_list()
    value = tf.get_static_value(tensor) if tensor.dtype.is_integer else None
    return tensor.dtype.base_dtype.as_datatype_enum, shape, value


def _hide_shape(tensor: Any) -> Any:
    return (
        tensor if arrays.is_handle(tensor) else tf.compat.v1.placeholder_with_default(tensor, None)
    )


class Tracer:
    """Turns Python functions into programs for the worker."""

    def __init__(self, worker: Worker, folder: str) -> None:
        self.guarded_ops = set(worker.custom_ops)
        self.objections: list[str] = []  # What shape functions refused during the last trace.
        self._worker, self._folder = worker, folder
        self._owners: dict[int, Any] = {}  # By the identity of their handles.
        self._state = ""
        self._met_ops: set[str] = set()
        self.uses_autograph = False

    def _meet(self, op: str) -> None:
        """Gives the worker the library of a new op, which a wrapper may have loaded only now."""
        if op not in self._met_ops and op not in self._worker.ops:
            self._met_ops.add(op)  # It may be the name of a function, and no library has that.
            self._worker.load_libraries()
            self.guarded_ops |= self._worker.custom_ops

    @contextlib.contextmanager
    def _guard_shape_functions(self) -> Iterator[None]:
        """Lets the worker run each guarded op's shape function first, since it may crash.

        If a shape function refuses its inputs, the op is added again with their shapes hidden.
        The kernel then gets those inputs, as it does in an eager call.
        """
        create, thread = ops._create_c_op, threading.get_ident()

        def create_guarded(graph: Any, node: Any, inputs: Any, *rest: Any, **options: Any) -> Any:
            if threading.get_ident() == thread:
                self._meet(node.op)
            if node.op not in self.guarded_ops or threading.get_ident() != thread:
                return create(graph, node, inputs, *rest, **options)
            question = node.SerializeToString(), list(map(_describe_input, tf.nest.flatten(inputs)))
            with contextlib.suppress(Refusal):
                seconds = _SHAPE_FUNCTION_SECONDS
                self._worker.ask("add_op", *question, seconds=seconds, part="shape function")
            try:
                return create(graph, node, inputs, *rest, **options)
            except ValueError as error:
                self.objections.append(str(error))
                if all(shape is None for dtype, shape, _ in question[1] if dtype not in _HANDLES):
                    raise
            return create_guarded(
                graph, node, tf.nest.map_structure(_hide_shape, inputs), *rest, **options
            )

        with mock.patch.object(ops, "_create_c_op", create_guarded):
            yield

    def trace(self, body: Callable[..., Any], specs: list[Any]) -> Any:
        """Returns the concrete function of `body`. An error in its Python becomes a Refusal."""
        self.objections = []
        function = tf.function(body, specs, autograph=self.uses_autograph)
        level = tf.get_logger().level
        tf.get_logger().setLevel(logging.ERROR)  # TensorFlow warns of each repeated trace.
        try:
            with self._guard_shape_functions():
                return function.get_concrete_function()
        except Fault:
            raise
        except Exception as error:
            if type(error).__name__ != "OperatorNotAllowedInGraphError" or self.uses_autograph:
                raise Refusal(type(error).__name__, str(error).strip()) from error
        finally:
            tf.get_logger().setLevel(level)
        self.uses_autograph = True  # It is slow, so it waits for a function that needs it.
        return self.trace(body, specs)

    def save(self, name: str, **functions: Any) -> str:
        """Writes a SavedModel of `functions`, with the variables and tables met so far."""
        model = tf.Module()
        model.owners = list(self._owners.values())
        for attribute, function in functions.items():
            setattr(model, attribute, function)
        path = os.path.join(self._folder, f"{name}{len(os.listdir(self._folder))}")
        tf.saved_model.save(model, path, signatures={})
        return path

    def _pack_capture(self, tensor: Any) -> Any:
        if not arrays.is_handle(tensor):
            return arrays.convert_to_array(tensor)
        if id(tensor) not in self._owners:
            self._owners[id(tensor)], self._state = _find_owner(tensor), ""
        return list(self._owners).index(id(tensor))

    def pack(self, function: Any) -> Program:
        """Returns a concrete function as a program that the worker can run."""
        captures = [self._pack_capture(tensor) for tensor in function.captured_inputs]
        if self._owners and not self._state:
            self._state = self.save("state")
        library = function_pb2.FunctionDefLibrary()
        library.function.extend(function.graph.as_graph_def().library.function)
        library.function.extend([function.function_def])
        return Program(library.SerializeToString(), captures, self._state)
