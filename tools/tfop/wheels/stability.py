"""Opens a wheel to every TensorFlow that has the stable ABI, if its content allows that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tfop import pins
from tfop.audit import stable
from tfop.audit.loader import Loader
from tfop.binary import contents
from tfop.facts import TensorFlow
from tfop.probe import linker
from tfop.record import BuildRecord
from tfop.util import records
from tfop.util.progress import Event, Progress


def is_stable(root: Path, target: TensorFlow, supplied: Sequence[Path], progress: Progress) -> bool:
    """Judges by the files themselves, so that one from any rule or tool counts."""
    binaries = contents.binaries(root)
    if not any(map(stable.is_marked, binaries)):
        return False
    loader = Loader(
        target, linker.probe(target.python), [*supplied, *(each.path for each in binaries)]
    )
    bound = [each.label for each in binaries if stable.bonds(loader, each)]
    # protoc's modules need a protobuf at least as new, which older releases exclude.
    bound += [str(path.relative_to(root)) for path in sorted(root.rglob("*_pb2.py"))]
    if bound:
        text = f"  {bound[0]} is not stable, so the whole wheel is for TensorFlow {target.version}."
        progress(Event("detail", text))
    return not bound


def record(root: Path) -> None:
    """Tells each package's loader."""
    for path in contents.records(root):
        builds = [
            replace(each, stable_abi=True, requirement=pins.stable(each.distribution))
            for each in contents.read_record(path)
        ]
        path.write_text(records.text(BuildRecord(builds)))
