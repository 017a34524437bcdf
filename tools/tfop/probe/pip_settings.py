"""Hands pip's index, proxy and certificates to uv, which reads none of pip's settings."""

from __future__ import annotations

import ast
import importlib.util
import os
import shutil
import sys

from tfop.errors import InputError
from tfop.util import process

# pip's option, the variable that says the same to uv, and what separates its values there.
_VARIABLES = [
    ("index-url", "UV_DEFAULT_INDEX", " "),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
    ("find-links", "UV_FIND_LINKS", ","),
    ("trusted-host", "UV_INSECURE_HOST", " "),
    ("cert", "SSL_CERT_FILE", " "),
    ("proxy", "ALL_PROXY", " "),
]


def _ask_pip() -> dict[str, str]:
    """Returns the options that `pip install` would take from its files and variables."""
    command = [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else ["pip"]
    listing = ""
    if command[0] == sys.executable or shutil.which("pip"):
        result = process.run([*command, "config", "list"], fix="Check that pip works.", timeout=120)
        if result.code:
            cause = f"pip cannot read its settings, which may name an index.{result.format_tail(4)}"
            raise InputError(cause, "Correct them, so that `pip config list` works.")
        listing = result.output
    pairs = (line.partition("=") for line in listing.splitlines())
    listed = {key: value for key, _, value in pairs}
    options = {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.")
        for key, value in listed.items()
        if key.startswith(section)
    }
    own = {name[4:]: value for name, value in os.environ.items() if name.startswith("PIP_")}
    return options | {name.lower().replace("_", "-"): value for name, value in own.items()}


def translate_for_uv() -> dict[str, str]:
    """Returns the environment in which uv installs as pip would. uv's own variables stay."""
    options = _ask_pip()
    if "UV_INDEX_URL" in os.environ:
        options.pop("index-url", None)
    variables = {
        variable: separator.join(options[option].split())
        for option, variable, separator in _VARIABLES
        if options.get(option)
    }
    if "UV_EXTRA_INDEX_URL" in variables:  # pip takes the best version of all indexes.
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    return variables | dict(os.environ)
