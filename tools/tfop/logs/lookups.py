"""Looks up the header, the member or the op that a log misses, and says where it is now."""

from __future__ import annotations

import difflib
import glob
import itertools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tfop import releases
from tfop.binary import tensorflow_names
from tfop.catalogue.findings import Builder, Finding, make_finding
from tfop.cc_wrapper import messages
from tfop.facts import TensorFlow
from tfop.logs import op_packages
from tfop.logs.places import Place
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
# These must match a whole path, since projects have a cuda_utils.h or a cublas_helper.h too.
_TOOLKIT_HEADER = re.compile(
    r"(cub|thrust|crt|nvtx3|cuda/std|cooperative_groups)/.+|(cooperative_groups|cuComplex|nvrtc"
    r"|cuda(_runtime|_runtime_api|_fp\d+|_bf16|_profiler_api|_occupancy)?"
    r"|(device|driver|vector)_(types|functions|launch_parameters))\.h"
)
_LIBRARY_ENDING = r"(_v2|_api|_kernel|Lt|Xt|Dn|Sp|[isw])?\.h"
_IN_TENSORFLOW = re.compile(r"/tensorflow(_core)?/include/|local_config_tf/")
_IN_COMPILER = re.compile(r"/include/c\+\+/")
_OLD_CUDA_PREFIX = re.compile(
    r"third_party/(gpus/cuda/(include/)?|gpus/cudnn/|(?=cub/))|cuda/include/"
)


@dataclass(frozen=True)
class Evidence:
    log: str
    place: Place
    target: TensorFlow | None
    builder: Builder

    def is_published(self, package: op_packages.Package) -> bool:
        """Returns whether the log is about a release of the package, and not one's own build."""
        # Installers write this file for what came from a folder or a file, and not from an index.
        record = f"{package.name.replace('-', '_')}-*.dist-info/direct_url.json"
        sites = self.target.site_folders if self.target else []
        is_local = any(glob.glob(f"{glob.escape(site)}/{record}") for site in sites)
        return self.builder == "unknown" and not is_local

    def advise(self, package: op_packages.Package) -> str:
        """Says which release of an op package suits the log's TensorFlow, or else the one here."""
        version = self.place.tensorflow or (self.target.version if self.target else None)
        return package.advise(version) if self.is_published(package) else ""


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
    for library in releases.CUDA_LIBRARIES:
        if re.fullmatch(library + _LIBRARY_ENDING, base):
            return make_finding("cuda-headers/library", [name], name=name, library=library)
    if re.fullmatch(r"(cudnn(_version|_v\d+)?|nccl)\.h", base):
        return make_finding("cuda-headers/separate", [name], name=name)
    if base != name or _TOOLKIT_HEADER.fullmatch(base):
        return make_finding("cuda-headers", [name], name=name)
    return None


def _find_includer(name: str, evidence: Evidence) -> str:
    """Returns the file whose #include failed. A log may hold the errors of several files."""
    end = evidence.log.find(f"error: {name}: No such file")
    end = evidence.log.find(f"error: '{name}' file not found") if end < 0 else end
    before = evidence.log[max(end - 600, 0) : max(end, 0)]
    match = re.search(r"([^\s:]+):\d+(?::\d+)?: (?:fatal )?$", before)
    return match[1] if match else evidence.place.file


def _search_bundled_header(
    target: TensorFlow, name: str, includer: str, evidence: Evidence
) -> tuple[str, str] | None:
    """Looks for a path that is not TensorFlow's among the libraries that TensorFlow bundles.

    Its thousands of headers have most common names, such as utils.h and version. So one of them
    is meant only if TensorFlow's own header asks for it, or if it is on tfop's include path.
    """
    include = target.include_dir
    if os.path.isfile(f"{include}/tensorflow/{name}"):
        return "missing-headers/below", f"{include}/tensorflow/"
    if not (_IN_TENSORFLOW.search(includer) or _resolves_with_tfop(target, name)):
        return None
    if not (found := shipped_names.find_headers(include, name)):
        return None
    if messages.STABLE_NOTE in evidence.log:
        return "not-stable/bundled", found[0]
    return "missing-headers/below", f"{include}/{found[0].removesuffix(name)}"


def _search_moved_header(target: TensorFlow, name: str) -> tuple[str, str]:
    """Looks for a path of TensorFlow's that this release lacks."""
    include = target.include_dir
    # A header that moved keeps its nearest folder. One that only has the same name is another.
    found = shipped_names.find_headers(include, "/".join(name.split("/")[-2:]))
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


def _search_header(name: str, includer: str, evidence: Evidence) -> tuple[str, str] | None:
    """Returns the catalogue's entry and the paths for it, if the header is TensorFlow's matter."""
    if not (target := evidence.target):
        return None
    if os.path.isfile(f"{target.include_dir}/{name}"):
        # If the compiler read a header of some other TensorFlow, this one says little about that.
        is_of_other = "-packages/tensorflow" in includer and target.include_dir not in includer
        entry = "missing-headers/other-copy" if is_of_other else "missing-headers/present"
        return entry, target.include_dir
    if tensorflow_names.is_header(name):
        return _search_moved_header(target, name)
    return _search_bundled_header(target, name, includer, evidence)


def _find_installed(patterns: list[str], name: str, evidence: Evidence) -> str | None:
    """Returns the system's folder with a file that a build on this machine did not find."""
    folders = (folder for pattern in patterns for folder in glob.glob(pattern))
    holding = (folder for folder in folders if os.path.isfile(f"{folder}/{name}"))
    return None if evidence.builder == "unknown" else next(holding, None)


def _look_up_header(name: str, evidence: Evidence) -> Finding | None:
    target, includer = evidence.target, _find_includer(name, evidence)
    is_included_by_tensorflow = bool(_IN_TENSORFLOW.search(includer))
    for path in messages.UNDECLARED_NOTE.findall(evidence.log):
        if path.endswith(name):
            return make_finding("missing-headers/undeclared", name=path)
    if finding := _explain_cuda_header(name):
        return finding
    if name == "Python.h" or name.startswith("tensorflow/lite/"):
        entry = "missing-headers/python" if name == "Python.h" else "not-a-custom-op/lite-header"
        return make_finding(entry, [name], name=name)
    if _IN_COMPILER.search(includer):
        return make_finding("missing-headers/system", [name], name=name, includer=includer)
    # The standard library's headers have no ending, and nobody writes them in quotes.
    if re.fullmatch(r"[a-z_]+", name) and f'#include "{name}"' not in evidence.log:
        return make_finding("missing-headers/standard", [name], name=name)
    searched = _search_header(name, includer, evidence)
    if searched and not (is_included_by_tensorflow and "absent" in searched[0]):
        return make_finding(
            searched[0], [name], name=name, found=searched[1], target=target, includer=includer
        )
    if is_included_by_tensorflow and (target or not tensorflow_names.is_header(name)):
        includer = re.split(r"/(?:include|compat|moved\d+)/", includer)[-1]
        entry = "header-not-shipped/included" if target else "missing-headers/included"
        return make_finding(entry, [name], name=name, includer=includer)
    if tensorflow_names.is_header(name):
        return None
    if name.endswith(".pb.h"):
        proto = name.removesuffix(".pb.h") + ".proto"
        return make_finding("missing-headers/generated", [name], name=name, proto=proto)
    if folder := _find_installed(["/usr/include", "/usr/include/*-linux-gnu"], name, evidence):
        return make_finding("missing-headers/hidden", [name], name=name, folder=folder)
    return make_finding("missing-headers/own", [name], name=name)


def _look_up_library(name: str, evidence: Evidence) -> Finding | None:
    file = name[1:] if name.startswith(":") else f"lib{name}.so"
    folder = _find_installed(["/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/lib"], file, evidence)
    return make_finding("link-library/hidden", [name], name=file, folder=folder) if folder else None


def _find_owner(name: str, compact: str) -> str:
    """Returns the class or the namespace in which a log, without its spaces, misses a name."""
    word, scope = re.escape(name), r"(?:const|class|struct)*(['({]?[\w:]+)"  # Or {anonymous}.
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
    first_error = errors[1] if len(errors) > 1 else errors[0]
    if name not in first_error or not (owner or name[0].isupper() or name in _TYPES):
        return None
    is_theirs = owner.removeprefix("::").partition("::")[0] in tensorflow_names.API_NAMESPACES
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


def _look_up_xla_kernel(name: str, evidence: Evidence) -> Finding | None:
    is_built_in = _is_built_in(name, evidence)
    return make_finding("not-a-custom-op/xla", [name], name=name) if is_built_in else None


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
    "library": _look_up_library,
    "member": _look_up_member,
    "op": _look_up_op,
    "package": _look_up_package,
    "xla-kernel": _look_up_xla_kernel,
}
