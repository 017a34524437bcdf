"""Runs test files side by side, and ends all of their processes when it is interrupted."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import IO, Any, TypeVar

from tfop.probe import cores
from tfop.util import process
from tfop.util.files import read_if_present

# A file that calls opcheck has three processes with TensorFlow in them.
_BYTES_PER_FILE = 2 << 30
_MEMORY_LIMITS = ["memory.max", "memory/memory.limit_in_bytes"]  # In cgroup v2, and in v1.
_Result = TypeVar("_Result")


def count_jobs(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Returns how many files to run at once: one for each core, as far as the memory goes."""
    limits = (read_if_present(cgroup / name).strip() for name in _MEMORY_LIMITS)
    sizes = [int(limit) for limit in limits if limit.isdigit()]  # No limit is "max".
    if hasattr(os, "sysconf"):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return max(1, min([cores.count_cores(cgroup), *(size // _BYTES_PER_FILE for size in sizes)]))


class Pool:
    """Does `jobs` pieces of work at a time, in the order in which they come."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._threads = futures.ThreadPoolExecutor(jobs)
        self._submitted: list[futures.Future[Any]] = []
        self._lock = threading.Lock()  # So that no child starts while `stop` kills the others.
        self._children: list[subprocess.Popen[bytes]] = []
        self._is_stopped = False

    def submit(self, work: Callable[[], _Result]) -> Callable[[], _Result]:
        """Returns a function that waits for the result. With one job, it does the work itself."""
        if self.jobs == 1:
            return work
        future = self._threads.submit(work)
        self._submitted.append(future)
        return future.result

    def has_shared(self) -> bool:
        """Returns whether any work may have run beside other work."""
        return len(self._submitted) > 1

    def call(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], log: IO[bytes] | None
    ) -> int:
        """Runs a command, and returns its exit code. Without a `log`, it gets the terminal."""
        if not log:
            return subprocess.call(command, cwd=cwd, env=env)
        with self._lock:
            if self._is_stopped:
                raise futures.CancelledError
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # So that its own children can be killed with it.
            )
            self._children.append(child)
        try:
            return child.wait()
        except BaseException:
            # With one job, Ctrl-C arrives here, and the child's folder goes next.
            process.kill(child)
            child.wait()
            raise

    def stop(self) -> None:
        """Ends the work that is under way, drops the rest, and waits until all has cleaned up."""
        with self._lock:
            self._is_stopped = True
            for child in self._children:
                if child.returncode is None:
                    process.kill(child)
        self._threads.shutdown(cancel_futures=True)
