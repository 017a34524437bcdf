"""Reads a user's project: its pyproject.toml, and what git knows of its files."""
