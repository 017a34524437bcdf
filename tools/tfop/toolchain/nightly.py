"""Says which build of tf-nightly `--tensorflow nightly` means, and lets it count as TensorFlow."""

from __future__ import annotations

import contextlib
import re
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfop.errors import TfopError
from tfop.probe.package_index import Index
from tfop.toolchain import user_cache
from tfop.util import events, locks
from tfop.util.files import read_if_present

NAME = "nightly"
DISTRIBUTION = "tf-nightly"
_MAX_AGE = 24 * 3600  # Seconds for which the index's answer holds.


def is_build(version: str) -> bool:
    """Returns whether this is the version of one nightly, such as 2.23.0.dev20261202."""
    return bool(re.fullmatch(r"\d+\.\d+\.\d+\.dev\d{8}", version))


def is_nightly(version: str) -> bool:
    return version == NAME or is_build(version)


@user_cache.explain_write_errors()
def resolve(version: str) -> str:
    """Returns the newest build for `nightly`, and any other version as it is.

    The index is asked once a day, so that the commands of one session all get the same build.
    """
    if version != NAME:
        return version
    folder = user_cache.locate() / f"tensorflow-{NAME}"
    record = folder / user_cache.COMPLETE
    folder.mkdir(parents=True, exist_ok=True)
    with locks.lock_folder(folder):
        known = read_if_present(record)
        if is_build(known) and time.time() - record.stat().st_mtime < _MAX_AGE:
            return known
        try:
            if not (offer := Index().find_offer(DISTRIBUTION)):
                raise TfopError(
                    f"The index has no {DISTRIBUTION} for this machine, or uv is offline.",
                    "Use an index that has it, such as PyPI, or name a release with --tensorflow.",
                )
        except TfopError:
            if not is_build(known):
                raise
            events.report("warning", f"The index does not name a nightly, so tfop keeps {known}.")
            return known
        record.write_text(offer.version)
        return offer.version


@contextlib.contextmanager
def stand_in(version: str, names: Sequence[str] = ("tensorflow",)) -> Iterator[list[str]]:
    """Yields requirements for empty wheels with these names, if `version` is a nightly's.

    To an installer, tf-nightly is not `tensorflow`. So for a package that requires `tensorflow`, as
    a wheel on the stable ABI does, it would install a release over the nightly's files.
    """
    with tempfile.TemporaryDirectory() as scratch:
        requirements = []
        for name in names if is_build(version) else []:
            stem = f"{name.replace('-', '_')}-{version}"
            files = {
                "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
                "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                "RECORD": "",
            }
            path = Path(scratch, f"{stem}-py3-none-any.whl")
            with zipfile.ZipFile(path, "w") as wheel:
                for file, text in files.items():
                    wheel.writestr(f"{stem}.dist-info/{file}", text)
            requirements.append(f"{name} @ {path.as_uri()}")
        yield requirements
