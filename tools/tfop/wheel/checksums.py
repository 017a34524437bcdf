"""Ties a wheel's files to one build.

Bazel's runfiles are links to sources and outputs, which edits and failed builds change one by
one. So the last action of a good build records their digests, and the packager compares.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path

from tfop.binary import tensorflow_names
from tfop.errors import TfopError
from tfop.formats import Manifest
from tfop.util import edition, stored_json
from tfop.util.files import hash_path, read_if_present
from tfop.util.wording import list_few
from tfop.wheel import provenance

_BUILD = "Run `bazel build` for the wheel again, and check that it succeeds."


def _parse(path: Path) -> Manifest:
    return stored_json.parse(Manifest, read_if_present(path), path.name, _BUILD)


def read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise TfopError("The last build for the wheel did not finish.", _BUILD)
    manifest = _parse(path)
    if manifest.edition != edition.identify():
        raise TfopError("The last build for the wheel was made by another tfop.", _BUILD)
    return manifest


def _require_distinct(manifest: Manifest) -> None:
    """Refuses a source with the path of a built file, since the runfiles hold only one."""
    counts = Counter(manifest.files)
    if twins := sorted(name for name in manifest.sources if counts[name] > 1):
        raise TfopError(
            f"{list_few(twins, 10)} lies among the sources, and Bazel builds a file of that name.",
            "If it is left from an earlier build, delete it. Otherwise rename one of the two.",
        )


def seal(draft: Path, places: dict[str, Path], output: Path) -> None:
    """Writes the manifest, with the digests of the files that lie at `places` during the build."""
    digests = {
        name: hash_path(path)
        for name, path in places.items()
        if not tensorflow_names.is_library(path.name)
    }
    manifest = _parse(draft)
    _require_distinct(manifest)
    # During a build, a source lies at its path in the workspace.
    built_from = {name: provenance.hash_source(Path(name)) for name in manifest.built_from}
    sealed = replace(manifest, digests=digests, built_from=built_from, edition=edition.identify())
    output.write_text(stored_json.serialize(sealed))


def require_present(manifest: Manifest, runfiles: Path) -> None:
    for name in [*manifest.files, *manifest.digests]:
        if not (runfiles / name).exists():
            raise TfopError(f"{name} is declared for the wheel, but is missing.", _BUILD)


def require_unchanged(manifest: Manifest, runfiles: Path) -> None:
    changed = [name for name, old in manifest.digests.items() if hash_path(runfiles / name) != old]
    if changed:
        raise TfopError(
            f"{list_few(changed, 3)} changed after the last good build of this wheel, so "
            "it would mix two states of the project.",
            _BUILD,
        )
