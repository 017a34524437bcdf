"""Decides whether a TensorFlow can have the XLA bridge, and what a library tells that bridge."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from tfop import releases, systems
from tfop.errors import InputError
from tfop.facts import TensorFlow
from tfop.loader import loader_jit

# The C source by which a library asks for the bridge. Its settings, one on each line, go in as a
# string literal. private/jit.bzl fills in the same text for Bazel.
SETTINGS_SOURCE = (
    f'__attribute__((visibility("default"))) const char {loader_jit.SETTINGS}[] = %s;\n'
)


def has_loader_support(target: TensorFlow) -> bool:
    """Returns whether a library for this platform can ask the loader for a bridge."""
    return target.operating_system is systems.LINUX


def find_objection(target: TensorFlow, builds_ordinary_ops: bool) -> str:
    """Returns why there can be no bridge, or else nothing."""
    if target.operating_system.links == "nothing":
        return f"TensorFlow for {target.operating_system.title} does not export XLA's functions"
    if not has_loader_support(target):
        return f"tfop has no bridge for {target.operating_system.title}"
    if releases.parse_release(target.version) < loader_jit.SINCE:
        return f"{loader_jit.OLD_RELEASE}, and this is {target.version}"
    if not target.cc_library:
        return f"this build of TensorFlow {target.version} has no libtensorflow_cc, which holds XLA"
    if not builds_ordinary_ops:
        return (
            f"the bridge uses the C++ API of TensorFlow {target.version}, for which this compiler "
            "cannot build. Add --hermetic"
        )
    return ""


def describe_absence(library: str, cause: str) -> str:
    return f"No op of {library} runs under jit_compile=True: {cause}."


def render_settings(constants: Sequence[str], bounds: Mapping[str, str]) -> str:
    """Returns the C source by which a library asks for the bridge."""
    if not isinstance(bounds, Mapping) or not all(isinstance(b, str) for b in bounds.values()):
        raise InputError(
            "jit_bounds must give a text for each output.",
            'Write it like {"Positives.y": "x.size"}, with commas between the bounds of its axes.',
        )
    lines = [*constants, *(f"{output}={bound}" for output, bound in bounds.items())]
    literal = json.dumps("".join(f"{' '.join(line.split())}\n" for line in lines))
    return SETTINGS_SOURCE % literal
