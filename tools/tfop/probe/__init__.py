"""Reads the machine into the records of `tfop.facts`."""
