"""Checks that a library keeps to the stable ABI: what it imports, and what it exports."""

from __future__ import annotations

from collections.abc import Iterable

from tfop import releases
from tfop.binary import elf, mangling, tensorflow_names
from tfop.catalogue.findings import Finding, make_finding
from tfop.check.resolver import Resolver

_LINKERS_OWN = {"__bss_start", "_edata", "_end", "_fini", "_init"}
# By the name that TFOP_NOTE leaves in the .comment section.
_NOTES = {
    "needs-loader": "has a shape function that reads an attribute or a constant input. Such an op "
    "gets its static shapes from the package's loader, `tfop.load` or `tfop.load_op_library`, and "
    "none from `tf.load_op_library`.",
    "other-device": "registers a kernel for a GPU or another device. That kernel is left out, "
    "since stable_abi has kernels only for the CPU.",
}


def is_marked(library: elf.Library) -> bool:
    """Returns whether it was compiled with the headers of the stable ABI."""
    return bool(library.find_exports(releases.STABLE_MARK, 1))


def _has_note(library: elf.Library, name: str) -> bool:
    return f"tfop-stable-note:{name}".encode() in library.notes


def needs_loader(library: elf.Library) -> bool:
    """Returns whether one of its shape functions works only through tfop's loader."""
    return _has_note(library, "needs-loader")


def list_notes(library: elf.Library) -> list[str]:
    """Returns what its author should know of it, as sentences that lack their subject."""
    return [text for name, text in _NOTES.items() if _has_note(library, name)]


def list_unstable_imports(resolver: Resolver, library: elf.Library) -> list[str]:
    """Returns what it, or a library that it loads, takes from just this release of TensorFlow."""
    extra = [libraries[0] for libraries in resolver.other_libraries.values()]
    scope = resolver.resolve(library)
    others = [
        other for other in scope.libraries if not tensorflow_names.is_library(other.path.name)
    ]
    own = [other for other in others if other not in resolver.loaded.values()]

    def is_tensorflows(name: str) -> bool:
        providers = [resolver.framework, *extra]
        return tensorflow_names.is_c_api(name) or any(one.defines(name) for one in providers)

    files = [name for user in own for name in user.needed if scope.by_name.get(name) in extra]
    return files + [
        mangling.demangle(symbol.name)
        for user in own
        for symbol in user.imports
        if not symbol.weak
        and symbol.name not in releases.read_stable_functions()
        and not any(other.defines(symbol.name) for other in others)
        and is_tensorflows(symbol.name)
    ]


def explain_unstable(imports: list[str], exports: Iterable[str]) -> list[Finding]:
    """Returns the findings of a stable library with these unstable imports, and all its exports."""
    findings = []
    if imports:
        oldest = releases.format_release(releases.STABLE_SINCE)
        findings.append(make_finding("not-stable", imports, oldest=oldest))
    leaked = [
        mangling.demangle(name)
        for name in exports
        if not name.startswith(releases.STABLE_EXPORTS) and name not in _LINKERS_OWN
    ]
    return findings + ([make_finding("not-stable/exports", leaked)] if leaked else [])


def check_stable_abi(resolver: Resolver, library: elf.Library) -> list[Finding]:
    findings = explain_unstable(list_unstable_imports(resolver, library), library.list_exports())
    files = {file for file, _ in library.needed_versions.values()}
    if not findings and resolver.tensorflow.soname in files:
        findings.append(make_finding("not-stable/versions"))
    return findings
