"""Asks the package index, through uv, which wheels it has now and which it had on some day."""

from __future__ import annotations

import importlib.util
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

from tfop.errors import TfopError
from tfop.platforms import Platform
from tfop.probe import pip_settings
from tfop.util import process, textfiles

UV = "uv>=0.9"  # It must write pylock.toml, and take a date for each package.
_MINORS = range(7, 25)  # Of Python 3. uv answers for each from one cached page, in milliseconds.
_NO_SOLUTION = 1  # uv's exit code if the index answered, and has nothing that fits.
_GRACE = timedelta(days=1)  # For the packages that are released together with TensorFlow.
_STEP = timedelta(days=90)


class Package(NamedTuple):
    version: str
    uploaded: datetime | None  # A private index may not say.


class Resolution(NamedTuple):
    packages: dict[str, Package]  # Empty if uv failed.
    result: process.Result


class Offer(NamedTuple):
    """The newest version that fits a requirement."""

    version: str
    minors: list[int]  # The versions of Python 3 that it has wheels for, from the oldest.


class Dated(NamedTuple):
    """TensorFlow's dependencies as of the day of its release."""

    day: str
    versions: dict[str, str]
    others: dict[str, str]  # The versions of all other packages of that resolution.

    @property
    def pins(self) -> list[str]:
        return [f"{name}=={version}" for name, version in self.versions.items()]


def find_uv() -> list[str]:
    """Returns the command for the uv in tfop's own environment, or else for the one on PATH."""
    return [sys.executable, "-m", "uv"] if importlib.util.find_spec("uv") else ["uv"]


def anchor_path(requirement: str) -> str:
    """Makes a requirement absolute if it is a path, since uv runs in another folder."""
    is_path = os.sep in requirement or requirement.endswith(".whl")
    return os.path.abspath(requirement) if is_path and os.path.exists(requirement) else requirement


def _format_limits(limits: Mapping[str, datetime]) -> list[str]:
    return [f"--exclude-newer-package={name}={end.isoformat()}" for name, end in limits.items()]


class Index:
    """The index that pip would use, as one interpreter sees it."""

    def __init__(
        self,
        python: str = sys.executable,
        platform: Platform | None = None,
        *,
        options: Sequence[str] = (),
        uv: Sequence[str] = (),
    ) -> None:
        """With a `platform`, the packages are that one's. `options` are for every resolution."""
        self.python, self._uv = python, list(uv or find_uv())
        self._variables, of_pip = pip_settings.translate_for_uv()
        self._options = ["--python", python, *of_pip, *options]
        if platform:
            self._options += ["--python-platform", platform.uv_name, "--only-binary=:all:"]
            self._variables["MACOSX_DEPLOYMENT_TARGET"] = "15.0"
        has_own_cache = {"UV_CACHE_DIR", "XDG_CACHE_HOME"} & os.environ.keys()
        if not has_own_cache and not os.access(Path.home(), os.W_OK):
            self._uv.append("--no-cache")

    def run_uv(self, *arguments: str) -> process.Result:
        fix = (
            "--tensorflow and --target install TensorFlow with uv. Install it with "
            f"`{sys.executable} -m pip install '{UV}'`."
        )
        # It runs in the root folder, so that no project's settings for uv apply.
        result = process.run(
            [*self._uv, *arguments],
            fix=fix,
            timeout=86400,  # Downloads may take hours.
            env=self._variables,
            cwd=Path(sys.executable).anchor,
        )
        if result.code and "Usage: uv" in result.output:
            raise TfopError(f"This uv does not know tfop's options.{result.format_tail()}", fix)
        return result

    def install(self, *arguments: str) -> process.Result:
        return self.run_uv("--quiet", "pip", "install", *self._options, *arguments)

    def resolve(self, requirements: Sequence[str], *options: str) -> Resolution:
        """Returns the newest packages that meet the requirements. It installs nothing."""
        with tempfile.TemporaryDirectory() as scratch:
            wanted, lock = Path(scratch, "requirements.in"), Path(scratch, "pylock.toml")
            wanted.write_text("\n".join(requirements), encoding="utf-8")
            command = ["--quiet", "pip", "compile", str(wanted), "--output-file", str(lock)]
            result = self.run_uv(*command, *self._options, *options)
            listed = [] if result.code else textfiles.read_toml(lock).get("packages", [])
        packages = {}
        for entry in listed:
            times = [wheel.get("upload-time") for wheel in entry.get("wheels", [])]
            uploaded = max(filter(None, times), default=None)
            packages[entry["name"]] = Package(entry.get("version", ""), uploaded)
        return Resolution(packages, result)

    def find_offer(self, requirement: str, minors: Sequence[int] = _MINORS) -> Offer | None:
        """Returns the newest version that has a wheel for any of these Pythons, if there is one."""
        from packaging.version import Version

        versions: dict[int, str] = {}
        for minor in minors:
            options = ["--no-deps", "--only-binary=:all:", f"--python-version=3.{minor}"]
            packages, result = self.resolve([requirement], *options)
            if result.code not in (0, _NO_SOLUTION):
                raise TfopError(
                    f"uv could not look {requirement} up in the index:{result.format_tail(12)}",
                    "Fix what uv reports, or make an environment and name it with --python.",
                )
            if packages:
                versions[minor] = next(iter(packages.values())).version
        if not versions:
            return None
        newest = max(versions.values(), key=Version)
        return Offer(newest, [minor for minor, version in versions.items() if version == newest])

    def resolve_as_of_release(self, tensorflow: str, others: Sequence[str] = ()) -> Dated | None:
        """Returns the dependencies that the requirement `tensorflow` had when it was released.

        The `others` are installed beside it, and may be of any age. If one of them needs a later
        version of a dependency, that dependency alone gets the earliest date that serves.
        It returns None if the index cannot be reached, or gives no upload time.
        """
        alone = self.resolve([tensorflow], "--no-deps").packages
        if not alone:
            return None
        name, (version, uploaded) = next(iter(alone.items()))
        wanted = [tensorflow, f"{name}=={version}", *others]
        if not uploaded or not self.resolve(wanted).packages:
            return None
        released = uploaded + _GRACE

        def fits(limits: Mapping[str, datetime]) -> bool:
            return bool(self.resolve(wanted, *_format_limits(limits)).packages)

        def add_limits(names: list[str], limits: dict[str, datetime]) -> dict[str, datetime]:
            """Limits all `names` at once, and halves the list where that is in conflict."""
            tried = limits | dict.fromkeys(names, released)
            if fits(tried) or not names:
                return tried
            if half := len(names) // 2:
                return add_limits(names[half:], add_limits(names[:half], limits))
            steps = (datetime.now(timezone.utc) - released) // _STEP
            later = (limits | {names[0]: released + _STEP * (step + 1)} for step in range(steps))
            return next(filter(fits, later), limits)

        # The dependencies' own dependencies have changed since, so both sets count.
        then = self.resolve([tensorflow], f"--exclude-newer={released.isoformat()}").packages
        names = sorted({*then, *self.resolve([tensorflow]).packages} - {name})
        packages = self.resolve(wanted, *_format_limits(add_limits(names, {}))).packages
        rest = {name: package.version for name, package in packages.items()}
        versions = {name: rest.pop(name) for name in names if name in rest}
        return Dated(uploaded.date().isoformat(), versions, rest) if packages else None
