"""The parts of bench.py. Each `measure` function gives rows of the table."""
