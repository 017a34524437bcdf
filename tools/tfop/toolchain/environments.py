"""Installs a TensorFlow release with uv, for this machine or another, into the cache."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tfop import releases
from tfop.errors import InputError, TfopError
from tfop.platforms import Platform
from tfop.releases import Release
from tfop.toolchain import conda, pip_settings, user_cache
from tfop.util import events, locks, process

# Each row covers the TensorFlow releases up to its first field. It gives the first and last minor
# version of Python 3 that have wheels, and the limits that those releases need but do not declare.
_NEEDS: list[tuple[Release, int, int, list[str]]] = [
    ((2, 1), 7, 7, ["protobuf<3.21"]),
    ((2, 4), 7, 8, ["protobuf<3.21"]),
    ((2, 7), 7, 9, ["protobuf<3.21", "numpy<1.24"]),
    ((2, 11), 7, 10, ["protobuf<3.21", "numpy<2"]),
    ((2, 15), 9, 11, ["numpy<2"]),
    ((2, 17), 9, 12, ["keras<3.16"]),  # A newer Keras cannot save a model with their NumPy 1.
    ((2, 19), 9, 12, []),
    ((2, 22), 10, 13, []),
    ((99, 0), 11, 13, []),
]


def parse_versions(text: str) -> list[str]:
    """Returns the versions in a list such as `2.16,2.20`, oldest first."""
    versions = list(dict.fromkeys(re.split(r"[,;\s]+", text.strip(",; \t\r\n"))))
    for version in versions:
        if not re.fullmatch(r"\d{1,2}\.\d{1,3}(\.\d{1,3}(rc\d+)?)?", version):
            raise InputError(f"{version!r} is not a TensorFlow release.", "Write, say, 2.16,2.20.")
        if releases.parse_release(version) < releases.OLDEST_TENSORFLOW:
            raise InputError(f"TensorFlow {version} is too old.", "Name 1.15 or newer.")
    return sorted(versions, key=releases.parse_release)


def _look_up_needs(version: str) -> tuple[int, int, list[str]]:
    return next(row[1:] for row in _NEEDS if releases.parse_release(version) <= row[0])


def format_requirement(version: str) -> str:
    return f"tensorflow=={version}" + (".*" if version.count(".") == 1 else "")


def _run_uv(*arguments: str, variables: dict[str, str] | None = None) -> process.Result:
    """Runs uv: the one in tfop's own environment, or else the one on PATH."""
    uv = [sys.executable, "-m", "uv"] if importlib.util.find_spec("uv") else ["uv"]
    fix = (
        "--tensorflow and --target install TensorFlow with uv. Install it with "
        f"`{sys.executable} -m pip install uv`."
    )
    has_own_cache = {"UV_CACHE_DIR", "XDG_CACHE_HOME"} & os.environ.keys()
    uv += [] if has_own_cache or os.access(Path.home(), os.W_OK) else ["--no-cache"]
    # It runs in the cache, so that no project's settings for uv apply. Downloads may take hours.
    cache = str(user_cache.locate())
    return process.run([*uv, *arguments], fix=fix, timeout=86400, env=variables, cwd=cache)


def locate_interpreter(environment: Path) -> Path:
    """Returns the Python of a virtual environment."""
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _find_python(version: str, first: int, last: int) -> str:
    """Returns a Python from 3.`first` to 3.`last`: the machine's, conda-forge's or uv's."""
    result = _run_uv("python", "find", "--system", "--no-project", f">=3.{first},<3.{last + 1}")
    if not result.code:
        return result.output.strip().splitlines()[-1]  # Any warnings come first.
    try:
        bundle = conda.Bundle(f"python-3.{last}", [f"python 3.{last}.*", "pip"])
        return str(conda.install(bundle) / ("python.exe" if os.name == "nt" else "bin/python"))
    except TfopError as error:
        if not _run_uv("python", "install", "--no-bin", f"3.{last}").code:
            return f"3.{last}"
        span = f"3.{last}" if first == last else f"3.{first} to 3.{last}"
        raise TfopError(
            f"TensorFlow {version} needs Python {span}. This machine has none, uv cannot "
            f"download one, and fetching one from conda-forge failed too: {error.cause}",
            f"{error.fix}\n  Or install such a Python yourself, and put it on PATH.",
        ) from None


@user_cache.explain_write_errors()
def fetch(version: str, base_python: str | None = None, requirements: Sequence[str] = ()) -> str:
    """Returns the interpreter of an environment with this TensorFlow, which it makes if need be.

    Each set of other `requirements` has an environment of its own.
    """
    digest = hashlib.sha256(repr(sorted(requirements)).encode()).hexdigest()[:8]
    folder = user_cache.locate() / f"tensorflow-{version}{f'-{digest}' if requirements else ''}"
    python, complete_mark = locate_interpreter(folder), folder / user_cache.COMPLETE
    folder.mkdir(parents=True, exist_ok=True)
    with locks.lock_folder(folder):
        if complete_mark.exists() and python.exists():
            return str(python)
        first, last, limits = _look_up_needs(version)
        requirement = format_requirement(version)
        base_python = base_python or _find_python(version, first, last)
        packages = ["pip", requirement, *limits, *requirements]
        variables = pip_settings.translate_for_uv()
        for step in (
            ["venv", "--allow-existing", "--python", base_python, str(folder)],
            ["pip", "install", "--compile-bytecode", "--python", str(python), *packages],
        ):
            result = _run_uv("--quiet", *step, variables=variables)
            if result.code:
                raise TfopError(
                    f"uv could not make an environment with {requirement}:{result.format_tail(30)}",
                    "Fix what uv reports, or make an environment and name it with --python.",
                )
        complete_mark.touch()
    return str(python)


def choose_emulated_python(version: str) -> str:
    """Returns the version of Python for which a release is installed for another platform."""
    return f"3.{min(_look_up_needs(version)[1], 11)}"


def install_for(
    platform: Platform, version: str, site: Path, requirements: Sequence[str]
) -> process.Result:
    """Installs another platform's packages, for the Python of this TensorFlow, into `site`."""
    minor = int(choose_emulated_python(version).partition(".")[2])
    options = ["--python-platform", platform.uv_name, "--only-binary=:all:", "--target", str(site)]
    options += ["--python", _find_python(version, minor, minor)]
    # Bytecode is the same on all platforms, and an emulator would take minutes to make it.
    options += ["--compile-bytecode"] if platform.emulator else []
    variables = pip_settings.translate_for_uv() | {"MACOSX_DEPLOYMENT_TARGET": "15.0"}
    return _run_uv("--quiet", "pip", "install", *options, *requirements, variables=variables)


def require_release(platform: Platform, version: str) -> None:
    if releases.parse_release(version) < platform.oldest_tensorflow:
        oldest = releases.format_release(platform.oldest_tensorflow)
        raise InputError(
            f"For {platform.name}, tfop needs TensorFlow {oldest} or newer, and this is {version}.",
            f"Name only releases from {oldest} on with --tensorflow.",
        )


def list_requirements(version: str) -> list[str]:
    """Returns what installs a working TensorFlow of this version."""
    return [format_requirement(version), *_look_up_needs(version)[2]]


@user_cache.explain_write_errors()
def fetch_for(platform: Platform, version: str, may_fetch: bool = True) -> Path:
    """Returns a folder with the packages of this TensorFlow for another platform."""
    require_release(platform, version)
    folder = user_cache.locate() / f"tensorflow-{version}-{platform.name}"
    site, complete_mark = folder / "site-packages", folder / user_cache.COMPLETE
    if complete_mark.exists():
        return site
    if not may_fetch:
        raise TfopError(
            f"The cache does not hold TensorFlow {version} for {platform.name} yet, and this "
            "command fetches nothing.",
            f"Run `tfop configure --target {platform.name}` once.",
        )
    folder.mkdir(parents=True, exist_ok=True)
    with locks.lock_folder(folder):
        if not complete_mark.exists():
            events.report("log", f"Fetching TensorFlow {version} for {platform.name} into {folder}")
            shutil.rmtree(site, ignore_errors=True)  # What an interrupted run left.
            result = install_for(platform, version, site, list_requirements(version))
            if result.code:
                raise TfopError(
                    f"uv could not install TensorFlow {version} for {platform.name}:"
                    + result.format_tail(30),
                    "Fix what uv reports, or name another release with --tensorflow.",
                )
            complete_mark.touch()
    return site
