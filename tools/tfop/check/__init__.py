"""Judges libraries: whether each one loads into TensorFlow and works there, and if not, why."""
