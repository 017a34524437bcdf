"""Finds the headers that ordinary ops reach, which are about a twentieth of TensorFlow's.

This follows `#include` lines whatever their conditions, so it finds more than a compiler reads. A
header that it misses still compiles: cc_wrapper/undeclared.py says how.
"""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tfop.cc_wrapper.header_archives import COMMON, RARE, SYSTEM
from tfop.cc_wrapper.undeclared import ARCHIVES
from tfop.configure import worker_headers
from tfop.plan import include_tree
from tfop.plan.configuration import Plan, Undeclared
from tfop.plan.include_tree import Headers
from tfop.util import remembered

_NAMED = re.compile(rb'include(?:_next)?[\s(]*["<]([\w./+-]+)[">]')  # Also in __has_include(...).
# Kernels with a state need this one, which the stable ABI lacks.
_RESOURCES = "tensorflow/core/framework/resource_mgr.h"


def _locate(headers: Headers, path: str) -> str | None:
    """Returns the file that a path of the layout leads to through a link, if there is one."""
    link = path
    while link and link not in headers.links:
        link = link.rpartition("/")[0]
    real = headers.links[link] + path[len(link) :] if link else ""
    return real if os.path.isfile(real) else None


def _follow(headers: Headers, roots: list[str], names: Iterable[str]) -> dict[str, str]:
    """Maps each linked file that these include names reach to a path of the layout for it."""
    queue = [f"{root}/{name}" for name in names for root in roots]
    seen = set(queue)
    found: dict[str, str] = {}
    for path in queue:
        if path in headers.files:
            text = headers.files[path].encode()
        elif real := _locate(headers, path):
            found.setdefault(real, path)
            with open(real, "rb") as file:
                text = file.read()
        else:
            continue
        for name in _NAMED.findall(text):
            # All that have the name count, since a header may go on with #include_next.
            for folder in (posixpath.dirname(path), *roots):
                reached = f"{folder}/{name.decode()}"
                if reached not in seen:
                    seen.add(reached)
                    plain = posixpath.normpath(reached)
                    if plain == reached or plain not in seen:
                        seen.add(plain)
                        queue.append(plain)
    return found


def find(plan: Plan) -> dict[str, str]:
    """Maps each common header's file to a path for it in @local_config_tf.

    The search starts from the headers that the stable ABI covers, as those are what most ops use.
    """
    usual, stable = plan.headers, plan.stable_headers

    def search() -> dict[str, str]:
        covered = [*stable.files, *(path for path in stable.links if path.endswith(".h"))]
        names = [path.partition("/")[2].removeprefix("shipped/") for path in covered]
        roots = [*usual.roots, include_tree.LAST]
        return _follow(stable, stable.roots, names) | _follow(usual, roots, [*names, _RESOURCES])

    return remembered.recall("common-headers", [plan.build_id, usual.links, stable.links], search)


def undeclare(plan: Plan, worker_bundles: dict[str, str]) -> Plan:
    """Returns the plan in which TensorFlow's headers are no inputs of a compile.

    That takes a toolchain whose wrapper always runs, and workers that get what tfop sends them. So
    it suits the hermetic compiler alone.
    """
    common = dict(sorted(find(plan).items(), key=lambda item: item[1]))
    if not worker_bundles:
        return replace(plan, undeclared=Undeclared(list(common.values()), ""))
    digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in common)).hexdigest()
    archives = worker_headers.store(plan, common, worker_bundles)
    links = {f"{ARCHIVES}/{name}": archives / name for name in (COMMON, RARE)}
    links[f"toolchain/{SYSTEM}"] = archives / SYSTEM
    return replace(
        plan,
        undeclared=Undeclared(list(common.values()), digest),
        links=plan.links | {f"local_config_tf/{name}": str(path) for name, path in links.items()},
    )
