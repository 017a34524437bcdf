"""Derives other inputs from a sample: ones that an op may refuse, and smaller ones."""

from __future__ import annotations

from typing import Any, Callable, Iterator, List

import numpy as np

from .arrays import Array, is_inexact

Inputs = List[Array]

FAR = 2**30  # An index this far off lies outside the process's memory.
_CASES_PER_FAMILY = 24


def _resize(array: Array, shape: Any) -> Array:
    """Cuts or repeats an array along each axis."""
    if not array.size:
        return np.full(shape, b"" if array.dtype == object else 0, array.dtype)
    for axis, size in enumerate(shape):
        array = array.take(np.arange(size), axis, mode="wrap")
    return array


def _resize_axis(array: Array, axis: int, size: int) -> Array:
    return _resize(array, [*array.shape[:axis], size, *array.shape[axis + 1 :]])


def _list_sizes(inputs: Inputs) -> list[int]:
    return sorted({size for array in inputs for size in array.shape})


def _replace_size(inputs: Inputs, old: int, new: int) -> Inputs:
    """Resizes all axes of one size, so that sizes that matched still do."""
    return [_resize(a, [new if size == old else size for size in a.shape]) for a in inputs]


def _change_one(inputs: Inputs, vary: Callable[[Array], list[Array]]) -> Iterator[Inputs]:
    """Yields the inputs with one of them replaced, by each array that `vary` makes of it."""
    for index, array in enumerate(inputs):
        for changed in vary(array):
            yield [*inputs[:index], changed, *inputs[index + 1 :]]


def _derive_empty(inputs: Inputs) -> Iterator[Inputs]:
    yield from (_replace_size(inputs, size, 0) for size in _list_sizes(inputs))
    yield from _change_one(inputs, lambda a: [_resize_axis(a, i, 0) for i in range(a.ndim)])
    yield from _change_one(inputs, lambda a: [] if a.ndim else [a.ravel()[:0]])


def _take_scalar(array: Array) -> Array:
    return _resize(array, [1] * array.ndim).reshape([])


def _derive_scalars(inputs: Inputs) -> Iterator[Inputs]:
    yield list(map(_take_scalar, inputs))
    yield from _change_one(inputs, lambda array: [_take_scalar(array)])


def _derive_ranks(inputs: Inputs) -> Iterator[Inputs]:
    def lower(array: Array) -> Array:
        return _resize_axis(array, 0, 1).reshape(array.shape[1:]) if array.ndim > 1 else array

    def lift(array: Array) -> Array:
        return np.stack([array, array], axis=-1)

    yield from ([lower(array) for array in inputs], [lift(array) for array in inputs])
    yield from _change_one(inputs, lambda array: [lower(array), lift(array)])


def _derive_sizes(inputs: Inputs) -> Iterator[Inputs]:
    def vary(array: Array) -> list[Array]:
        return [
            _resize_axis(array, axis, other)
            for axis, size in enumerate(array.shape)
            for other in (max(size - 1, 1), size + 3)
        ]

    for size in _list_sizes(inputs):
        yield from (_replace_size(inputs, size, other) for other in (1, size + 1))
    yield from _change_one(inputs, vary)


def _derive_indices(inputs: Inputs) -> Iterator[Inputs]:
    def vary(array: Array) -> list[Array]:
        if array.dtype.kind != "i" or not array.size:
            return []
        changes = [(-1, value) for value in (-1, 0, *_list_sizes(inputs), FAR, -FAR)]
        limits, arrays = np.iinfo(array.dtype), []
        # The middle one puts a sorted input, such as the starts of segments, out of order.
        changes += [
            (array.size // 2, value) for value in (-1, max(_list_sizes(inputs), default=0) + 2)
        ]
        for place, value in [*changes, (0, FAR), (0, -FAR)]:
            arrays.append(array.copy())
            arrays[-1].flat[place] = min(max(value, limits.min), limits.max)
        return arrays

    return _change_one(inputs, vary)


def _derive_repeats(inputs: Inputs) -> Iterator[Inputs]:
    """Yields inputs in which an index occurs twice, or a segment is empty."""

    def vary(array: Array) -> list[Array]:
        if array.dtype.kind != "i" or array.size < 2:
            return []
        repeated = array.copy()
        repeated.flat[array.size // 2] = array.flat[array.size // 2 - 1]
        return [repeated]

    return _change_one(inputs, vary)


REPEATS = "a repeated integer"
FAMILIES = {
    "an empty input": _derive_empty,
    "a scalar": _derive_scalars,
    "another rank": _derive_ranks,
    "other sizes": _derive_sizes,
    "other integers": _derive_indices,
    REPEATS: _derive_repeats,
}


def count_elements(inputs: Inputs) -> int:
    return sum(array.size for array in inputs)


def derive(family: str, sample: Inputs) -> list[Inputs]:
    """Returns the distinct inputs of one of the `FAMILIES`, the smallest first."""

    def identify(inputs: Inputs) -> Any:
        return tuple((a.shape, a.tobytes() if a.dtype.kind == "i" else None) for a in inputs)

    distinct = {identify(inputs): inputs for inputs in FAMILIES[family](sample)}
    distinct.pop(identify(sample), None)
    cases = list(distinct.values())
    chosen = sorted(np.random.RandomState(0).permutation(len(cases))[:_CASES_PER_FAMILY])
    return sorted((cases[index] for index in chosen), key=count_elements)


def list_smaller(inputs: Inputs) -> list[Inputs]:
    """Returns the inputs with one size reduced, from either end, the smallest first."""

    def reverse(case: Inputs) -> Inputs:
        return [np.flip(array) if array.ndim else array for array in case]

    cases = []
    for size in _list_sizes(inputs):
        for smaller in sorted({1, size // 2, size - 1}) if size > 1 else []:
            cases.append(_replace_size(inputs, size, smaller))
            cases.append(reverse(_replace_size(reverse(inputs), size, smaller)))
    return sorted(cases, key=count_elements)


def vary_values(inputs: Inputs) -> tuple[Inputs, list[int]]:
    """Returns inputs of the same shapes that an op is likely to accept too, and which differ.

    Integers are often sizes or axes, so they are changed only where there are no floats.
    """
    floats = [index for index, array in enumerate(inputs) if is_inexact(array.dtype)]
    varied = list(inputs)
    for index in floats:
        varied[index] = np.asarray(inputs[index] * 0.75).astype(inputs[index].dtype)
    if inputs and not floats:
        varied[0] = np.roll(inputs[0], 1)
        return varied, [0]
    return varied, floats
