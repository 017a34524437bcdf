"""tfop for programs. docs/api.md is the reference.

Each use case takes values, returns a frozen record, raises `TfopError`, and prints nothing: it
reports to a `progress` callback.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from tfop.errors import InputError, TfopError
from tfop.settings import Settings
from tfop.util.progress import Event

if TYPE_CHECKING:
    from tfop.api.auditing import Audit, audit
    from tfop.api.building import build_wheel
    from tfop.api.configuring import Configured, configure
    from tfop.api.packing import Wheel, WheelOptions

__all__ = [
    "Audit",
    "Configured",
    "Event",
    "InputError",
    "Settings",
    "TfopError",
    "Wheel",
    "WheelOptions",
    "audit",
    "build_wheel",
    "configure",
]

# Imported on first use: all of them together take as long as a whole configure.
_HOMES = {
    "Audit": "auditing",
    "audit": "auditing",
    "build_wheel": "building",
    "Configured": "configuring",
    "configure": "configuring",
    "Wheel": "packing",
    "WheelOptions": "packing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
