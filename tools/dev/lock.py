"""Pins what --hermetic provides to today's builds. Usage: lock.py PLATFORM..."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from tfop.errors import TfopError
from tfop.provide import bundles, conda
from tfop.util.progress import silent


def main(platforms: list[str]) -> None:
    for platform in platforms or bundles.PLATFORMS.values():
        with tempfile.TemporaryDirectory() as scratch:
            locks = {
                name: conda.solve(bundles.bundle(name, platform), platform, Path(scratch), silent)
                for name in bundles.SPECS
            }
        (bundles.LOCKS / platform).mkdir(parents=True, exist_ok=True)
        for name, lines in locks.items():
            (bundles.LOCKS / platform / f"{name}.txt").write_text("\n".join([*lines, ""]))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except TfopError as error:
        sys.exit(f"error: {error}")
