"""tfop for programs. docs/reference/api.md is the reference.

Each use case takes values, returns a frozen record, raises `TfopError`, and prints nothing: it
reports to a `progress` callback.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from tfop.errors import CompileError, InputError, TfopError
from tfop.settings import Settings
from tfop.util.events import Event

if TYPE_CHECKING:
    from tfop.configure.workflow import Configured, configure
    from tfop.doctor.audit import Audit, audit
    from tfop.library.direct_build import Library, build_library
    from tfop.library.load_cache import load, load_inline, load_op_library
    from tfop.plan.direct_commands import BuildOptions
    from tfop.wheel.bazel_build import build_wheel
    from tfop.wheel.packager import Wheel
    from tfop.wheel.payload import WheelOptions

__all__ = [
    "Audit",
    "BuildOptions",
    "CompileError",
    "Configured",
    "Event",
    "InputError",
    "Library",
    "Settings",
    "TfopError",
    "Wheel",
    "WheelOptions",
    "audit",
    "build_library",
    "build_wheel",
    "configure",
    "load",
    "load_inline",
    "load_op_library",
]

# Imported on first use: all of them together take as long as a whole configure.
_HOMES = {
    "Audit": "doctor.audit",
    "audit": "doctor.audit",
    "build_wheel": "wheel.bazel_build",
    "BuildOptions": "plan.direct_commands",
    "Library": "library.direct_build",
    "build_library": "library.direct_build",
    "load": "library.load_cache",
    "load_inline": "library.load_cache",
    "load_op_library": "library.load_cache",
    "Configured": "configure.workflow",
    "configure": "configure.workflow",
    "Wheel": "wheel.packager",
    "WheelOptions": "wheel.payload",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"tfop.{_HOMES[name]}"), name)
