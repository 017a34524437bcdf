"""Finds which installed distribution owns the `tensorflow` package."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from tfop import pins
from tfop.errors import TfopError
from tfop.util.files import read_if_present

_CANDIDATE = re.compile(r"tensorflow|^tf[_-]nightly", re.I)


class Distribution(NamedTuple):
    name: str
    version: str
    record: Path  # The metadata file that a reinstall changes.
    library_records: list[str]  # The recorded hashes of TensorFlow's libraries.


def _read_if_owner(folder: Path) -> Distribution | None:
    """Describes the distribution of a metadata folder, if it installed the `tensorflow` package."""
    metadata = folder / ("METADATA" if folder.suffix == ".dist-info" else "PKG-INFO")
    head = read_if_present(metadata).split("\n\n")[0]
    fields = dict(re.findall(r"^(Name|Version): *(\S+)", head, re.M))
    if len(fields) < 2:
        return None
    name, version = re.sub(r"[-_.]+", "-", fields["Name"]).lower(), fields["Version"]
    record = "\n" + read_if_present(folder / "RECORD")
    if not record.strip():  # Debian's and Nix's packages list no files, so the name must do.
        return Distribution(name, version, metadata, []) if pins.is_tensorflow(name) else None
    if "\ntensorflow/__init__.py," not in record:
        return None
    libraries = sorted(re.findall(r"\ntensorflow(?:_core)?/libtensorflow.*", record))
    return Distribution(name, version, folder / "RECORD", libraries)


def find(site: Path, python: str) -> Distribution:
    """Returns the one distribution, such as tensorflow-cpu, that put TensorFlow into `site`."""
    pip = f"{shlex.quote(python)} -m pip"
    folders = [path for path in sorted(site.glob("*.*-info")) if _CANDIDATE.search(path.name)]
    owners = list(filter(None, map(_read_if_owner, folders)))
    if not owners:
        raise TfopError(
            f"{site / 'tensorflow'} was not installed as a package, so tfop cannot tell which "
            "TensorFlow your wheel should require.",
            f"Install it with pip: {pip} install --force-reinstall tensorflow",
        )
    if len(owners) > 1:
        listing = " and ".join(f"{owner.name} {owner.version}" for owner in owners)
        names = " ".join(dict.fromkeys(owner.name for owner in owners))
        raise TfopError(
            f"{listing} are installed over each other in {site}, so their files are mixed.",
            f"Remove them all, and install one: {pip} uninstall {names} && "
            f"{pip} install {owners[0].name}=={owners[0].version}",
        )
    return owners[0]
