"""Build, package and ship TensorFlow custom ops with Bazel."""

__version__ = "0.1.0"
