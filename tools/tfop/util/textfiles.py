"""Reads the files that people type, as their editors save them."""

from __future__ import annotations

import codecs
import sys
from pathlib import Path
from typing import Any

from tfop.errors import InputError

MAX_BYTES = 4 << 20
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode(data: bytes) -> str:
    """Returns text with plain line ends and no byte order mark. Stray bytes are kept."""
    if data.startswith(UTF16_MARKS):
        text = data.decode("utf-16", "replace")
    else:
        text = data.decode("utf-8-sig", "surrogateescape")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB.", "Make it smaller.")
    return data


def read_text(path: Path) -> str:
    """Returns the file's text, or nothing if there is no such file."""
    return decode(read_bytes(path)) if path.is_file() else ""


def read_toml(path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    text = read_text(path)
    try:
        document = tomllib.loads(text)
        repr(document)  # Dotted keys nest without limit.
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.", "Correct that line.") from None
    except RecursionError:
        raise InputError(f"{path} nests too deeply.", "Flatten its arrays and tables.") from None
    return document
