"""Brings an editable install up to date. Each first import waits for this, so it imports little.

Only Bazel knows whether anything must be built, so it runs every time.
"""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from tfop.develop.records import Install, LastBuild
from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.util import background, events, locks, marks, stored_json, terminal
from tfop.util.files import hash_files, read_if_present
from tfop.workspace import bazel_runner, runfiles, state, write

if TYPE_CHECKING:
    from tfop.formats import Manifest
    from tfop.probe.standby import Standby

_LAST_BUILD = "last_build.json"
_DELETE = "Delete it."


class Build(NamedTuple):
    """A good build of an op_wheel."""

    generated: Path  # The folder that configure wrote.
    runfiles: Path
    manifest: Manifest
    is_sanitized: bool = False

    @property
    def folder(self) -> Path:
        """Where the packages can be imported from."""
        return self.runfiles / self.manifest.strip_prefix.strip("/")

    def list_modules(self) -> list[str]:
        """Returns the names of the outermost packages, and of the modules that lie in none."""
        paths = [
            self.runfiles / name for name in self.manifest.files if not name.startswith("_solib")
        ]
        libraries = {self.runfiles / name for name in self.manifest.roles}
        files = [
            path.relative_to(self.folder)
            for path in paths
            if path.suffix in (".py", ".so") and path not in libraries
            if path.is_relative_to(self.folder)
        ]
        packages = {path.parent for path in files if path.name == "__init__.py"} - {Path()}
        modules = set()
        for path in files:
            above = [folder for folder in path.parents if folder in packages]
            modules.add(
                above[-1].parts if above else (*path.parts[:-1], path.name.partition(".")[0])
            )
        return sorted(
            ".".join(parts)
            for parts in modules - {("__init__",)}
            if all(map(str.isidentifier, parts))
        )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="surrogateescape")).hexdigest()


def _digest_configuration(install: Install, python: str, generated: str) -> str:
    root = Path(install.workspace)
    files = [root / "pyproject.toml", root / marks.FOLDER / "current" / state.CHOICES]
    files += [Path(generated, "current", state.FILE)]
    settings = [install.own_settings, install.all_settings]
    return _digest(settings, os.path.dirname(python), hash_files(files))


def _is_configured(install: Install, python: str, last: LastBuild) -> bool:
    if last.configured != _digest_configuration(install, python, last.generated):
        return False
    try:
        state.load(Path(last.generated)).require_fresh()
    except TfopError:  # tfop, TensorFlow or the compiler was upgraded.
        return False
    return True


def _configure(install: Install, python: str, last: LastBuild) -> LastBuild:
    from tfop.develop import configuring

    generated = str(configuring.configure(install, python))
    configured = _digest_configuration(install, python, generated)
    return dataclasses.replace(last, generated=generated, configured=configured)


def _run_bazel(install: Install, generated: Path) -> bazel_runner.Outcome:
    root, folder = Path(install.workspace), Path(install.folder)
    folder.mkdir(parents=True, exist_ok=True)
    options = [f"--config={name}" for name in install.configs]
    words = runfiles.format_command(install.label, folder, options)
    elsewhere = None if generated == root / marks.FOLDER else generated
    return bazel_runner.attempt(root, *words, elsewhere=elsewhere)


def _read_last_build(install: Install) -> LastBuild:
    path = Path(install.folder, _LAST_BUILD)
    text = read_if_present(path)
    return stored_json.parse(LastBuild, text, str(path), _DELETE) if text else LastBuild()


def _save(install: Install, last: LastBuild) -> None:
    write.replace_file(Path(install.folder, _LAST_BUILD), stored_json.serialize(last).encode())


def _build(
    install: Install, python: str, last: LastBuild, was_configured: bool
) -> tuple[Build, LastBuild]:
    background.import_module("tfop.wheel.checksums")
    outcome = _run_bazel(install, Path(last.generated))
    if outcome.code and was_configured:
        # Configure reads more than the digest covers, such as MODULE.bazel and Bazel's version.
        before = state.read_tree(Path(last.generated, "current"))
        last = _configure(install, python, last)
        if state.read_tree(Path(last.generated, "current")) != before:
            outcome = _run_bazel(install, Path(last.generated))
    if outcome.code:
        is_shown = events.LISTENER.get() is terminal.show
        raise bazel_runner.explain_failure("run", outcome.code, outcome.log, is_shown)
    folder, manifest = runfiles.locate(install.label, Path(install.folder))
    from tfop.wheel import checksums

    return Build(Path(last.generated), folder, checksums.read_manifest(folder / manifest)), last


@contextlib.contextmanager
def _prepare_check(
    target: TensorFlow, idle_seconds: float
) -> Iterator[Callable[[], Standby | None]]:
    """Starts TensorFlow for the check of the libraries, once Bazel seems to be building some.

    Bazel says so only a second later, so this goes by the time. A wrong guess costs only CPU.
    Yields a function that returns this process, if there is one.
    """
    started: list[Standby] = []

    def start() -> None:
        from tfop.probe import load_test, standby

        launch = load_test.describe_launch(target, quick=True, lists=True)
        with contextlib.suppress(TfopError, OSError):  # The check itself will say so.
            started.append(stack.enter_context(standby.keep_one(launch)))
        background.start(open_tensorflow)

    def open_tensorflow() -> None:
        from tfop.develop import built_libraries

        built_libraries.prepare(target)

    def take() -> Standby | None:
        timer.cancel()
        timer.join()
        return started[0] if started else None

    with contextlib.ExitStack() as stack:
        timer = threading.Timer(1.3 * idle_seconds, start)
        timer.start()
        try:
            yield take
        finally:
            take()


def rebuild(
    install: Install,
    python: str,
    on_start: Callable[[TensorFlow], None] = lambda _: None,
    on_change: Callable[[], None] = lambda: None,
) -> Build:
    """Builds the project for the TensorFlow of `python`, which `on_start` gets before Bazel runs.

    If a library changed, it calls `on_change`, and then checks the libraries.
    """
    root = Path(install.workspace)
    if not root.is_dir():
        raise TfopError(
            f"It was installed from {root}, which is gone.",
            "Run `tfop develop` in the project's new folder, or uninstall it with pip.",
        )
    if os.path.isfile(install.bazel) and not os.environ.get("TFOP_BAZEL"):
        os.environ["TFOP_BAZEL"] = install.bazel
    with locks.lock_folder(root), contextlib.ExitStack() as stack:
        last = _read_last_build(install)
        was_configured = _is_configured(install, python, last)
        if not was_configured:
            last = _configure(install, python, last)
            _save(install, last)
        target = state.load(Path(last.generated)).tensorflow
        on_start(target)
        take_standby = stack.enter_context(_prepare_check(target, last.idle_seconds))
        began = time.monotonic()
        build, last = _build(install, python, last, was_configured)
        digests = build.manifest.digests
        binaries = {
            name: digests[name] for name in digests if ".so" in PurePosixPath(name).suffixes
        }
        libraries = _digest(build.manifest.build_id, binaries, build.manifest.roles)
        if libraries != last.libraries or not all(map(os.path.isfile, last.stubs)):
            from tfop.develop import built_libraries

            on_change()
            last = built_libraries.check_and_describe(install, build, last, take_standby())
            last = dataclasses.replace(last, libraries=libraries)
        else:  # One slow run, as when Bazel's server starts, must not count for much.
            seconds = min(time.monotonic() - began, 1.2 * last.idle_seconds)
            last = dataclasses.replace(last, idle_seconds=seconds)
        _save(install, last)
    return build._replace(is_sanitized=last.is_sanitized)
