"""Turns what Bazel built for one TensorFlow into a wheel's files, and describes them."""

from __future__ import annotations

import functools
import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.tags import Tag
from pyproject_metadata import StandardMetadata

from tfop import pins, settings
from tfop.binary.contents import Contents, scan
from tfop.check import linkage, needs
from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.formats import Manifest, Needs, Variant
from tfop.project import metadata
from tfop.util import events
from tfop.wheel import checksums, source_files, stability, stage, tags
from tfop.wheel.repair import exclusion, manylinux
from tfop.wheel.verify import imports, trial_load
from tfop.workspace import state


@dataclass(frozen=True)
class WheelOptions:
    repair: bool = True
    verify: bool = True
    plat: str | None = None  # A manylinux policy.
    exclude: Sequence[str] = ()  # Sonames not to bundle.
    tensorflow_requirement: str | None = None
    tensorflow_extra: str | None = None


@dataclass(frozen=True)
class Payload:
    """The files of a wheel for one TensorFlow, which lack only the metadata."""

    target: TensorFlow
    contents: Contents
    project: StandardMetadata  # As the user wrote it, without the pin.
    manifest: Manifest
    workspace: Path
    tags: set[Tag]
    verdict: stability.Stability
    excluded: list[Path]  # The libraries that it leaves out, and that only the build has.

    @property
    def is_stable(self) -> bool:
        """Whether it fits every TensorFlow that has the stable ABI."""
        return self.verdict.is_whole

    @functools.cached_property
    def op_libraries(self) -> list[str]:
        """Their paths in the wheel, each after those that it needs."""
        return list(trial_load.list_op_libraries(self.contents, self.target))

    def describe_variant(self, folder: Path, stable: Collection[str]) -> Variant:
        """Returns what a loader in `folder` must know. `stable` has paths in the wheel."""
        libraries, listed = self.contents.libraries, []
        relate = functools.partial(os.path.relpath, start=folder)
        for library in filter(linkage.registers_ops, libraries):
            features = needs.list_cpu_features(needs.list_linked([library], libraries))
            exclusive = [relate(linked.path) for linked in needs.list_exclusive(library, libraries)]
            if features or exclusive:
                listed.append(Needs(relate(library.path), features, exclusive))
        for image in self.contents.read_images(self.target):
            if features := needs.list_cpu_features([image]):
                listed.append(Needs(relate(image.path), features, []))
        names = {name: relate(self.contents.root / name) for name in self.op_libraries}
        return replace(
            self.contents.variants[0],
            requirement=pins.choose_pin([self.target], self.is_stable),
            stable_abi=self.is_stable,
            libraries=listed,
            op_libraries=list(names.values()),
            stable_libraries=[names[name] for name in names if name in stable],
        )


def require_packable(configuration: state.Configuration, manifest: Manifest) -> None:
    configuration.require_fresh()
    if manifest.build_id != configuration.build_id:
        raise TfopError(
            "This was built before the workspace was configured anew, or before `tfop wheel` or "
            "pip built it with other settings.",
            "Run `bazel build` for the wheel again.",
        )
    if configuration.for_tf_serving:
        raise TfopError(
            "The workspace is configured for TensorFlow Serving, so its ops cannot be loaded.",
            "Unset FOR_TF_SERVING, run configure again without --for-tf-serving, and build.",
        )


def _read_project(
    manifest: Manifest, workspace: Path, runfiles: Path, root: Path
) -> StandardMetadata:
    """Reads the [project] table, and copies the licences into the wheel."""
    pyproject = runfiles / manifest.pyproject
    project = metadata.read(pyproject)
    if not manifest.optimised:
        metadata.add_label(project, "debug")
        events.report(
            "warning",
            f"This build is not optimised, so the wheel's version is {project.version}. For a "
            "release, build without --config=dev, --config=debug or -O0.",
        )
    sources = (workspace / manifest.pyproject).parent
    for name, path in metadata.list_licences(project, pyproject.parent, sources).items():
        copy = root / f"{metadata.format_stem(project)}.dist-info/licenses" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return project


def warn_of_plain_loads(contents: Contents) -> None:
    for finding in imports.check_plain_loads(contents):
        events.report("warning", str(finding))


def prepare(
    generated: Path, runfiles: Path, manifest_name: str, scratch: Path, options: WheelOptions
) -> Payload:
    """Lays out and repairs the files of an op_wheel.

    Args:
      generated: the folder that configure wrote.
      runfiles: the op_wheel's runfiles.
      manifest_name: the path of its manifest there.
      scratch: an empty folder, where the files will lie.
      options: how to repair them.
    """
    configuration = state.load(generated)
    manifest = checksums.read_manifest(runfiles / manifest_name)
    require_packable(configuration, manifest)
    target, workspace = configuration.tensorflow, state.find_workspace(generated)
    tags.require_fitting_policy(options.plat, target)
    root, patterns = scratch / "wheel", []
    checksums.require_present(manifest, runfiles)
    try:
        project = _read_project(manifest, workspace, runfiles, root)
        patterns += [*options.exclude, *manifest.exclude]
        patterns += settings.read_excluded(runfiles / manifest.pyproject)
        patterns += settings.read_excluded(workspace / "pyproject.toml")
        roles, supplied = stage.copy_files(manifest, runfiles, root, target, patterns)
    finally:
        # Last, so that an edit made while copying shows too. It may be the cause of another error.
        checksums.require_unchanged(manifest, runfiles)
    contents, stem = scan(root, roles), metadata.format_stem(project)
    stage.require_no_foreign_data(manifest, contents, supplied)
    if target.platform:
        stage.require_one_platform(contents, target)
    source_files.warn_of_omissions(manifest, workspace)
    python = tags.choose_python(contents, target.extension_suffix)
    platforms = [tags.name_plain_platform(target)]
    excluded = exclusion.link_excluded(contents, supplied, patterns, scratch / "excluded")
    if options.verify:
        stage.require_not_sanitized(contents)
    if target.soname and options.repair:
        events.report("step", "Repairing the wheel")
        contents, platforms = manylinux.repair(contents, stem, options.plat, patterns, supplied)
    elif target.soname:
        wanted = [path for path in supplied if not exclusion.is_excluded(path.name, patterns)]
        contents = manylinux.bundle(contents, stem, wanted)
    exclusion.require_effect(contents, patterns)
    needs.warn_of_cpu_features([*contents.libraries, *contents.read_images(target)])
    warn_of_plain_loads(contents)
    wheel_tags = {Tag(*python, platform) for platform in platforms}
    verdict = stability.judge(contents, target, supplied)
    return Payload(target, contents, project, manifest, workspace, wheel_tags, verdict, excluded)
