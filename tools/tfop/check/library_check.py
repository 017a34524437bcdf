"""The one check of op libraries. Builds, wheels and the doctor all call `check_libraries`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.binary import elf, images
from tfop.catalogue.findings import Builder, Finding, make_finding, refuse
from tfop.check import (
    bridging,
    cxx_libraries,
    import_audit,
    linkage,
    load_results,
    missing_kernels,
    stable_symbols,
)
from tfop.check.resolver import Resolver
from tfop.facts import LoadTest, TensorFlow
from tfop.loader import loader_jit
from tfop.probe import load_test
from tfop.probe.standby import Standby
from tfop.util import events

_SANITIZER = re.compile(r"lib(clang_rt\.)?(a|hwa|l|t)san\b")
_NOT_LOADED = LoadTest([], None, [], {}, [])


class Checked(NamedTuple):
    findings: list[Finding]
    load_test: LoadTest = _NOT_LOADED
    unloadable: str = ""  # The library whose symbols ended the check, if one did.


def start_early(
    target: TensorFlow, libraries: Mapping[str, Path]
) -> contextlib.AbstractContextManager[Callable[[], LoadTest]]:
    """Starts TensorFlow while `libraries` still compile. That start is most of a check's time."""
    if not target.python:
        return contextlib.nullcontext(lambda: _NOT_LOADED)
    return load_test.start(target, libraries, quick=True, lists=True)


def check_libraries(
    target: TensorFlow,
    libraries: Mapping[str, Path],
    *,
    supplied: Sequence[Path] = (),
    droppable: Sequence[tuple[str, Path]] = (),
    kept: Sequence[Path] = (),
    must_be_stable: bool = False,
    skips_sanitized: bool = False,
    must_register: Collection[str] = (),
    has_all_ops: bool = False,
    lists_ops: bool = True,
    packages: load_test.Packages | None = None,
    started: Callable[[], LoadTest] | None = None,
    standby: Standby | None = None,
) -> Checked:
    """Checks the libraries' symbols, loads them into one process, and checks what they register.

    A target of another platform may have no Python. The check then ends with the symbols.

    Args:
      target: the TensorFlow to load them into.
      libraries: their paths by name, each after those that it needs.
      supplied: other libraries that they may link, and that lie off their runpaths.
        Their XLA bridge may be among those.
      droppable: if one library was just linked, the archives and objects of which the linker
        took only what is used, each with its name.
      kept: the objects that this link had to take.
      must_be_stable: whether they must keep to the stable ABI, even without its mark.
      skips_sanitized: whether a sanitizer's runtime excuses them from the load, as in a build.
      must_register: the names of those that must register an op or a kernel.
      has_all_ops: whether every kernel's op must be among them or in TensorFlow.
      lists_ops: whether to list and check ops and kernels, which takes a little longer.
      packages: the Python of their wheel, to import after them.
      started: what `start_early` yielded for these libraries.
      standby: a process in which TensorFlow has started already.
    """
    findings, has_xla = [], False
    # A wheel's Python may open a supplied library that no op library links.
    folders = [path.parent for path in supplied] if packages else []
    if target.soname:
        resolver = Resolver(target, supplied)
        for name, path in libraries.items():
            library = elf.Library(path, name)
            verdict = linkage.check_linkage(resolver, library, must_be_stable=must_be_stable)
            findings += _drop_sanitized(verdict.findings) if skips_sanitized else verdict.findings
            if findings and not verdict.loads:
                return Checked(findings, unloadable=name)
            if skips_sanitized and (runtime := _find_sanitizer_runtime(library)):
                text = f"{name} was not loaded: it loads only with {runtime} in LD_PRELOAD."
                events.report("warning", text)
                return Checked(findings)
            linked = [other.path for other in resolver.resolve(library).libraries]
            folders += [other.absolute().parent for other in linked if other in supplied]
            has_xla = has_xla or linkage.registers_xla_kernels(library)
    elif target.is_audited:
        root = Path(packages.root) if packages else None
        for name, path in libraries.items():
            verdict = import_audit.check_imports(
                target, images.read(path, name), supplied, root=root, must_be_stable=must_be_stable
            )
            findings += verdict.findings
            if not verdict.loads:
                return Checked(findings, unloadable=name)
    registrants = missing_kernels.list_registrants(droppable)
    if not target.python:
        return Checked(
            findings + missing_kernels.check_dropped(libraries, registrants, kept, _NOT_LOADED)
        )
    on_demand = load_test.start(
        target,
        libraries,
        quick=not packages,
        lists=lists_ops or bool(registrants),
        folders=folders,
        packages=packages,
        xla=has_xla and bool(packages),
        bridge=next((path for path in supplied if loader_jit.is_bridge(path.name)), None),
        ready=standby,
    )
    with contextlib.nullcontext(started) if started else on_demand as finish:
        result = finish()
    of_load = (
        load_results.check_loading(result)
        or missing_kernels.check_dropped(libraries, registrants, kept, result)
        or load_results.check_not_empty(result, must_register)
        or load_results.check_kernels(result, has_all_ops)
        or bridging.check_settings(result)
        or load_results.check_ending(result)
    )
    foreseen = {finding.code for finding in findings}
    findings += [finding for finding in of_load if finding.code not in foreseen]
    return Checked(findings, result)


def _drop_sanitized(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.code != "sanitized"]


def _find_sanitizer_runtime(library: elf.Library) -> str | None:
    unnamed = "the sanitizer's runtime" if linkage.is_sanitized(library) else None
    return next(filter(_SANITIZER.match, library.needed), unnamed)


def check_extension(
    target: TensorFlow, path: Path, module: str, supplied: Sequence[Path]
) -> Checked:
    """Checks a Python extension's symbols. It may not import without the rest of its package."""
    library = elf.Library(path)
    verdict = linkage.check_linkage(Resolver(target, supplied), library)
    findings = _drop_sanitized(verdict.findings)
    if not library.defines(f"PyInit_{module}"):
        others = library.find_exports("PyInit_", 3)
        findings.append(make_finding("extension-name", others, module=module))
    return Checked(findings)


def conclude_build(
    checked: Checked, target: TensorFlow, path: Path, name: str, builder: Builder
) -> None:
    """Refuses a library that was just built if it has findings, or passes on its notes."""
    codes = {finding.code for finding in checked.findings}
    is_loaded = checked.load_test.libraries and not load_results.check_loading(checked.load_test)
    if "not-stable" in codes:
        context = f"{name} would not load into every TensorFlow that the stable ABI promises."
    elif is_loaded or "registration-dropped" in codes:
        context = f"{name} would not work."
    else:
        context = f"{name} would not load into {target.title}."
    refuse(checked.findings, context, builder)
    bridging.report_build(checked.load_test)
    if target.soname:
        library = elf.Library(path)
        for note in stable_symbols.list_notes(library) + cxx_libraries.list_notes(target, library):
            events.report("warning", f"{name} {note}")
