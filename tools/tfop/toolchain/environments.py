"""Makes a Python environment for a TensorFlow release with uv, and keeps it in the cache."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tfop import releases
from tfop.errors import InputError, TfopError
from tfop.releases import Release
from tfop.toolchain import conda, pip_settings, user_cache
from tfop.util import locks, process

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


def format_requirement(version: str) -> str:
    return f"tensorflow=={version}" + (".*" if version.count(".") == 1 else "")


def _run_uv(*arguments: str, variables: dict[str, str] | None = None) -> process.Result:
    """Runs uv: the one in tfop's own environment, or else the one on PATH."""
    uv = [sys.executable, "-m", "uv"] if importlib.util.find_spec("uv") else ["uv"]
    fix = (
        "--tensorflow makes its environments with uv. Install it with "
        f"`{sys.executable} -m pip install uv`, or name environments with --python."
    )
    has_own_cache = {"UV_CACHE_DIR", "XDG_CACHE_HOME"} & os.environ.keys()
    uv += [] if has_own_cache or os.access(Path.home(), os.W_OK) else ["--no-cache"]
    # It runs in the cache, so that no project's settings for uv apply. Downloads may take hours.
    cache = str(user_cache.locate())
    return process.run([*uv, *arguments], fix=fix, timeout=86400, env=variables, cwd=cache)


def _find_python(version: str, first: int, last: int) -> str:
    """Returns a Python from 3.`first` to 3.`last`: the machine's, conda-forge's or uv's."""
    result = _run_uv("python", "find", "--system", "--no-project", f">=3.{first},<3.{last + 1}")
    if not result.code:
        return result.output.strip().splitlines()[-1]  # Any warnings come first.
    try:
        bundle = conda.Bundle(f"python-3.{last}", [f"python 3.{last}.*", "pip"])
        return str(conda.install(bundle) / "bin/python")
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
    python, complete_mark = folder / "bin/python", folder / user_cache.COMPLETE
    folder.mkdir(parents=True, exist_ok=True)
    with locks.lock_folder(folder):
        if complete_mark.exists() and python.exists():
            return str(python)
        release = releases.parse_release(version)
        first, last, limits = next(row[1:] for row in _NEEDS if release <= row[0])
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
