"""Hands pip's index, proxy and certificates to uv, which reads none of pip's settings."""

from __future__ import annotations

import ast
import importlib.util
import os
import shutil
import sys
from typing import NamedTuple

from tfop.errors import InputError
from tfop.util import process

# pip's option, the variable that says the same to uv, and what separates its values there.
# One without a separator is a path.
_VARIABLES = [
    ("index-url", "UV_DEFAULT_INDEX", " "),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
    ("find-links", "UV_FIND_LINKS", ","),
    ("trusted-host", "UV_INSECURE_HOST", " "),
    ("cert", "SSL_CERT_FILE", ""),
    ("client-cert", "SSL_CLIENT_CERT", ""),
    ("proxy", "ALL_PROXY", " "),
]
_YES = {"1", "on", "t", "true", "y", "yes"}  # pip's words for it.


class UvSettings(NamedTuple):
    variables: dict[str, str]  # The whole environment.
    options: list[str]  # For `uv pip`, where uv has no variable.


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


def _expand(path: str) -> str:
    """Returns a path as pip reads it. uv runs in another folder, and knows no `~`."""
    return os.path.abspath(os.path.expanduser(path))


def translate_for_uv() -> UvSettings:
    """Returns what makes uv install as pip would. uv's own variables stay."""
    options = _ask_pip()
    has_no_index = options.get("no-index", "").strip().lower() in _YES
    if has_no_index:  # pip then ignores both.
        options.pop("index-url", None)
        options.pop("extra-index-url", None)
    if "UV_INDEX_URL" in os.environ:
        options.pop("index-url", None)
    if links := options.get("find-links"):
        places = (_expand(one) if os.path.exists(_expand(one)) else one for one in links.split())
        options["find-links"] = " ".join(places)
    variables = {
        variable: separator.join(options[option].split()) if separator else _expand(options[option])
        for option, variable, separator in _VARIABLES
        if options.get(option)
    }
    if "UV_EXTRA_INDEX_URL" in variables:  # pip takes the best version of all indexes.
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    return UvSettings(variables | dict(os.environ), ["--no-index"] if has_no_index else [])
