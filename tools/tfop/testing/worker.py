"""Runs kernels and shape functions in a process that may crash. worker_client.py starts it.

The worker imports TensorFlow and loads the op libraries, but runs no op, so it has no threads and
can fork. A child serves the requests, and a fresh child takes far less time than an import.
"""

from __future__ import annotations

import ctypes
import io
import multiprocessing
import os
import pickle
import re
import signal
import sys
import tempfile
from multiprocessing.connection import Connection
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import c_api_util

from . import execution
from .faults import Refusal

_PR_SET_PDEATHSIG = 1
# What TensorFlow adds to an error about the worker's own calls.
_NODE_NAMES = re.compile(r"\{\{function_node .*?\}\} |\[Op:.*|\[\[\{\{node .*")


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        """Names bfloat16, which older releases define where pickle cannot find it."""
        return "bfloat16" if value is tf.bfloat16.as_numpy_dtype else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        return tf.as_dtype(name).as_numpy_dtype


def send(connection: Connection, message: Any) -> None:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
    connection.send_bytes(buffer.getbuffer())


def receive(connection: Connection) -> Any:
    return _Unpickler(io.BytesIO(connection.recv_bytes())).load()


def list_ops() -> set[str]:
    """Returns the names of the ops that this process has."""
    listing = c_api_util.c_api.TF_GetBuffer(c_api_util.c_api.TF_GetAllOpList())
    return {op.name for op in op_def_pb2.OpList.FromString(listing).op}


def _connect_bridge(paths: list[str]) -> None:
    """Has an XLA bridge among these libraries serve those that were built with `jit = True`."""
    bridges = [one for one in map(ctypes.CDLL, paths) if hasattr(one, "tfop_jit_bridge_1")]
    for path in paths if bridges else []:
        bridges[0].tfop_jit_bridge_1(os.fsencode(path), ctypes.byref(ctypes.c_char_p()))


def _serve_requests(connection: Connection, log: int, uses_gpu: bool) -> None:
    """Calls the functions of execution.py that the requests name, until it is killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(log, 1)
    os.dup2(log, 2)
    execution.start(uses_gpu)
    while True:
        name, arguments = receive(connection)
        try:
            send(connection, ("returned", getattr(execution, name)(*arguments)))
        except Exception as error:
            text = _NODE_NAMES.sub("", getattr(error, "message", None) or str(error)).strip()
            send(connection, ("raised", Refusal(type(error).__name__, text)))


class _Child:
    """One fork of the worker, and what it prints."""

    def __init__(self, uses_gpu: bool) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (`stop` closes it)
        self._connection, other_end = multiprocessing.Pipe()
        arguments = (other_end, self._log.fileno(), uses_gpu)
        context = multiprocessing.get_context("fork")
        self._process = context.Process(target=_serve_requests, args=arguments, daemon=True)
        self._process.start()
        other_end.close()

    def ask(self, request: Any, seconds: float) -> tuple[str, Any]:
        """Returns the child's answer, or how it failed to give one."""
        try:
            send(self._connection, request)
            if not self._connection.poll(seconds):
                return "hung", seconds
            answer: tuple[str, Any] = receive(self._connection)
            return answer
        except (EOFError, OSError):
            self._process.join()
            self._log.seek(0)
            return "crashed", (self._process.exitcode, self._log.read().decode(errors="replace"))

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()
        self._log.close()


def serve(descriptor: int) -> None:
    """Answers the requests of worker_client.py, until that process closes the connection."""
    import resource  # Windows lacks it, and must be able to import this package.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    connection, built_in_ops, child = Connection(descriptor), list_ops(), None
    libraries: list[str] = []
    while True:
        try:
            name, *arguments = receive(connection)
        except EOFError:
            os._exit(0)  # TensorFlow's destructors would only take time.
        if name == "load":
            for path in arguments[0]:
                tf.load_library(path)
            libraries += arguments[0]
            _connect_bridge(libraries)
            ops = list_ops()
            send(connection, (ops, ops - built_in_ops))
        elif name == "restart":
            if child:
                child.stop()
            child = _Child(*arguments)
        elif child:
            send(connection, child.ask(*arguments))
