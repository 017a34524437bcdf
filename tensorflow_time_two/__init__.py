"""The TimeTwo op and its gradient."""

import tensorflow as tf

try:
    from ._tfop_loader import load
except ModuleNotFoundError:
    raise ImportError("The op is not built. Run `tfop develop` in the project's folder.") from None

__all__ = ["time_two"]

time_two = load("_time_two_ops.so").time_two


def _gradient(_op: tf.Operation, upstream: tf.Tensor) -> tf.Tensor:
    return time_two(upstream)


tf.RegisterGradient("TimeTwo")(_gradient)
