"""The TimeTwo op and its gradient."""

import tensorflow as tf

from ._tfop_loader import load

__all__ = ["time_two"]

time_two = load("_time_two_ops.so").time_two


def _gradient(_op: tf.Operation, upstream: tf.Tensor) -> tf.Tensor:
    return time_two(upstream)


tf.RegisterGradient("TimeTwo")(_gradient)
