"""The ZeroOut op."""

from ._tfop_loader import load

__all__ = ["zero_out"]

zero_out = load("_zero_out_ops.so").zero_out
