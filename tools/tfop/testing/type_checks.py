"""Checks that an op has a kernel for each type that its definition lists."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from typing import Any, Iterator

import tensorflow as tf
from tensorflow.python.framework import kernels

from . import arrays, gradient_check, kernel_checks, tracing
from .derived_inputs import Inputs
from .faults import Crash, Fault, Refusal
from .subject import Subject, get_definition

_SHOWN_COMBINATIONS = 8


def _list_allowed_types(node: Any) -> dict[str, list[int]]:
    """Returns the types that the definition lists for each attribute, as DataType numbers.

    `numbertype` brings in the quantized types, which count only if the node uses one.
    """
    return {
        attribute.name: [
            number
            for number in attribute.allowed_values.list.type
            if tf.as_dtype(node.attr[attribute.name].type).is_quantized
            or not tf.as_dtype(number).is_quantized
        ]
        for attribute in get_definition(node.op).attr
        if attribute.type == "type" and attribute.allowed_values.list.type
    }


def read_types(node: Any) -> dict[str, int]:
    return {name: value.type for name, value in node.attr.items() if value.type}


def accepts(kernel: Any, types: dict[str, int]) -> bool:
    """Returns whether a KernelDef serves these values of an op's type attributes."""
    return all(
        types[rule.name] in rule.allowed_values.list.type
        for rule in kernel.constraint
        if rule.name in types
    )


def _list_missing(node: Any) -> list[str]:
    """Returns the types, and then the combinations of types, that have no kernel on any device."""
    registered = kernels.get_registered_kernels_for_op(node.op).kernel
    registered = [kernel for kernel in registered if not kernel.device_type.startswith("XLA")]
    allowed, missing = _list_allowed_types(node), []

    def note_if_missing(types: dict[str, int]) -> bool:
        if any(accepts(kernel, types) for kernel in registered):
            return False
        missing.append(" with ".join(f"{n}={tf.as_dtype(t).name}" for n, t in types.items()))
        return True

    for name, numbers in allowed.items():
        numbers[:] = [number for number in numbers if not note_if_missing({name: number})]
    for combination in itertools.product(*allowed.values()) if allowed else []:
        note_if_missing(dict(zip(allowed, combination)))
    return missing


def check_registrations(subject: Subject, inputs: Inputs) -> None:
    """Asks TensorFlow's registry about the ops under test, and the custom ops of the gradient."""
    nodes = list(subject.nodes)
    with contextlib.suppress(Refusal):
        backward = tracing.list_nodes(gradient_check.trace_backward(subject, inputs))
        nodes += [node for node in backward if node.op in subject.worker.custom_ops]
    causes = []
    for op, missing in {node.op: _list_missing(node) for node in nodes}.items():
        more = ", and more" if len(missing) > _SHOWN_COMBINATIONS else ""
        if missing:
            causes.append(
                f"{op} has no kernel for {', '.join(missing[:_SHOWN_COMBINATIONS])}{more}."
            )
    if causes:
        raise Fault(
            " ".join(causes),
            "Add a REGISTER_KERNEL_BUILDER with that TypeConstraint, or remove the type from the "
            "list in REGISTER_OP.",
        )


def check_cast(subject: Subject, inputs: Inputs, skipped: set[str]) -> None:
    """Checks the kernel of another type than the sample's."""
    try:
        kernel_checks.check_odd_input(subject, inputs, skipped)
    except Crash as crash:
        fix = "Register each type with a kernel that reads that type, such as MyKernel<double>."
        raise Crash(crash.cause, fix) from None


def derive_casts(subject: Subject) -> Iterator[Inputs]:
    """Yields the sample as cast to each other type that an op under test lists."""
    casts = {
        (tf.as_dtype(node.attr[name].type), tf.as_dtype(number)): None
        for node in subject.nodes
        for name, numbers in _list_allowed_types(node).items()
        for number in numbers
    }
    for old, new in casts:
        is_old = [tf.as_dtype(array.dtype) == old for array in subject.sample]
        is_numeric = all(t.is_integer or t.is_bool or arrays.is_inexact(t) for t in (old, new))
        if old != new and any(is_old) and is_numeric:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # NumPy warns of the values that a cast loses.
                cast = [
                    array.astype(new.as_numpy_dtype) if changes else array
                    for array, changes in zip(subject.sample, is_old)
                ]
            yield cast
