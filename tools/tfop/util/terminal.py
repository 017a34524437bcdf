"""Prints with colour on a terminal, and plainly when piped or under NO_COLOR."""

from __future__ import annotations

import os
import sys


def say(text: str, style: str = "") -> None:
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        from rich.console import Console

        Console().print(text, style=style, markup=False, highlight=False, soft_wrap=True)
    else:
        print(text, flush=True)


def step(text: str) -> None:
    say(f"==> {text}", "bold cyan")
