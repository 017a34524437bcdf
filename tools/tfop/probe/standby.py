"""Starts the process of a load test, often before it is known what that will load.

The start of TensorFlow is most of a load test's time. A standby is a process that has this behind
it. It serves only a test that would have started the very same process.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Optional

from tfop.in_target import fork_server, run_load_test
from tfop.util import process
from tfop.util.stamps import read_stamp

_MAX_OUTPUT = 1 << 20  # Of a fork. A test that prints more gets a process of its own.
_ENDED = re.compile(re.escape(fork_server.ENDED.encode()) + rb"(\d+)\n")


class Launch(NamedTuple):
    """All that decides the state of a load test's process, before that gets its work."""

    python: str
    variables: Mapping[str, str]
    native: list[str]  # This and the next two are arguments of `run_load_test.start`.
    folder: str
    lists: bool
    timeout: float

    @property
    def fix(self) -> str:
        return f"Check that `{self.python} -c 'import tensorflow'` works, and that no import hangs."

    def format_command(self, script: str) -> list[str]:
        # -S starts faster, but hides the installed packages, and the lists need protobuf.
        flags = ["-B", "-S"] if self.native and not self.lists else ["-B"]
        values = {"native": self.native, "folder": self.folder, "lists": self.lists}
        return [self.python, *flags, script, json.dumps(values)]


Work = Mapping[str, object]  # The arguments of `run_load_test.run_test`.
# It does the work and returns the result, or returns None if another process must do it.
Standby = Callable[[Launch, Work], Optional[process.Result]]


@contextlib.contextmanager
def start(launch: Launch) -> Iterator[Callable[[Work], process.Result]]:
    """Starts a process. Yields a function that gives it its work, and waits for its end."""
    command, variables = launch.format_command(run_load_test.__file__), launch.variables
    with (
        tempfile.TemporaryDirectory() as scratch,
        process.start(
            command, fix=launch.fix, timeout=launch.timeout, env=variables, cwd=scratch
        ) as finish,
    ):

        def do(work: Work) -> process.Result:
            Path(scratch, run_load_test.WORK).write_text(json.dumps(work))
            return finish()

        yield do


@contextlib.contextmanager
def keep_one(launch: Launch) -> Iterator[Standby]:
    """Starts a process now, for the first test that asks for such a one."""
    with start(launch) as do:
        is_used = False

        def serve(wanted: Launch, work: Work) -> process.Result | None:
            nonlocal is_used
            if is_used or wanted != launch:
                return None
            is_used = True
            return do(work)

        yield serve


class Forker:
    """A standby for any number of quick tests: it has TensorFlow open, and forks for each.

    The process that it keeps never loads an op library, so no test can affect a later one. That
    process ends when its input closes, and so it never outlives this one.
    """

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._launch: Launch | None = None
        self._stamps: dict[str, tuple[int, ...]] = {}

    def close(self) -> None:
        if self._child:
            with self._child:
                process.kill(self._child)
        self._child, self._launch, self._stamps = None, None, {}

    def _open(self, launch: Launch) -> subprocess.Popen[bytes]:
        """Returns the process, which is a new one if a file that it has mapped has changed."""
        is_stale = any(read_stamp(path) != stamp for path, stamp in self._stamps.items())
        if self._child and launch == self._launch and not is_stale:
            return self._child
        self.close()
        self._stamps = {path: read_stamp(path) for path in [launch.python, *launch.native]}
        self._launch = launch
        self._child = subprocess.Popen(
            launch.format_command(fork_server.__file__),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=launch.variables,
            cwd=os.sep,
            start_new_session=True,
        )
        return self._child

    def prepare(self, launch: Launch) -> None:
        """Starts TensorFlow, and does not wait for it."""
        with contextlib.suppress(OSError):  # The first test will say why.
            self._open(launch)

    def _fork(self, launch: Launch, scratch: str) -> process.Result | None:
        child, output = self._open(launch), b""
        assert child.stdin
        assert child.stdout
        child.stdin.write(json.dumps(scratch).encode() + b"\n")
        while not (ended := _ENDED.search(output)):
            is_ready = select.select([child.stdout], [], [], launch.timeout)[0]
            chunk = child.stdout.read(1 << 16) if is_ready else b""
            output += chunk
            if not chunk or len(output) > _MAX_OUTPUT:
                return None
        maps = os.fsdecode(Path(f"/proc/{child.pid}/maps").read_bytes())
        for path in set(re.findall(r" (/.*)", maps)) - self._stamps.keys():
            self._stamps[path] = read_stamp(path)
        code = os.waitstatus_to_exitcode(int(ended[1]))
        return process.Result(code, output[: ended.start()].decode(errors="replace"))

    def __call__(self, launch: Launch, work: Work) -> process.Result | None:
        """Returns None if the kept process fails. One of the test's own then tells why."""
        result = None
        with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(OSError):
            Path(scratch, run_load_test.WORK).write_text(json.dumps(work))
            result = self._fork(launch, scratch)
        if not result or result.code:  # A crash or a hang may have left processes behind.
            self.close()
        return result
