"""Explains error text: a pasted log, or the output of a compiler or of Bazel."""
