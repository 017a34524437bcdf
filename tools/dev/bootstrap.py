"""Makes .venv, with tfop, TensorFlow and bin/bazel.

Usage: bootstrap.py [TENSORFLOW_REQUIREMENT | --tools-only]

With --tools-only it leaves out TensorFlow and Bazel, which the unit tests do not need.
It runs before anything is installed, and on any Python, so it needs only the standard library.
"""

from __future__ import annotations

import re
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOCK = ROOT / "requirements.lock"
TENSORFLOW = "tensorflow==2.22.*"
EXTRAS = ["dev", "hermetic"]
PYTHONS_LINE = "# Pythons: "  # In the lock, it starts the list of those that it was tried on.

_VENV = ROOT / ".venv"
_PYTHON = str(_VENV / "bin/python")
_UV_INSTALL = [_PYTHON, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
_OTHER_TENSORFLOW = _VENV / "tensorflow.txt"  # Its requirement, if .venv has not the default one.


def _run(*command: str) -> None:
    if subprocess.call(command, cwd=ROOT):
        sys.exit("error: .venv could not be set up.\nfix: Correct what is reported above.")


def read_pythons() -> list[str]:
    return LOCK.read_text().partition(PYTHONS_LINE)[2].partition("\n")[0].split()


def _require_locked_python(is_kept: bool) -> None:
    """Stops unless the lock serves the Python of the .venv that is kept, or else this one."""
    pythons, version = read_pythons(), "{}.{}".format(*sys.version_info)
    if is_kept:
        version = re.findall(r"(?m)^version\w* = (\d+\.\d+)", (_VENV / "pyvenv.cfg").read_text())[0]
    if version not in pythons:
        subject, first_step = (".venv has", "Delete .venv. ") if is_kept else ("This is", "")
        sys.exit(
            f"error: {subject} Python {version}, and {TENSORFLOW} has wheels only for "
            f"{pythons[0]} to {pythons[-1]}.\n"
            f"fix: {first_step}Name one of those, as in `make PYTHON=python{pythons[-1]}`."
        )


def _install_uv(requirement: str) -> None:
    if not (_VENV / "bin/uv").exists():
        _run(_PYTHON, "-m", "pip", "install", "--quiet", requirement)


def _install_locked(is_tools_only: bool) -> None:
    _install_uv(re.findall(r"(?m)^uv==\S+", LOCK.read_text())[0])
    if is_tools_only:
        tools = ["--requirement", "pyproject.toml", *(f"--extra={name}" for name in EXTRAS)]
        _run(*_UV_INSTALL, *tools, "--constraint", str(LOCK))
    else:
        _run(*_UV_INSTALL, "--requirement", str(LOCK))
    # An isolated build would take the newest hatchling, and not the lock's.
    _run(*_UV_INSTALL, "--no-deps", "--no-build-isolation", "--editable", str(ROOT))


def _install_with(tensorflow: str) -> None:
    """Installs without the lock, whose versions suit only the default TensorFlow."""
    _install_uv("uv")
    _run(*_UV_INSTALL, "--editable", f"{ROOT}[{','.join(EXTRAS)}]")
    if not _OTHER_TENSORFLOW.read_text():
        _run(_PYTHON, str(ROOT / "tools/dev/other_tensorflow.py"), tensorflow)
        _OTHER_TENSORFLOW.write_text(tensorflow)


def main(tensorflow: str, is_tools_only: bool) -> None:
    # Another TensorFlow gets a new .venv: its distribution may have another name, and would then
    # be installed over the files of the last one.
    present = _OTHER_TENSORFLOW.read_text() if _OTHER_TENSORFLOW.exists() else TENSORFLOW
    is_kept = (_VENV / "bin/pip").exists() and Path(_PYTHON).exists() and present == tensorflow
    if tensorflow == TENSORFLOW:
        _require_locked_python(is_kept)
    if not is_kept:
        venv.create(_VENV, clear=True, symlinks=True, with_pip=True)
    if tensorflow == TENSORFLOW:
        _install_locked(is_tools_only)
    else:
        _OTHER_TENSORFLOW.touch()  # It stays empty until that TensorFlow works.
        _install_with(tensorflow)
    if not is_tools_only:
        _run(_PYTHON, str(ROOT / "tools/dev/provide.py"))


if __name__ == "__main__":
    if sys.argv[1:] == ["--tools-only"]:
        main(TENSORFLOW, is_tools_only=True)
    else:
        main("".join(sys.argv[1:]) or TENSORFLOW, is_tools_only=False)
