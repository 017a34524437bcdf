"""Does work while the main thread waits for another program."""

from __future__ import annotations

import contextlib
import importlib
import threading


def import_modules(*names: str) -> None:
    """Starts to import modules that will be needed later. Their own import reports a failure."""

    def import_all() -> None:
        with contextlib.suppress(Exception):
            for name in names:
                importlib.import_module(name)

    threading.Thread(target=import_all).start()
