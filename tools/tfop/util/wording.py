"""Words that many messages share."""

from __future__ import annotations

from collections.abc import Sequence


def list_few(names: Sequence[str], most: int) -> str:
    """Joins up to `most` names, and counts the rest, as in "a, b and 3 more"."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
