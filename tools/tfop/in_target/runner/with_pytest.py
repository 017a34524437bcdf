"""A pytest plugin that chooses and watches tests, and a way to ask pytest which a module has.

The plugin joins every run of pytest in this process, through PYTEST_PLUGINS. pytest calls the
functions and methods that start with `pytest_`, so their names are fixed. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import sys
import types
from typing import Any, NamedTuple

from . import filtering, outcomes
from .with_unittest import is_case

NO_TESTS = 5  # The exit code of pytest, and of unittest from Python 3.12 on.
_CACHE = os.path.join(os.environ.get("TEST_TMPDIR", os.getcwd()), ".pytest_cache")
_OPTIONS = ["-o", f"cache_dir={_CACHE}", f"--rootdir={os.getcwd()}"]
# The names by which pytest, and only pytest, calls a module's or a class's set-up code.
_MODULE_STEPS = ["setup_module", "teardown_module"]
_CLASS_STEPS = ["setup_class", "teardown_class", "setup_method", "teardown_method"]


class Test(NamedTuple):
    name: str  # Within its file, with dots.
    owner: type | None  # Its class.
    is_unittest: bool
    extras: list[str]  # What only pytest would apply to it, and what could fail it.


def _name_in_file(node_id: str) -> str:
    return node_id.partition("::")[2].replace("::", ".")


def _split_name(node_id: str) -> tuple[str, str]:
    """Returns a test's module and class, with dots, and its own name."""
    place, bracket, parameters = node_id.partition("[")
    path, *names = place.split("::")
    *owner, name = [os.path.splitext(path)[0].replace("/", "."), *names]
    return ".".join(owner), name + bracket + parameters


class _Watcher:
    """Knows what the runs of pytest in this process did."""

    def __init__(self) -> None:
        self.has_started = False
        self._collected: set[str] = set()  # Each of these three holds node IDs.
        self._left_out: set[str] = set()
        self._planned: set[str] = set()
        self._outcomes: dict[str, outcomes.Outcome] = {}

    def pytest_sessionstart(self) -> None:
        self.has_started = True

    def pytest_itemcollected(self, item: Any) -> None:
        self._collected.add(item.nodeid)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            status = outcomes.SKIPPED if report.skipped else outcomes.ERROR
            outcomes.start(*_split_name(report.nodeid)).update(status, report.longreprtext)

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        names = {item.nodeid: ".".join(_split_name(item.nodeid)) for item in items}
        chosen = filtering.choose(names.values())
        others = [item for item in items if names[item.nodeid] not in chosen]
        self._left_out |= {item.nodeid for item in others}
        items[:] = [item for item in items if names[item.nodeid] in chosen]
        config.hook.pytest_deselected(items=others)

    def pytest_collection_finish(self, session: Any) -> None:
        self._planned |= {item.nodeid for item in session.items}

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            if report.nodeid not in self._outcomes:
                self._outcomes[report.nodeid] = outcomes.start(*_split_name(report.nodeid))
            outcome = self._outcomes[report.nodeid]
            failed = outcomes.FAILURE if report.when == "call" else outcomes.ERROR
            ended = outcomes.SKIPPED if report.skipped else outcomes.PASSED
            outcome.update(failed if report.failed else ended, report.longreprtext)
            outcome.seconds += report.duration

    def has_collected(self) -> bool:
        return any(_split_name(one)[1] != outcomes.TENSORFLOWS_HELPER for one in self._collected)

    def list_abandoned(self) -> list[str]:
        """Returns the tests that pytest meant to run and did not, as after pytest.exit()."""
        return sorted(map(_name_in_file, self._planned - set(self._outcomes)))

    def list_missed(self, names: list[str]) -> list[str]:
        """Returns those of a file's tests that did not run."""
        if self.has_started and not self._collected and filtering.is_narrowed():
            return []  # The workers of pytest-xdist chose the tests, and only they know which.
        done = set(map(_name_in_file, [*self._outcomes, *self._left_out]))
        collected = set(map(_name_in_file, self._collected))
        # Parameters may be random, and then a test has another name in each collection.
        functions = {name.partition("[")[0] for name in done}
        return [
            name
            for name in names
            if name not in done and (name in collected or name.partition("[")[0] not in functions)
        ]


WATCHER = _Watcher()


def pytest_configure(config: Any) -> None:
    if outcomes.IN_A_TEST not in os.environ and not config.pluginmanager.has_plugin("tfop-lister"):
        config.pluginmanager.register(WATCHER)


def join_every_run() -> None:
    """Makes pytest load this plugin, whoever starts it."""
    os.environ.pop(outcomes.IN_A_TEST, None)
    plugins = [__name__, os.environ.get("PYTEST_PLUGINS")]
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))
    # A pytest that a test starts in another process inherits that variable, and must find this.
    paths = [os.environ.get("PYTHONPATH"), os.path.dirname(os.path.dirname(__file__))]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # With --capture=sys, pytest does not capture what C++ prints. If it did, the message of a
    # kernel that crashes would be lost with the process.
    os.environ["PYTEST_ADDOPTS"] = "--capture=sys " + os.environ.get("PYTEST_ADDOPTS", "")


def run(arguments: list[str], *plugins: object) -> int:
    try:
        return int(importlib.import_module("pytest").main([*_OPTIONS, *arguments], list(plugins)))
    except SystemExit as stop:
        sys.exit(
            f"error: A test file called sys.exit({stop.code!r}) while pytest imported it.\n"
            "fix: To skip the file, call pytest.skip(REASON, allow_module_level=True)."
        )


def _can_fail(mark: Any) -> bool:
    """Returns whether a mark could make pytest fail a test that unittest passes."""
    if mark.name == "filterwarnings":
        return any(str(action).startswith("error") for action in mark.args)
    return mark.name in ("usefixtures", "xfail")


class _Lister:
    """A plugin that lists the tests of a module that has already run."""

    def __init__(self, module: types.ModuleType) -> None:
        self.__name__ = "tfop-lister"  # pytest registers a plugin under this name.
        self._module = module
        self.tests: list[Test] = []

    def pytest_collectstart(self, collector: Any) -> None:
        if collector.nodeid.endswith(".py") and collector.name != "__init__.py":
            # An import would run the file again, and register its flags and gradients twice.
            collector.obj = self._module
            marks = vars(self._module).get("pytestmark", [])
            for mark in marks if isinstance(marks, list) else [marks]:
                collector.add_marker(mark)

    def pytest_collection_finish(self, session: Any) -> None:
        plugins = session.config.pluginmanager.get_plugins()
        conftests = [
            one for one in plugins if str(getattr(one, "__file__", "")).endswith("conftest.py")
        ]
        for item in session.items:
            case = getattr(item, "cls", None)
            fixtures = [name for name in getattr(item, "fixturenames", []) if name != "request"]
            extras = [name for name in _MODULE_STEPS + fixtures if name in vars(self._module)]
            extras += [name for name in fixtures if any(name in vars(one) for one in conftests)]
            extras += [name for name in _CLASS_STEPS + fixtures if hasattr(case, name)]
            extras += [mark.name for mark in item.iter_markers() if _can_fail(mark)]
            if item.name != outcomes.TENSORFLOWS_HELPER:
                self.tests.append(Test(_name_in_file(item.nodeid), case, is_case(case), extras))


def list_tests(path: str, module: types.ModuleType) -> list[Test]:
    """Returns the tests that pytest finds in the module, which has run from the file at `path`."""
    lister = _Lister(module)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        code = run(["--collect-only", "-q", path], lister)
    if code not in (0, NO_TESTS):
        print(output.getvalue())
        sys.exit(f"error: pytest cannot list the tests of {path}.\nfix: Correct what it reports.")
    return lister.tests
