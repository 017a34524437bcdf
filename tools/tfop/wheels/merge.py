"""Merges wheels of one project, each for one TensorFlow, into one wheel for all."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from tfop import pins, releases
from tfop.binary import contents
from tfop.errors import TfopError
from tfop.wheels import archive


def _is_library(path: Path) -> bool:
    return bool(re.search(r"\.(so(\.[\d.]+)?|dylib)$", path.name))


def _widen_pin(metadata: Path, builds: list[dict[str, Any]]) -> None:
    """Replaces the first build's own pin. One that the project chose stays."""
    own = Requirement(builds[0]["requirement"])

    def widened(line: re.Match[str]) -> str:
        requirement = Requirement(line[1])
        if (requirement.name, requirement.specifier) != (own.name, own.specifier):
            return line[0]
        names = sorted({build["distribution"] for build in builds})
        if len(names) > 1:
            raise TfopError(
                f"One wheel cannot require both {' and '.join(names)}.",
                "Use one distribution in every environment, or set `tensorflow_requirement` on "
                "op_wheel.",
            )
        wide = pins.pin(names[0], [build["tensorflow"] for build in builds])
        requirement.specifier = Requirement(wide).specifier
        return f"Requires-Dist: {requirement}"

    head, gap, body = metadata.read_text(encoding="utf-8").partition("\n\n")
    metadata.write_text(re.sub(r"(?m)^Requires-Dist: (.*)$", widened, head) + gap + body, "utf-8")


def _build(root: Path) -> dict[str, Any]:
    builds = contents.builds(root)
    if not builds:
        raise TfopError(
            "No package in the wheel has tfop's loader, so nothing would pick the right library.",
            "List the libraries in the `ops` of an op_py_library, and load them with "
            "`_tfop_loader.load`.",
        )
    return builds[0]


def _newest_glibc(root: Path) -> tuple[int, ...]:
    found = [re.search(r"manylinux_(\d+)_(\d+)", tag) for tag in archive.tags(root)]
    return min((tuple(map(int, each.groups())) for each in found if each), default=(99,))


def merge(roots: list[Path], merged: Path) -> None:
    """Fills `merged` from unpacked wheels."""
    roots = sorted(roots, key=lambda root: releases.release(_build(root)["tensorflow"]))
    info = archive.dist_info(roots[0])
    variants = merged / (info.name.partition("-")[0] + contents.VARIANTS_SUFFIX)
    records: dict[Path, list[dict[str, Any]]] = {}
    for root in roots:
        build = _build(root)
        release = releases.dotted(releases.release(build["tensorflow"]))
        # The variant mirrors the wheel, so runpaths between its libraries still hold.
        variant = variants / f"tf{release}-abi{build['cxx11_abi']}"
        for path in contents.files(root):
            name = path.relative_to(root)
            target = (variant if _is_library(path) else merged) / name
            if path.name == contents.RECORD:
                folder = os.path.relpath(variant / name.parent, target.parent)
                records.setdefault(target, []).append({**build, "folder": folder})
            elif target.exists() and name.parts[0] != info.name:
                if target.read_bytes() != path.read_bytes():
                    raise TfopError(
                        f"{name} differs between the TensorFlows, and a wheel can hold only one.",
                        "Make it the same for all, or build separate wheels.",
                    )
            elif not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target)
    for path, builds in records.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"format": 1, "builds": builds}, indent=1) + "\n")
    _widen_pin(merged / info.name / "METADATA", [_build(root) for root in roots])
    # The wheel runs only where its most demanding variant does.
    shutil.copy(archive.dist_info(max(roots, key=_newest_glibc)) / "WHEEL", merged / info.name)
