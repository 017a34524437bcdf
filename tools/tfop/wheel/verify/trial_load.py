"""Loads a wheel's files in a fresh process, in an environment that holds only what it requires."""

from __future__ import annotations

import graphlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from tfop.binary import elf, tensorflow_names
from tfop.binary.contents import VARIANTS_SUFFIX, Contents, scan
from tfop.catalogue.findings import refuse
from tfop.check import bridging, linkage, load_results, missing_kernels
from tfop.check.libraries import Checked, check_wheel
from tfop.errors import InputError, TfopError
from tfop.facts import Failure, Loaded, TensorFlow
from tfop.formats import Role
from tfop.toolchain import emulators
from tfop.util import events
from tfop.wheel import archive, extensions
from tfop.wheel.verify import imports
from tfop.wheel.verify.clean_environment import CleanEnvironment
from tfop.wheel.verify.early_import import EarlyImport
from tfop.wheel.verify.required_packages import Need, Requirements


class Environment(NamedTuple):
    """Where a wheel is verified."""

    target: TensorFlow
    excluded: Sequence[Path]  # The libraries that the wheel leaves out.
    sources: Sequence[Path] = ()  # The folders with the project's modules, packed or not.
    early: EarlyImport | None = None


def _guess_role(library: elf.Library, needed: set[str]) -> Role | None:
    """Tells by its imports what a library from another tool, or from the user's own rule, is."""
    # Python extensions and file system plugins link TensorFlow for other ends.
    if library.find_exports("PyInit_", 1) or library.defines("TF_InitPlugin"):
        return None
    links = (
        any(map(tensorflow_names.is_library, library.needed)) and library.path.name not in needed
    )
    return "op-or-empty" if links or linkage.registers_ops(library) else None


def list_op_libraries(contents: Contents, target: TensorFlow) -> dict[str, Role]:
    """Returns the op libraries with their roles, each after those that it needs."""
    if not target.soname:
        return {
            name: role
            for name, role in contents.roles.items()
            if role != "dependency" and contents.is_for(target, contents.root / name)
        }
    libraries = {library.label: library for library in contents.select_libraries(target)}
    needed = {name for library in libraries.values() for name in library.needed}
    roles: dict[str, Role] = {}
    for name, library in libraries.items():
        role = contents.roles.get(name)
        may_be_empty = library.path.name in needed or linkage.registers_xla_kernels(library)
        if role in (None, "dependency"):
            role = _guess_role(library, needed)
        if role:
            roles[name] = "op-or-empty" if role == "op" and may_be_empty else role
    graph = {
        user: [name for name in roles if name != user and Path(name).name in libraries[user].needed]
        for user in roles
    }
    try:
        return {name: roles[name] for name in graphlib.TopologicalSorter(graph).static_order()}
    except graphlib.CycleError:
        return roles


def _list_modules(contents: Contents, target: TensorFlow) -> list[str]:
    """Returns the outermost packages and modules, those that load op libraries, and extensions."""
    root = contents.root
    packages = {path.parent for path in contents.files if path.name == "__init__.py"}
    paths = [path for path in packages if not packages & set(path.parents) - {root}]
    paths += [record.parent for record in contents.records]
    paths += [path.with_suffix("") for path in root.glob("*.py") if path.stem[:2] != "__"]
    paths += [
        extensions.strip_suffix(library.path)
        for library in filter(extensions.is_importable, contents.select_libraries(target))
        if extensions.loads_into(library.path, target.extension_suffix)
        and not linkage.registers_ops(library)
    ]
    names = [path.relative_to(root).parts for path in paths if path != root]
    names = [parts[2:] if parts[0].endswith(VARIANTS_SUFFIX) else parts for parts in names]
    return sorted(
        {".".join(parts) for parts in names if parts and all(map(str.isidentifier, parts))}
    )


def explain_no_library(is_another_tools: bool) -> TfopError:
    if is_another_tools:
        return InputError(
            "The wheel holds no op library, so the tool that packed it left the .so file out.",
            "Build the library first, and have that tool pack it: with `package_data` in "
            "setuptools, `include` in Poetry, or `artifacts` in Hatch.",
        )
    fix = "List one in the `ops` or `deps` that it packs."
    return TfopError("The wheel holds no op library.", fix)


def _find_namesake(failure: Failure, needs: list[Need]) -> Need | None:
    """Returns the requirement that has the name of the module which an import misses."""
    missing = canonicalize_name(failure.missing_module or "")
    return next((need for need in needs if need.name == missing), None)


def _choose_extras(failures: list[Failure], absent: list[Need]) -> list[Need]:
    """Returns which of the extras' `absent` requirements may end `failures`."""
    # A top-level module must import without any extra.
    if not all(failure.missing_module and "." in failure.name for failure in failures):
        return []
    namesakes = [_find_namesake(failure, absent) for failure in failures]
    return [need for need in absent if need in namesakes or None in namesakes]


def _verify(
    root: Path, scratch: Path, requirements: Requirements, environment: Environment
) -> list[Loaded]:
    target, clean = environment.target, CleanEnvironment(scratch / "required", root, requirements)
    contents = scan(clean.site)  # Before other packages join the wheel's files.
    # This comes before anything is fetched: an index may have a stranger's package that is named
    # like another wheel of the workspace.
    unpacked = imports.find_unpacked(contents, environment.sources, requirements)
    refuse(unpacked, "The wheel is incomplete.")
    if not target.python:
        refuse(imports.check_syntax(contents), f"The wheel would not work on {target.title}.")
    roles, modules = list_op_libraries(contents, target), _list_modules(contents, target)
    if not roles:
        raise explain_no_library(is_another_tools=not environment.sources)
    unchecked = [name for name, role in roles.items() if role == "unchecked-op"]
    names = [name for name in roles if name not in unchecked]
    sources = imports.name_sources(contents)

    def check(place: CleanEnvironment, optional: Sequence[Need] = ()) -> Checked:
        if target.python:
            place.fill(optional)
        standby = environment.early.take_over(place) if environment.early and not optional else None
        packages = place.describe_packages(sources, modules)
        return check_wheel(target, packages, roles, environment.excluded, standby)

    checked, required = check(clean), requirements.list_own()
    optional = [
        need for need in requirements.list_own(requirements.wheel.extras) if need not in required
    ]
    absent = [need for need in optional if requirements.follow([need]).unmet]
    # Extras may be large, so they are fetched only for a module that needs something.
    if wanted := _choose_extras(checked.load_test.import_failures, absent):
        clean = CleanEnvironment(scratch / "optional", root, requirements)
        checked = check(clean, wanted)
    test, context = checked.load_test, f"The wheel would not work on {target.title}."
    if checked.unloadable:
        context = f"On {target.title}, {checked.unloadable} does not load."
    # An op may be absent only because the import that would register it failed.
    refuse(
        [finding for finding in checked.findings if finding.code != "kernel-without-op"], context
    )
    with_xla = [
        library.label for library in filter(linkage.registers_xla_kernels, contents.libraries)
    ]
    # In another tool's wheel, at least one library must register something.
    if not (contents.roles or with_xla or any(map(load_results.list_devices, test.libraries))):
        refuse(load_results.check_not_empty(test, names), context)
    # An extra that cannot be had, as on another platform, accounts for the module of its own name.
    unfetched = [need for need in clean.unmet if need in optional]
    excused, failures = [], []
    for failure in dict.fromkeys(test.import_failures):
        if failure.name not in modules and _find_namesake(failure, unfetched):
            excused.append(failure)
        else:
            failures.append(failure)
    advice = requirements.advise(clean.unmet)
    refuse([imports.explain_failure(failure, advice) for failure in failures], context)
    refuse(checked.findings or missing_kernels.check_wheel(test, root, contents.roles), context)

    for library in test.libraries:
        ops = load_results.format_ops(load_results.list_devices(library))
        if library.name in with_xla:
            ops.append("XLA kernels")
        text = ", ".join(ops) or "loads, and registers nothing"
        events.report("detail", f"  {library.name}: {text}")
        for line in bridging.describe(library):
            events.report("detail", f"    {line}")
    for name in unchecked:
        events.report("detail", f"  {name}: not checked, as `check_symbols` is off")
    for failure in excused:
        reason = f"It needs {failure.missing_module}, of an extra that cannot be fetched"
        events.report("detail", f"  {failure.name}: not checked. {reason}")
    clean.warn_of_differences()
    return test.libraries


def verify_wheel(root: Path, environment: Environment) -> list[Loaded]:
    """Installs a copy of the unpacked wheel at `root`, loads it, and returns its op libraries."""
    target = emulators.add_python(environment.target)
    verb = "Loading the wheel into" if target.python else "Auditing the wheel against"
    events.report("step", f"{verb} {target.title}")
    with tempfile.TemporaryDirectory() as scratch:
        earlier = environment.early.requirements if environment.early else None
        requirements = Requirements(archive.find_dist_info(root), target, earlier)
        environment = environment._replace(target=target)
        loaded = _verify(root, Path(scratch).resolve(), requirements, environment)
    if target.platform and not target.python:
        reason = emulators.explain_absence(target.platform)
        events.report(
            "warning",
            f"The wheel was audited and not loaded, since {reason}. TensorFlow has every symbol "
            "that it needs. Before you publish it, run `tfop test WHEEL` on that platform.",
        )
    return loaded
