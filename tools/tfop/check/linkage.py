"""Says whether ld.so would load a library into TensorFlow's process, without running it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfop import releases
from tfop.binary import elf, fatbin, file_types
from tfop.binary.contents import Contents
from tfop.binary.images import Image
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import cxx_libraries, release_hints, stable_symbols, symbol_causes
from tfop.check.resolver import LibraryFinder, Resolver, Scope
from tfop.facts import TensorFlow

_REGISTERS = re.compile(
    r"10tensorflow10OpRegistry6GlobalEv|14kernel_factory17OpKernelRegistrar12InitInternal"
    r"|11register_op(19OpDefBuilderWrapper|20OpDefBuilderReceiver)"
    r"|^TF_Register(OpDefinition|KernelBuilder)"
    r"|@(OpRegistry|OpKernelRegistrar@kernel_factory)@tensorflow@@"  # On Windows.
)
_REGISTERS_XLA = "10tensorflow14XlaOpRegistrar"
_SYSTEM_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC)_")


@dataclass(frozen=True)
class Verdict:
    """What is known of one library."""

    name: str
    loads: bool
    likely_releases: release_hints.ReleaseRange | None
    cuda_architectures: list[str]
    findings: list[Finding]
    notes: list[Finding] = field(default_factory=list)  # Faults that stop no op and no import.
    ops: dict[str, list[str]] | None = None  # With their kernels' devices, if it was loaded.
    defines: list[str] = field(default_factory=list)  # Those of them that it registers itself.
    registers_ops: bool = False
    registers_xla_kernels: bool = False

    @property
    def built_for(self) -> str | None:
        return str(self.likely_releases) if self.likely_releases else None


def is_tensorflow(file_name: str) -> bool:
    return bool(releases.TENSORFLOW_LIBRARY.fullmatch(file_name))


def registers_ops(library: elf.Library | Image) -> bool:
    return any(_REGISTERS.search(symbol.name) for symbol in library.imports)


def registers_xla_kernels(library: elf.Library | Image) -> bool:
    """Tells by the imports, since TensorFlow lists such kernels only once it compiles a graph."""
    return any(_REGISTERS_XLA in symbol.name for symbol in library.imports)


def is_sanitized(library: elf.Library) -> bool:
    return any(symbol.name == "__asan_init" for symbol in library.imports)


def explain_non_library(name: str, kind: str) -> Finding:
    """Reports a file of another `kind` that stands where a library should."""
    entry = "not-a-library/lfs" if kind == file_types.LFS_POINTER else "not-a-library"
    return make_finding(entry, name=name, kind=kind)


def check_platform(files: Mapping[str, Path], target: TensorFlow) -> list[Finding]:
    """Finds machine code for another platform than the target's among files, given by name."""
    wanted = file_types.MadeFor(target.operating_system.binary_format, [target.cpu])
    return [
        make_finding("wrong-architecture/prebuilt", name=name, made_for=made_for, wanted=wanted)
        for name, path in files.items()
        if (made_for := file_types.find_platform(path))
        and not made_for.fits(target.operating_system, target.cpu)
    ]


def check_files(contents: Contents, libraries: Sequence[elf.Library]) -> list[Finding]:
    """Finds copies of TensorFlow among `libraries`, and files that only pose as libraries."""
    copies = [library.label for library in libraries if is_tensorflow(library.path.name)]
    findings = [make_finding("bundled-tensorflow", copies)] if copies else []
    return findings + [explain_non_library(*pair) for pair in contents.find_non_libraries().items()]


def _name_link_option(file_name: str) -> str:
    plain = re.fullmatch(r"lib(.+)\.so", file_name)
    return f"-l{plain[1]}" if plain else f"-l:{file_name}"


def _explain_missing_libraries(
    resolver: Resolver, scope: Scope, beside: Sequence[Path]
) -> list[Finding]:
    target, findings = resolver.tensorflow, []
    places = {path.name: path.parent for path in beside}
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, user in scope.missing.items():
        user_name = Path(user.label).name
        if is_tensorflow(name):
            is_framework = name.startswith("libtensorflow_framework")
            entry = "wrong-soname" if is_framework else "other-tensorflow/library"
            findings.append(make_finding(entry, library=name, target=target))
        elif name in places:
            route = os.path.relpath(places[name], user.path.parent)
            groups["missing-runpath", user_name].append(f"{name}, which lies in $ORIGIN/{route}")
        elif name.startswith("libcudart"):
            groups["cuda-runtime/shared", user_name].append(name)
        elif name.startswith("libcuda.so"):
            groups["missing-library/driver", user_name].append(name)
        elif user is scope.libraries[0]:
            groups["missing-library", user_name].append(name)
        else:  # The op's own runpath serves only the libraries that the op itself links.
            groups["missing-library/indirect", user_name].append(name)
    for (entry, user_name), names in groups.items():
        options = " ".join(map(_name_link_option, names))
        findings.append(make_finding(entry, names, user=user_name, options=options))
    return findings


class Missing(NamedTuple):
    """What the libraries of a scope need, and nothing in the process has."""

    symbols: list[str]
    system_versions: list[str]  # Symbol versions of glibc and libstdc++, with the library's name.
    other_versions: dict[str, str]  # The other symbol versions, and the library that lacks each.


def find_missing(finder: LibraryFinder, scope: Scope) -> Missing:
    new = [library for library in scope.libraries if library not in finder.loaded.values()]
    providers = scope.libraries + finder.global_scope
    # Each symbol version that is asked for and absent, with the library that lacks it.
    versions = {
        version: name
        for library in new
        for name, version in library.needed_versions.values()
        if (provider := scope.by_name.get(name))
        and provider.defined_versions
        and version not in provider.defined_versions.values()
    }
    of_system = set(filter(_SYSTEM_VERSION.match, versions))
    symbols = {
        symbol.name: None
        for library in new
        for symbol in library.imports
        if not symbol.weak
        and symbol.version not in of_system
        and not any(provider.defines(symbol.name, symbol.version) for provider in providers)
    }
    examples = [f"{version} of {versions.pop(version)}" for version in sorted(of_system)]
    return Missing(list(symbols), examples, versions)


def _explain_missing_symbols(resolver: Resolver, scope: Scope) -> list[Finding]:
    symbols, of_system, versions = find_missing(resolver, scope)
    linked = [other.path for other in scope.libraries[1:] if other not in resolver.loaded.values()]
    files = [*linked, *resolver.archives]
    findings = cxx_libraries.explain_prebuilt(resolver.tensorflow, symbols, files)
    findings = findings or symbol_causes.explain(
        resolver, symbols, _guess_releases(scope.libraries[0])
    )
    if of_system:
        findings.append(make_finding("system-too-old", of_system))
    elif versions and not findings:
        examples = [f"{version} of {versions[version]}" for version in sorted(versions)]
        is_theirs = any(map(is_tensorflow, versions.values()))
        entry = "other-tensorflow/versions" if is_theirs else "missing-library/versions"
        findings.append(make_finding(entry, examples))
    return findings


def _find_blockers(
    resolver: Resolver, library: elf.Library, beside: Sequence[Path]
) -> list[Finding]:
    """Returns what stops `library` from loading."""
    wanted = resolver.framework.machine
    if library.machine != wanted:
        return [make_finding("wrong-architecture", machine=library.machine, wanted=wanted)]
    scope = resolver.resolve(library)
    if scope.non_libraries:
        return [
            explain_non_library(str(path), file_types.describe_unless_library(path) or "")
            for path in scope.non_libraries
        ]
    if not scope.missing:
        missing = _explain_missing_symbols(resolver, scope)
        return missing or cxx_libraries.check_one_runtime(resolver, scope)
    # The symbols of a missing library are missing too, and would only hide the cause. But if the
    # libraries only lie off the runpath, the user also learns what would fail once they are found.
    findings = _explain_missing_libraries(resolver, scope, beside)
    if all(finding.code == "missing-runpath" for finding in findings):
        return _find_blockers(resolver.extend(beside), library, ()) + findings
    return findings


def _check_stack(resolver: Resolver, library: elf.Library) -> list[Finding]:
    """Finds what needs an executable stack. This machine may allow one, but newer ones do not."""
    names = [
        other.label
        for other in resolver.resolve(library).libraries
        if other.needs_executable_stack and other not in resolver.loaded.values()
    ]
    return [make_finding("executable-stack", names)] if names else []


def _guess_releases(library: elf.Library) -> release_hints.ReleaseRange | None:
    if stable_symbols.is_marked(library):
        return release_hints.STABLE
    return release_hints.guess([symbol.name for symbol in library.imports], library.needed)


def check_linkage(
    resolver: Resolver,
    library: elf.Library,
    beside: Sequence[Path] = (),
    must_be_stable: bool = False,
) -> Verdict:
    """Says whether `library` loads. `beside` are the libraries that ship with it."""
    findings = _find_blockers(resolver, library, beside)
    loads = not findings
    is_stable = must_be_stable or stable_symbols.is_marked(library)
    if is_stable and (unstable := stable_symbols.check_stable_abi(resolver, library)):
        # Linking more of TensorFlow, or installing another, would be no fix.
        misleading = ("needs-tensorflow-library", "other-tensorflow")
        findings = unstable + [finding for finding in findings if finding.code not in misleading]
    if copies := [name for name in library.needed if is_tensorflow(name) and "-" in name]:
        findings = [finding for finding in findings if finding.code != "wrong-soname"]
        findings.insert(0, make_finding("bundled-tensorflow/linked", copies))
    findings += _check_stack(resolver, library) if loads else []
    architectures = fatbin.list_architectures(library)
    return Verdict(
        library.label,
        loads,
        _guess_releases(library),
        architectures,
        findings,
        registers_ops=registers_ops(library),
        registers_xla_kernels=registers_xla_kernels(library),
    )
