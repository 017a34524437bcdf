"""Looks up the header, the member or the op that a log misses, and says where it is now."""

from __future__ import annotations

import difflib
import itertools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tfop import releases
from tfop.cc_wrapper import messages
from tfop.check import op_packages
from tfop.check.findings import Builder, Finding, make_finding
from tfop.check.log_place import Place
from tfop.facts import TensorFlow
from tfop.plan import include_tree
from tfop.probe import headers, shipped_names

_SHOWN = 3
_TYPES = ["int32", "int64", "mutex_lock", "tstring", "uint8"]  # TensorFlow's, in small letters.
# The catalogue's entry for a custom op that a host lacks.
_BY_HOST = {
    "java": "op-not-in-server/java",
    "lite": "op-not-in-lite/flex",
    "python": "op-not-registered/python",
    "serving": "op-not-in-server/serving",
}
# The folders that TensorFlow's include folder has had in any release.
_THEIRS = re.compile(
    r"(.*/)?tensorflow/|(tsl|xla|absl|google/protobuf|Eigen|unsupported|ml_dtypes|external"
    r"|third_party/(eigen3|absl))/"
)
_TOOLKIT_HEADER = re.compile(
    r"(cuda|cub|thrust|crt|nvtx3)/|cuda(_\w+)?\.h$|cooperative_groups|cuComplex|nvrtc"
    r"|(device|driver|vector)_(types|functions|launch_parameters)\.h$"
)
_OLD_CUDA_PREFIX = re.compile(
    r"third_party/(gpus/cuda/(include/)?|gpus/cudnn/|(?=cub/))|cuda/include/"
)


@dataclass(frozen=True)
class Evidence:
    log: str
    place: Place
    target: TensorFlow | None
    builder: Builder

    def advise(self, package: op_packages.Package | None) -> str:
        """Says which release of an op package suits the log's TensorFlow, or else the one here."""
        version = self.place.tensorflow or (self.target.version if self.target else None)
        return package.advise(version) if package else ""


def _resolves_with_tfop(target: TensorFlow, name: str) -> bool:
    """Returns whether the include path of a tfop build has a header."""
    tree = include_tree.lay_out_tensorflow(target, headers.probe(target), None)
    paths = [f"{root}/{name}" for root in [*tree.roots, include_tree.LAST]]
    return any(path in tree.files for path in paths) or any(
        os.path.isfile(real + path.removeprefix(link))
        for path in paths
        for link, real in tree.links.items()
        if f"{path}/".startswith(f"{link}/")
    )


def _explain_cuda_header(name: str) -> Finding | None:
    base = _OLD_CUDA_PREFIX.sub("", name)
    if library := next((one for one in releases.CUDA_LIBRARIES if base.startswith(one)), None):
        return make_finding("cuda-headers/library", [name], name=name, library=library)
    if base.startswith(("cudnn", "nccl")):
        return make_finding("cuda-headers/separate", [name], name=name)
    if base != name or _TOOLKIT_HEADER.match(base):
        return make_finding("cuda-headers", [name], name=name)
    return None


def _search_header(target: TensorFlow, name: str, evidence: Evidence) -> tuple[str, str] | None:
    """Returns the catalogue's entry and the paths for it, if the header is TensorFlow's matter."""
    include = target.include_dir
    if os.path.isfile(f"{include}/{name}"):
        return "missing-headers/present", include
    found = shipped_names.find_headers(include, name)
    if found and found[0].endswith(f"/{name}") and not _THEIRS.match(name):
        is_needed = evidence.place.is_in_tensorflows_header or _resolves_with_tfop(target, name)
        if is_needed and messages.STABLE_NOTE in evidence.log:
            return "not-stable/bundled", found[0]
        if is_needed or found[0].startswith("tensorflow/"):
            return "missing-headers/below", f"{include}/{found[0].removesuffix(name)}"
    if not _THEIRS.match(name):
        return None
    found = [path for path in found if not path.startswith("external/")]
    if _resolves_with_tfop(target, name):
        renamed = (other for row in releases.RENAMED_HEADERS if name in row for other in row)
        found = [other for other in renamed if os.path.isfile(f"{include}/{other}")] or found
        return "moved-header/known", f", at {found[0]}" if found else ""
    if found:
        return "moved-header/elsewhere", ", ".join(found[:_SHOWN])
    if similar := shipped_names.find_similar_headers(include, name):
        return "header-not-shipped/similar", " and ".join(similar)
    return "header-not-shipped/absent", ""


def _look_up_header(name: str, evidence: Evidence) -> Finding | None:
    target, place = evidence.target, evidence.place
    if finding := _explain_cuda_header(name):
        return finding
    if name == "Python.h" or name.startswith("tensorflow/lite/"):
        entry = "missing-headers/python" if name == "Python.h" else "not-a-custom-op/lite-header"
        return make_finding(entry, [name], name=name)
    if re.fullmatch(r"[a-z_]+", name):  # Only the standard library's headers have no ending.
        return make_finding("missing-headers/standard", [name], name=name)
    searched = _search_header(target, name, evidence) if target else None
    if target and searched and not (place.is_in_tensorflows_header and "absent" in searched[0]):
        return make_finding(searched[0], [name], name=name, found=searched[1], target=target)
    if place.is_in_tensorflows_header and (target or not _THEIRS.match(name)):
        includer = re.split(r"/(?:include|compat|moved\d+)/", place.file)[-1]
        entry = "header-not-shipped/included" if target else "missing-headers/included"
        return make_finding(entry, [name], name=name, includer=includer)
    if _THEIRS.match(name):
        return None
    if name.endswith(".pb.h"):
        proto = name.removesuffix(".pb.h") + ".proto"
        return make_finding("missing-headers/generated", [name], name=name, proto=proto)
    return make_finding("missing-headers/own", [name], name=name)


def _find_owner(name: str, compact: str) -> str:
    """Returns the class or the namespace in which a log, without its spaces, misses a name."""
    word, scope = re.escape(name), r"(?:const|class|struct)*([\w:]+)"
    forms = [
        rf"""['"]{scope}[^'"]{{0,200}}['"]\}}?hasnomember(?:named)?['"]{word}['"]""",
        rf"'{word}':?(?:isnotamemberof|in(?:namespace)?)'{scope}",
    ]
    places = itertools.islice(re.finditer(rf"""['"]{word}['"]""", compact), _SHOWN)
    near = (compact[max(place.start() - 400, 0) : place.end() + 200] for place in places)
    matches = (re.search(form, text) for text in near for form in forms)
    return next((match[1] for match in matches if match), "")


def _look_up_member(name: str, evidence: Evidence) -> Finding | None:
    compact = "".join(evidence.log.split())  # A terminal may have wrapped the line anywhere.
    target, owner = evidence.target, _find_owner(name, compact)
    # Later errors follow from the first. A bare name in small letters is the user's own variable.
    errors = re.split(r"error(?:C\d+)?:", compact, maxsplit=2)
    if name not in errors[len(errors) > 1] or not (owner or name[0].isupper() or name in _TYPES):
        return None
    is_theirs = re.match(r"(::)?(tensorflow|tsl|absl|stream_executor|xla)\b", owner)
    if not target or (owner and not is_theirs):
        return make_finding("renamed-member/unknown", [name], name=name) if is_theirs else None
    values: dict[str, Any] = {"name": name, "owner": owner, "target": target}
    header, words = shipped_names.list_class_words(
        target.include_dir, owner.rpartition("::")[2] or "?"
    )
    if header and name in words:
        is_pasted = evidence.builder == "unknown"
        return make_finding("renamed-member/present", [name], **values) if is_pasted else None
    if header:
        similar = ", ".join(difflib.get_close_matches(name, sorted(words), _SHOWN)) or "none"
        return make_finding("renamed-member", [name], header=header, similar=similar, **values)
    if declaring := shipped_names.find_declarations(target.include_dir, name):
        return make_finding("renamed-member/declared", [name], found=declaring[0], **values)
    return make_finding("renamed-member/absent", [name], **values) if owner else None


def _is_built_in(op: str, evidence: Evidence) -> bool:
    target = evidence.target
    return target is not None and op in shipped_names.list_built_in_ops(target.include_dir)


def _look_up_op(name: str, evidence: Evidence) -> Finding | None:
    """Explains an op that a host lacks. The fix suits the host."""
    package, host = op_packages.find_by_op(name), evidence.place.host
    if _is_built_in(name, evidence):
        entry = "not-a-custom-op/lite" if host == "lite" else "not-a-custom-op/newer"
    else:
        entry = _BY_HOST.get(host, "op-not-registered/any-host")
    module = package.module if package else "the op's package"
    return make_finding(
        entry, [name], name=name, package=op_packages.name_owner(name), module=module
    )


def _look_up_converted_op(name: str, evidence: Evidence) -> Finding | None:
    """Tells an op of TensorFlow's own, which a converter lacks, from a custom op."""
    selected = re.search(rf"TF Select ops: .*\b{re.escape(name)}\b", evidence.log)
    if not (selected or _is_built_in(name, evidence)):
        return None
    entry = "not-a-custom-op/onnx" if "onnx" in evidence.log.lower() else "not-a-custom-op/lite"
    return make_finding(entry, [name], name=name)


def _look_up_kernel(name: str, evidence: Evidence) -> Finding | None:
    is_built_in = _is_built_in(name, evidence)
    return make_finding("not-a-custom-op/kernel", [name], name=name) if is_built_in else None


def _look_up_package(name: str, evidence: Evidence) -> Finding | None:
    """Explains a package that asks for another TensorFlow than the installed one."""
    package = op_packages.find_by_name(name)
    if not package:
        return make_finding("not-a-custom-op/conflict", [name], name=name)
    finding = make_finding("other-tensorflow/conflict", [name], name=name)
    return replace(finding, advice=evidence.advise(package))


# By the `look_up` of the catalogue's entry. Where one returns None, that entry's own words hold.
LOOKUPS: dict[str, Callable[[str, Evidence], Finding | None]] = {
    "converted-op": _look_up_converted_op,
    "header": _look_up_header,
    "kernel": _look_up_kernel,
    "member": _look_up_member,
    "op": _look_up_op,
    "package": _look_up_package,
}
