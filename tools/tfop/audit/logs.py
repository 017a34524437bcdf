"""Explains a pasted error or log."""

from __future__ import annotations

import re

from tfop.audit import causes, vintage
from tfop.audit.findings import Finding, finding
from tfop.audit.loader import Loader
from tfop.binary import mangling

_TERMINAL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,2000}(\x07|\x1b\\)|\x1b[(=>]B?|[│┃]"
)
_SYMBOL = re.compile(
    r"\s*".join("undefinedsymbol:") + r"\s*(\w+)((?:[ \t]*\n[ \t]*\w+(?![\w:]| +\w)){0,40})"
)
# The loader misses these first when TensorFlow is not linked. Every release has them.
_ALWAYS_THERE = re.compile(r"_ZT[IV]N10tensorflow(8OpKernelE|13AsyncOpKernelE|14kernel_factory)")
_MAX_SYMBOLS = 200

# Matched against the text without any white space, so that a line may be wrapped anywhere.
# The first group, if any, is shown as an example.
_PATTERNS = [
    (
        r"'OK'isnotamemberof'[\w:]*Status'|nomembernamed'OK'in'[\w:]*Status'",
        "status-ok",
        "Status::OK() is gone from new TensorFlow releases.",
    ),
    (
        r"'OkStatus'(?:wasnotdeclared|isnotamember)|(?:undeclaredidentifier|nomembernamed)'OkStatus'",
        "status-ok",
        "OkStatus() is missing from this TensorFlow.",
    ),
    (
        r"error:'?((?:third_party/(?:eigen3|gpus)|tensorflow/(?:tsl|stream_executor|compiler/xla)"
        r"|tsl|xla|unsupported|Eigen)/[\w/.]{1,200})(?::Nosuchfile|'filenotfound)",
        "moved-header",
        "This header lies elsewhere in this TensorFlow release.",
    ),
    (
        r"error:'?((?:tensorflow/core|absl|google/protobuf)/[\w/.]{1,200})(?::Nosuchfile|'filenotfound)",
        "missing-headers",
        "TensorFlow's headers are not on the include path, or this release dropped the header.",
    ),
    (
        r"/(?:tensorflow|xla|tsl|mlir)/[\w/.]{1,200}:\d+:\d+:fatalerror:'?((?:llvm|mhlo|mlir|riegeli|rocm)"
        r"/[\w/.-]{1,200})(?::Nosuchfile|'filenotfound)",
        "header-not-shipped",
        "A header of TensorFlow's includes one that its wheel lacks.",
    ),
    (
        r"C\+\+versionslessthanC\+\+\d\darenotsupported|'(?:string_view|optional)'innamespace'std'"
        r"doesnotname|'(?:string_view|optional)'isnotamemberof'std'",
        "cxx-standard",
        "TensorFlow's headers need a newer C++ standard than the one given.",
    ),
    (r"Optypenotregistered'(\w+)'", "op-not-registered", "No loaded library registers this op."),
    (
        r"NoOpKernelwasregisteredtosupportOp'(\w+)'|Couldnotfinddevicefornode",
        "kernel-not-registered",
        "The op is known, but has no kernel for this device and these types.",
    ),
    (
        r"(?:ALREADY_EXISTS|Alreadyexists|AlreadyExistsError):Opwithname",
        "op-registered-twice",
        "Two libraries register the same op.",
    ),
    (
        r"(libtensorflow_framework\.so[.\d]*):cannotopensharedobject",
        "wrong-soname",
        "It was linked with another major version of TensorFlow, or loaded before TensorFlow.",
    ),
    (
        r"(libtensorflow_framework-[0-9a-f]{8}\.so)",
        "bundled-tensorflow",
        "auditwheel copied TensorFlow into the wheel.",
    ),
    (
        r"((?!libtensorflow_framework)lib[\w+-]{1,100}\.so[.\d]*):cannotopensharedobject",
        "missing-library",
        "A library is neither on the runpath nor on the system.",
    ),
    (
        r"version'((?:GLIBC|GLIBCXX|CXXABI)_[\d.]+)'notfound",
        "system-too-old",
        "It was built with a newer glibc or libstdc++ than the system's.",
    ),
    (r"wrongELFclass|incompatiblearchitecture", "wrong-architecture", "It is for another CPU."),
    (
        r"nokernelimageisavailable|Unsupportedgpuarchitecture",
        "cuda-architecture",
        "The architectures that were asked for do not suit this GPU or this nvcc.",
    ),
    (r"unsupportedGNUversion", "cuda-unusable", "The host compiler is too new for this nvcc."),
    (r"changedsincethisworkspacewasconfigured", "stale-configuration", "The set-up changed."),
]


def symbols(text: str) -> list[str]:
    """Returns the undefined symbols, joined where a terminal wrapped them."""
    found = []
    for match in _SYMBOL.finditer(text):
        pieces = [match[1], *match[2].split()]
        joins = ["".join(pieces[:count]) for count in range(1, len(pieces) + 1)]
        whole = None
        for piece, name in zip(pieces, joins):
            # A word on the next line, such as "Done", can happen to be valid mangling.
            if whole and re.fullmatch("[A-Z][a-z]{3,}", piece):
                break
            whole = name if mangling.demangle(name) != name else whole
        found.append(whole or (joins[-1] if pieces[0].startswith("_Z") else pieces[0]))
        if len(found) == _MAX_SYMBOLS:
            break
    return list(dict.fromkeys(found))


def _by_name(names: list[str]) -> list[Finding]:
    """Explains symbols that were missing from a TensorFlow that is not here to compare."""
    groups: dict[str, list[str]] = {}
    for name in names:
        ours = mangling.parse(name).namespace in mangling.NAMESPACES
        code = "other-tensorflow" if ours else "undefined-symbol"
        code = "tensorflow-not-linked" if _ALWAYS_THERE.match(name) else code
        groups.setdefault(code, []).append(mangling.demangle(name))
    built_for = vintage.guess(names, [])
    texts = {
        "other-tensorflow": "It was built for another TensorFlow"
        f"{f' ({built_for})' if built_for else ''} than the one that loaded it.",
        "undefined-symbol": "These symbols are not TensorFlow's, and nothing defines them.",
        "tensorflow-not-linked": "It is not linked with libtensorflow_framework.",
    }
    return [finding(code, texts[code], group) for code, group in groups.items()]


def explain(text: str, loader: Loader | None) -> list[Finding]:
    text = re.sub("[`\u2018\u2019]", "'", _TERMINAL.sub("", text))
    # A name that the TensorFlow here has was missing from another one.
    names = symbols(text)
    absent = [name for name in names if loader and not loader.framework.defines(name)]
    findings = causes.explain(loader, absent, vintage.guess(absent, [])) if loader else []
    findings += _by_name([name for name in names if name not in absent])
    dense = "".join(text.split())
    for pattern, code, cause in _PATTERNS:
        if matches := list(re.finditer(pattern, dense)):
            examples = [match[1] for match in matches if match.lastindex]
            findings.append(finding(code, cause, list(dict.fromkeys(examples))))
    return findings
