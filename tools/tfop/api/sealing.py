"""Ends the build of an `op_wheel`. Every build waits for it, so it imports little."""

from __future__ import annotations

import json
from pathlib import Path

from tfop.workspace import seal as manifests


def seal(draft: Path, places: Path, output: Path) -> None:
    paths = {name: Path(path) for name, path in json.loads(places.read_bytes()).items()}
    manifests.seal(draft, paths, output)
