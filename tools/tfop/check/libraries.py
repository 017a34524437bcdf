"""Checks op libraries, with one function for each use.

Where a real load is possible, the load decides whether a library loads. The model of ld.so
(resolver.py and linkage.py) explains a load that fails, since ld.so names just one symbol and no
cause. The model decides only where nothing can be loaded: for another platform without its
emulator, for a library that needs a sanitizer's runtime, and for a Python extension.

Some faults are not the load's to decide, because a load that succeeds does not show them:

- The linker dropped a kernel. What is left loads well.
- The library links a renamed copy of TensorFlow, and its ops register with that copy.
- It has a second C++ runtime, which crashes only at the first exception.
- It breaks the stable ABI or needs an executable stack. It loads into this TensorFlow on this
  glibc, and not into others.
- It is for Windows or macOS. wine has system libraries of its own, and lets an import be missing
  until it is called. So import_audit.py decides there, and a load under wine comes on top.
"""

from __future__ import annotations

import contextlib
import functools
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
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
from tfop.formats import Role
from tfop.loader import loader_jit
from tfop.probe import load_test
from tfop.probe.standby import Standby
from tfop.util import events

_SANITIZER = re.compile(r"lib(clang_rt\.)?(a|hwa|l|t)san\b")
_NOT_LOADED = LoadTest([], None, [], {}, [])

# It loads one library with no other. It gets the name, the path, and the supplied libraries.
_LoadAlone = Callable[[str, Path, Sequence[Path]], LoadTest]


class Checked(NamedTuple):
    findings: list[Finding]
    load_test: LoadTest = _NOT_LOADED
    unloadable: str = ""  # The library that ended the check by not loading, if one did.


class Link(NamedTuple):
    """A library that was just linked, and what went into it."""

    name: str
    path: Path
    supplied: Sequence[Path]  # Its XLA bridge, and libraries that it may link off its runpath.
    # The archives and objects of which the linker took only what is used, each with its name.
    droppable: Sequence[tuple[str, Path]]
    kept: Sequence[Path]  # The objects that the linker had to take.
    stable_abi: bool  # Whether it was built for the stable ABI. It may still lack that mark.


@dataclass
class _Reading:
    """What the libraries' files show, before they are loaded together."""

    findings: list[Finding] = field(default_factory=list)
    unloadable: str = ""
    folders: list[Path] = field(default_factory=list)  # Of the supplied libraries that they link.
    has_xla_kernels: bool = False

    def conclude(self, test: LoadTest = _NOT_LOADED, of_load: Sequence[Finding] = ()) -> Checked:
        foreseen = {finding.code for finding in self.findings}
        new = [finding for finding in of_load if finding.code not in foreseen]
        return Checked(self.findings + new, test, self.unloadable)


def _load_quickly(
    target: TensorFlow,
    libraries: Mapping[str, Path],
    folders: Sequence[Path],
    supplied: Sequence[Path] = (),
    standby: Standby | None = None,
) -> LoadTest:
    """Loads libraries through TensorFlow's C API, and lists their ops and kernels."""
    bridge = _find_bridge(supplied)
    with load_test.start(
        target, libraries, quick=True, lists=True, folders=folders, bridge=bridge, ready=standby
    ) as finish:
        return finish()


def _load_alone(target: TensorFlow, name: str, path: Path, supplied: Sequence[Path]) -> LoadTest:
    # The folders of the supplied libraries may hold others, such as one that an earlier build
    # declared. The load must not find those, so it gets a folder with only the supplied ones.
    with tempfile.TemporaryDirectory() as folder:
        for file_name, other in {other.name: other for other in supplied}.items():
            Path(folder, file_name).symlink_to(other.absolute())
        with load_test.start(target, {name: path}, quick=True, folders=[Path(folder)]) as finish:
            return finish()


def _find_bridge(supplied: Sequence[Path]) -> Path | None:
    return next((path for path in supplied if loader_jit.is_bridge(path.name)), None)


def _read(
    target: TensorFlow,
    libraries: Mapping[str, Path],
    supplied: Sequence[Path] = (),
    *,
    stable_names: Sequence[str] = (),
    wheel_root: Path | None = None,
    load_alone: _LoadAlone | None = None,
) -> _Reading:
    """Reads each library's symbols, and stops at the first library that does not load.

    Args:
      target: the TensorFlow to load them into.
      libraries: their paths by name, each after those that it needs.
      supplied: other libraries that they may link, and that lie off their runpaths.
      stable_names: those that must keep to the stable ABI, even without its mark.
      wheel_root: the folder of their wheel.
      load_alone: what loads one of them, if the caller has a process ready for that.
    """
    reading = _Reading()
    if not target.is_audited:
        return reading
    resolver = Resolver(target, supplied) if target.soname else None
    load_alone = load_alone or functools.partial(_load_alone, target)
    for name, path in libraries.items():
        is_stable = name in stable_names
        if resolver:
            library = elf.Library(path, name)
            linked = [other.path for other in resolver.resolve(library).libraries]
            reading.folders += [other.absolute().parent for other in linked if other in supplied]
            obstacles = linkage.predict_obstacles(resolver, library)
            # The library is loaded alone, since in company it could load by luck: an earlier
            # library or an imported package may have brought in what it cannot find by itself.
            can_try = obstacles and target.python and not _find_sanitizer_runtime(library)
            if can_try and not load_alone(name, path, supplied).is_refused:
                obstacles = []
            verdict = linkage.judge(resolver, library, obstacles, must_be_stable=is_stable)
        else:
            image = images.read(path, name)
            verdict = import_audit.check_imports(
                target, image, supplied, root=wheel_root, must_be_stable=is_stable
            )
        reading.findings += verdict.findings
        reading.has_xla_kernels |= bool(resolver) and verdict.registers_xla_kernels
        if not verdict.loads:
            reading.unloadable = name
            break
    return reading


def _drop(findings: list[Finding], code: str) -> list[Finding]:
    return [finding for finding in findings if finding.code != code]


def _find_sanitizer_runtime(library: elf.Library) -> str | None:
    unnamed = "the sanitizer's runtime" if linkage.is_sanitized(library) else None
    return next(filter(_SANITIZER.match, library.needed), unnamed)


def _end_build_unloaded(
    target: TensorFlow, libraries: Mapping[str, Path], reading: _Reading
) -> Checked | None:
    """Returns the outcome for libraries that were just built, if no load can follow.

    A sanitizer is no fault in a build, which may be for tests. It only rules the load out.
    """
    findings = _drop(reading.findings, "sanitized")
    if reading.unloadable and findings:
        return Checked(findings, unloadable=reading.unloadable)
    if target.soname:
        for name, path in libraries.items():
            if runtime := _find_sanitizer_runtime(elf.Library(path, name)):
                text = f"{name} was not loaded: it loads only with {runtime} in LD_PRELOAD."
                events.report("warning", text)
                return Checked(findings)
    return None


def _read_link(target: TensorFlow, link: Link, load_alone: _LoadAlone | None = None) -> _Reading:
    libraries = {link.name: link.path}
    stable_names = [link.name] if link.stable_abi else []
    return _read(target, libraries, link.supplied, stable_names=stable_names, load_alone=load_alone)


def _check_last(test: LoadTest) -> list[Finding]:
    """Returns the faults that matter only once the ops and the kernels are sound."""
    return bridging.check_settings(test) or load_results.check_ending(test)


def _check_part(test: LoadTest, must_register: Sequence[str] = ()) -> list[Finding]:
    """Reads the load of libraries whose kernels may be for the ops of others."""
    return (
        load_results.check_loading(test)
        or load_results.check_not_empty(test, must_register)
        or _drop(load_results.check_kernels(test), "kernel-without-op")
        or _check_last(test)
    )


def _check_whole(test: LoadTest, must_register: Sequence[str]) -> list[Finding]:
    """Reads the load of libraries that, with TensorFlow, must have every kernel's op."""
    return (
        load_results.check_loading(test)
        or load_results.check_not_empty(test, must_register)
        or load_results.check_kernels(test)
        or _check_last(test)
    )


def check_bazel_link(target: TensorFlow, link: Link, standby: Standby | None) -> Checked:
    """Checks a `custom_op_library`. Every edit waits for this.

    Whether ops and kernels fit together shows only in the wheel, which has all of them. So they
    are listed, which takes longer, only if the linker may have dropped some.
    """
    libraries, reading = {link.name: link.path}, _read_link(target, link)
    if unloaded := _end_build_unloaded(target, libraries, reading):
        return unloaded
    registrants, test = missing_kernels.list_registrants(link.droppable), _NOT_LOADED
    if target.python:
        with load_test.start(
            target,
            libraries,
            quick=True,
            lists=bool(registrants),
            folders=reading.folders,
            bridge=_find_bridge(link.supplied),
            ready=standby,
        ) as finish:
            test = finish()
    return reading.conclude(
        test,
        load_results.check_loading(test)
        or missing_kernels.check_dropped(libraries, registrants, link.kept, test)
        or _check_part(test),
    )


@contextlib.contextmanager
def start_early(target: TensorFlow, name: str, path: Path) -> Iterator[Callable[[], LoadTest]]:
    """Starts TensorFlow while a library still compiles. That start is most of a check's time."""
    if not target.python:
        yield lambda: _NOT_LOADED
        return
    with load_test.start(target, {name: path}, quick=True, lists=True) as finish:
        yield functools.cache(finish)


def check_direct_link(target: TensorFlow, link: Link, started: Callable[[], LoadTest]) -> Checked:
    """Checks a library of `tfop build` or CMake, which must be complete by itself.

    `started` is what `start_early` yielded for it.
    """
    libraries, reading = {link.name: link.path}, _read_link(target, link, lambda *_: started())
    if unloaded := _end_build_unloaded(target, libraries, reading):
        return unloaded
    registrants, test = missing_kernels.list_registrants(link.droppable), started()
    return reading.conclude(
        test,
        load_results.check_loading(test)
        or missing_kernels.check_dropped(libraries, registrants, link.kept, test)
        or _check_whole(test, [link.name]),
    )


def check_other_rule(target: TensorFlow, name: str, path: Path) -> Checked:
    """Checks a library that another rule than tfop's has built. It may be a mere helper."""
    reading = _read(target, {name: path})
    if unloaded := _end_build_unloaded(target, {name: path}, reading):
        return unloaded
    test = _load_quickly(target, {name: path}, []) if target.python else _NOT_LOADED
    return reading.conclude(test, _check_part(test))


def select_checked(root: Path, roles: Mapping[str, Role]) -> dict[str, Path]:
    """Returns the paths by name of the op libraries, but for those with `check_symbols = False`."""
    return {name: root / name for name, role in roles.items() if role != "unchecked-op"}


def _list_registering(roles: Mapping[str, Role]) -> list[str]:
    return [name for name, role in roles.items() if role == "op"]


def check_editable(
    target: TensorFlow,
    root: Path,
    roles: Mapping[str, Role],
    supplied: Sequence[Path],
    standby: Standby | None,
) -> Checked:
    """Checks the op libraries of an editable install together. `roles` names them below `root`."""
    libraries = select_checked(root, roles)
    reading = _read(target, libraries, supplied)
    if unloaded := _end_build_unloaded(target, libraries, reading):
        return unloaded
    test = _load_quickly(target, libraries, reading.folders, supplied, standby)
    return reading.conclude(test, _check_part(test, _list_registering(roles)))


def check_wheel(
    target: TensorFlow,
    packages: load_test.Packages,
    roles: Mapping[str, Role],
    excluded: Sequence[Path],
    standby: Standby | None,
) -> Checked:
    """Loads an installed wheel's op libraries into an imported TensorFlow, and imports its Python.

    `excluded` are the libraries that the wheel leaves for its users to install.
    """
    root = Path(packages.root)
    libraries = select_checked(root, roles)
    reading = _read(target, libraries, excluded, wheel_root=root)
    if reading.unloadable or not target.python:
        return reading.conclude()
    with load_test.start(
        target,
        libraries,
        # The wheel's Python may open an excluded library that no op library links.
        folders=[path.parent for path in excluded],
        packages=packages,
        xla=reading.has_xla_kernels,
        bridge=_find_bridge(excluded),
        ready=standby,
    ) as finish:
        test = finish()
    if len(libraries) < len(roles):  # A library that is not checked may have any op.
        return reading.conclude(test, _check_part(test, _list_registering(roles)))
    return reading.conclude(test, _check_whole(test, _list_registering(roles)))


def check_prebuilt(target: TensorFlow, libraries: Mapping[str, Path]) -> Checked:
    """Checks the libraries that the doctor or `tfop bundle` is given, each after those it needs."""
    reading = _read(target, libraries)
    if reading.unloadable or not target.python:
        return reading.conclude()
    test = _load_quickly(target, libraries, [])
    return reading.conclude(test, _check_part(test))


def check_extension(
    target: TensorFlow, path: Path, module: str, supplied: Sequence[Path]
) -> Checked:
    """Checks a Python extension's symbols. It may not import without the rest of its package."""
    library = elf.Library(path)
    verdict = linkage.check_linkage(Resolver(target, supplied), library)
    findings = _drop(verdict.findings, "sanitized")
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
