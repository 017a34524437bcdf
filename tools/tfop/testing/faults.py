"""The ways in which a call of an op can go wrong."""

from __future__ import annotations


class Fault(Exception):
    """A fault of the op. Two faults are of the same kind if they have the same fix."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix


class Crash(Fault):
    """The op ended the process."""


class Hang(Fault):
    """The op did not return in time."""


class Refusal(Exception):
    """The op, or the Python around it, raised `error_type`. That is right for a bad input."""

    def __init__(self, error_type: str, message: str) -> None:
        super().__init__(error_type, message)
        self.error_type, self.message = error_type, message

    def __str__(self) -> str:
        return f"{self.error_type}: {self.message}"
