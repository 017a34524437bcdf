"""Writes the pin into a wheel's requirements, within the range that the author gave TensorFlow."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from pyproject_metadata import StandardMetadata

from tfop import pins, releases
from tfop.binary.contents import Contents
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.formats import Manifest
from tfop.project import metadata
from tfop.util import events, version_ranges
from tfop.wheel.payload import WheelOptions
from tfop.wheel.verify import required_packages

_REQUIRES = re.compile(r"^Requires-Dist:[ \t]*(.*(?:\n[ \t].*)*)", re.IGNORECASE | re.MULTILINE)


def admits(clauses: SpecifierSet, version: str) -> bool:
    """Returns whether a range has any patch of this version's release."""
    release = releases.format_release(releases.parse_release(version))
    return not version_ranges.is_empty(clauses & f"=={release}.*")


def _require_admitted(
    written: Sequence[Requirement], targets: Sequence[TensorFlow], is_stable: bool
) -> None:
    """Refuses a build for a release that the pin excludes. Only a stable one serves others."""
    for target in [] if is_stable else targets:
        has_markers = any(pin.marker for pin in written)
        markers = required_packages.describe_python(target)[1] if has_markers else {}
        holding = [pin for pin in written if not pin.marker or pin.marker.evaluate(markers)]
        if not holding:
            events.report(
                "warning",
                f"The markers in `dependencies` leave the wheel without a pin on {target.title}, "
                "for which it is built. List TensorFlow there without a marker too.",
            )
        is_admitted = all(admits(pin.specifier, target.version) for pin in holding)
        if not is_admitted and not pins.is_nightly(target.version):
            raise InputError(
                f"The wheel is built for TensorFlow {target.version}, which the project's "
                "`dependencies` exclude.",
                "Build for the releases that they admit, or widen their range.",
            )


def _add_within_range(
    project: StandardMetadata,
    chosen: str,
    extra: str,
    targets: Sequence[TensorFlow],
    is_stable: bool,
) -> None:
    pin = metadata.add_pin(project, chosen, extra)
    group = project.optional_dependencies[extra] if extra else project.dependencies
    _require_admitted([one for one in group if one.name == pin.name], targets, is_stable)


def foresee_refusal(pyproject: Path, targets: Sequence[TensorFlow]) -> InputError | None:
    """Returns what `pin_project` would raise for the range of a wheel that is not stable."""
    # The packager will give the warnings, and any other error.
    with events.send_to(lambda _: None), contextlib.suppress(TfopError):
        project, chosen = metadata.read(pyproject), pins.choose_pin(targets)
        try:
            _add_within_range(project, chosen, "", targets, is_stable=False)
        except InputError as error:
            return error
    return None


def pin_project(
    project: StandardMetadata,
    targets: Sequence[TensorFlow],
    is_stable: bool,
    manifest: Manifest,
    options: WheelOptions,
) -> None:
    """Gives the project the requirement of a wheel that was built for `targets`.

    `is_stable` says whether all of the wheel's libraries use the stable ABI.
    """
    requested = options.tensorflow_requirement or manifest.tensorflow_requirement
    extra = options.tensorflow_extra or manifest.tensorflow_extra
    chosen = pins.choose_pin(targets, is_stable, requested, is_optional=bool(extra))
    if not requested:
        _add_within_range(project, chosen, extra, targets, is_stable)
        return
    pin = metadata.add_pin(project, chosen, extra, keeps_range=False)
    if unfit := pins.list_unfit_releases(pin, [one.version for one in targets], is_stable):
        shown = ", ".join(unfit[:3]) + (" and more" if unfit[3:] else "")
        events.report(
            "warning",
            f"`{pin}` admits TensorFlow {shown}, which the wheel was not built for: pip would "
            "install it there, and the import would fail. Narrow or remove "
            "`tensorflow_requirement`, build for those too with `tfop wheel --tensorflow`, or use "
            "the stable ABI.",
        )


def _correct(text: str, pin: Requirement, is_deliberate: bool) -> str:
    """Returns a requirement that a wheel lists, narrowed to the pin if it is one on TensorFlow."""
    try:
        wanted = Requirement(" ".join(text.split()))
    except InvalidRequirement:
        return text
    if not pins.is_tensorflow(wanted.name):
        return text
    old = str(wanted)
    is_same_kind = pins.names_nightly(wanted.name) == pins.names_nightly(pin.name)
    if is_same_kind and not version_ranges.is_empty(pin.specifier & wanted.specifier):
        if is_deliberate or wanted.url:
            return text
        wanted.specifier = version_ranges.intersect(pin.specifier, wanted.specifier)
    elif is_deliberate and not is_same_kind:
        return text
    else:
        wanted.name = wanted.name if is_same_kind else pin.name
        wanted.specifier, wanted.url = pin.specifier, None
        events.report("warning", f"`{old}` excludes the TensorFlow that the libraries fit.")
    if str(wanted) == old:
        return text
    events.report("detail", f"  The wheel now requires `{wanted}` instead of `{old}`.")
    return str(wanted)


def pin_repaired(info: Path, contents: Contents, target: TensorFlow, is_stable: bool) -> None:
    """Pins any tool's wheel to what it records, or else to the `target` that it is loaded into."""
    targets = [
        replace(target, version=variant.tensorflow, distribution=variant.distribution)
        for variant in contents.variants
    ]
    if targets:
        is_stable = all(variant.stable_abi for variant in contents.variants)
    # tfop's packager has pinned its own wheels already, as loosely as the author asked.
    is_deliberate, path = bool(contents.roles), info / "METADATA"
    if not path.is_file():
        raise InputError("The wheel has no METADATA file.", "Build the wheel again.")
    if len({one.distribution for one in targets}) > 1:  # Only the author can choose among them.
        return
    pin = Requirement(pins.choose_pin(targets or [target], is_stable))
    text = path.read_text(encoding="utf-8", errors="surrogateescape")
    head, _, description = text.partition("\n\n")
    names = [re.split(r"[^\w.-]", line)[0] for line in _REQUIRES.findall(head)]
    head = _REQUIRES.sub(
        lambda line: f"Requires-Dist: {_correct(line[1], pin, is_deliberate)}", head.rstrip("\n")
    )
    if not is_deliberate and not any(map(pins.is_tensorflow, names)):
        head += f"\nRequires-Dist: {pin}"
        events.report("detail", f"  The wheel now requires `{pin}`.")
    text = f"{head}\n\n{description}" if description else f"{head}\n"
    path.write_text(text, encoding="utf-8", errors="surrogateescape")
