"""Chooses and watches the tests that unittest runs, through its `load_tests` protocol.

unittest.main(), absltest.main() and tf.test.main() all ask the main module for a function named
`load_tests`, and run the suite that it returns.
"""

from __future__ import annotations

import inspect
import os
import sys
import time
import traceback
import types
import unittest
from typing import Any, Callable, Iterator

from . import filtering, outcomes

_STATUSES = {
    "addError": outcomes.ERROR,
    "addFailure": outcomes.FAILURE,
    "addSkip": outcomes.SKIPPED,
    "addSuccess": outcomes.PASSED,
    "addUnexpectedSuccess": outcomes.FAILURE,
}


def _flatten(test: Any) -> Iterator[unittest.TestCase]:
    if isinstance(test, unittest.BaseTestSuite):
        for part in test:
            yield from _flatten(part)
    else:
        yield test


def _split_name(test: Any) -> tuple[str, str]:
    """Returns a test's class and its own name. The name may have dots, in its parameters."""
    owner, name = f"{type(test).__module__}.{type(test).__qualname__}", test.id()
    return (owner, name[len(owner) + 1 :]) if name.startswith(owner + ".") else ("", name)


def is_case(value: object) -> bool:
    return inspect.isclass(value) and issubclass(value, unittest.TestCase)


class _Listener:
    """Stands in for the runner's TestResult: it records each report, and passes all else on."""

    def __init__(self, result: unittest.TestResult) -> None:
        vars(self).update(_result=result, _running=[], started=set())

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._result, name, value)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._result, name)
        if name not in _STATUSES:
            return value

        def report(test: Any, *details: Any) -> None:
            self._record(test, _STATUSES[name], *details)
            value(test, *details)

        return report

    def _record(self, test: Any, status: str, detail: Any = "") -> None:
        if self._running or status != outcomes.SKIPPED:  # `_Suite` lists a skipped class's tests.
            text = (
                detail if isinstance(detail, str) else "".join(traceback.format_exception(*detail))
            )
            # No test is running during setUpClass, tearDownModule and their like.
            outcome = self._running[0] if self._running else outcomes.start(*_split_name(test))
            outcome.update(status, text)

    def startTest(self, test: Any) -> None:
        self.started.add(test.id())
        self._running[:] = [outcomes.start(*_split_name(test)), time.monotonic()]
        self._result.startTest(test)

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self._record(test, outcomes.FAILURE, error)
        self._result.addSubTest(test, subtest, error)

    def stopTest(self, test: Any) -> None:
        if self._running:  # Python 3.12.1 stops a skipped test that it never started.
            self._running[0].seconds = time.monotonic() - self._running[1]
        self._running.clear()
        self._result.stopTest(test)


class _Suite(unittest.TestSuite):
    """The chosen tests. When it has run, it adds the IDs of those that it dealt with to `done`."""

    def __init__(self, tests: Any, done: set[str]) -> None:
        self._done, every = done, list(_flatten(tests))
        names = {test.id() for test in every}
        chosen = filtering.choose(names)
        self._left_out = names - chosen
        self._chosen = [test for test in every if test.id() in chosen]
        # A suite of the file's own stays whole where it can, since it may have its own `run`.
        super().__init__(self._chosen if self._left_out else [tests])

    def run(self, result: Any, debug: bool = False) -> Any:
        listener: Any = _Listener(result)
        os.environ[outcomes.IN_A_TEST] = "unittest"
        try:
            super().run(listener, debug)
        finally:
            os.environ.pop(outcomes.IN_A_TEST, None)
        self._done |= self._left_out | listener.started
        if result.wasSuccessful() and not result.shouldStop:
            for test in self._chosen:
                if test.id() not in listener.started:
                    outcome = outcomes.start(*_split_name(test))
                    outcome.update(outcomes.SKIPPED, "Its class or module was skipped.")
                    self._done.add(test.id())
        self._chosen = []  # As unittest does, let go of what the tests hold.
        return result


class Watcher:
    """Makes the module in which a script runs, and knows which of its tests unittest ran."""

    def __init__(self) -> None:
        self.was_asked = False
        self._done: set[str] = set()
        self._added: list[unittest.TestCase] = []
        # A property of the module's class wins over a `load_tests` that the file defines.
        kind = type("module", (types.ModuleType,), {"load_tests": property(lambda _: self._load)})
        self.module: types.ModuleType = kind("__main__")

    def _load(self, loader: unittest.TestLoader, tests: Any, pattern: str | None) -> _Suite:
        self.was_asked = True
        if "load_tests" in vars(self.module):
            offered = {test.id() for test in _flatten(tests)}
            tests = vars(self.module)["load_tests"](loader, tests, pattern)
            self._done |= offered - {test.id() for test in _flatten(tests)}  # Dropped on purpose.
        return _Suite(unittest.TestSuite([tests, *self._added]), self._done)

    def _list_cases(self) -> list[unittest.TestCase]:
        classes = filter(is_case, list(vars(self.module).values()))
        suite = unittest.TestSuite(map(unittest.TestLoader().loadTestsFromTestCase, classes))
        return [t for t in _flatten(suite) if _split_name(t)[1] != outcomes.TENSORFLOWS_HELPER]

    def list_missed(self) -> list[str]:
        """Returns the names of the module's unittest tests that did not run."""
        missed = [test.id() for test in self._list_cases() if test.id() not in self._done]
        return [name.replace("__main__.", "", 1) for name in missed]

    def run(self, functions: dict[str, Callable[[], object]]) -> object:
        """Runs the module's tests and these functions, and returns the exit code."""
        if not (functions or self._list_cases() or "load_tests" in vars(self.module)):
            return None
        methods = {name: staticmethod(function) for name, function in functions.items()}
        case = type("Functions", (unittest.TestCase,), {**methods, "__module__": "__main__"})
        self._added = [case(name) for name in functions]
        # The tests of TensorFlow and Abseil need the flags that their own main() parses.
        tensorflow = sys.modules.get("tensorflow")
        absltest = sys.modules.get("absl.testing.absltest")
        try:
            (tensorflow.test if tensorflow else absltest or unittest).main()
        except SystemExit as stop:
            return stop.code
        return None
