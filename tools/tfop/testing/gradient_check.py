"""Compares an op's registered gradient with finite differences.

Both differentiate one number: the sum of all inexact outputs, each element with a seeded weight.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, NamedTuple

import numpy as np
import tensorflow as tf

from . import arrays
from .arrays import Array
from .derived_inputs import Inputs
from .faults import Fault, Refusal
from .subject import Subject, make_specs

_STEPS = [2.0**-power for power in (4, 6, 8, 10, 12)]  # As shares of an element's size.
_ROUNDING = 2.0**-20  # Eight times that of float32, which a float64 kernel may use inside too.
_TOLERANCE = 0.005
_MOST_ELEMENTS = 32  # Of each input.
_SECONDS = 5  # Roughly how long the differences of one input may take.
_FIX = (
    "Correct the function under tf.RegisterGradient, or the kernel that it calls. For each input "
    "it must return the upstream gradient times the op's derivative, in that input's shape."
)


class _Range(NamedTuple):
    """Where one step's differences put a derivative."""

    low: float
    high: float
    centre: float


def _make_weights(shape: Any, dtype: Any, seed: int) -> Any:
    """Returns the weights of an output: between 0.5 and 1.5, and different for each element."""
    angles = tf.cast(tf.range(tf.reduce_prod(shape)), tf.float64) * 2.4 + seed + 1
    weights = tf.reshape(1 + tf.sin(angles) / 2, shape)
    if dtype.is_complex:
        weights = tf.complex(weights, 2 - weights)
    return tf.cast(weights, dtype)


def trace_backward(subject: Subject, inputs: Inputs, present: list[int] | None = None) -> Any:
    """Traces a function that returns the outputs' weights, and then the inputs' gradients.

    `present` receives the indices of the inputs that have a gradient.
    """

    def differentiate(*tensors: Any) -> list[Any]:
        sources = {i: t for i, t in enumerate(tensors) if arrays.is_inexact(t.dtype)}
        with tf.GradientTape() as tape:
            tape.watch(list(sources.values()))
            outputs = [t for t in subject.call(*tensors) if arrays.is_inexact(t.dtype)]
        first_weight = len(tensors) - len(subject.exposed_weights)
        sources.update(enumerate(subject.exposed_weights, first_weight))
        weights = [_make_weights(tf.shape(t), t.dtype, seed) for seed, t in enumerate(outputs)]
        gradients = tape.gradient(outputs, sources, weights) if outputs and sources else {}
        found = {index: gradient for index, gradient in gradients.items() if gradient is not None}
        if present is not None:
            present[:] = found
        return weights + [tf.convert_to_tensor(gradient) for gradient in found.values()]

    return subject.tracer.trace(differentiate, make_specs(inputs))


def run_backward(subject: Subject, inputs: Inputs) -> tuple[list[Array], dict[int, Array]]:
    """Returns the outputs' weights, and the gradients by the index of their input."""
    present: list[int] = []
    program = subject.tracer.pack(trace_backward(subject, inputs, present))
    results = subject.run(program, inputs).outputs
    count = len(results) - len(present)
    return results[:count], dict(zip(present, results[count:]))


def _compute_numbers(subject: Subject, inputs: Inputs) -> Array:
    outputs = subject.compute(inputs)
    return np.concatenate([arrays.widen(a) for a in outputs if arrays.is_inexact(a.dtype)])


def _measure_ranges(
    subject: Subject, inputs: Inputs, index: int, place: int, weights: Array
) -> Iterator[_Range]:
    """Yields the range of one derivative for each step, from the longest step to the shortest.

    A range spans the differences to the left and to the right, so it holds any valid gradient
    at a kink, such as that of relu at 0.
    """
    middle = _compute_numbers(subject, inputs)
    real_type = inputs[index].real.dtype
    value = float(inputs[index].ravel().view(real_type)[place])
    size = arrays.find_largest(inputs[index]) or 1.0
    steps = [(size * share, share) for share in _STEPS]
    # An element that is far smaller than the others may lie beside a pole, as in 1 / x.
    steps += [(abs(value) * s, s) for s in _STEPS if 0 < abs(value) * s < size * _STEPS[-1] / 2]
    for step, share in steps:
        slopes, noise = [], 0.0
        for moved_value in (value - step, value + step):
            moved = inputs[index].copy()
            moved.reshape(-1).view(real_type)[place] = moved_value
            distance = float(real_type.type(moved_value)) - value
            with contextlib.suppress(Refusal), np.errstate(all="ignore"):
                numbers = _compute_numbers(subject, [*inputs[:index], moved, *inputs[index + 1 :]])
                if numbers.shape == middle.shape and distance:
                    changed = numbers != middle
                    slopes.append(weights[changed] @ (numbers - middle)[changed] / distance)
                    magnitude = arrays.find_largest(middle) * np.sqrt(max(changed.sum(), 1))
                    noise = _ROUNDING * magnitude / step
        is_lost_in_rounding = step < size * share and not all(slopes)
        if len(slopes) == 2 and np.isfinite(slopes).all() and not is_lost_in_rounding:
            margin = noise + (_TOLERANCE + _ROUNDING / share) * max(map(abs, slopes))
            yield _Range(min(slopes) - margin, max(slopes) + margin, sum(slopes) / 2)


def _find_contradiction(derivative: float, ranges: list[_Range], slack: float) -> _Range | None:
    """Returns a range that excludes `derivative`, and with which all shorter steps agree.

    A long step may jump over a pole or a wave, and then the shorter ones contradict it.
    """
    for position, candidate in enumerate(ranges[:-1]):
        is_inside = candidate.low - slack <= derivative <= candidate.high + slack
        shorter = ranges[position + 1 :]
        if not is_inside and all(
            r.low <= candidate.high and candidate.low <= r.high for r in shorter
        ):
            return min(ranges[position:], key=lambda r: r.high - r.low)
    return None


def _compare_derivatives(
    subject: Subject, inputs: Inputs, index: int, gradient: Array, weights: Array
) -> None:
    derivatives = arrays.widen(gradient)
    count = int(max(3, min(_MOST_ELEMENTS, _SECONDS / (12 * subject.call_seconds))))
    shuffled = np.random.RandomState(0).permutation(derivatives.size)
    ends = [0, derivatives.size - 1] if derivatives.size else []
    slack = _ROUNDING * 16 * arrays.find_largest(gradient)
    # Few elements of an embedding table have a gradient, and chance alone would miss those.
    nonzero = shuffled[derivatives[shuffled] != 0]
    for place in sorted({*ends, *shuffled[:count], *nonzero[: count // 2]}):
        ranges = list(_measure_ranges(subject, inputs, index, place, weights))
        contradiction = _find_contradiction(derivatives[place], ranges, slack)
        if contradiction:
            element = np.unravel_index(place * gradient.size // derivatives.size, gradient.shape)
            where = f" at {arrays.format_shape(element)}" if gradient.ndim else ""
            upstream = np.array2string(weights, precision=3, separator=", ", threshold=6)
            raise Fault(
                f"The gradient of {subject.labels[index]}{where} is {derivatives[place]:.4g}, and "
                f"finite differences give {contradiction.centre:.4g}. The upstream gradient was "
                f"{upstream}.",
                _FIX,
            )


def _check_all_gradients(subject: Subject, inputs: Inputs) -> None:
    subject.compute(inputs)  # A refusal of the inputs is no fault of the gradient.
    try:
        weights, gradients = run_backward(subject, inputs)
    except Refusal as refusal:
        if refusal.error_type in ("LookupError", "NotImplementedError"):
            return
        raise Fault(f"The gradient fails with {refusal}", _FIX) from None
    for index, gradient in gradients.items():
        if gradient.shape != inputs[index].shape:
            shape = arrays.format_shape(gradient.shape)
            raise Fault(f"The gradient of {subject.labels[index]} has the shape {shape}.", _FIX)
    if not subject.is_repeatable:
        return
    if any(array.itemsize < 4 for array in [*weights, *gradients.values()]):
        # Half precision is too coarse for differences, so the op is asked for float32.
        wide = [
            a.astype("f") if arrays.is_inexact(a.dtype) and a.itemsize < 4 else a for a in inputs
        ]
        if any(new is not old for new, old in zip(wide, inputs)):
            with contextlib.suppress(Refusal):
                _check_all_gradients(subject, wide)
        return
    for index, gradient in gradients.items():
        all_weights = np.concatenate([arrays.widen(array) for array in weights])
        _compare_derivatives(subject, inputs, index, gradient, all_weights)


def check_gradient(subject: Subject, inputs: Inputs) -> None:
    """Checks the gradient of each input and trainable variable that has one."""
    exposed = subject.expose_weights()
    values = [arrays.convert_to_array(weight) for weight in exposed.exposed_weights]
    _check_all_gradients(exposed if values else subject, inputs + values)
