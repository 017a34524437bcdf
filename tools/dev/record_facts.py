"""Rewrites tests/fixtures/facts, on which the unit tests of tfop's plans run.

Each file is what a probe found on a real TensorFlow, compiler or toolkit. Run this after a change
of facts.py.
"""

from __future__ import annotations

import dataclasses
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import provide
import testbed
from tfop import platforms
from tfop.probe import headers
from tfop.settings import Settings
from tfop.toolchain.selection import ToolFinder

FOLDER = provide.ROOT / "tests/fixtures/facts"
_RELEASES = [testbed.OLDEST, "2.8", "2.16", testbed.NEWEST, "nightly", "conda"]
_KEPT_ITEMS = 3  # Of a long table, which a plan only copies.


def _shorten(table: dict[str, Any]) -> dict[str, Any]:
    return dict(sorted(table.items())[:_KEPT_ITEMS])


def _probe_tensorflow(settings: Settings) -> dict[str, Any]:
    target = ToolFinder(settings).find_tensorflow()
    shipped = headers.probe(target)
    target = dataclasses.replace(target, abseil_targets=_shorten(target.abseil_targets))
    # The texts of the headers are left out, since they are TensorFlow's own.
    return {
        "tensorflow": dataclasses.asdict(target),
        "present": shipped.present,
        "external": _shorten(shipped.external),
        "stable_shipped": shipped.stable.shipped,
    }


def probe_all() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each record with its name."""
    newest, nightly = testbed.tensorflow(testbed.NEWEST), testbed.tensorflow("nightly")
    for release in _RELEASES:
        yield release, _probe_tensorflow(Settings(python=testbed.tensorflow(release)))
    for name in platforms.PLATFORMS:
        yield name, _probe_tensorflow(Settings(python=newest, target=name))
    compilers = {
        "gcc": Settings(python=newest, compiler="gcc"),
        "hermetic": Settings(python=newest, hermetic=True),
        "hermetic-libcxx": Settings(python=nightly, hermetic=True),
    }
    for name, settings in compilers.items():
        yield name, dataclasses.asdict(ToolFinder(settings).find_compilers().compiler)
    for name, folder in {"cuda-12": testbed.cuda(), "cuda-13": testbed.pypi_cuda_13()}.items():
        settings = Settings(python=newest, cuda=True, cuda_path=str(folder))
        toolkit = ToolFinder(settings).find_compilers().toolkits[0]
        kept = _shorten(toolkit.headers)
        kept |= {name: path for name, path in toolkit.headers.items() if name == "cub"}
        yield name, dataclasses.asdict(dataclasses.replace(toolkit, headers=kept))


def main() -> None:
    places = {sys.prefix: "/env", sys.base_prefix: "/python", str(provide.CACHE): "/cache"}
    FOLDER.mkdir(exist_ok=True)
    for name, record in probe_all():
        # Each list takes one line, which keeps the files short.
        text = json.dumps(record, indent=1)
        text = re.sub(
            r"\[\s+(.*?)\s+\]", lambda items: " ".join(items[0].split()), text, flags=re.S
        )
        for path, neutral in places.items():
            text = text.replace(path, neutral)
        (FOLDER / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
