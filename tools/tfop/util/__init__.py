"""Processes, locks, quoting, text and the terminal. Nothing here knows TensorFlow."""
