"""Errors that carry their remedy. Only the command line prints them."""


class TfopError(Exception):
    """Something stops the work."""

    exit_code = 1

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}\nfix: {fix}")
        self.cause = cause
        self.fix = fix


class InputError(TfopError):
    """A file or value that the user gave cannot be used."""

    exit_code = 2
