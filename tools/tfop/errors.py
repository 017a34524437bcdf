"""Errors that carry their remedy. Only the command line prints them.

The faults of libraries and wheels, which have codes, are in catalogue/causes.toml.
"""

import contextlib
import errno
import os
from collections.abc import Iterator

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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


class CompileError(TfopError):
    """The compiler or the linker refused. The cause holds its words."""


def tells_of_full_disk(output: str) -> bool:
    """Returns whether another program's output quotes the system's words for a full disk."""
    return any(os.strerror(code) in output for code in (errno.ENOSPC, errno.EDQUOT))


def _explain_full_disk(cause: str) -> TfopError:
    """Adds the room where tfop writes unasked, since few such errors name the folder."""
    import shutil
    import tempfile

    lines = [cause]
    for title, locate in [("temporary", tempfile.gettempdir), ("current", os.getcwd)]:
        with contextlib.suppress(OSError):
            free = shutil.disk_usage(locate()).free
            lines.append(f"The {title} folder {locate()} has {free >> 20:,} MiB free.")
    fix = "Free some space on the disk that is full. TMPDIR names another temporary folder."
    return TfopError("\n".join(lines), fix)


def _explain_os_error(error: OSError) -> TfopError:
    if error.errno not in NO_ROOM:
        where = f"{error.filename}: " if error.filename else ""
        fix = "Check that the path exists, and that you may use it."
        return TfopError(f"{where}{error.strerror or error}.", fix)
    # A failed copy names its source first, and the file that it could not write second.
    written = error.filename2 or error.filename
    return _explain_full_disk(f"Cannot write {written or 'a file'}: {error.strerror}.")


@contextlib.contextmanager
def translate_os_errors() -> Iterator[None]:
    """Turns what the operating system refuses into a `TfopError`. It serves as a decorator too."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _explain_os_error(error) from None
    except TfopError as error:
        # A compiler or an installer that ran out of room says so, and then the usual fix for its
        # failure, such as to correct the source, would be a false trail.
        if tells_of_full_disk(error.cause) and not error.fix.startswith("Free some space"):
            raise _explain_full_disk(error.cause) from None
        raise
