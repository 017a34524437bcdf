"""Runs the main file of an `op_py_test`, and sees to it that its tests really run.

Usage: run_tests.py JSON_LIST_OF_SOURCES MAIN [ARGUMENT...]
"""

from __future__ import annotations

import ast
import importlib.util
import inspect
import json
import os
import sys
import types
import unittest
from typing import Any, Callable, NoReturn


class _Watch:
    """Notes what the file's own call of a test runner does."""

    def __init__(self) -> None:
        self.started = self.ran = self.failed = False
        self._depth = 0  # A test may run another that is meant to fail.
        self._wrap(unittest.TestSuite, "run", self._suite)
        self._wrap(unittest.TestCase, "run", self._case)
        self._wrap(unittest.TestResult, "addSkip", self._skip)

    def follow_pytest(self) -> None:
        """Only where it may be used, since importing it takes time."""
        if importlib.util.find_spec("pytest"):
            self._wrap(importlib.import_module("pytest"), "main", self._pytest)

    @staticmethod
    def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *given, **named: wrapper(original, *given, **named))

    def _suite(self, run: Callable[..., Any], *given: Any, **named: Any) -> Any:
        self.started = True
        result = run(*given, **named)
        self.failed |= not self._depth and not result.wasSuccessful()
        return result

    def _case(self, run: Callable[..., Any], case: Any, *given: Any, **named: Any) -> Any:
        self.started = True
        self.ran |= case._testMethodName != "test_session"  # A helper of tf.test.TestCase.
        self._depth += 1
        try:
            return run(case, *given, **named)
        finally:
            self._depth -= 1

    def _skip(self, add: Callable[..., Any], *given: Any, **named: Any) -> Any:
        self.ran |= not self._depth  # A whole class or module was skipped on purpose.
        return add(*given, **named)

    def _pytest(self, main: Callable[..., Any], *given: Any, **named: Any) -> Any:
        code = main(*given, **named)
        self.started, self.ran, self.failed = True, code != 5, self.failed or code not in (0, 5)
        return code


def _fail(cause: str, fix: str) -> NoReturn:
    sys.exit(f"error: {cause}\nfix: {fix}")


def _parse(path: str) -> ast.Module:
    with open(path, "rb") as file:
        return ast.parse(file.read(), path)


def _uncalled_tests(tree: ast.Module) -> list[str]:
    """Returns the test functions and classes that the file itself does not use."""
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}

    def is_test(node: ast.stmt) -> bool:
        return isinstance(node, functions) and node.name.startswith("test")

    return [
        node.name
        for node in tree.body
        if isinstance(node, (ast.ClassDef, *functions))
        and node.name not in used
        and (any(map(is_test, node.body)) if isinstance(node, ast.ClassDef) else is_test(node))
    ]


def _is_case(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, unittest.TestCase)


def _run_defined(module: types.ModuleType, plain: dict[str, Any]) -> None:
    """Runs the tests of a file that called no runner. `plain` are those in pytest's style."""
    if plain and importlib.util.find_spec("pytest"):
        import pytest

        sys.exit(pytest.main(["-p", "no:cacheprovider", "--import-mode=importlib", *sys.argv]))
    methods = {}
    for name, test in plain.items():
        simple = inspect.isfunction(test) and not inspect.signature(test).parameters
        if not simple or inspect.iscoroutinefunction(test) or inspect.isgeneratorfunction(test):
            _fail(
                f"{name} in {sys.argv[0]} is no unittest.TestCase and no plain function.",
                "Derive its class from tf.test.TestCase, or install pytest for the configured "
                f"interpreter: {sys.executable} -m pip install pytest",
            )
        methods[name] = lambda _self, test=test: test()
    if methods:
        vars(module)["Functions"] = type("Functions", (unittest.TestCase,), methods)
    # TensorFlow's runner knows Bazel's filters, shards and reports, and its tests need its flags.
    tensorflow = sys.modules.get("tensorflow")
    absltest = sys.modules.get("absl.testing.absltest")
    (tensorflow.test if tensorflow else absltest or unittest).main()


def _succeeds(step: Callable[[], object]) -> bool:
    """Returns whether `step` came to its end, rather than exit with 0. A failure goes on up."""
    try:
        step()
    except SystemExit as stop:
        if stop.code:
            raise
        return False
    return True


def main(sources: list[str]) -> None:
    path = sys.argv[0]
    tree = _parse(path)
    watch, uncalled = _Watch(), _uncalled_tests(tree)
    if "'pytest'" in ast.dump(tree):
        watch.follow_pytest()
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = path
    ended = _succeeds(lambda: exec(compile(tree, path, "exec", dont_inherit=True), vars(module)))

    names = vars(module)
    cases = [each for each in names.values() if _is_case(each) and each.__module__ == "__main__"]
    # A main file may also just import the test cases of the other sources.
    elsewhere = any(_uncalled_tests(_parse(each)) for each in sources if each != path)
    has_tests = cases or uncalled or elsewhere
    if ended and has_tests and not watch.started:
        plain = {
            name: names[name] for name in uncalled if name in names and not _is_case(names[name])
        }
        if plain:
            watch.follow_pytest()
        _succeeds(lambda: _run_defined(module, plain))
    if watch.failed:
        _fail(f"Tests failed, though {path} exits with 0.", "Mend the failures above.")
    is_shard = int(os.environ.get("TEST_TOTAL_SHARDS") or 1) > 1
    if (has_tests or watch.started) and not watch.ran and not (is_shard and watch.started):
        _fail(
            f"{path} ran no test case.",
            "Start each test's name with `test`, and check any --test_filter. Call tf.test.main() "
            "last, or not at all: it runs only the methods of TestCase classes above it.",
        )


if __name__ == "__main__":
    # The workspace's root leads, as a test's own folder holds no built file.
    sys.path[0] = ""
    listed = json.loads(sys.argv[1])
    del sys.argv[:2]
    runner = sys.modules["__main__"]  # Kept alive, since the test takes its place.
    main(listed)
