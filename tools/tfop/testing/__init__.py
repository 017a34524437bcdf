"""Checks how an op behaves. docs/reference/opcheck.md is the manual.

This package runs in the target Python, which may be as old as 3.7 and need not have tfop: every
`op_py_test` gets a copy. So it imports only itself, the standard library, TensorFlow and NumPy.
"""

from __future__ import annotations

import os
import tempfile
import unittest
from typing import Any, Callable, Iterable

import tensorflow as tf

from . import sequence, worker_client
from .subject import Subject

__all__ = ["CHECKS", "opcheck"]

CHECKS = sequence.CHECKS


def opcheck(
    function: Callable[..., Any], *inputs: Any, skip: str | Iterable[str] = (), **attributes: Any
) -> None:
    """Checks the op that `function(*inputs, **attributes)` calls.

    Args:
        function: A loaded op, or a Python function that calls ops.
        inputs: A small sample that the op accepts. Each becomes a tensor.
        skip: The names of checks to leave out, from `CHECKS`.
        attributes: Passed on as they are. A tensor or an array among them counts as an input.

    Raises:
        AssertionError: Lists each failed check, the smallest input that shows it, and the fix.
        unittest.SkipTest: On Windows, which cannot fork the processes that the checks run in.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line instead of this function.
    skipped = {skip} if isinstance(skip, str) else set(skip)
    for name in skipped - set(CHECKS):
        raise ValueError(f"opcheck has no check named {name!r}. It has: {', '.join(CHECKS)}.")
    if not callable(function):
        raise TypeError("opcheck takes the op itself, and then its inputs: opcheck(my_op, x).")
    if not tf.executing_eagerly():
        raise RuntimeError(
            "opcheck needs eager execution. Call it outside tf.function and tf.Graph, and on "
            "TensorFlow 1 after tf.compat.v1.enable_eager_execution()."
        )
    if not hasattr(os, "fork"):
        raise unittest.SkipTest("opcheck runs only on Linux and macOS.")
    with worker_client.connect() as worker, tempfile.TemporaryDirectory() as folder:
        subject = Subject(function, inputs, attributes, worker, folder)
        failures = sequence.run_checks(subject, skipped)
    if failures:
        raise AssertionError(sequence.format_failures(subject, failures))
