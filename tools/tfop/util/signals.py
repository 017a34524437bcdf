"""Lets a command clean up when `kill`, a cancelled job or a closed terminal ends it."""

import contextlib
import signal
from collections.abc import Iterator


class Terminated(KeyboardInterrupt):
    """A signal asked this process to end. Whatever cleans up after Ctrl-C does so for it too."""

    def __init__(self, number: int) -> None:
        self.number = number


@contextlib.contextmanager
def unwind() -> Iterator[None]:
    """Raises `Terminated` for SIGTERM and SIGHUP, on which Python would end without cleaning up."""
    is_ending = False

    def handle(number: int, _: object) -> None:
        nonlocal is_ending
        if not is_ending:  # `timeout` sends two, and the second must not cut the cleaning short.
            is_ending = True
            raise Terminated(number)

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # One that is ignored, as under nohup, stays so.
    numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
