"""Runs one test target on TensorFlow's Python. Tests get a copy of it, named `_tfop_runner`."""
