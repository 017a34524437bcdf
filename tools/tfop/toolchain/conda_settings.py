"""Reads the settings of the user's conda, mamba or micromamba.

Each of them is asked which files it reads, since their search paths are long, and differ between
them and between their releases. They are not asked for the values: they print those with each
token masked, and a private mirror needs its token.
"""

from __future__ import annotations

import functools
import os
import re
import shutil
from pathlib import Path
from typing import Any

from tfop.errors import InputError, TfopError
from tfop.util import events, process, textfiles

_FIX = "Repair that program, or name your mirror in ~/.condarc or in TFOP_CONDA_FORGE."


def _find_program(variable: str, *names: str) -> str | None:
    """Returns a program's path. An initialised shell has it in `variable`, and not on PATH."""
    for name in (os.environ.get(variable, ""), *names):
        if path := shutil.which(name):
            return path
    return None


def _ask(program: str, *question: str) -> str:
    plain = {"CONDA_JSON": "false", "MAMBA_JSON": "false"}  # Whatever the settings prefer.
    result = process.run([program, *question], fix=_FIX, env=os.environ | plain)
    if result.code:
        # Its output is left out, since that may quote a setting with a password.
        raise TfopError(f"`{program} {' '.join(question)}` fails.", _FIX)
    return result.output


def _ask_conda(program: str) -> list[Path]:
    # Only the plain answer has the files in the order that conda reads them in: --json sorts them.
    output = _ask(program, "config", "--show-sources")
    return list(map(Path, re.findall(r"(?m)^==> (/.*) <==$", output)))


def _ask_mamba(program: str) -> list[Path]:
    lines = _ask(program, "config", "sources").splitlines()  # The file that wins comes first.
    # mamba passes over a file that it cannot parse. That may name a mirror, so it must be reported.
    names = [line.removesuffix(" (invalid)") for line in reversed(lines)]
    return [Path(name).expanduser() for name in names if name.startswith(("/", "~/"))]


def _list_files() -> list[Path]:
    """Returns the files of settings. Each overrides those before it."""
    programs = [
        (_find_program("CONDA_EXE", "conda"), _ask_conda),
        # Both are asked, because conda leaves out a file that has only mamba's settings.
        (_find_program("MAMBA_EXE", "micromamba", "mamba"), _ask_mamba),
    ]
    files: list[Path] = []
    failures = []
    for program, ask in programs:
        try:
            listed = ask(program) if program else []
        except TfopError as error:
            failures.append(error.cause)
        else:
            files = [file for file in files if file not in listed] + listed
    # One answer is enough. mamba 1 lacks this command, but always comes with a conda.
    if failures and not files:
        cause = f"{failures[0]} So tfop may miss a mirror in its settings."
        events.report("warning", f"{cause} {_FIX}")
    # The user's own files count even where no conda is installed.
    named = filter(None, map(os.environ.get, ["CONDARC", "MAMBARC"]))
    own = [Path.home() / ".condarc", Path.home() / ".mambarc", *map(Path, named)]
    unlisted = [file for file in dict.fromkeys(own) if file not in files]
    return [file for file in [*unlisted, *files] if os.path.isfile(file)]


def _read_file(path: Path) -> dict[str, Any]:
    import yaml  # It comes with the `hermetic` extra.

    try:
        settings = yaml.safe_load(textfiles.read_text(path)) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}", "Correct that line.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings.", "Write lines such as `channel_alias: URL`.")
    return settings


def _merge(earlier: Any, later: Any) -> Any:
    """Merges the values of two files as conda does: by key, with the later one's items first."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merge(earlier.get(key), value) for key, value in later.items()}
    if isinstance(earlier, list) and isinstance(later, list):
        return later + earlier
    return earlier if later is None else later


def read() -> dict[str, Any]:
    """Returns the settings as they are written, with any `${VARIABLE}` still in them.

    It may take a second, so it is only for when something is to be fetched.
    """
    settings: dict[str, Any] = functools.reduce(_merge, map(_read_file, _list_files()), {})
    for key in ("channel_alias", "ssl_verify"):
        settings[key] = os.environ.get(f"CONDA_{key.upper()}") or settings.get(key)
    return settings
