"""What the hook of an editable install runs at the first import. It is silent unless it builds."""

from __future__ import annotations

import argparse
import json
import threading

from tfop.develop import rebuild
from tfop.develop.records import Install
from tfop.errors import TfopError, translate_os_errors
from tfop.in_target.editable_hook import MARKER
from tfop.util import events, stored_json

_PATIENCE = 1.5  # Seconds. A build that has nothing to do takes a fraction of that.
# The lines of Bazel's log that explain a wait.
_NEWS = ("Starting local Bazel server", "Another command", "Waiting for another tfop")


class _Reporter:
    """Passes on what explains a wait, and the compiler's warnings."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._announced = threading.Lock()  # It is taken once, by the timer or by an event.
        self._is_quoting = False

    def announce(self) -> None:
        if self._announced.acquire(blocking=False):
            print(f"tfop: Building {self._name} with Bazel", flush=True)

    def show(self, event: events.Event) -> None:
        text = event.text
        if event.kind == "log" and text.startswith(("INFO:", "ERROR:", "Target ", "[")):
            self._is_quoting = text.startswith("INFO: From ")  # An action's own output follows.
        elif event.kind == "log" and self._is_quoting:
            print(text, flush=True)
        elif event.kind in ("step", "warning") or text.startswith(_NEWS):
            print(f"tfop: {'warning: ' if event.kind == 'warning' else ''}{text}", flush=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("install", help="JSON: what the hook knows of its project")
    parser.add_argument("python", help="the interpreter that imports the project")


def _build(arguments: argparse.Namespace) -> dict[str, object]:
    fix = "Run `tfop develop` again."
    install = stored_json.parse(Install, arguments.install, "The editable install", fix)
    reporter = _Reporter(", ".join(install.modules))
    timer = threading.Timer(_PATIENCE, reporter.announce)
    timer.start()
    try:
        with events.send_to(reporter.show):
            built = rebuild.rebuild(install, arguments.python, on_change=reporter.announce)
    finally:
        timer.cancel()
    if added := sorted(set(built.list_modules()) - set(install.modules)):
        print(f"tfop: warning: The wheel now has {', '.join(added)} too. To import that: {fix}")
    return {"folder": str(built.folder), "is_sanitized": built.is_sanitized}


def run(arguments: argparse.Namespace) -> None:
    try:
        with translate_os_errors():
            answer = _build(arguments)
    except TfopError as error:
        answer = {"error": str(error)}
    print(MARKER + json.dumps(answer))
