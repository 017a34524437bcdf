"""Decides the chain of precompiled headers: its links, and which link is made on top of which.

Two builds make these links. Bazel does it in private/precompiled.bzl, and `tfop build` in
library/precompiled.py. To add a link, put its source into local_config_tf/precompiled/ and list it
here. cc_wrapper/pch.py compiles a link, and picks the one that fits a source.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tfop.cc_wrapper import pch
from tfop.facts import Compiler, TensorFlow


@dataclass(frozen=True)
class Link:
    """One precompiled header. Links that do not lie on each other are made side by side."""

    name: str  # Its source is precompiled/NAME.cc.
    below: Sequence[str] = ()  # The links that it is added to, the smallest first.


# From the smallest link to the largest. gcc makes each link from nothing, which the smallest would
# not repay.
_LINKS = {
    "clang": [Link("tensor_types"), Link("op"), Link("op_kernel", below=["op"])],
    "gcc": [Link("op"), Link("op_kernel")],
}


def list_links(target: TensorFlow, compiler: Compiler) -> list[Link]:
    """Returns the chain, which is empty on a system that cannot precompile."""
    return _LINKS[compiler.family] if target.build_system.precompiles else []


def pays_at_once(compiler: Compiler) -> bool:
    """Returns whether even a single build gains by precompiling.

    clang makes the links in about the time that it then saves on one source. gcc takes three times
    as long, so it reads them as text until they have been needed often enough.
    """
    return compiler.family == "clang"


def list_making_flags(at_once: bool) -> list[str]:
    """Returns the options that make the wrapper turn a source into a link."""
    return [pch.MAKE] if at_once else [pch.MAKE, pch.LATER]
