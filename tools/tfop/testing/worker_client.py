"""Starts the process of worker.py, gives it this process's op libraries, and asks it to run ops."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
from typing import Any, Iterator

import tensorflow as tf

from . import worker
from .faults import Crash, Hang, Refusal

# The garbage collector would take a fifth of TensorFlow's import. Later it must leave those objects
# alone, or each fork of the worker would copy all their pages.
_START = """
import gc, importlib, json, sys
sys.path[:] = json.loads(sys.argv[1])
gc.disable()
worker = importlib.import_module(sys.argv[2])
gc.freeze()
gc.enable()
worker.serve(int(sys.argv[3]))
"""
# With these two, all memory for tensors comes through the part of malloc that can fill it.
_PLAIN_MALLOC = {"TF_USE_SYSTEM_ALLOCATOR": "1", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
_FRAMEWORK_SYMBOL = "_ZN10tensorflow10OpRegistry6GlobalEv"  # tensorflow::OpRegistry::Global()
_LOG_LINES = 12
_FIXES = {
    "kernel": "Before the kernel reads its inputs, check their ranks, sizes and indices with "
    "OP_REQUIRES(context, CONDITION, errors::InvalidArgument(...)). Eager calls do not run the "
    "shape function. `bazel test --config=asan` names the line of a bad access.",
    "shape function": "Check each rank with c->WithRank() or c->WithRankAtLeast() before c->Dim(), "
    "and expect c->input_tensor() to be null.",
}


class _LoadedLibrary(ctypes.Structure):
    """The start of the dynamic linker's dl_phdr_info."""

    _fields_ = (("address", ctypes.c_void_p), ("path", ctypes.c_char_p))


def _list_loaded_libraries() -> list[str]:
    """Returns the paths of this process's shared libraries, in the order of their loading."""
    system, paths = ctypes.CDLL(None), []
    if sys.platform == "darwin":
        system._dyld_get_image_name.restype = ctypes.c_char_p
        paths = [system._dyld_get_image_name(i) for i in range(1, system._dyld_image_count())]
    else:
        visitor = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(_LoadedLibrary))

        def visit(library: Any) -> int:
            paths.append(library.contents.path)
            return 0

        system.dl_iterate_phdr(visitor(visit), None)
    return [os.fsdecode(path) for path in paths if b"/" in path]


def _list_op_libraries() -> list[str]:
    """Returns the loaded libraries that link TensorFlow and are not its own."""
    own_folder = os.path.realpath(tf.sysconfig.get_lib()) + os.sep
    return [
        os.path.abspath(path)
        for path in _list_loaded_libraries()
        if not os.path.realpath(path).startswith(own_folder)
        and hasattr(ctypes.CDLL(path, os.RTLD_NOLOAD), _FRAMEWORK_SYMBOL)
    ]


class Worker:
    """A running worker process."""

    def __init__(self) -> None:
        self.ops: set[str] = set()
        self.custom_ops: set[str] = set()
        self._libraries: set[str] = set()
        self._uses_gpu = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (`stop` closes it)
        self._connection, other_end = multiprocessing.Pipe()
        arguments = [json.dumps(list(map(str, sys.path))), worker.__name__, other_end.fileno()]
        self._process = subprocess.Popen(
            [sys.executable, "-B", "-c", _START, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[other_end.fileno()],
            env={**os.environ, **_PLAIN_MALLOC, "TF_CPP_MIN_LOG_LEVEL": "3"},
        )
        other_end.close()

    def _exchange(self, *message: Any) -> Any:
        try:
            worker.send(self._connection, message)
            return None if message[0] == "restart" else worker.receive(self._connection)
        except (EOFError, OSError):
            self._process.wait()
            self._log.seek(0)
            log = self._log.read().decode(errors="replace").strip().splitlines()[-_LOG_LINES:]
            raise RuntimeError(
                "opcheck's second process ended. It must be able to import TensorFlow and to "
                "load each op library from its file. It printed:\n" + "\n".join(log)
            ) from None

    def load_libraries(self) -> None:
        """Loads the op libraries that this process has gained since the last call."""
        paths = [path for path in _list_op_libraries() if path not in self._libraries]
        if paths or not self.ops:
            self.ops, self.custom_ops = self._exchange("load", paths)
            self._libraries.update(paths)
            self.restart(self._uses_gpu)

    def restart(self, uses_gpu: bool = False) -> None:
        """Gives the next requests a process in which no op has run."""
        self._uses_gpu = uses_gpu
        self._exchange("restart", uses_gpu)

    def ask(self, name: str, *arguments: Any, seconds: float, part: str = "kernel") -> Any:
        """Calls a function of execution.py in the worker, which runs that `part` of an op.

        Raises a Refusal, a Crash or a Hang if the function does not return.
        """
        ending, value = self._exchange("ask", (name, arguments), seconds)
        if ending == "returned":
            return value
        if isinstance(value, Refusal):
            raise value
        self.restart()
        if ending == "hung":
            fix = "Look for a loop that this input never ends, or a lock that is never released."
            raise Hang(f"The {part} did not return in {seconds:.0f} seconds.", fix)
        code, log = value
        how = signal.Signals(-code).name if code < 0 else f"exit code {code}"
        lines = log.partition("*** Check failure stack trace")[0].strip().splitlines()[:_LOG_LINES]
        raise Crash("\n".join([f"The {part} crashed with {how}.", *lines]), _FIXES[part])

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()
        self._log.close()


_lock = threading.Lock()
_idle_workers: list[Worker] = []


@atexit.register
def _stop_idle_workers() -> None:
    while _idle_workers:
        _idle_workers.pop().stop()


@contextlib.contextmanager
def connect() -> Iterator[Worker]:
    """Yields a worker. It is kept for the next call, which then saves an import of TensorFlow."""
    with _lock:
        current = _idle_workers.pop() if _idle_workers else Worker()
        try:
            current.restart()
            current.load_libraries()
            yield current
        except BaseException:
            current.stop()  # It may be in the middle of a request.
            raise
        _idle_workers.append(current)
