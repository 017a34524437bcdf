"""Proves that a wheel works, by loading it in an environment that has only what it requires."""
