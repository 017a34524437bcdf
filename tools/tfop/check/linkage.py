"""Predicts whether ld.so loads a library into TensorFlow's process, and says why it does not.

libraries.py says when a real load overrules the prediction.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfop.binary import elf, fatbin, file_types, tensorflow_names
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
    findings = []
    for name, path in files.items():
        made_for = file_types.find_platform(path)
        if made_for and not made_for.fits(target.operating_system, target.cpu):
            entry = "wrong-architecture/prebuilt"
            findings.append(make_finding(entry, name=name, made_for=made_for, wanted=wanted))
    return findings


def check_files(contents: Contents, libraries: Sequence[elf.Library]) -> list[Finding]:
    """Finds copies of TensorFlow among `libraries`, and files that only pose as libraries."""
    copies = [
        library.label for library in libraries if tensorflow_names.is_library(library.path.name)
    ]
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
        if tensorflow_names.is_library(name):
            is_framework = tensorflow_names.is_framework(name)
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
    versions = {}
    for library in new:
        for name, version in library.needed_versions.values():
            defined = scope.by_name[name].defined_versions if name in scope.by_name else {}
            if defined and version not in defined.values():
                versions[version] = name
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
        is_theirs = any(map(tensorflow_names.is_library, versions.values()))
        entry = "other-tensorflow/versions" if is_theirs else "missing-library/versions"
        findings.append(make_finding(entry, examples))
    return findings


def predict_obstacles(
    resolver: Resolver, library: elf.Library, beside: Sequence[Path] = ()
) -> list[Finding]:
    """Returns why ld.so would refuse `library`. `beside` are the libraries that ship with it."""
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
        return _explain_missing_symbols(resolver, scope)
    # The symbols of a missing library are missing too, and would only hide the cause. But if the
    # libraries only lie off the runpath, the user also learns what would fail once they are found.
    findings = _explain_missing_libraries(resolver, scope, beside)
    if all(finding.code == "missing-runpath" for finding in findings):
        extended = resolver.extend(beside)
        later = predict_obstacles(extended, library) or cxx_libraries.check_one_runtime(
            extended, extended.resolve(library)
        )
        return later + findings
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


def check_linkage(resolver: Resolver, library: elf.Library, beside: Sequence[Path] = ()) -> Verdict:
    """Judges a library by the prediction alone, where nothing may be run."""
    return judge(resolver, library, predict_obstacles(resolver, library, beside))


def judge(
    resolver: Resolver,
    library: elf.Library,
    obstacles: Sequence[Finding],
    *,
    must_be_stable: bool = False,
) -> Verdict:
    """Adds to the `obstacles` that stop a library's load the faults that no load shows."""
    findings = list(obstacles) or cxx_libraries.check_one_runtime(
        resolver, resolver.resolve(library)
    )
    loads = not findings
    is_stable = must_be_stable or stable_symbols.is_marked(library)
    unstable = stable_symbols.check_stable_abi(resolver, library) if is_stable else []
    if unstable:
        # Linking more of TensorFlow, or installing another, would be no fix.
        misleading = ("needs-tensorflow-library", "other-tensorflow")
        findings = unstable + [finding for finding in findings if finding.code not in misleading]
    if copies := [
        name for name in library.needed if tensorflow_names.is_library(name) and "-" in name
    ]:
        findings = [finding for finding in findings if finding.code != "wrong-soname"]
        findings.insert(0, make_finding("bundled-tensorflow/linked", copies))
    if loads:
        findings += _check_stack(resolver, library)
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
