"""Runs the actions that every edit waits for, once or as one of Bazel's persistent workers.

A worker has tfop's modules and TensorFlow's libraries open, whose start is nine tenths of a check.
Bazel starts it when it is first needed, and stops it with its own server.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import io
import json
import os
import select
import sys
from pathlib import Path

from tfop.errors import TfopError, translate_os_errors
from tfop.probe.standby import Forker
from tfop.util import edition

_RESTART = 75  # On this exit code, the script local_config_tf/tfop starts a new worker.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.fromfile_prefix_chars = "@"
    parser.add_argument("--worker", type=Path, help="the script that started this as a worker")
    parser.add_argument("words", nargs=argparse.REMAINDER, help="an action and its arguments")


def _run_action(words: list[str], forker: Forker | None) -> None:
    action = importlib.import_module(f"tfop.actions.{words[0]}")
    parser = argparse.ArgumentParser(prog=f"tfop _{words[0]}")
    action.add_arguments(parser)
    action.run(parser.parse_args(words[1:], argparse.Namespace(standby=forker)))


def _read_request() -> list[str] | None:
    """Returns the arguments of Bazel's next request. Bazel 6 ends it with no line break."""
    data = b""
    while chunk := os.read(sys.stdin.fileno(), 1 << 20):
        data += chunk
        if data.rstrip().endswith(b"}"):
            with contextlib.suppress(ValueError):
                return list(json.loads(data)["arguments"])
    return None


def _answer(words: list[str], forker: Forker) -> dict[str, object]:
    output, code = io.StringIO(), 0
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            with translate_os_errors():
                _run_action(words, forker)
        except TfopError as error:
            print(f"error: {error}")
            code = error.exit_code
    text = output.getvalue().encode(errors="backslashreplace").decode()
    return {"exitCode": code, "output": text}


def _identify(script: Path) -> object:
    """Returns all that would make a process that `script` starts now differ from this one.

    Bazel watches only the script's text, which is the same for another folder, Python or path.
    """
    edition.identify.cache_clear()
    real = script.resolve()
    return real, real.with_name("machine.sh").read_bytes(), edition.identify()


def _is_current(script: Path, identity: object) -> bool:
    try:
        return _identify(script) == identity
    except OSError:  # This tfop is gone, as that of pip's isolated build is after the build.
        return False


def _serve(script: Path) -> int:
    identity = _identify(script)
    with contextlib.closing(Forker()) as forker:
        while True:
            # The request stays unread for now, so that a new worker would find it.
            select.select([sys.stdin], [], [])
            if not _is_current(script, identity):
                return _RESTART
            if not (words := _read_request()):
                return 0
            print(json.dumps(_answer(words, forker)), flush=True)


def run(arguments: argparse.Namespace) -> int:
    if arguments.worker:
        return _serve(arguments.worker)
    _run_action(arguments.words, None)
    return 0
