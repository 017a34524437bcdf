"""Tries whether the TensorFlow of an interpreter works with the packages beside it."""

from __future__ import annotations

import os
import tempfile
from typing import NamedTuple

from tfop.util import process

_IMPORTED = "@tfop-imported@"
# An import alone is not enough: Keras 3.16 imports beside NumPy 1, and then cannot save a model.
_PROGRAM = f"""
import tensorflow as tf
print({_IMPORTED!r}, flush=True)
inputs = tf.keras.Input((1,))
tf.keras.Model(inputs, tf.keras.layers.Dense(1)(inputs)).save("model.keras")
"""


class Fault(NamedTuple):
    imports: bool
    result: process.Result

    def describe(self) -> str:
        return "cannot save a Keras model" if self.imports else "does not import"


def find_fault(python: str) -> Fault | None:
    """Imports TensorFlow and saves a model. The user's variables for Python do not count."""
    own = ("KERAS_", "TF_USE_LEGACY_KERAS")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    with tempfile.TemporaryDirectory() as scratch:
        variables |= {"KERAS_HOME": scratch, "CUDA_VISIBLE_DEVICES": "-1"}
        result = process.run(
            [python, "-I", "-c", _PROGRAM],
            fix=f"Check that `{python} -c 'import tensorflow'` works.",
            timeout=600,
            env=variables | {"TF_CPP_MIN_LOG_LEVEL": "2"},
            cwd=scratch,
        )
    return Fault(_IMPORTED in result.output, result) if result.code else None
