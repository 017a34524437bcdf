"""Runs the main file of an `op_py_test` as a script, and then every test that it left out.

Usage: run_tests.py JSON_LIST_OF_SOURCES MAIN [ARGUMENT...]
With an empty MAIN, pytest runs all the sources.

Bazel passes any test program that exits with 0, even one that forgot to run its tests. So this
runner watches unittest and pytest while the file runs, and afterwards gives them the tests that
they have not seen. The file runs only once: they collect those tests from its module.
"""

from __future__ import annotations

import ast
import contextlib
import faulthandler
import fnmatch
import importlib.util
import inspect
import io
import json
import os
import sys
import types
import unittest
from typing import Any, Callable, Iterator, NoReturn

_REPORT = os.environ.get("XML_OUTPUT_FILE", "")
_SHARDS = int(os.environ.get("TEST_TOTAL_SHARDS") or 1)
# With --capture=sys, pytest does not capture what C++ prints. If it did, the message of a kernel
# that crashes would be lost with the process.
_PYTEST_OPTIONS = ["-p", "no:cacheprovider", "--import-mode=importlib", "--capture=sys"]
_PYTEST_OPTIONS += [f"--rootdir={os.getcwd()}"]
_NO_TESTS = 5  # The exit code of pytest, and of unittest from Python 3.12 on.
_GET_PYTEST = f"install pytest for the configured Python: {sys.executable} -m pip install pytest"
_BUILT_IN_FIXTURES = ("_unittest_", "_xunit_", "_UnitTestCase")  # How pytest calls setUpClass.
_TF_HELPER = "test_session"  # A method of tf.test.TestCase that is no test.

# Imports start at the workspace's root, because the test's source folder holds no built file.
sys.path[0] = os.getcwd()
sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "for_tests"))  # opcheck
pytest: Any = importlib.import_module("pytest") if importlib.util.find_spec("pytest") else None
_SKIPS = (unittest.SkipTest, pytest.skip.Exception) if pytest else (unittest.SkipTest,)


def _fail(cause: str, fix: str) -> NoReturn:
    sys.exit(f"error: {cause}\nfix: {fix}")


def _list_patterns() -> list[str]:
    """Returns Bazel's --test_filter as patterns for unittest's -k option."""
    words = os.environ.get("TESTBRIDGE_TEST_ONLY", "").replace("::", ".").split()
    return [f"*{word}" if "*" in word else f"*{word}*" for word in words]


def _select(tests: dict[str, Any]) -> list[Any]:
    """Returns the tests that match the filter and belong to this shard, given all by name."""
    patterns = [pattern.replace("[", "[[]") for pattern in _list_patterns() or ["*"]]
    matching = [
        test
        for name, test in tests.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    ]
    if os.environ.get("TEST_SHARD_STATUS_FILE"):
        open(os.environ["TEST_SHARD_STATUS_FILE"], "a").close()
    return matching[int(os.environ.get("TEST_SHARD_INDEX") or 0) :: _SHARDS]


def _join_reports() -> None:
    """Merges pytest's XML report into Bazel's, where another runner may have written too."""
    if _REPORT and os.path.exists(_REPORT + ".pytest"):
        from xml.etree import ElementTree

        joined = ElementTree.Element("testsuites")
        for path in filter(os.path.exists, [_REPORT, _REPORT + ".pytest"]):
            joined.extend(ElementTree.parse(path).getroot().iter("testsuite"))
        ElementTree.ElementTree(joined).write(_REPORT, "utf-8", xml_declaration=True)
        os.remove(_REPORT + ".pytest")


def _is_case(value: object) -> bool:
    """Returns whether a value is a subclass of unittest.TestCase."""
    return isinstance(value, type) and issubclass(value, unittest.TestCase)


def _list_test_methods(value: object) -> list[str]:
    """Returns the names of a class's test methods, or none if the value is not a class."""
    names = dir(value) if isinstance(value, type) else []
    names = [name for name in names if name.startswith("test") and name != _TF_HELPER]
    return [name for name in names if callable(getattr(value, name, None))]


def _has_fixtures(item: Any) -> bool:
    """Returns whether a pytest test uses fixtures, which unittest would not run."""
    names = getattr(item, "fixturenames", [])
    return any(name != "request" and not name.startswith(_BUILT_IN_FIXTURES) for name in names)


@contextlib.contextmanager
def _forbid_exit() -> Iterator[None]:
    """Makes Bazel fail the test if the process ends inside this block, as by os._exit(0).

    Bazel does so whenever the file that is made here is left behind.
    """
    path = os.environ.get("TEST_PREMATURE_EXIT_FILE")
    with contextlib.ExitStack() as stack:
        if path and not os.path.exists(path):
            open(path, "w").close()
            stack.callback(os.remove, path)
        yield


class _Script:
    """The main file, and the module in which it runs."""

    def __init__(self, path: str) -> None:
        self.path, self._real_path = path, os.path.realpath(path)
        with open(path, "rb") as file:
            source = file.read()
        self._tree = ast.parse(source, path)
        # A `test_x` that no framework can run is a mistake, unless the file itself uses that name.
        self.used_names = {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}
        if pytest:
            rewrite = importlib.import_module("_pytest.assertion.rewrite")
            rewrite.rewrite_asserts(self._tree, source, path)
        self.module = sys.modules["__main__"] = types.ModuleType("__main__")
        self.module.__file__ = path
        self.absolute_path = os.path.abspath(path)  # The file may change the working directory.
        folder = os.path.dirname(path)
        sys.path.append(os.path.abspath(folder))
        if os.path.exists(os.path.join(folder, "__init__.py")):
            self.module.__package__ = folder.replace(os.sep, ".")

    def is_at(self, path: object) -> bool:
        return os.path.realpath(str(path)) == self._real_path

    def run(self) -> object:
        """Runs the statements that have not run yet, up to an exit, and returns its exit code."""
        try:
            exec(compile(self._tree, self.path, "exec", dont_inherit=True), vars(self.module))
        except SystemExit as stop:
            line = stop.__traceback__.tb_next.tb_lineno  # type: ignore[union-attr]
            self._tree.body = [
                node
                for node in self._tree.body
                if node.lineno > line or getattr(node, "module", "") == "__future__"
            ]
            return stop.code
        self._tree.body = []
        return None

    def has_unreached_tests(self) -> bool:
        """Returns whether the statements that have not run yet define tests."""
        names = {node.name for node in ast.walk(self._tree) if isinstance(node, ast.FunctionDef)}
        return any(name.startswith("test") for name in names - self.used_names)


class _Selection:
    """A pytest plugin that keeps the tests of this filter and shard that no runner has seen.

    pytest calls the methods that start with `pytest_`, so their names are fixed.
    """

    def __init__(self, script: _Script | None, seen: set[tuple[object, str]]) -> None:
        self._script, self._seen_before = script, set(seen)
        self.seen: set[tuple[object, str]] = set()
        self.unseen: list[Any] = []

    @staticmethod
    def _identify(item: Any) -> tuple[object, str]:
        """Returns a test's class or module, and its name.

        A test with fixtures gets another name, because a run by unittest leaves them out.
        """
        owner = getattr(item, "cls", None) or getattr(item, "module", None)
        return owner, item.name + " with fixtures" * _has_fixtures(item)

    def _is_helper(self, item: Any) -> bool:
        """Returns whether a `test_x` is a helper: the script uses it, with its own arguments."""
        if not self._script or item.name not in self._script.used_names:
            return False
        fixtures = item._fixtureinfo
        return not {*fixtures.argnames} <= {*fixtures.name2fixturedefs, "request"}

    def pytest_collectstart(self, collector: Any) -> None:
        if self._script and isinstance(collector, pytest.Module):
            module = self._script.module
            if self._script.is_at(getattr(collector, "path", None) or collector.fspath):
                # A second import would register the file's flags and gradients twice.
                collector.config.pluginmanager.consider_module(module)
                collector._getobj = lambda: module

    def pytest_itemcollected(self, item: Any) -> None:
        owner, name = self._identify(item)
        self.seen |= {(owner, name), (owner, item.name)}

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        self.unseen = [
            item
            for item in items
            if self._identify(item) not in self._seen_before and not self._is_helper(item)
        ]
        names = (item.nodeid.replace(".py::", "::").replace("/", "::") for item in self.unseen)
        items[:] = _select(dict(zip((name.replace("::", ".") for name in names), self.unseen)))


class _Runners:
    """Records which tests unittest and pytest see and run, whoever calls them."""

    def __init__(self, script: _Script | None) -> None:
        self.has_started = self.has_tested = self.has_failed = False
        self.seen: set[tuple[object, str]] = set()  # Each test's class or module, and its name.
        self.has_named_tests = False  # Whether the command line names the tests to run.
        self._script = script
        self._depth = 0  # A test may run another that is meant to fail.
        self._wrap(unittest.TestLoader, "getTestCaseNames", self._load_class)
        self._wrap(unittest.TestLoader, "loadTestsFromName", self._load_name)
        self._wrap(unittest.TestSuite, "run", self._run_suite)
        self._wrap(unittest.TestCase, "run", self._run_case)
        self._wrap(unittest.TestResult, "addSkip", self._add_skip)
        self._wrap(unittest, "main", self._run_unittest)
        self._loaded: set[tuple[object, str]] = set()
        if pytest:
            self._pytest_main = pytest.main
            pytest.main = self._run_pytest
        unittest.TestLoader.testNamePatterns = _list_patterns() or None

    @staticmethod
    def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        """Replaces a function by `wrapper`, which gets the original as its first argument."""
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))

    @staticmethod
    def _run_unittest(main: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Replaces a plain unittest.main() by Abseil's, which knows Bazel's shards and reports."""
        is_plain = not args and not sys.argv[1:] and set(kwargs) <= {"verbosity"}
        if is_plain and _REPORT and importlib.util.find_spec("absl"):
            main = importlib.import_module("absl.testing.absltest").main
        return main(*args, **kwargs)

    def _load_class(self, load: Callable[..., Any], loader: Any, case: Any) -> Any:
        self._loaded |= {(case, name) for name in dir(case)}
        return load(loader, case)

    def _load_name(self, load: Callable[..., Any], loader: Any, name: str, *args: Any) -> Any:
        self.has_named_tests |= name in sys.argv[1:]
        return load(loader, name, *args)

    def _run_suite(self, run: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.has_started = True
        self.seen |= self._loaded
        result = run(*args, **kwargs)
        self.has_failed |= not self._depth and not result.wasSuccessful()
        return result

    def _run_case(self, run: Callable[..., Any], case: Any, *args: Any, **kwargs: Any) -> Any:
        self.has_started = True
        self.has_tested |= case._testMethodName != _TF_HELPER
        self._depth += 1
        try:
            with _forbid_exit():
                return run(case, *args, **kwargs)
        finally:
            self._depth -= 1

    def _add_skip(self, add: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.has_tested |= not self._depth  # A whole class or module was skipped on purpose.
        return add(*args, **kwargs)

    def _call_pytest(self, arguments: list[Any], plugins: list[Any]) -> tuple[Any, _Selection]:
        """Runs the real pytest.main on the tests that no runner has seen."""
        selection = _Selection(self._script, self.seen)
        unittest.TestLoader.testNamePatterns = None  # `_Selection` filters for pytest instead.
        with _forbid_exit():
            code = self._pytest_main(arguments, [*plugins, selection])
        unittest.TestLoader.testNamePatterns = _list_patterns() or None
        self._loaded.clear()
        return code, selection

    def _run_pytest(self, args: Any = None, plugins: Any = None) -> Any:
        """Replaces pytest.main, and records the outcome."""
        words = sys.argv[1:] if args is None else args if isinstance(args, list) else [args]
        report = [f"--junitxml={_REPORT}.pytest"] if _REPORT else []
        code, selection = self._call_pytest([*report, "--capture=sys", *words], plugins or [])
        _join_reports()
        self.seen |= selection.seen
        self.has_named_tests |= any("::" in word for word in sys.argv[1:])
        self.has_started = True
        self.has_tested |= code != _NO_TESTS
        self.has_failed |= code not in (0, _NO_TESTS)
        # A shard may be empty. `_check_outcome` decides whether running no test is a failure.
        return 0 if code == _NO_TESTS else code

    def needs_pytest(self, path: str) -> bool:
        """Returns whether pytest finds a fault, or an unseen test that unittest would not run."""
        with contextlib.redirect_stdout(io.StringIO()):
            code, selection = self._call_pytest([*_PYTEST_OPTIONS, "--collect-only", path], [])
        return code not in (0, _NO_TESTS) or any(
            not _is_case(getattr(item, "cls", None))
            or _has_fixtures(item)
            or any(item.iter_markers())
            for item in selection.unseen
        )


def _wrap_functions(script: _Script) -> type[unittest.TestCase]:
    """Returns a TestCase that runs the plain test functions, for a Python without pytest."""
    methods = {}
    for name, test in vars(script.module).items():
        is_function = inspect.isfunction(test) and name.startswith("test")
        has_arguments = is_function and any(
            parameter.default is parameter.empty
            for parameter in inspect.signature(test).parameters.values()
        )
        if has_arguments and name in script.used_names:
            continue
        is_class = name.startswith("Test") and _list_test_methods(test) and not _is_case(test)
        is_lazy = inspect.iscoroutinefunction(test) or inspect.isgeneratorfunction(test)
        if is_class or has_arguments or (is_function and is_lazy):
            _fail(
                f"{name} in {script.path} needs pytest, which is not installed.",
                f"Write it as a tf.test.TestCase or a plain function, or {_GET_PYTEST}",
            )
        if is_function:
            methods[name] = lambda _self, test=test: test()
    return type("Functions", (unittest.TestCase,), {**methods, "__module__": "test"})


def _list_unseen_cases(script: _Script, runners: _Runners) -> Iterator[unittest.TestCase]:
    """Yields the script's unittest tests that no runner has seen."""
    for case in filter(_is_case, list(vars(script.module).values())):
        for name in _list_test_methods(case):
            if (case, name) not in runners.seen:
                yield case(name)


def _run_unseen_tests(script: _Script, runners: _Runners) -> None:
    """Runs the tests that the script left out: with pytest if they need it, else with unittest."""
    # pytest does not know unittest's `load_tests` hook.
    if hasattr(script.module, "load_tests") and not runners.has_started:
        runners.has_failed |= _catch_exit(unittest.main) not in (0, _NO_TESTS)
    if not pytest:
        vars(script.module)["_Functions"] = _wrap_functions(script)
    elif runners.needs_pytest(script.absolute_path):
        arguments = [] if runners.has_started else sys.argv[1:]
        sys.exit(pytest.main([*_PYTEST_OPTIONS, script.absolute_path, *arguments]))
    cases = {case.id(): case for case in _list_unseen_cases(script, runners)}
    if cases and runners.has_started:
        unittest.TextTestRunner().run(unittest.TestSuite(_select(cases)))
    elif cases:
        # TensorFlow's runner knows Bazel's shards and reports, and its tests need its flags.
        tensorflow = sys.modules.get("tensorflow")
        absltest = sys.modules.get("absl.testing.absltest")
        (tensorflow.test if tensorflow else absltest or unittest).main()


def _is_meant_to_test(script: _Script, sources: list[str]) -> bool:
    """Returns whether the target holds what looks like tests, though no framework found any."""
    return any(
        source.endswith("_test.py") and not script.is_at(source) for source in sources
    ) or any(
        _is_case(value) or (_list_test_methods(value) and name not in script.used_names)
        for name, value in list(vars(script.module).items())
        if isinstance(value, type) and value.__module__ == "__main__"
    )


def _catch_exit(step: Callable[[], object]) -> object:
    """Runs `step`, and returns its exit code if it tries to exit."""
    try:
        step()
    except SystemExit as stop:
        return stop.code
    return None


def _check_outcome(runners: _Runners, name: str, needs_tests: bool, codes: list[object]) -> None:
    """Exits with an error if a runner failed, or if tests were expected and none ran."""
    for code in codes:
        if code and not (code == _NO_TESTS and runners.has_started and not runners.has_failed):
            sys.exit(code)  # type: ignore[arg-type]
    if runners.has_failed:
        _fail(f"Tests failed, though {name} exits with 0.", "Fix the tests that failed above.")
    # Once a runner has started it must run a test, except in a shard, which may be empty.
    must_test = _SHARDS <= 1 if runners.has_started else needs_tests
    if must_test and not runners.has_tested:
        _fail(
            f"{name} ran no test case.",
            "Start each test's name with `test`, derive its class from tf.test.TestCase, and "
            "check any --test_filter.",
        )


def _run_all(sources: list[str]) -> None:
    """Runs all the sources with pytest, for a target that has no main file."""
    if not pytest:
        cause = "This op_py_test has several files and no `main`, so it needs pytest."
        _fail(cause, f"Set `main` to the file to run, or {_GET_PYTEST}")
    runners = _Runners(None)
    paths = [path for path in sources if os.path.basename(path) != "conftest.py"]
    code = pytest.main([*_PYTEST_OPTIONS, *paths, *sys.argv[1:]])
    _check_outcome(runners, "pytest", True, [code])


def _run_main(sources: list[str]) -> None:
    """Runs the main file, and then the tests that it left out."""
    script = _Script(sys.argv[0])
    runners = _Runners(script)
    try:
        codes = [script.run()]
    except _SKIPS as reason:
        print(f"{script.path} is skipped: {reason}")
        return _check_outcome(runners, script.path, False, [])
    if runners.has_started:
        script.run()  # Tests may follow the call of main(). The runner's exit code stands.
    if (runners.has_started or not codes[0]) and not runners.has_named_tests:
        codes.append(_catch_exit(lambda: _run_unseen_tests(script, runners)))
    if not codes[0] and script.has_unreached_tests():
        cause = f"{script.path} exits before it defines all its tests."
        _fail(cause, "Move the exit to the end, or skip the tests with unittest.skipIf().")
    _check_outcome(runners, script.path, _is_meant_to_test(script, sources), codes)


if __name__ == "__main__":
    faulthandler.enable()
    all_sources = json.loads(sys.argv[1])
    del sys.argv[:2]
    runner = sys.modules["__main__"]  # Kept alive, since the test takes its place.
    if sys.argv[0]:
        _run_main(all_sources)
    else:
        _run_all(all_sources)
