"""Runs other programs, with a limit on their time and output."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tfop.errors import TfopError

_MAX_OUTPUT = 16 << 20
_SHORT_TIMEOUT = 20


class Result(NamedTuple):
    code: int
    output: str  # Standard output and standard error together.

    def format_tail(self, lines: int = 8) -> str:
        """Returns the end of the output, indented for an error message."""
        last = self.output.strip().splitlines()[-lines:]
        return "".join(f"\n  {line[:600]}" for line in last)


def choose_timeout(default: float) -> float:
    """Returns the seconds that TFOP_TIMEOUT allows, or else `default`."""
    with contextlib.suppress(KeyError, ValueError):
        if 0 < (seconds := float(os.environ["TFOP_TIMEOUT"])) < 1e6:
            return seconds
    return default


def _read_output(descriptor: int, output: bytearray) -> None:
    """Reads until the end, or until there is too much."""
    with open(descriptor, "rb", buffering=0) as pipe:
        while len(output) <= _MAX_OUTPUT and (chunk := pipe.read(1 << 16)):
            output += chunk


def _collect(child: subprocess.Popen[bytes], program: str, fix: str, timeout: float) -> Result:
    """Reads a child's output until it ends, in a thread, since Windows cannot poll a pipe."""
    assert child.stdout
    output, deadline = bytearray(), time.monotonic() + timeout
    arguments = (os.dup(child.stdout.fileno()), output)
    reader = threading.Thread(target=_read_output, args=arguments, daemon=True)
    reader.start()
    reader.join(timeout)
    if len(output) > _MAX_OUTPUT:
        raise TfopError(f"{program} prints without end.", fix)
    if not reader.is_alive():
        with contextlib.suppress(subprocess.TimeoutExpired):
            return Result(child.wait(deadline - time.monotonic()), output.decode(errors="replace"))
    raise TfopError(
        f"{program} did not answer within {timeout:g} seconds.",
        f"{fix} If it is only slow, set TFOP_TIMEOUT to more seconds.",
    )


def kill(child: subprocess.Popen[bytes]) -> None:
    """Kills a child and, where the system can, its own children."""
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()


@contextlib.contextmanager
def start(
    command: Sequence[str],
    *,
    fix: str,
    timeout: float = _SHORT_TIMEOUT,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
) -> Iterator[Callable[[], Result]]:
    """Starts `command`. Yields a function that closes its empty input, and does as `run` does."""
    # TFOP_TIMEOUT is meant for short questions. It may extend long work, but never cuts it short.
    minimum = timeout if timeout > _SHORT_TIMEOUT else 0
    timeout = max(minimum, choose_timeout(timeout))
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            cwd=cwd,
            start_new_session=True,  # So that its own children can be killed with it.
        )
    except OSError as error:
        raise TfopError(f"Cannot run {command[0]}: {error.strerror}.", fix) from None

    def finish() -> Result:
        assert child.stdin
        child.stdin.close()
        return _collect(child, command[0], fix, timeout)

    with child:
        try:
            yield finish
        finally:
            if child.returncode is None:
                kill(child)


def run(
    command: Sequence[str],
    *,
    fix: str,
    timeout: float = _SHORT_TIMEOUT,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
) -> Result:
    """Runs `command`, and returns its exit code and output, whether or not it succeeds.

    It raises an error with `fix` if the program cannot start, hangs or never stops printing.
    """
    with start(command, fix=fix, timeout=timeout, env=env, cwd=cwd) as finish:
        return finish()
