"""Does work while the main thread waits for another program."""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def start(work: Callable[[], _Result]) -> Callable[[], _Result]:
    """Starts `work`. Returns a function that waits for it, and returns or raises what it did.

    concurrent.futures would do this too, but its import takes as long as much of this work.
    """
    results: list[_Result] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    def finish() -> _Result:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    thread = threading.Thread(target=run)
    thread.start()
    return finish


def import_module(name: str) -> None:
    """Starts to import a module that will be needed later. That later import reports a failure."""
    start(lambda: importlib.import_module(name))
