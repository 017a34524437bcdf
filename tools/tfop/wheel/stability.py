"""Tells which of a wheel's files fit every TensorFlow that has the stable ABI."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.binary import fatbin
from tfop.binary.contents import Contents
from tfop.check import import_audit, needs, stable_symbols
from tfop.check.resolver import Resolver
from tfop.facts import TensorFlow
from tfop.util import events

_ORDINARY = "is not stable"
_FOR_GPUS = "has GPU code, which cannot be stable"
# protoc's modules need a protobuf at least as new, which older releases exclude.
_FROM_PROTOC = "is not stable, since it needs the protobuf of this release"


class Stability(NamedTuple):
    """Both are by path in the wheel, and empty if nothing in the wheel asks for the stable ABI."""

    stable: set[str]  # The binaries that fit every release, with all that they link.
    reasons: dict[str, str]  # Why each other file does not, as a sentence that lacks its subject.

    @property
    def is_whole(self) -> bool:
        return bool(self.stable) and not self.reasons


def judge(contents: Contents, target: TensorFlow, supplied: Sequence[Path]) -> Stability:
    """Tells by the files themselves, so that a library from any rule or tool counts."""
    images, binaries = contents.read_images(target), contents.binaries
    # With CUDA, `stable_abi = True` gives an ordinary library, and its author must learn why.
    reasons = {one.label: _FOR_GPUS for one in binaries if fatbin.list_architectures(one)}
    stable: set[str] = set()
    has_stable = any(map(stable_symbols.is_marked, binaries))
    if any(map(import_audit.is_marked, images)):
        for image in images:
            if any(map(import_audit.list_unstable_imports, needs.list_linked([image], images))):
                reasons[image.label] = _ORDINARY
        stable = {image.label for image in images} - reasons.keys()
    elif has_stable or reasons:
        resolver = Resolver(target, [*supplied, *(binary.path for binary in binaries)])
        reasons = {
            binary.label: reasons.get(binary.label, _ORDINARY)
            for binary in binaries
            if stable_symbols.list_unstable_imports(resolver, binary)
        }
        if has_stable:
            stable = {binary.label for binary in binaries} - reasons.keys()
    else:
        return Stability(set(), {})
    modules = [path for path in contents.files if path.name.endswith("_pb2.py")]
    reasons |= {str(path.relative_to(contents.root)): _FROM_PROTOC for path in modules}
    return Stability(stable, reasons)


def report_reasons(verdicts: Sequence[Stability], targets: Sequence[TensorFlow]) -> None:
    """Names every file that keeps a wheel for `targets` from admitting all releases."""
    if reasons := {name: why for verdict in verdicts for name, why in verdict.reasons.items()}:
        versions = ", ".join(target.version for target in targets)
        lines = [f"  The wheel is only for TensorFlow {versions}, because:"]
        lines += [f"    {name} {why}." for name, why in reasons.items()]
        events.report("detail", "\n".join(lines))


def fits_every_release(contents: Contents, target: TensorFlow, supplied: Sequence[Path]) -> bool:
    """Returns whether all of the files do, and names those that do not."""
    verdict = judge(contents, target, supplied)
    report_reasons([verdict], [target])
    return verdict.is_whole
