"""Checks the libraries of an editable install together, and writes the type stubs of their ops."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path

from tfop.binary import tensorflow_names
from tfop.binary.contents import Contents, scan
from tfop.catalogue.findings import refuse
from tfop.check import libraries, linkage
from tfop.check.resolver import Resolver
from tfop.develop import git_excludes
from tfop.develop.rebuild import Build
from tfop.develop.records import Install, LastBuild
from tfop.facts import TensorFlow
from tfop.probe import load_test
from tfop.probe.standby import Standby
from tfop.util import events
from tfop.wheel import type_stubs
from tfop.wheel.verify import trial_load
from tfop.workspace import state, write


def read_contents(build: Build) -> tuple[Contents, list[Path]]:
    """Returns the wheel's own files, and the other libraries that Bazel supplies for those."""
    contents = scan(build.runfiles, build.manifest.roles)
    binaries = [
        binary for binary in contents.binaries if not tensorflow_names.is_library(binary.path.name)
    ]
    supplied = [binary.path for binary in binaries if binary.label.startswith("_solib")]
    own = [binary for binary in binaries if binary.path not in supplied]
    return replace(contents, binaries=own), supplied


def _write_stubs(
    root: Path, target: TensorFlow, contents: Contents, paths: dict[str, Path]
) -> list[str]:
    """Puts the stubs among the sources, where mypy and editors look. Returns their paths."""
    events.report("step", "Writing the type stubs of the ops")
    with load_test.start(target, paths) as finish:
        stubs = type_stubs.render(contents, finish().libraries)
    places = {root / path.relative_to(contents.root): text for path, text in stubs.items()}
    for place, text in places.items():
        write.replace_file(place, text.encode())
    git_excludes.add(root, list(places))
    return list(map(str, places))


def prepare(target: TensorFlow) -> None:
    """Reads TensorFlow's own libraries now, which `check_and_describe` then need not."""
    if target.soname:
        Resolver(target)


def check_and_describe(
    install: Install, build: Build, last: LastBuild, standby: Standby | None
) -> LastBuild:
    """Refuses libraries that do not work together. Returns `last`, with what it learnt of them."""
    target = state.load(build.generated).tensorflow
    contents, supplied = read_contents(build)
    launcher = Path(install.folder, "asan")
    if any(map(linkage.is_sanitized, contents.libraries)):
        write.link(launcher, str(build.generated / "current/local_config_tf/asan"))
        kept = [stub for stub in last.stubs if Path(stub).is_file()]
        return replace(last, is_sanitized=True, stubs=kept)
    launcher.unlink(missing_ok=True)
    roles = trial_load.list_op_libraries(contents, target)
    checked = libraries.check_editable(target, contents.root, roles, supplied, standby)
    refuse(checked.findings, f"The ops would not work on {target.title}.", "bazel")
    # Only an imported TensorFlow gives what the stubs say, and that takes seconds. Most edits
    # change a kernel and no definition. A load test that had to import TensorFlow gives no digest,
    # so the library's own counts then.
    loaded = [
        (library.name, library.definitions or build.manifest.digests[library.name])
        for library in checked.load_test.libraries
    ]
    definitions = hashlib.sha256(repr([target.fingerprint, loaded]).encode()).hexdigest()
    stubs = last.stubs
    if definitions != last.definitions or not all(Path(stub).is_file() for stub in stubs):
        paths = libraries.select_checked(contents.root, roles)
        stubs = _write_stubs(Path(install.workspace), target, contents, paths)
        for stale in set(last.stubs) - set(stubs):
            Path(stale).unlink(missing_ok=True)
    return replace(last, definitions=definitions, stubs=stubs, is_sanitized=False)
