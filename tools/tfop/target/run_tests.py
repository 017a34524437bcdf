"""Runs the main file of an `op_py_test`, and sees to it that its tests really run.

Usage: run_tests.py JSON_LIST_OF_SOURCES MAIN [ARGUMENT...]
With an empty MAIN, pytest runs all the sources.
"""

from __future__ import annotations

import ast
import fnmatch
import importlib.util
import inspect
import json
import os
import sys
import types
import unittest
from typing import Any, Callable, NoReturn

_REPORT = os.environ.get("XML_OUTPUT_FILE", "")
_PYTEST = ["-p", "no:cacheprovider", "--import-mode=importlib"]
_NO_TESTS = 5  # The exit code of pytest, and of unittest from Python 3.12 on.
_INSTALL = f"install pytest for the configured interpreter: {sys.executable} -m pip install pytest"


def _patterns() -> list[str]:
    """Returns --test_filter as unittest's -k reads it."""
    words = os.environ.get("TESTBRIDGE_TEST_ONLY", "").replace("::", ".").split()
    return [f"*{word}" if "*" in word else f"*{word}*" for word in words]


def _chosen(tests: dict[str, Any]) -> list[Any]:
    """Returns the tests of this filter and shard, given all by name."""
    patterns = [pattern.replace("[", "[[]") for pattern in _patterns() or ["*"]]
    kept = [
        test
        for name, test in tests.items()
        if any(fnmatch.fnmatchcase(name, each) for each in patterns)
    ]
    if os.environ.get("TEST_SHARD_STATUS_FILE"):
        open(os.environ["TEST_SHARD_STATUS_FILE"], "a").close()
    shards = int(os.environ.get("TEST_TOTAL_SHARDS") or 1)
    return kept[int(os.environ.get("TEST_SHARD_INDEX") or 0) :: shards]


class _Selection:
    """A plugin of pytest's. Where unittest has run its cases, it leaves those out."""

    def __init__(self, plain_only: bool) -> None:
        self._plain_only = plain_only

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = _chosen(
            {
                item.nodeid.replace(".py::", ".").replace("::", ".").replace("/", "."): item
                for item in items
                if not (self._plain_only and _is_case(getattr(item, "cls", None)))
            }
        )


def _join_reports() -> None:
    """Makes pytest's report Bazel's, with what another runner has written there."""
    if _REPORT and os.path.exists(_REPORT + ".pytest"):
        from xml.etree import ElementTree

        joined = ElementTree.Element("testsuites")
        for path in filter(os.path.exists, [_REPORT, _REPORT + ".pytest"]):
            joined.extend(ElementTree.parse(path).getroot().iter("testsuite"))
        ElementTree.ElementTree(joined).write(_REPORT, "utf-8", xml_declaration=True)
        os.remove(_REPORT + ".pytest")


class _Watch:
    """Notes what the file's own call of a test runner does."""

    def __init__(self) -> None:
        self.started = self.ran = self.failed = self.used_pytest = False
        self._follows_pytest = False
        self._depth = 0  # A test may run another that is meant to fail.
        self._wrap(unittest.TestSuite, "run", self._suite)
        self._wrap(unittest.TestCase, "run", self._case)
        self._wrap(unittest.TestResult, "addSkip", self._skip)
        self._wrap(unittest, "main", self._main)
        if _patterns():
            unittest.TestLoader.testNamePatterns = _patterns()

    def follow_pytest(self) -> None:
        """Only where it may be used, since importing it takes time."""
        if not self._follows_pytest and importlib.util.find_spec("pytest"):
            self._follows_pytest = True
            self._wrap(importlib.import_module("pytest"), "main", self._pytest)

    @staticmethod
    def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *given, **named: wrapper(original, *given, **named))

    @staticmethod
    def _main(main: Callable[..., Any], *given: Any, **named: Any) -> Any:
        """Abseil's runner, which TensorFlow brings, knows Bazel's shards and reports."""
        is_plain = not given and not sys.argv[1:] and set(named) <= {"verbosity"}
        if is_plain and _REPORT and importlib.util.find_spec("absl"):
            main = importlib.import_module("absl.testing.absltest").main
        return main(*given, **named)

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

    def _pytest(self, main: Callable[..., Any], args: Any = None, plugins: Any = None) -> Any:
        report = [f"--junitxml={_REPORT}.pytest"] if _REPORT else []
        selection = _Selection(plain_only=self.started and not self.used_pytest)
        unittest.TestLoader.testNamePatterns = None  # It would match other names than pytest's.
        words = sys.argv[1:] if args is None else args
        code = main(
            [*report, *(words if isinstance(words, list) else [words])],
            [*(plugins or []), selection],
        )
        _join_reports()
        self.started = self.used_pytest = True
        self.ran |= code != _NO_TESTS
        self.failed |= code not in (0, _NO_TESTS)
        return 0 if code == _NO_TESTS else code  # An empty shard is fine, and the rest is judged.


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


def _is_pytests(name: str, test: object) -> bool:
    return name.startswith("Test" if isinstance(test, type) else "test")


def _run_pytest(watch: _Watch, paths: list[str]) -> NoReturn:
    watch.follow_pytest()
    sys.exit(importlib.import_module("pytest").main([*_PYTEST, *paths]))


def _functions(plain: dict[str, Any]) -> type[unittest.TestCase]:
    """Returns a test case of tests in pytest's style, for an interpreter without it."""
    methods = {}
    for name, test in plain.items():
        simple = inspect.isfunction(test) and not inspect.signature(test).parameters
        if not simple or inspect.iscoroutinefunction(test) or inspect.isgeneratorfunction(test):
            _fail(
                f"{name} in {sys.argv[0]} is no unittest.TestCase and no plain function.",
                f"Derive its class from tf.test.TestCase, or {_INSTALL}",
            )
        methods[name] = lambda _self, test=test: test()
    return type("Functions", (unittest.TestCase,), methods)


def _run_defined(watch: _Watch, module: types.ModuleType, plain: dict[str, Any]) -> None:
    """Runs the tests that the file's own runner has not. `plain` are those in pytest's style."""
    if plain and importlib.util.find_spec("pytest"):
        _run_pytest(watch, sys.argv[:1] if watch.started else sys.argv)
    if watch.started:
        tests = unittest.defaultTestLoader.loadTestsFromTestCase(_functions(plain))
        unittest.TextTestRunner().run(tests)
        return
    if plain:
        vars(module)["Functions"] = _functions(plain)
    # TensorFlow's runner knows Bazel's filters, shards and reports, and its tests need its flags.
    tensorflow = sys.modules.get("tensorflow")
    absltest = sys.modules.get("absl.testing.absltest")
    (tensorflow.test if tensorflow else absltest or unittest).main()


def _exit_code(step: Callable[[], object]) -> object:
    """Returns what `step` exits with, or None if it comes to its end."""
    try:
        step()
    except SystemExit as stop:
        return stop.code or 0
    return None


def _judge(watch: _Watch, name: str, has_tests: bool, codes: list[object]) -> None:
    for code in codes:
        if code and not (code == _NO_TESTS and watch.started and not watch.failed):
            sys.exit(code)  # type: ignore[arg-type]
    if watch.failed:
        _fail(f"Tests failed, though {name} exits with 0.", "Mend the failures above.")
    is_shard = int(os.environ.get("TEST_TOTAL_SHARDS") or 1) > 1
    if (has_tests or watch.started) and not watch.ran and not (is_shard and watch.started):
        _fail(
            f"{name} ran no test case.",
            "Start each test's name with `test`, and check any --test_filter. Call tf.test.main() "
            "last, or not at all: it runs only the methods of TestCase classes above it.",
        )


def _run_all(sources: list[str]) -> None:
    if not importlib.util.find_spec("pytest"):
        _fail("This op_py_test has several files, and no `main`.", f"Name one, or {_INSTALL}")
    watch = _Watch()
    paths = [path for path in sources if os.path.basename(path) != "conftest.py"]
    _judge(watch, "pytest", True, [_exit_code(lambda: _run_pytest(watch, paths + sys.argv[1:]))])


def _run_main(sources: list[str]) -> None:
    path = sys.argv[0]
    tree = _parse(path)
    watch, uncalled = _Watch(), _uncalled_tests(tree)
    if "'pytest'" in ast.dump(tree):
        watch.follow_pytest()
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = path
    codes = [_exit_code(lambda: exec(compile(tree, path, "exec", dont_inherit=True), vars(module)))]

    names = vars(module)
    cases = [each for each in names.values() if _is_case(each) and each.__module__ == "__main__"]
    # A main file may also just import the test cases of the other sources.
    elsewhere = any(_uncalled_tests(_parse(each)) for each in sources if each != path)
    has_tests = bool(cases or uncalled or elsewhere)
    plain = {name: names[name] for name in uncalled if name in names and not _is_case(names[name])}
    if watch.started:  # Beside another runner, only what pytest would take is meant as a test.
        plain = {name: test for name, test in plain.items() if _is_pytests(name, test)}
        is_due = bool(plain) and not watch.used_pytest
    else:
        is_due = codes[0] is None and has_tests
    if is_due:
        codes.append(_exit_code(lambda: _run_defined(watch, module, plain)))
    _judge(watch, path, has_tests, codes)


if __name__ == "__main__":
    # The workspace's root leads, as a test's own folder holds no built file.
    sys.path[0] = ""
    listed = json.loads(sys.argv[1])
    del sys.argv[:2]
    runner = sys.modules["__main__"]  # Kept alive, since the test takes its place.
    (_run_main if sys.argv[0] else _run_all)(listed)
