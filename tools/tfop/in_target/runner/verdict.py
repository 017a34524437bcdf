"""Gives a test file to its one runner, and decides whether the target has passed."""

from __future__ import annotations

import faulthandler
import importlib.util
import inspect
import os
import sys
import types
import unittest
from pathlib import PurePath
from typing import Any, NoReturn

from . import discovery, filtering, outcomes, own_modules, quick_import, with_pytest, with_unittest
from .script import Script
from .with_pytest import NO_TESTS

_HAS_PYTEST = importlib.util.find_spec("pytest") is not None
_GET_PYTEST = f"install pytest for the configured Python: {sys.executable} -m pip install pytest"
_MOST_NAMES = 20


def _fail(cause: str, fix: str, code: int = 1) -> NoReturn:
    sys.stdout.flush()
    print(f"error: {cause}\nfix: {fix}", file=sys.stderr)
    sys.exit(code)


def _require_none_missed(path: str, names: list[str], fix: str) -> None:
    for name in names:
        outcomes.start(path, name).update(outcomes.ERROR, "The test did not run.")
    if names:
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        _fail(
            f"No framework ran these tests of {path}: {', '.join(names[:_MOST_NAMES])}{more}.", fix
        )


def _require_success(path: str, code: Any, has_framework: bool = True) -> None:
    """Exits if the file or one of its tests failed. Whether any ran is asked later."""
    if code and not (code == NO_TESTS and has_framework):
        sys.exit(code)
    if any(test.has_failed for test in outcomes.RECORDED):
        _fail(f"Tests failed, though {path} exits with 0.", "Fix the tests that failed above.")
    fix = "Let pytest run to its end: remove pytest.exit(), or the option that stops it."
    _require_none_missed(path, with_pytest.WATCHER.list_abandoned(), fix)


def _require_a_test(path: str) -> None:
    if not outcomes.list_tests() and filtering.count_shards() == 1:  # A shard may be empty.
        fix = (
            "Start each test's name with `test`, derive its class from tf.test.TestCase, and "
            "check any --test_filter."
        )
        _fail(f"{path} ran no test case.", fix, NO_TESTS)


def _is_mixin(kind: type) -> bool:
    """Returns whether a class lends its tests to a TestCase, which unittest then runs."""
    return any(map(with_unittest.is_case, type.__subclasses__(kind)))


def _list_pytest_style(module: types.ModuleType) -> dict[str, Any]:
    """Returns the functions and classes that pytest would take for tests, where it cannot say."""
    return {
        name: value
        for name, value in vars(module).items()
        if (name.startswith("test") and inspect.isfunction(value))
        or (
            name.startswith("Test")
            and inspect.isclass(value)
            and not with_unittest.is_case(value)
            and value.__init__ is object.__init__  # As a Keras model has one, and a `test_step`.
            and not _is_mixin(value)
            and any(member.startswith("test") for member in dir(value))
        )
    }


def _is_plain_function(value: Any) -> bool:
    """Returns whether a call without arguments runs all of it."""
    lazy = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
    if not inspect.isfunction(value) or inspect.unwrap(value).__code__.co_flags & lazy:
        return False
    return all(one.default is not one.empty for one in inspect.signature(value).parameters.values())


def _list_missed(script: Script, watcher: with_unittest.Watcher) -> list[str]:
    """Asks the frameworks for the tests of a script that has ended, and returns those left out."""
    if not _HAS_PYTEST:
        return watcher.list_missed() + list(_list_pytest_style(watcher.module))
    tests = with_pytest.list_tests(script.absolute_path, watcher.module)
    missed = with_pytest.WATCHER.list_missed([test.name for test in tests])
    if not watcher.was_asked:
        return missed
    for test in tests:
        if test.is_unittest and test.extras and test.name in missed:
            _fail(
                f"{test.name} in {script.path} has {test.extras[0]}, which only pytest applies, "
                "but unittest ran the file.",
                "Delete the file's main block and any load_tests, so that pytest runs it.",
            )
    others = [
        test for test in tests if not (test.is_unittest or (test.owner and _is_mixin(test.owner)))
    ]
    return watcher.list_missed() + [test.name for test in others if test.name in missed]


def _names_tests(arguments: list[str], module: types.ModuleType) -> bool:
    """Returns whether the command line asks for only some of the tests."""
    return any(
        word.startswith(("-k", "--deselect", "--benchmark"))
        or word == "-m"
        or "::" in word
        or with_unittest.is_case(vars(module).get(word.partition(".")[0]))
        for word in arguments
    )


def _list_skips() -> tuple[type[BaseException], ...]:
    pytest = sys.modules.get("pytest")
    return (unittest.SkipTest, pytest.skip.Exception) if pytest else (unittest.SkipTest,)


def _run_script(script: Script, has_other_tests: bool) -> None:
    arguments, watcher, functions = sys.argv[1:], with_unittest.Watcher(), {}
    try:
        code = script.run(watcher.module)
    except _list_skips() as reason:
        print(f"{script.path} is skipped: {reason}")
        outcomes.start("", script.path).update(outcomes.SKIPPED, str(reason))
        return _require_success(script.path, 0)
    if not (code or script.has_main_block or watcher.was_asked or with_pytest.WATCHER.has_started):
        styled = _list_pytest_style(watcher.module)
        functions = {name: value for name, value in styled.items() if _is_plain_function(value)}
        code = watcher.run(functions)
    has_framework = watcher.was_asked or with_pytest.WATCHER.has_started
    _require_success(script.path, code, has_framework)
    is_a_test = script.seems_to_test or has_framework
    if script.unreached and is_a_test:
        names = ", ".join(script.list_unreached_tests())
        _fail(
            f"{script.path} exits before line {script.unreached[0].lineno}, so "
            + (f"these tests did not run: {names}." if names else "tests may be left out."),
            "Move the main block to the file's end. To skip the file, raise unittest.SkipTest.",
        )
    if _names_tests(arguments, watcher.module):
        # unittest loads a test that is given by name without asking `load_tests`.
        is_a_test = has_framework
    else:
        known = script.helpers | set(functions)
        missed = [name for name in _list_missed(script, watcher) if name not in known]
        fix = (
            "Rename those that are no tests. Make the others methods of a tf.test.TestCase, and "
            "end the file with a plain tf.test.main(). Or let pytest run the file: name it "
            "NAME_test.py, delete its main "
            + ("block and any load_tests." if _HAS_PYTEST else f"block, and {_GET_PYTEST}")
        )
        _require_none_missed(script.path, missed, fix)
    if is_a_test or has_other_tests:
        _require_a_test(script.path)


def _run_main(path: str, sources: list[str]) -> None:
    script = Script(path)
    sys.path.append(os.path.dirname(script.absolute_path))
    has_other_tests = any(discovery.is_test(PurePath(one)) for one in sources if one != path)
    is_for_tests = script.seems_to_test or discovery.is_test(PurePath(PurePath(path).name))
    # pytest would ignore a `load_tests`, and would take a plain script's arguments for its own.
    if script.has_main_block or script.has_load_tests or not (is_for_tests and _HAS_PYTEST):
        return _run_script(script, has_other_tests)
    _require_success(path, with_pytest.run([path, *sys.argv[1:]]))
    if script.seems_to_test or has_other_tests or with_pytest.WATCHER.has_collected():
        _require_a_test(path)


def _run_all(sources: list[str]) -> None:
    if not _HAS_PYTEST:
        cause = "This op_py_test has several files and no `main`, so it needs pytest."
        _fail(cause, f"Set `main` to the file to run, or {_GET_PYTEST}")
    paths = [path for path in sources if os.path.basename(path) not in discovery.HELPER_FILES]
    _require_success("pytest", with_pytest.run([*paths, *sys.argv[1:]]))
    _require_a_test("pytest")


def run(sources: list[str]) -> None:
    """Runs the main file that sys.argv names, or else all the sources. Exits if they fail."""
    faulthandler.enable()
    quick_import.install()
    filtering.take_over()
    with_pytest.join_every_run()
    main, report = sys.argv[0], os.environ.get("XML_OUTPUT_FILE")
    project = own_modules.find_project([main, *sources])
    # Bazel fails the test if this file is left behind, as it is after os._exit(0).
    unfinished = os.environ.pop("TEST_PREMATURE_EXIT_FILE", None)
    if unfinished:
        open(unfinished, "w").close()
    try:
        if main:
            _run_main(main, sources)
        else:
            _run_all(sources)
    finally:
        if unfinished and os.path.exists(unfinished):  # A fork of this process may have ended.
            os.remove(unfinished)
        if report and (outcomes.RECORDED or not os.path.exists(report)):
            outcomes.write_report(report, main or "pytest")
        # Also after a failure, since the wrong module may be its cause.
        stray = project.find_stray() if project else None
        if stray:
            _fail(*stray)
