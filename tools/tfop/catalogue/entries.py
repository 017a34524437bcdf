"""Reads causes.toml, which holds every cause and fix. Its header describes the entries."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfop.util import textfiles


@dataclass(frozen=True)
class Entry:
    """One cause, with templates of its message."""

    code: str = ""  # A harmless warning in a log has no code.
    summary: str = ""
    cause: str = ""
    fix: str = ""
    fix_in_bazel: str = ""
    fix_without_bazel: str = ""
    fix_in_bundle: str = ""
    fix_in_cmake: str = ""
    lists_all: bool = False
    example: str = ""
    # These say how to find the cause in a log.
    stage: str = ""
    texts: Sequence[str] = ()
    look_up: str = ""
    when: Sequence[str] = ()
    unless: Sequence[str] = ()
    explains_symbols: bool = False


@functools.cache
def _read_tables() -> dict[str, Any]:
    return textfiles.read_toml(Path(__file__).with_name("causes.toml"))


def _make_entry(table: dict[str, Any]) -> Entry:
    """Makes an entry, which takes the fixes of its code unless it has one of its own."""
    of_code = {} if "fix" in table else _read_tables().get(table.get("code", ""), {})
    fixes = {key: text for key, text in of_code.items() if key.startswith("fix")}
    return Entry(**(fixes | table))


def look_up(name: str) -> Entry:
    """Returns the entry named CODE or CODE/CASE."""
    return _make_entry({"code": name.partition("/")[0], **_read_tables()[name]})


def list_names() -> list[str]:
    return [name for name in _read_tables() if name != "log"]


@functools.cache
def list_log_entries() -> list[Entry]:
    return [_make_entry(table) for table in _read_tables()["log"]]
