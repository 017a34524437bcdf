"""Prints with colour on a terminal, and plainly when piped or under NO_COLOR."""

from __future__ import annotations

import os
import sys

from tfop.util.progress import Event


def say(text: str, style: str = "") -> None:
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        from rich.console import Console

        Console().print(text, style=style, markup=False, highlight=False, soft_wrap=True)
    else:
        print(text, flush=True)


def show(event: Event) -> None:
    if event.kind == "step":
        say(f"==> {event.text}", "bold cyan")
    elif event.kind == "detail":
        say(event.text)
    else:
        prefix = "warning: " if event.kind == "warning" else ""
        print(prefix + event.text, file=sys.stderr, flush=True)
