"""The function that is being checked, with its sample, and the ways to call it."""

from __future__ import annotations

import contextlib
import copy
import time
from typing import Any, Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from . import arrays, tracing
from .arrays import Array
from .derived_inputs import Inputs
from .execution import Program, Result
from .faults import Refusal
from .worker_client import Worker

# The bytes that new memory holds, call by call. As floats they are 0, 0, NaN and a large number.
FILLS = (0x00, 0x00, 0xFF, 0x55)
_PLUMBING_OPS = {"Const", "Identity", "NoOp", "Placeholder"}
_PYTHON_OPS = {"EagerPyFunc", "PyFunc", "PyFuncStateless"}
# TensorFlow marks these as stateful, though they give the same results each time.
_STEADY_OPS = {"Assert", "If", "PrintV2", "ReadVariableOp", "StatefulPartitionedCall", "While"}
_SAMPLE_SECONDS = 300
_LEAST_SECONDS = 30


def _is_tensor(value: object) -> bool:
    return tf.is_tensor(value) or isinstance(value, np.ndarray)


def _convert_input(index: int, value: Any) -> Any:
    """Returns a positional argument as a tensor, or as a list or other structure of tensors."""
    if value is None or any(map(_is_tensor, tf.nest.flatten(value, expand_composites=True))):
        return value
    try:
        return tf.convert_to_tensor(value)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"opcheck cannot make a tensor of input {index}: {error} Give an attribute by its "
            "name, and rows of several lengths as tf.ragged.constant(...)."
        ) from None


def get_definition(op: str) -> Any:
    """Returns the OpDef of an op, or None if the name is that of a function."""
    registry: Any = op_def_registry
    return registry.get(op) if hasattr(registry, "get") else registry.get_registered_ops().get(op)


def make_specs(inputs: Inputs) -> list[Any]:
    return [tf.TensorSpec(array.shape, array.dtype) for array in inputs]


class Subject:
    """A function of a flat list of tensors, which runs in the worker."""

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: tuple[Any, ...],
        attributes: dict[str, Any],
        worker: Worker,
        folder: str,
    ) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self.worker, self.tracer = worker, tracing.Tracer(worker, folder)
        self._function, self._attributes = function, attributes
        self._arguments: dict[Any, Any] = {i: _convert_input(i, v) for i, v in enumerate(inputs)}
        for name, value in attributes.items():
            if any(map(_is_tensor, tf.nest.flatten(value, expand_composites=True))):
                self._arguments[name] = value
        self.sample: Inputs = []
        self.labels: list[str] = []  # How a report names each array of the sample.
        self._leaves: list[Any] = []  # The arguments' parts, of which some are those arrays.
        self._places: list[int] = []
        for key, argument in self._arguments.items():
            leaves = tf.nest.flatten(
                argument, expand_composites=not isinstance(argument, tf.Variable)
            )
            for part, leaf in enumerate(leaves):
                tensor = tf.convert_to_tensor(leaf) if _is_tensor(leaf) else None
                if tensor is not None and not arrays.is_handle(tensor):
                    self._places.append(len(self._leaves))
                    self.sample.append(arrays.convert_to_array(tensor))
                    index = f"[{part}]" if len(leaves) > 1 else ""
                    self.labels.append(f"input {key}{index}")
                self._leaves.append(leaf)
        self.nodes: list[Any] = []  # The NodeDefs of the ops under test.
        self.is_stateful = self.is_random = False
        self.is_repeatable = True
        self.seconds: float = _SAMPLE_SECONDS  # How long a call may take.
        self.call_seconds = 0.0  # How long a call on the sample does take.
        self._programs: dict[Any, Program] = {}
        self._weights: list[Any] = []  # The trainable variables that the function reads.
        self.exposed_weights: list[Any] = []  # Those whose values are the last inputs.

    def call(self, *tensors: Any) -> list[Any]:
        """Calls the function in this process, and returns its outputs as a flat list."""
        leaves, arguments = list(self._leaves), {}
        for weight, value in zip(self.exposed_weights, tensors[len(self._places) :]):
            weight.assign(value)
        for place, tensor in zip(self._places, tensors):
            leaves[place] = tensor
        for key, argument in self._arguments.items():
            expands = not isinstance(argument, tf.Variable)
            count = len(tf.nest.flatten(argument, expands))
            arguments[key] = tf.nest.pack_sequence_as(argument, leaves[:count], expands)
            del leaves[:count]
        positional = [arguments.pop(key) for key in self._arguments if isinstance(key, int)]
        result = self._function(*positional, **{**self._attributes, **arguments})
        outputs = tf.nest.flatten(result, expand_composites=True)
        return [tf.convert_to_tensor(output) for output in outputs if _is_tensor(output)]

    def expose_weights(self) -> Subject:
        """Returns a subject that takes the weights as more inputs, for the worker alone."""
        exposed = copy.copy(self)
        exposed.exposed_weights, exposed._programs = self._weights, {}
        exposed.labels = self.labels + [f"the variable {weight.name}" for weight in self._weights]
        return exposed

    def compile(self, inputs: Inputs) -> Program:
        """Returns the function as traced for the types and shapes of `inputs`."""
        key = tuple((array.dtype, array.shape) for array in inputs)
        if key not in self._programs:
            self._programs[key] = self.tracer.pack(self.tracer.trace(self.call, make_specs(inputs)))
        return self._programs[key]

    def run(
        self,
        program: Program,
        inputs: Inputs,
        fill: int | None = 0,
        device: str = "CPU",
        optimises: bool = False,
    ) -> Result:
        """Runs a program in the worker. Unless it `optimises`, each kernel runs as if eagerly."""
        arguments = (program, inputs, fill, device, optimises)
        result: Result = self.worker.ask("run", *arguments, seconds=self.seconds)
        return result

    def compute(self, inputs: Inputs, fill: int | None = 0) -> list[Array]:
        """Returns the outputs against which all other ways of calling are compared."""
        return self.run(self.compile(inputs), inputs, fill).outputs

    def find_ops(self) -> None:
        """Traces the sample to learn which ops are under test: the custom ones, or else all."""
        function = self.tracer.trace(self.call, make_specs(self.sample))
        self._weights = [v for v in function.graph.variables if v.trainable and v.dtype.is_floating]
        nodes = tracing.list_nodes(function)
        nodes = [node for node in nodes if node.op not in _PLUMBING_OPS and get_definition(node.op)]
        if any(node.op in _PYTHON_OPS for node in nodes):
            raise ValueError(
                "opcheck runs ops in a second process, where tf.py_function cannot call your "
                "Python. Check a function that does without it."
            )
        self.nodes = [node for node in nodes if node.op in self.worker.custom_ops] or nodes
        self.tracer.guarded_ops |= {node.op for node in self.nodes}
        for definition in (get_definition(n.op) for n in nodes if n.op not in _STEADY_OPS):
            arguments = [*definition.input_arg, *definition.output_arg]
            has_resource = any(argument.type == tf.resource for argument in arguments)
            self.is_stateful |= definition.is_stateful
            self.is_random |= definition.is_stateful and not has_resource

    def measure(self) -> None:
        """Calls the function on the sample, to learn its speed and whether its results repeat."""
        first = self.compute(self.sample)
        start = time.monotonic()
        later = [self.compute(self.sample)]
        with contextlib.suppress(Refusal):  # The check of memory reports that.
            later += [self.compute(self.sample, fill) for fill in FILLS[2:]]
        self.call_seconds = (time.monotonic() - start) / len(later)
        self.seconds = max(_LEAST_SECONDS, 100 * self.call_seconds)
        differs = any(arrays.find_difference(first, outputs) for outputs in later)
        self.is_repeatable = not (differs or self.is_random)
