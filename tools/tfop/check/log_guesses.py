"""Names the likely cause of an error that no pattern knows, from where it happened."""

from __future__ import annotations

import re

from tfop.check.findings import Finding, make_finding
from tfop.check.log_place import Place

_OLD_TEMPLATE = re.compile(r"(tf|cuda)_configure\.bzl|local_config_(tf|cuda)//|/crosstool")
_SOURCE_TREE = re.compile(r"org_tensorflow|tensorflow/tensorflow\.bzl|@local_(tsl|xla)")
_OF_TENSORFLOW = re.compile(r"(?i)tensorflow|\btf[._]|REGISTER_(OP|KERNEL)|OpKernel")
# What a package raises when a name has moved, as against a caller's wrong value.
_OF_VERSIONS = re.compile(
    r"(Import|ModuleNotFound|Attribute|NotImplemented)Error|unexpected keyword"
)
_OF_CUSTOM_OP = re.compile(r"load_op_library|load_library|TF_LoadLibrary|_ops?\.so\b")


def _choose_entry(place: Place, log: str) -> str | None:
    is_tensorflows = bool(place.package or _OF_TENSORFLOW.search(log))
    if place.stage == "bazel" and _OLD_TEMPLATE.search(log):
        return "likely/old-template"
    if place.stage == "bazel":
        return "likely/source-tree" if _SOURCE_TREE.search(log) else None
    if place.stage == "compile" and place.tool == "msvc":
        return "likely/msvc"
    if place.stage == "compile" and place.is_in_tensorflows_header:
        return "likely/nvcc" if place.tool == "nvcc" else "likely/compiler"
    if place.stage == "compile":
        return "likely/own-source" if is_tensorflows else None
    if place.tool == "check" and place.is_in_tensorflows_header:
        return "likely/inline-check"
    if place.stage in ("configure", "install"):
        return "likely/own-build" if is_tensorflows else None
    if place.tool == "crash":
        return "likely/crash" if place.package or _OF_CUSTOM_OP.search(log) else None
    if place.tool == "python" and place.package and _OF_VERSIONS.search(place.line):
        return "likely/in-package"
    return None


def guess(place: Place, log: str) -> list[Finding]:
    entry = _choose_entry(place, log)
    package = place.package.name if place.package else "its package"
    file = place.file.rpartition("/include/")[2]
    return [make_finding(entry, [place.line[:300]], package=package, file=file)] if entry else []
