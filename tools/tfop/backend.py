"""The PEP 517 and PEP 660 build backend.

Config settings are those of [tool.tfop], and `repair` (default true) and `plat`.

It lacks the optional prepare_metadata hooks, since only the built libraries decide the pin.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Optional

from tfop import settings
from tfop.develop import editable_wheel
from tfop.errors import InputError, TfopError
from tfop.util import events, signals, terminal
from tfop.wheel import frontends
from tfop.wheel.payload import WheelOptions

Config = Optional[dict[str, Any]]


@contextlib.contextmanager
def _report_to_terminal() -> Iterator[None]:
    try:
        with signals.unwind(), events.send_to(terminal.show):
            yield
    except signals.Terminated as ending:
        raise SystemExit(128 + ending.number) from None
    except TfopError as error:
        raise SystemExit(f"error: {error}") from None


def _parse_config(config: Config) -> tuple[settings.Settings, WheelOptions]:
    table = dict(config or {})
    plat, repair = (
        table.pop("plat", None),
        settings.parse_switch(table.pop("repair", True), "`repair`"),
    )
    table = settings.normalize_keys(table, "--config-settings")
    for key in table.keys() & {
        "allow_ignored",
        "dependencies",
        "version_file",
        *settings.TEST_KEYS,
    }:
        cause = f"--config-settings has `{key.replace('_', '-')}`, which an sdist must hold too."
        raise InputError(cause, "Set it in [tool.tfop].")
    exclude = settings.parse_list(table.get("exclude", []), "`exclude`")
    options = WheelOptions(plat=plat, repair=repair, exclude=exclude)
    return settings.read_flags(table), options


def get_requires_for_build_wheel(config_settings: Config = None) -> list[str]:
    with _report_to_terminal():
        return frontends.list_build_requirements(Path.cwd(), _parse_config(config_settings)[0])


get_requires_for_build_editable = get_requires_for_build_wheel
get_requires_for_build_sdist = get_requires_for_build_wheel  # Bazel checks it, so it configures.


def build_wheel(
    wheel_directory: str, config_settings: Config = None, metadata_directory: str | None = None
) -> str:
    with _report_to_terminal():
        flags, options = _parse_config(config_settings)
        return frontends.build_wheel(Path.cwd(), Path(wheel_directory), flags, options).name


def build_editable(
    wheel_directory: str, config_settings: Config = None, metadata_directory: str | None = None
) -> str:
    """Writes the wheel that `tfop develop` installs too."""
    with _report_to_terminal():
        flags = _parse_config(config_settings)[0]
        return editable_wheel.build_for_frontend(Path.cwd(), flags, Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: Config = None) -> str:
    from tfop.sdist import checked_sdist  # A wheel needs no TOML writer.

    with _report_to_terminal():
        flags = _parse_config(config_settings)[0]
        return checked_sdist.build(Path.cwd(), Path(sdist_directory), flags).name
