"""The import hook of a project that is installed in place, with `tfop develop` or `pip install -e`.

The first import of one of the project's packages has tfop run Bazel. The package is then imported
from the files that Bazel laid out for the wheel, in which each Python source is a link to the
project's own.

Python runs this file whenever it starts in the environment, so it imports little until then.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # The import of `typing` would slow each start of Python.
if TYPE_CHECKING:
    from collections.abc import MutableMapping, Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

_OFF = "TFOP_NO_EDITABLE"
MARKER = "@tfop-editable@"
# In a process that was started again under AddressSanitizer: "=" and the LD_PRELOAD from before.
_PLAIN_PRELOAD = "TFOP_PLAIN_PRELOAD"
_START_TFOP = """
import sys
folders = list(filter(None, sys.argv.pop(1).split(":")))
sys.path = folders[-1:] + sys.path + folders[:-1]
from tfop.cli import main
sys.exit(main())"""


def leave_sanitizer(variables: MutableMapping[str, str]) -> None:
    """Keeps the sanitizer from the processes that get `variables`. Bazel's JVM crashes under it."""
    if _PLAIN_PRELOAD in variables:
        variables["LD_PRELOAD"] = variables.pop(_PLAIN_PRELOAD)[1:]


def _restart_under_sanitizer(launcher: str) -> None:
    """Starts this Python again with AddressSanitizer, whose runtime must be the first library.

    No code of the user's has run yet, so nothing happens twice.
    """
    import subprocess

    # A launcher that has lost its compiler must not stop every Python of the environment.
    if subprocess.call([launcher, "true"], stderr=subprocess.DEVNULL):
        return
    with open("/proc/self/cmdline", "rb") as file:
        arguments = file.read().split(b"\0")[1:-1]
    os.environ[_PLAIN_PRELOAD] = "=" + os.environ.get("LD_PRELOAD", "")
    os.execv(launcher, [launcher, sys.executable, *map(os.fsdecode, arguments)])


def _is_same_file(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


class _Finder:
    """Finds the modules of one project. `install` has the fields of tfop's `Install`."""

    def __init__(self, install: dict[str, Any]) -> None:
        self._install = install
        self._built: dict[str, Any] = {}  # The fields of tfop's `Built`, once there is a build.
        self._claimed: set[str] = set()  # The outermost modules that came from that build.

    def _ask_tfop(self) -> dict[str, Any]:
        """Has tfop build the project. What it says goes to sys.stderr, which a notebook shows."""
        import json
        import subprocess

        install, variables = self._install, {**os.environ, _OFF: "1"}
        leave_sanitizer(variables)
        # The packager links this install into a temporary environment, and names the real one.
        own = os.environ.get("TFOP_EDITABLE_PYTHON") or sys.executable
        python = install["tfop_python"] or own
        command = [python, "-I", "-X", "utf8", "-c", _START_TFOP, ":".join(install["tfop_path"])]
        command += ["_editable", json.dumps(install), own]
        fix = f"fix: Run `tfop develop` in {install['workspace']}."
        if not os.path.exists(python):
            return {"error": f"{python}, which has tfop, is gone.\n{fix}"}
        answer = {"error": f"tfop ended without a build.\n{fix}"}
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables,
            encoding="utf-8",
            errors="replace",
        ) as child:
            for line in child.stdout or []:
                if line.startswith(MARKER):
                    answer = json.loads(line[len(MARKER) :])
                elif sys.stderr:
                    print(line, end="", file=sys.stderr, flush=True)
        return answer

    def _build(self, name: str) -> None:
        answer = self._ask_tfop()
        if "error" in answer:
            raise ImportError(f"{name} cannot be built: {answer['error']}", name=name)
        if answer["is_sanitized"] and _PLAIN_PRELOAD not in os.environ:
            raise ImportError(
                f"{name} is now built with AddressSanitizer, which must start before Python does."
                "\nfix: Run the same command again.",
                name=name,
            )
        self._built = answer

    def _is_shadowed(self, name: str, path: Sequence[str] | None) -> bool:
        """Returns whether another copy of a module comes before the environment on Python's path.

        That one wins, as it does over any installed package. So a second checkout of the project
        never runs this one's code in silence.
        """
        from importlib.machinery import PathFinder

        site = os.path.dirname(__file__)
        if path is None:
            path = sys.path[: sys.path.index(site)] if site in sys.path else sys.path
        spec = PathFinder.find_spec(name, path)
        if not spec or not spec.origin:
            return False
        own = os.path.join(self._install["sources"], *name.split("."))
        found = os.path.dirname(spec.origin) if spec.submodule_search_locations else spec.origin
        return not (_is_same_file(found, own) or _is_same_file(found, own + ".py"))

    def _find_built(self, name: str) -> ModuleSpec | None:
        """Finds a module among the wheel's files."""
        from importlib.machinery import PathFinder, SourceFileLoader

        parts, folder, sources = name.split("."), self._built["folder"], self._install["sources"]
        spec = PathFinder.find_spec(name, [os.path.join(folder, *parts[:-1])])
        if not spec:
            return None
        if spec.submodule_search_locations is not None:
            # The sources come second, for the tests that lie in the package and not in the wheel.
            places = [os.path.join(folder, *parts), os.path.join(sources, *parts)]
            spec.submodule_search_locations = places
        if spec.origin and isinstance(spec.loader, SourceFileLoader):
            # Tracebacks and breakpoints get the path that the user edits. `__file__` and
            # importlib.resources stay among the wheel's files, where the generated ones lie too.
            source = os.path.join(sources, os.path.relpath(spec.origin, folder))
            if _is_same_file(source, spec.origin):
                vars(spec.loader)["get_code"] = SourceFileLoader(name, source).get_code
        return spec

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        modules = self._install["modules"]
        if name in modules and not self._is_shadowed(name, path):
            if not self._built:
                self._build(name)
            self._claimed.add(name)
        if any(f"{name}.".startswith(f"{module}.") for module in self._claimed):
            return self._find_built(name)
        if any(module.startswith(f"{name}.") for module in modules):
            # A namespace, which other distributions may share.
            from importlib.machinery import ModuleSpec, PathFinder

            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        return None


class _Refuser:
    """Comes last in a test of Bazel's, and says why a module that pip lists is not found."""

    def __init__(self, modules: list[str]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self._modules:
            raise ModuleNotFoundError(
                f"No module named {name!r}. It is installed in place, which Bazel's tests do not "
                "see.\nfix: Add its library to the test's `deps`. If it is another project's, "
                "install that project's wheel.",
                name=name,
            )


def start(install: dict[str, Any]) -> None:
    """Adds the hook to this process. Bazel's own tests import only what they depend on."""
    if "TEST_SRCDIR" in os.environ:
        sys.meta_path.append(_Refuser(install["modules"]))
        return
    if os.environ.get(_OFF):
        return
    launcher = os.path.join(install["folder"], "asan")
    if _PLAIN_PRELOAD not in os.environ and os.path.exists(launcher):
        _restart_under_sanitizer(launcher)
    sys.meta_path.insert(0, _Finder(install))
