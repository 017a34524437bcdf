"""Says why symbols are missing, by comparing each with what TensorFlow does export."""

from __future__ import annotations

import re

from tfop import releases
from tfop.binary import mangling, tensorflow_names
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import cxx_libraries
from tfop.check.release_hints import ReleaseRange
from tfop.check.resolver import Resolver
from tfop.facts import TensorFlow

# Each search reads all of TensorFlow's names. Symbols past this many get the commonest cause.
_MOST_SEARCHES = 24
_CUDA_RUNTIME = re.compile(r"_*cuda[A-Z]")
_SANITIZER = re.compile(r"__(asan|sanitizer)_")


def _find_namesakes(resolver: Resolver, name: mangling.Name) -> list[str]:
    """Returns TensorFlow's exports with this name, in any of its namespaces."""
    candidates = resolver.framework.find_exports(name.text, 300) if name.parts else []
    return [
        symbol
        for symbol in candidates
        if tensorflow_names.is_symbol(symbol)
        and mangling.parse(symbol).parts[: len(name.parts)] == name.parts
    ]


def _look_up_cause(resolver: Resolver, symbol: str) -> str | None:
    """Returns the code, or the label of the library with the symbol, if that needs no search."""
    if _CUDA_RUNTIME.match(symbol):
        return "cuda-runtime"
    if _SANITIZER.match(symbol):
        return "sanitized"
    if resolver.framework.defines(symbol):
        return "tensorflow-not-linked"
    for label, libraries in resolver.other_libraries.items():
        if any(library.defines(symbol) for library in libraries):
            return label
    if cxx_libraries.is_of_other_library(resolver.tensorflow, symbol):
        return "cxx-library"
    abseil = mangling.find_abseil_release(symbol)
    # Up to TensorFlow 2.1, Abseil's names carry no release.
    has_abseil = abseil or "N4absl" in symbol
    if tensorflow_names.is_c_api(symbol) or (has_abseil and abseil != resolver.tensorflow.abseil):
        return "other-tensorflow"
    return None if tensorflow_names.is_symbol(symbol) else "undefined-symbol"


def _search_cause(resolver: Resolver, symbol: str) -> str:
    """Returns the code, from how the symbol differs from TensorFlow's symbols of that name."""
    name = mangling.parse(symbol)
    namesakes = _find_namesakes(resolver, name)
    for code, strip in (
        ("string-abi", mangling.strip_string_abi),
        ("cxx-standard", mangling.strip_standard),
    ):
        if strip(symbol) in map(strip, namesakes):
            return code
    is_typed = mangling.has_typed_template_argument
    has_literal_argument = is_typed(symbol) or re.search(r"L[a-z]\d+E|LP\w+0E", symbol)
    if has_literal_argument and any(is_typed(other) != is_typed(symbol) for other in namesakes):
        return "compiler-mangling"
    if not namesakes and name.namespace == "absl" and mangling.find_abseil_release(symbol):
        return "not-exported"  # Another release of Abseil was ruled out before the search.
    # Users write in namespace tensorflow too. The symbol is theirs if TensorFlow knows neither
    # the name nor its class.
    owner = name._replace(parts=name.parts[:-1])
    is_known = bool(namesakes)
    if not is_known and owner.parts and re.match(r"\d+[A-Z]", owner.parts[-1]):
        is_known = bool(_find_namesakes(resolver, owner))
    return "other-tensorflow" if is_known or name.namespace != "tensorflow" else "undefined-symbol"


def find_cause(resolver: Resolver, symbol: str) -> str:
    return _look_up_cause(resolver, symbol) or _search_cause(resolver, symbol)


def _explain_group(
    resolver: Resolver, cause: str, symbols: list[str], built_for: ReleaseRange | None
) -> Finding:
    target, names = resolver.tensorflow, list(map(mangling.demangle, symbols))
    if cause in resolver.other_libraries:
        file = resolver.other_libraries[cause][0].path.name
        return make_finding("needs-tensorflow-library", names, file=file, label=cause)
    if cause != "other-tensorflow":
        return make_finding(cause, names, target=target)
    return explain_other_release(target, symbols, built_for)


def explain_other_release(
    target: TensorFlow, symbols: list[str], built_for: ReleaseRange | None
) -> Finding:
    """Reports symbols of TensorFlow's that this release lacks."""
    names = list(map(mangling.demangle, symbols))
    other = "another TensorFlow"
    if built_for and not built_for.includes(target.version):
        is_older = built_for.last < releases.parse_release(target.version)
        other = f"{'an older' if is_older else 'a newer'} TensorFlow ({built_for})"
    abseil = mangling.find_abseil_release(" ".join(symbols))
    return make_finding(
        "other-tensorflow/abseil" if abseil and abseil != target.abseil else "other-tensorflow",
        names,
        other=other,
        installed=target.version,
        abseil=abseil,
        installed_abseil=target.abseil or "an older one",
    )


def explain(
    resolver: Resolver, symbols: list[str], built_for: ReleaseRange | None
) -> list[Finding]:
    """Returns one finding for each cause among the missing `symbols`."""
    target = resolver.tensorflow
    if mixed := [name for name in symbols if cxx_libraries.is_of_other_library(target, name)]:
        # The other C++ library makes other symbols go missing too, which would only mislead.
        return [cxx_libraries.explain(target, mixed)]
    groups: dict[str, list[str]] = {}
    searched: list[str] = []
    is_foreign = built_for and not built_for.includes(resolver.tensorflow.version)
    for symbol in symbols:
        cause = _look_up_cause(resolver, symbol)
        if cause is None and len(searched) < _MOST_SEARCHES:
            cause = _search_cause(resolver, symbol)
            # In a library for another release, an unknown name has more likely been removed.
            if cause == "undefined-symbol" and is_foreign and "other-tensorflow" in groups:
                cause = "other-tensorflow"
            searched.append(cause)
        groups.setdefault(cause or max(searched, key=searched.count), []).append(symbol)
    return [_explain_group(resolver, cause, group, built_for) for cause, group in groups.items()]
