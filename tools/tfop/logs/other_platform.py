"""Explains a source that is written for this machine, and fails in a build for another."""

from __future__ import annotations

import glob
import os
import re

from tfop.catalogue.findings import Builder, Finding, join_findings, make_finding
from tfop.cc_wrapper import messages

_OTHER_CPU = re.compile(
    r"error: .*(only meant to be used on x86|__builtin_(ia32|neon)_|NEON (support|intrinsics) not)"
    r"|unsupported option '-m[\w.=-]+' for target"
)


def explain(
    log: str, platform: str, stable_gap: Finding | None, builder: Builder
) -> Finding | None:
    """Returns what `platform` lacks, or else `stable_gap`: what the stable ABI seems to lack."""
    if _OTHER_CPU.search(log):
        return make_finding("other-platform/instructions", platform=platform)
    absent = messages.ABSENT_HEADER.search(log)
    folders = ["/usr/include", *glob.glob("/usr/include/*-linux-gnu")]
    if absent and any(os.path.isfile(os.path.join(folder, absent[2])) for folder in folders):
        return make_finding("other-platform/header", name=absent[2], platform=platform)
    if not stable_gap:
        return None
    return join_findings(
        [stable_gap, make_finding("other-platform/names", platform=platform)], builder
    )
