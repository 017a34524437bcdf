"""The ZeroOut op."""

try:
    from ._tfop_loader import load
except ModuleNotFoundError:
    raise ImportError("The op is not built. Run `tfop develop` in the project's folder.") from None

__all__ = ["zero_out"]

zero_out = load("_zero_out_ops.so").zero_out
