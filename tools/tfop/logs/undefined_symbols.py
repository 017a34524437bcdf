"""Explains the undefined symbols in a log, which may come from another TensorFlow than this one."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from tfop import releases
from tfop.binary import mangling, tensorflow_names
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import release_hints, symbol_causes
from tfop.check.resolver import Resolver
from tfop.facts import TensorFlow

_LOADING = re.compile(
    r"u\s*" + r"\s*".join("ndefinedsymbol:") + r"\s*(\w{1,4000})(?![\w:(]| for )"
    r"((?:[ \t]*\n[ \t]*\w+(?![\w:.]| +\w)){0,40})"
)
# A stage, and how one of its tools names a symbol.
_OTHER_TOOLS = [
    ("macos", r"ymbol not found(?: in flat namespace)?:? ['(]?_(\w+)"),
    ("link", r"undefined reference to '([^'\n]{1,2000})'"),
    ("link", r"error: undefined symbol: ([^\n]{1,2000})"),
    ("link", r'"([^"\n]{1,2000})", referenced from'),
    ("windows", r'unresolved external symbol "?([^"\n]{1,2000})'),
]
_MOST = 200  # Symbols of TensorFlow's, and as many others.
_COMPARED = 6  # Each comparison reads all of TensorFlow's names.
# Every release has these, with just this signature, so they are missing only if it is not linked.
_ALWAYS_THERE = re.compile(
    r"(typeinfo|vtable) for tensorflow::(OpKernel|AsyncOpKernel|kernel_factory::.*)$"
    r"|tensorflow::(DEVICE_[CG]PU|OpRegistry::Global\(\)|OpKernel::~OpKernel\(\)"
    r"|OpKernel::OpKernel\(tensorflow::OpKernelConstruction\*\)|OpKernelContext::input\(int\)"
    r"|Tensor::~Tensor\(\)|TensorShapeRep::DestructorOutOfLine\(\))$"
)
_SHOWS_RELEASE = re.compile(r"absl::|tsl::|tensorflow::Status\b")
_NEW_STRING = re.compile(r"__cxx11|abi:cxx11")
# The old ABI leaves no mark on a function that only returns a string, so its name must tell.
_OLD_STRING = re.compile(
    r"std::(string\b|basic_string<)|::(\w*String|StrCat|CatPieces|Printf|Summarize\w*)\("
)
_UNLINKED = "tensorflow-not-linked/unlinked"
_UNLINKED_OR_ABI = "tensorflow-not-linked/unlinked-or-abi"
_UNLINKED_OR_OTHER = "tensorflow-not-linked/unlinked-or-other"


class Symbol(NamedTuple):
    name: str  # As the tool wrote it: mangled or not.
    stage: str


def _join_wrapped(first: str, rest: str) -> str:
    """Returns a symbol that a terminal may have wrapped over the lines in `rest`."""
    pieces = [first, *rest.split()]
    joins = ["".join(pieces[:count]) for count in range(1, len(pieces) + 1)]
    whole = None
    for piece, name in zip(pieces, joins):
        # A word on the next line, such as "Done", can happen to be valid mangling.
        if whole and re.fullmatch("[A-Z][a-z]{3,}", piece):
            break
        whole = name if mangling.demangle(name) != name else whole
    return whole or (joins[-1] if first.startswith("_Z") else first)


def _limit(names: list[str]) -> list[str]:
    """Returns a few hundred names. A flood of other symbols does not hide TensorFlow's."""
    theirs = list(filter(tensorflow_names.mentions_export, names))
    return list(dict.fromkeys([*names[:_MOST], *theirs[:_MOST], *names[-10:]]))


def find(text: str) -> list[Symbol]:
    """Returns the undefined symbols, each once."""
    written = dict.fromkeys(map(" ".join, _LOADING.findall(text)))
    loading = [_join_wrapped(*lines.split(" ", 1)) for lines in _limit(list(written))]
    stages = dict.fromkeys(loading, "load")
    for stage, pattern in _OTHER_TOOLS:
        names = _limit(list(dict.fromkeys(re.findall(pattern, text))))
        stages |= dict.fromkeys(map(str.strip, names), stage)
    return [Symbol(name, stage) for name, stage in stages.items()]


def _classify_foreign(text: str) -> str:
    """Returns the catalogue's entry for a symbol that is not TensorFlow's."""
    for cause, pattern in [
        ("not-a-custom-op/framework", r"(\w+ for )?(at|c10|caffe2?|mxnet|paddle|phi|torch)::"),
        ("cuda-runtime/cuda", r"_*cuda[A-Z]"),
        ("undefined-symbol/python", r"_?Py[A-Z_]"),
        ("undefined-symbol/openmp", r"(GOMP|omp|__kmpc)_"),
        ("sanitized/sanitized", r"__(asan|sanitizer)_"),
        ("undefined-symbol/gpu", r".*(GpuDevice|Launcher\b|CUstream)"),
        ("undefined-symbol/own-or-abi", r".*(cxx11|std::string|std::basic_string<)"),
    ]:
        if re.match(pattern, text):
            return cause
    return "undefined-symbol/own"


def _classify_by_name(symbol: Symbol, is_here: bool, has_libcxx: bool) -> str | None:
    """Returns the catalogue's entry, if the name alone decides it.

    `is_here` is whether the installed TensorFlow has the symbol, and `has_libcxx` whether that
    is built with libc++.
    """
    text = mangling.demangle(symbol.name)
    if symbol.stage not in ("load", "macos") and re.match(r"_?main( |$)", text):
        return "undefined-symbol/program"
    if symbol.stage == "windows":
        is_theirs = tensorflow_names.mentions_export(text)
        return "windows/windows" if is_theirs else "undefined-symbol/own"
    if symbol.stage == "link" and has_libcxx and mangling.find_cxx_library(text) == "libstdc++":
        return "cxx-library/in-link"
    if not tensorflow_names.is_symbol(symbol.name):
        return _classify_foreign(text)
    if "GpuDevice" in text and not is_here and "OpKernelContext::eigen_device" not in text:
        return "undefined-symbol/gpu"  # The user's functor, though in namespace tensorflow.
    if _ALWAYS_THERE.match(text):
        return _UNLINKED
    has_string = _NEW_STRING.search(text) or _OLD_STRING.search(text)
    if symbol.stage == "link":
        return _UNLINKED_OR_ABI if has_string else _UNLINKED_OR_OTHER
    if symbol.stage == "load" and not is_here and "std::__1::" in text and not has_libcxx:
        return "cxx-library/in-log"
    if mangling.has_typed_template_argument(symbol.name):
        return "compiler-mangling/mangling"
    abseil = releases.ABSEIL.get(mangling.find_abseil_release(symbol.name) or "")
    if abseil and abseil[0] >= (2, 10) and re.search(r"absl::\w+::string_view", text):
        return "cxx-standard/old-standard"
    if abseil or "tsl::" in text:
        return None  # These tell a release, which is the better evidence.
    is_on_macos = symbol.stage == "macos" and "std::__1::" in text
    if "basic_string_view" in text and (is_on_macos or (is_here and not has_libcxx)):
        return "cxx-standard/new-standard"
    if _NEW_STRING.search(text) and is_here:
        return "string-abi/new-abi"
    return None


def _classify_string_abi(name: str) -> str | None:
    """Returns the string ABI that a name shows, unless the release that it shows says more."""
    text = mangling.demangle(name)
    # With an Abseil this early, PyPI's TensorFlow has no name of the new ABI.
    early = [key for key, span in releases.ABSEIL.items() if span[1] < releases.CXX11_ABI_SINCE]
    if "tsl::" in text or mangling.find_abseil_release(name) not in (None, *early):
        return None
    if _NEW_STRING.search(text):
        return "string-abi/new-abi"
    return "string-abi/old-abi" if _OLD_STRING.search(text) and "absl::" not in text else None


def _classify_by_release(name: str, resolver: Resolver | None) -> str | None:
    """Returns the catalogue's entry, or None if the installed TensorFlow explains the symbol."""
    cause = None
    if resolver and not resolver.framework.defines(name):
        cause = symbol_causes.find_cause(resolver, name)
    string_abi = _classify_string_abi(name)
    # That this release lacks a name says little about the release that wrote the log.
    if cause == "undefined-symbol":
        return string_abi or "undefined-symbol/own-or-other"
    if cause == "cxx-library" and "St3__1" in name:  # On macOS, every library has libc++.
        return "other-tensorflow/in-log"
    if cause:
        return string_abi if cause == "other-tensorflow" else None
    if string_abi or _SHOWS_RELEASE.search(mangling.demangle(name)):
        return string_abi or "other-tensorflow/in-log"
    if resolver:
        return "tensorflow-not-linked/unlinked-or-release"
    return "undefined-symbol/no-tensorflow"


def _explain_group(entry: str, names: list[str]) -> Finding:
    built_for = release_hints.guess(names, [])
    other = f"another TensorFlow ({built_for})" if built_for else "another TensorFlow"
    return make_finding(entry, [mangling.demangle(name)[:400] for name in names], other=other)


def _is_in_other_library(resolver: Resolver | None, symbol: Symbol) -> bool:
    """Returns whether TensorFlow defines a symbol that does not look like its own."""
    if not resolver or tensorflow_names.is_symbol(symbol.name):
        return False
    libraries = [loaded[0] for loaded in resolver.other_libraries.values()]
    is_cxx = symbol.name.startswith("_ZN") and not symbol.name.startswith(("_ZNSt", "_ZNKSt"))
    return is_cxx and any(one.defines(symbol.name) for one in [resolver.framework, *libraries])


def explain(text: str, target: TensorFlow | None, is_of_tensorflow: bool) -> list[Finding]:
    """Returns one finding for each cause among the undefined symbols in a log.

    `is_of_tensorflow` is whether the rest of the log shows that the library is for TensorFlow.
    """
    symbols = find(text)
    resolver = (
        Resolver(target) if symbols and target and target.soname and not target.platform else None
    )
    # Without such a sign, a missing symbol of Abseil's or protobuf's may be any package's.
    names_tensorflow = any(
        tensorflow_names.mentions_own_code(symbol.name) or tensorflow_names.is_c_api(symbol.name)
        for symbol in symbols
    )
    if not (is_of_tensorflow or names_tensorflow):
        symbols = [
            symbol
            for symbol in symbols
            if not (
                tensorflow_names.is_symbol(symbol.name) or _is_in_other_library(resolver, symbol)
            )
        ]
    groups: dict[str, list[str]] = defaultdict(list)
    undecided: list[str] = []
    comparable: list[str] = []
    for symbol in symbols:
        is_here = bool(resolver and resolver.framework.defines(symbol.name))
        if _is_in_other_library(resolver, symbol):
            groups["needs-tensorflow-library/in-log"].append(symbol.name)
        elif entry := _classify_by_name(symbol, is_here, bool(target and target.holds_libcxx)):
            groups[entry].append(symbol.name)
        else:
            undecided.append(symbol.name)
    if "cxx-library/in-link" in groups:  # The string ABI means nothing beside libc++.
        groups["cxx-library/in-link"] += groups.pop("undefined-symbol/own-or-abi", [])
    if _UNLINKED in groups:  # That explains all of TensorFlow's symbols that a linker missed.
        groups[_UNLINKED] += groups.pop(_UNLINKED_OR_ABI, []) + groups.pop(_UNLINKED_OR_OTHER, [])
    for name in undecided[:_COMPARED] if resolver else undecided:
        entry = _classify_by_release(name, resolver)
        if entry:
            groups[entry].append(name)
        else:
            comparable.append(name)
    findings = [_explain_group(entry, names) for entry, names in groups.items()]
    if resolver:
        built_for = release_hints.guess(comparable, [])
        return symbol_causes.explain(resolver, comparable, built_for) + findings
    return findings
