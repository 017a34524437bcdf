"""How work that takes time reports to its caller."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    # A step begins, a detail of it, something for the user to heed, a line of log, or a download.
    kind: Literal["step", "detail", "warning", "log", "progress"]
    text: str
    share: float = 0  # Of the download. The last event has 1, however it ended.


Progress = Callable[[Event], None]


def silent(_event: Event) -> None:
    """Drops the event."""
