"""Converts, compares and describes the arrays that go into and come out of an op."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

Array = Any  # A NumPy array.

# How far two results may differ, as a share of the largest value: if the same kernel made both,
# whose threads may add in another order; and if different code did.
_TOLERANCES = {
    "bfloat16": (3e-2, 1e-1),
    "float16": (4e-3, 2e-2),
    "float32": (1e-5, 1e-3),
    "float64": (1e-12, 1e-6),
}
_SHOWN_ELEMENTS = 24


def is_handle(tensor: Any) -> bool:
    """Returns whether a tensor is a resource or a variant, which has no value to read."""
    return tensor.dtype in (tf.resource, tf.variant)


def is_inexact(dtype: Any) -> bool:
    return bool(tf.as_dtype(dtype).is_floating or tf.as_dtype(dtype).is_complex)


def convert_to_array(tensor: Any) -> Array:
    """Returns a copy of a tensor's value. A handle gives zeros of its shape."""
    if is_handle(tensor):
        return np.zeros(tensor.shape, bool)
    return np.array(tensor.numpy(), tensor.dtype.as_numpy_dtype)


def widen(array: Array) -> Array:
    """Returns the real numbers in an inexact array, as a float64 vector."""
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64).ravel().view("d")


def find_largest(array: Array) -> float:
    """Returns the largest finite magnitude in an inexact array."""
    numbers = widen(array)
    return float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0))


def format_shape(shape: Any) -> str:
    if shape is None:
        return "[unknown rank]"
    return "[" + ", ".join("?" if size is None else str(size) for size in shape) + "]"


def describe(array: Array) -> str:
    """Returns an array's type and shape, and its elements if they are few."""
    kind = f"{tf.as_dtype(array.dtype).name}{format_shape(array.shape)}"
    if not 0 < array.size <= _SHOWN_ELEMENTS:
        return kind
    shown = array.astype(np.float32) if array.dtype == tf.bfloat16.as_numpy_dtype else array
    return f"{kind} = {' '.join(np.array2string(shown, separator=', ').split())}"


def _mark_differences(expected: Array, actual: Array, is_same_kernel: bool, scale: float) -> Array:
    """Returns which elements differ by more than rounding. `scale` is the size of the inputs."""
    if not is_inexact(expected.dtype):
        return np.asarray(expected != actual).ravel()
    name = tf.as_dtype(expected.dtype).real_dtype.name
    narrow, wide = _TOLERANCES.get(name, _TOLERANCES["bfloat16"])
    allowed = (narrow if is_same_kernel else wide) * find_largest(expected)
    allowed += 0 if is_same_kernel else narrow * scale / 10  # A result may be all rounding error.
    is_close = np.isclose(widen(actual), widen(expected), rtol=0, atol=allowed, equal_nan=True)
    return ~is_close.reshape(expected.size, -1 if expected.size else 1).all(axis=1)


def find_difference(
    expected: list[Array],
    actual: list[Array],
    *,
    inputs: list[Array] | None = None,
    compares_values: bool = True,
) -> str:
    """Describes the first difference between two lists of outputs, or returns nothing.

    Give the `inputs` if different code made the two lists, which allows for more rounding.
    """
    if len(expected) != len(actual):
        return f"there are {len(actual)} outputs instead of {len(expected)}"
    scale = max([find_largest(a) for a in inputs or [] if is_inexact(a.dtype)], default=0)
    for index, (wanted, given) in enumerate(zip(expected, actual)):
        if (wanted.dtype, wanted.shape) != (given.dtype, given.shape):
            return f"output {index} is {describe(given)} instead of {describe(wanted)}"
        if compares_values:
            for place in np.flatnonzero(_mark_differences(wanted, given, inputs is None, scale)):
                where = ""
                if wanted.ndim:
                    where = f" at {format_shape(np.unravel_index(place, wanted.shape))}"
                values = f"{given.ravel()[place]!s} instead of {wanted.ravel()[place]!s}"
                return f"output {index}{where} is {values}"
    return ""
