"""Writes an sdist, once Bazel finds the same build in it as in the project."""

from __future__ import annotations

import contextlib
import dataclasses
import filecmp
import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.probe import cores
from tfop.project import git_files, metadata
from tfop.sdist import analysis, bazel_options, members, tarball
from tfop.settings import Settings
from tfop.util import events, locks, marks
from tfop.wheel import archive
from tfop.workspace import choices


def _pack_whole_clone(
    root: Path, tracked: set[str] | None, scratch: Path, obstacle: TfopError
) -> Path:
    """Packs a project that Bazel cannot be asked about, if the sdist would lack none of its files.

    The build is then the same whatever it reads, as in a fresh clone.
    """
    cause = (
        f"Bazel cannot check the sdist, since the project cannot be configured. {obstacle.cause}"
    )
    if tracked is None:
        raise TfopError(cause, f"{obstacle.fix} Or track the project with git.")
    names = members.select(root, tracked, None)
    if others := list(itertools.islice(members.list_left_out(root, names), 5)):
        raise TfopError(
            f"{cause}\nThe sdist would lack {', '.join(others)}, which the build may need.",
            f"{obstacle.fix} Or build the sdist in a fresh clone.",
        )
    bazel_options.collect(root, root / marks.FOLDER, Path.is_file)  # It refuses outside imports.
    return tarball.pack(root, names, scratch)


def _explain_difference(root: Path, cause: str, lacking: list[str], is_in_git: bool) -> TfopError:
    """Adds a fix. `lacking` has the files that Bazel read in the project and the sdist lacks."""
    if outward := [name for name in lacking if members.leads_out(root, name)]:
        cause += f"\nThe build reads {outward[0]}, a link that leads out of the project."
        return InputError(cause, "Put a copy in its place, or make it a git submodule.")
    if lacking:
        cause += f"\nThe build reads {', '.join(lacking[:5])}, which git does not track."
        fix = f"{members.suggest_adding(root, lacking)} Personal options belong in a `try-import`."
        return InputError(cause, fix)
    advice = "`git add` it" if is_in_git else "track the project with git"
    return InputError(
        cause,
        f"If the build takes a file of the project that Bazel does not see it read, {advice}. Move "
        "what it takes from outside into the project, and keep each `glob` off PKG-INFO and "
        f"{tarball.CARRIED}, which only the sdist has.",
    )


def _change(request: choices.Resolved, **changes: Any) -> choices.Resolved:
    return request._replace(settings=dataclasses.replace(request.settings, **changes))


class _Places(NamedTuple):
    """The folders of one check. Their paths must not count when builds are compared."""

    server: Path
    second_server: Path
    root: Path
    unpacked: Path


class _Forecast(NamedTuple):
    """The sdist that git's files alone would give, and a function that waits for its build."""

    sdist: Path
    wait: Callable[[], analysis.Build]

    def confirms(self, sdist: Path, own: analysis.Build) -> bool:
        """Returns whether it is this very sdist, and has the project's build.

        A difference proves nothing: a repository rule may put its server's folder into a file.
        """
        with contextlib.suppress(TfopError):
            is_same = filecmp.cmp(self.sdist, sdist, shallow=False)
            return is_same and not analysis.find_difference(own, self.wait())
        return False


def _unpack(sdist: Path, places: _Places) -> None:
    shutil.rmtree(places.unpacked, ignore_errors=True)
    tarball.unpack(sdist, sdist.parent / "top").rename(places.unpacked)


def _start_on_unpacked(
    names: list[str], flags: Settings, request: choices.Resolved, places: _Places, server: Path
) -> contextlib.AbstractContextManager[Callable[[], analysis.Build]]:
    # The tools stay this machine's, and the sdist itself says what to build.
    target = choices.resolve(flags, places.unpacked).settings.wheel_target
    published = {places.unpacked / name for name in names}
    request = _change(request, wheel_target=target)
    return analysis.start(places.unpacked, request, server, places, published.__contains__)


@contextlib.contextmanager
def _start_forecast(
    tracked: set[str] | None, flags: Settings, request: choices.Resolved, places: _Places
) -> Iterator[_Forecast | None]:
    """Has a second server analyse the likely sdist, while the first tells what it must hold."""
    with contextlib.ExitStack() as stack:
        forecast = None
        if tracked is not None and cores.count_cores() > 1:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            with contextlib.suppress(TfopError):
                with events.send_to(lambda event: None):  # The real packing says all this again.
                    names = members.select(places.root, tracked, None)
                    sdist = tarball.pack(places.root, names, folder)
                _unpack(sdist, places)
                started = _start_on_unpacked(names, flags, request, places, places.second_server)
                forecast = _Forecast(sdist, stack.enter_context(started))
        yield forecast


def _pack_and_check(root: Path, flags: Settings, scratch: Path) -> Path:
    tracked = set(git_files.list_tracked(root)) if git_files.is_in_git(root) else None
    # Any TensorFlow will do, so a remembered one holds. A build for Serving has no wheel.
    request = _change(choices.resolve(flags, root), for_tf_serving=None)
    places = _Places(scratch / "bazel-1", scratch / "bazel-2", root, scratch / "unpacked")
    published = {root / name for name in tracked or ()}

    events.report("log", "Asking Bazel what the project builds")
    with _start_forecast(tracked, flags, request, places) as forecast:
        try:
            with analysis.start(
                root, request, places.server, places, published.__contains__
            ) as wait:
                own = wait()
        except analysis.UnconfiguredError as error:
            return _pack_whole_clone(root, tracked, scratch, error)
        except InputError:
            raise
        except TfopError as error:
            fix = "The options in ~/.bazelrc and in an untracked `try-import` do not count."
            cause = f"Bazel cannot analyse the project. {error.cause}"
            raise TfopError(cause, f"{error.fix} {fix}") from None
        names = members.select(root, tracked, own)
        sdist = tarball.pack(root, names, scratch)
        if forecast and forecast.confirms(sdist, own):
            return sdist

    events.report("log", "Asking Bazel what the sdist builds")
    _unpack(sdist, places)
    try:
        with _start_on_unpacked(names, flags, request, places, places.server) as wait:
            packed = wait()
    except TfopError as error:
        cause = f"The sdist could not be built. {error.cause}".replace(f"{places.unpacked}/", "")
    else:
        if not (difference := analysis.find_difference(own, packed)):
            return sdist
        cause = f"The sdist would not give the same build as the project: {difference}."
    lacking = members.list_unpacked_definitions(root, own, names)
    raise _explain_difference(root, cause, lacking, is_in_git=tracked is not None)


@translate_os_errors()
def build(root: Path, folder: Path, flags: Settings) -> Path:
    """Writes the sdist of the project at `root` into `folder`."""
    metadata.warn_of_static_dependencies(root / "pyproject.toml")
    metadata.read(root / "pyproject.toml")  # Its faults are found sooner than Bazel starts.
    with tempfile.TemporaryDirectory() as scratch, locks.lock_folder(root):
        return archive.deliver(_pack_and_check(root, flags, Path(scratch).resolve()), folder)
