"""Reads from auditwheel which symbol versions the oldest system that a wheel serves has."""

from __future__ import annotations

import functools
import importlib.util
import json
import sys
from pathlib import Path

from tfop.errors import TfopError

BASELINE = "manylinux_2_24"  # TensorFlow's string ABI needs this policy anyway.


@functools.cache
def list_baseline_versions(machine: str) -> frozenset[str]:
    """Returns versions such as GLIBCXX_3.4.22. A CPU that came after the policy has none."""
    # This reads auditwheel's table without importing auditwheel. That import is slow, and the
    # classes around the table differ between its releases.
    package = importlib.util.find_spec("auditwheel")
    if not package or not package.origin:
        raise TfopError(
            "tfop needs auditwheel, to learn what an old Linux has.",
            f"{sys.executable} -m pip install auditwheel",
        )
    table = Path(package.origin).parent / "policy/manylinux-policy.json"
    policies = {policy["name"]: policy for policy in json.loads(table.read_bytes())}
    families = policies[BASELINE]["symbol_versions"].get(machine, {})
    return frozenset(f"{family}_{number}" for family in families for number in families[family])
