"""Environments for given TensorFlow releases, made with uv and kept in the user's cache."""

from __future__ import annotations

import importlib.util
import re
import shutil
import subprocess
import sys

from tfop import releases
from tfop.errors import InputError, TfopError
from tfop.provide import cache
from tfop.releases import Release
from tfop.util import locks
from tfop.util.progress import Progress, silent

# (last release, the Pythons that it has wheels for, what it needs but does not pin).
_NEEDS: list[tuple[Release, str, list[str]]] = [
    ((2, 1), "==3.7.*", ["protobuf<3.21"]),
    ((2, 4), ">=3.7,<3.9", ["protobuf<3.21"]),
    ((2, 7), ">=3.7,<3.10", ["protobuf<3.21", "numpy<1.24"]),
    ((2, 11), ">=3.7,<3.11", ["protobuf<3.21", "numpy<2"]),
    ((2, 15), ">=3.9,<3.12", ["numpy<2"]),
    ((2, 19), ">=3.9,<3.13", []),
    ((2, 22), ">=3.10,<3.14", []),
    ((99, 0), ">=3.11", []),
]


def parse(text: str) -> list[str]:
    """Returns the versions in a list such as `2.16,2.20`, oldest first."""
    versions = list(dict.fromkeys(re.split(r"[,;\s]+", text.strip(",; \t\r\n"))))
    for version in versions:
        if not re.fullmatch(r"\d{1,2}\.\d{1,3}(\.\d{1,3}(rc\d+)?)?", version):
            raise InputError(f"{version!r} is not a TensorFlow release.", "Write 2.16,2.20.")
        if releases.release(version) < releases.OLDEST_TENSORFLOW:
            raise InputError(f"TensorFlow {version} is too old.", "Name 1.15 or newer.")
    return sorted(versions, key=releases.release)


def _uv() -> list[str]:
    if importlib.util.find_spec("uv"):
        return [sys.executable, "-m", "uv"]
    if found := shutil.which("uv"):
        return [found]
    raise TfopError(
        "--tensorflow makes its environments with uv, which is not installed.",
        f"Run `{sys.executable} -m pip install uv`, or name environments with --python.",
    )


def provide(version: str, base_python: str | None = None, progress: Progress = silent) -> str:
    """Returns the interpreter of an environment with this TensorFlow, making it if need be."""
    folder = cache.folder() / f"tensorflow-{version}"
    python, done = folder / "bin/python", folder / cache.COMPLETE
    folder.mkdir(parents=True, exist_ok=True)
    with locks.locked(folder, progress):
        if done.exists() and python.exists():
            return str(python)
        pythons, extras = next(row[1:] for row in _NEEDS if releases.release(version) <= row[0])
        wanted = f"tensorflow=={version}" + (".*" if version.count(".") == 1 else "")
        steps = [
            ["venv", "--allow-existing", "--python", base_python or pythons, str(folder)],
            [
                "pip",
                "install",
                "--compile-bytecode",
                "--python",
                str(python),
                "pip",
                wanted,
                *extras,
            ],
        ]
        for step in steps:
            command = [*_uv(), "--quiet", *step]
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", cwd=folder
            )
            if result.returncode:
                raise TfopError(
                    f"uv could not make an environment with {wanted}:\n{result.stderr.strip()}",
                    "Mend that, or make one yourself and name it with --python.",
                )
        done.touch()
    return str(python)
