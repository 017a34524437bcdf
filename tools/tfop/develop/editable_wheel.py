"""Writes the wheel that installs a built project's import hook. It holds no package."""

from __future__ import annotations

import dataclasses
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.tags import Tag
from pyproject_metadata import StandardMetadata

from tfop import pins, releases
from tfop.binary.contents import list_files
from tfop.develop import built_libraries, first_build, rebuild
from tfop.develop.records import Install
from tfop.errors import TfopError, translate_os_errors
from tfop.in_target import editable_hook
from tfop.probe import tensorflow
from tfop.project import metadata
from tfop.settings import Settings
from tfop.util import resources, textfiles
from tfop.wheel import archive, dist_info, frontends, payload, pinning, source_files, stability
from tfop.workspace import state

_TAG = Tag("py3", "none", "any")


class Editable(NamedTuple):
    install: Install
    project: StandardMetadata  # With the pin.
    is_sanitized: bool


def describe(install: Install, built: rebuild.Build) -> Editable:
    """Completes an install with what only its first build tells."""
    root = Path(install.workspace)
    configuration, manifest = state.load(built.generated), built.manifest
    payload.require_packable(configuration, manifest)
    if not (modules := built.list_modules()):
        raise TfopError(
            f"{install.label} packs no Python package.", "List an op_py_library in its `deps`."
        )
    source_files.warn_of_omissions(manifest, root)
    project, target = metadata.read(built.runfiles / manifest.pyproject), configuration.tensorflow
    contents, supplied = built_libraries.read_contents(built)
    is_stable = stability.fits_every_release(contents, target, supplied)
    pinning.pin_project(project, [target], is_stable, manifest, payload.WheelOptions())
    sources = str(root / built.folder.relative_to(built.runfiles))
    install = dataclasses.replace(install, sources=sources, modules=modules)
    return Editable(install, project, built.is_sanitized)


def lay_out(editable: Editable, folder: Path) -> dict[str, Path]:
    """Writes the wheel's files into `folder`, and returns them by their names there."""
    stem = metadata.format_stem(editable.project)
    hook = f"_tfop_editable_{stem.partition('-')[0]}"
    dist_info.write(folder / f"{stem}.dist-info", editable.project, [_TAG], {})
    shutil.copyfile(editable_hook.__file__, folder / f"{hook}.py")
    # Python runs a line of a .pth file if it starts with `import`, and reads it in the locale's
    # encoding.
    fields = {"format": 1, **dataclasses.asdict(editable.install)}
    (folder / f"{hook}.pth").write_text(f"import {hook}; {hook}.start({fields!a})\n")
    return {path.relative_to(folder).as_posix(): path for path in list_files(folder)}


def pack(editable: Editable, files: dict[str, Path], folder: Path) -> Path:
    stem = metadata.format_stem(editable.project)
    return archive.pack(files, f"{stem}.dist-info", folder / f"{stem}-{_TAG}.whl")


def _bring_tfop(editable: Editable, root: Path, is_hermetic: bool) -> Editable:
    """Makes the install require what built it, since an isolated build's own copy goes away."""
    system = textfiles.read_toml(root / "pyproject.toml").get("build-system", {})
    listed = [*system.get("requires", []), *(releases.HERMETIC_EXTRA if is_hermetic else [])]
    wanted = [wanted for wanted in map(Requirement, listed) if not pins.is_tensorflow(wanted.name)]
    editable.project.dependencies += wanted
    carried = [str(resources.PACKAGE.parent)] if "backend-path" in system else []
    install = dataclasses.replace(editable.install, tfop_python="", tfop_path=carried)
    return editable._replace(install=install)


@translate_os_errors()
def build_for_frontend(root: Path, flags: Settings, folder: Path) -> Path:
    """Writes the wheel for `pip install -e`, which runs this in the environment that gets it."""
    settings = frontends.resolve_for_wheel(root, flags).settings
    is_isolated = frontends.is_isolated()
    python = tensorflow.probe(settings).python if is_isolated else sys.executable
    editable = describe(*first_build.build(root, flags, python, []))
    if is_isolated:
        editable = _bring_tfop(editable, root, bool(settings.hermetic))
    with tempfile.TemporaryDirectory() as scratch:
        files = lay_out(editable, Path(scratch, "files"))
        return archive.deliver(pack(editable, files, Path(scratch)), folder)
