"""Takes the parts of the loader that a wheel's libraries do not need out of the wheel."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tfop import releases
from tfop.binary.contents import RECORD
from tfop.wheel.payload import Payload


def _list_unneeded(payload: Payload) -> set[str]:
    variant = payload.describe_variant(payload.contents.root, [])
    # The bytes tell on any system, even one whose libraries tfop cannot read.
    names = {*payload.contents.roles, *(library.label for library in payload.contents.libraries)}
    libraries = [*(payload.contents.root / name for name in names), *payload.excluded]
    is_needed = {
        "cpu": any(library.cpu_features for library in variant.libraries),
        "gpus": bool(variant.cuda),
        "jit": payload.contents.wants_bridges,
        "runfiles": False,
        "stable": any(releases.STABLE_MARK.encode() in path.read_bytes() for path in libraries),
    }
    return {part for part in is_needed if not is_needed[part]}


def remove_unneeded(root: Path, payloads: Sequence[Payload]) -> None:
    """Every package keeps the same parts, since each one's loader can load all the libraries."""
    if records := list(root.rglob(RECORD)):
        for part in set.intersection(*map(_list_unneeded, payloads)):
            for record in records:
                record.with_name(f"_tfop_loader_{part}.py").unlink(missing_ok=True)
