"""Checks of one op by itself: its shapes, its use of memory, and what it does with odd inputs.

Each check raises a Fault, or a Refusal if the op does not take those inputs.
"""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import tensorflow as tf

from . import arrays, derived_inputs, gradient_check
from .arrays import Array
from .derived_inputs import Inputs
from .faults import Crash, Fault, Hang, Refusal
from .subject import FILLS, Subject, make_specs

_MEMORY_FIX = (
    "Write every element of each output, since allocate_output() does not clear it: start with "
    "setZero() if the kernel adds to it. Read an input only within its own sizes, and refuse "
    "sizes and indices that do not fit with OP_REQUIRES."
)
_SHAPE_FIX = (
    "Make SetShapeFn give the shape that the kernel allocates, with c->UnknownDim() for a size "
    "that depends on the data. Inside tf.function, tf.shape() trusts the shape function."
)
_UNKNOWN_FIX = (
    "Let the shape function accept what it does not know: use c->WithRank() and c->Merge() "
    "instead of comparing c->Rank() and c->Value(), which are then -1."
)
_FAR_SECONDS = 3
_FAR_BYTES = 2**28


def _compare_shapes(
    subject: Subject, inputs: Inputs, specs: list[Any], when: str, has_constants: bool = False
) -> None:
    """Compares the static shapes in a trace with the real ones."""
    static_shapes: list[tuple[str, Any]] = []

    def call_and_watch(*tensors: Any) -> list[Any]:
        arguments = [
            tf.constant(array) if has_constants and array.dtype.kind in "ib" else tensor
            for array, tensor in zip(inputs, tensors)
        ]
        outputs = subject.call(*arguments)
        tested_ops = {node.op for node in subject.nodes}
        watched = [
            (f"output {tensor.value_index} of {op.type}", tensor)
            for op in tf.compat.v1.get_default_graph().get_operations()
            for tensor in op.outputs
            if op.type in tested_ops
        ]
        watched += [(f"output {index}", tensor) for index, tensor in enumerate(outputs)]
        static_shapes[:] = [(name, tensor.shape) for name, tensor in watched]
        return [tensor for _, tensor in watched]

    program = subject.tracer.pack(subject.tracer.trace(call_and_watch, specs))
    for (name, static), real in zip(static_shapes, subject.run(program, inputs).outputs):
        if not static.is_compatible_with(real.shape):
            shapes = [arrays.format_shape(shape) for shape in (static.as_list(), real.shape)]
            cause = (
                f"The static shape of {name} is {shapes[0]}{when}, and the real one is {shapes[1]}."
            )
            raise Fault(cause, _SHAPE_FIX)


def check_shapes(subject: Subject, inputs: Inputs) -> None:
    """Checks the static shapes: with all known of the inputs, and with less."""
    subject.compute(inputs)
    exact = make_specs(inputs)
    variants = [
        ("", exact, False),
        (" when the integer inputs are constants", exact, True),
        (
            " when the first size of each input is unknown",
            [tf.TensorSpec([None, *a.shape[1:]] if a.ndim else [], a.dtype) for a in inputs],
            False,
        ),
        (
            " when the sizes of the inputs are unknown",
            [tf.TensorSpec([None] * a.ndim, a.dtype) for a in inputs],
            False,
        ),
        (
            " when the ranks of the inputs are unknown",
            [tf.TensorSpec(None, a.dtype) for a in inputs],
            False,
        ),
    ]
    for when, specs, has_constants in variants:
        try:
            _compare_shapes(subject, inputs, specs, when, has_constants)
        except Refusal as refusal:
            if not when:  # Otherwise the Python around the op may just need static shapes.
                raise Fault(f"A traced call fails with {refusal}", _SHAPE_FIX) from None
        for objection in subject.tracer.objections:
            cause = f"The shape function refuses an input that the kernel takes{when}: {objection}"
            raise Fault(cause, _UNKNOWN_FIX if "unknown" in when else _SHAPE_FIX)


def check_inputs(subject: Subject, inputs: Inputs) -> None:
    for index in subject.run(subject.compile(inputs), inputs).changed_inputs:
        raise Fault(
            f"The op writes to {subject.labels[index]}.",
            "Write only to outputs: a copy of a Tensor shares its memory. To reuse an input's "
            "memory where that is safe, call forward_input_or_allocate_output().",
        )


def _find_unwritten(runs: list[list[Array]]) -> str:
    """Names an output with an element that, in each call, still holds the fill of new memory."""
    for index, outputs in enumerate(zip(*runs)):
        first = outputs[0]
        if first.dtype != object and first.size and all(a.shape == first.shape for a in outputs):
            as_bytes = [a.ravel().view(np.uint8).reshape(first.size, -1) for a in outputs]
            if np.all([a == fill for a, fill in zip(as_bytes, FILLS)], axis=(0, 2)).any():
                return f"a part of output {index} is never written"
    return ""


def check_memory(subject: Subject, inputs: Inputs) -> None:
    """Checks that the outputs do not depend on what new memory, or memory beside an input, held."""
    runs = [subject.compute(inputs, fill) for fill in FILLS[:2]]
    try:
        runs += [subject.compute(inputs, fill) for fill in FILLS[2:]]
    except Refusal as refusal:
        if subject.is_stateful:
            raise
        cause = f"The op reads memory that is not its own, and then may fail with {refusal}"
        raise Fault(cause, _MEMORY_FIX) from None
    difference = ""
    if not subject.is_stateful and not arrays.find_difference(runs[0], runs[1]):
        differences = [arrays.find_difference(runs[0], outputs) for outputs in runs[2:]]
        if not arrays.find_difference(runs[0], subject.compute(inputs)):  # Or it has hidden state.
            difference = differences[1] or differences[0]
    difference = difference or _find_unwritten(runs)
    if difference:
        cause = f"The result depends on memory that the op did not write: {difference}."
        raise Fault(cause, _MEMORY_FIX)


def check_state(subject: Subject, inputs: Inputs) -> None:
    """Checks that later calls agree with the first, also after a call on other values."""
    first = subject.compute(inputs)
    for interlude in [] if subject.is_stateful else [inputs, derived_inputs.vary_values(inputs)[0]]:
        with contextlib.suppress(Refusal):
            subject.compute(interlude)
        difference = arrays.find_difference(first, subject.compute(inputs))
        if difference:
            raise Fault(
                f"A later call gives another result than the first: {difference}.",
                "Keep nothing between calls in the kernel's members or in static variables. If "
                "the op is meant to have state or to be random, add .SetIsStateful() to "
                "REGISTER_OP, or TensorFlow may merge and cache its calls.",
            )


def _try_far_integers(subject: Subject, inputs: Inputs) -> None:
    """Calls the op once. If the integer is a size or a count, it may lack the memory or time."""
    program = subject.compile(inputs)
    subject.worker.ask("limit_memory", _FAR_BYTES, seconds=subject.seconds)
    seconds = _FAR_SECONDS + 10 * subject.call_seconds
    try:
        subject.worker.ask("run", program, inputs, None, "CPU", False, seconds=seconds)
    except Hang:
        pass
    except Crash as crash:
        if "bad_alloc" not in crash.cause:
            raise


def check_odd_input(subject: Subject, inputs: Inputs, skipped: set[str]) -> None:
    """Checks that the op either refuses a derived input, or treats it as soundly as any other."""
    with contextlib.suppress(Refusal):
        if any(a.dtype.kind == "i" and (abs(a) == derived_inputs.FAR).any() for a in inputs):
            return _try_far_integers(subject, inputs)
        subject.compute(inputs)
        if "memory" not in skipped:
            check_memory(subject, inputs)
        if "inputs" not in skipped:
            check_inputs(subject, inputs)
        if "shapes" not in skipped:
            _compare_shapes(subject, inputs, make_specs(inputs), "")
        if "gradient" not in skipped:
            gradient_check.run_backward(subject, inputs)
