"""Names what PyPI would refuse in a wheel or an sdist, before a release depends on the upload."""

from __future__ import annotations

import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from email.message import Message
from email.parser import BytesHeaderParser
from pathlib import Path

import trove_classifiers
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tfop.errors import InputError, TfopError

SIZE_LIMIT = 100  # In MiB. PyPI raises it for a project on request.
_LONGEST_SUMMARY = 512


def _read_metadata(path: Path) -> Message:
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            names = [name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")]
            return BytesHeaderParser().parsebytes(wheel.read(min(names, key=len)))
    with tarfile.open(path) as sdist:
        file = sdist.extractfile(f"{path.name.removesuffix('.tar.gz')}/PKG-INFO")
        return BytesHeaderParser().parsebytes(file.read() if file else b"")


def _list_refusals(path: Path, size_limit: float) -> Iterator[tuple[str, str]]:
    """Yields each reason for which PyPI would refuse a file, with its fix."""
    headers = _read_metadata(path)
    for classifier in headers.get_all("Classifier", []):
        if classifier.startswith("Private ::"):
            yield f"is marked {classifier!r}", "Publish it on another index, with FOR_PYPI=0 in CI."
        elif classifier not in trove_classifiers.classifiers:
            fix = "Take each of `classifiers` from https://pypi.org/classifiers."
            yield f"has the classifier {classifier!r}, which PyPI does not know", fix
    for wanted in map(Requirement, headers.get_all("Requires-Dist", [])):
        if wanted.url:
            fix = f"Require a release of {wanted.name} by its version."
            yield f"requires {wanted.name} by a URL", fix
    if Version(headers["Version"] or "").local:
        fix = "Build without --config=dev or --config=debug, and keep `+` out of the version."
        yield f"has the local version {headers['Version']}", fix
    if len(headers.get("Summary", "")) > _LONGEST_SUMMARY:
        yield f"has a summary of over {_LONGEST_SUMMARY} characters", "Shorten `description`."
    tags = parse_wheel_filename(path.name)[3] if path.suffix == ".whl" else []
    if any(tag.platform.startswith("linux_") for tag in tags):
        yield "has a plain `linux` tag", "Build without --no-repair, or run `tfop repair`."
    if (size := path.stat().st_size / 2**20) > size_limit:
        fix = (
            "Build for fewer TensorFlows or GPU architectures. Or ask PyPI for a higher limit, and "
            "give that as --size-limit (in CI, PYPI_SIZE_LIMIT)."
        )
        yield f"has {size:.1f} MiB, and the limit is {size_limit:g}", fix


def require_acceptable(paths: Sequence[Path], size_limit: float) -> None:
    """Raises one error that lists all that PyPI would refuse in these files."""
    refusals = []
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is not a file.", "Build first, and then name each file.")
        try:
            refusals += [
                (f"{path.name} {why}.", fix) for why, fix in _list_refusals(path, size_limit)
            ]
        except (KeyError, ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile):
            cause = f"{path} is not a wheel or an sdist, or is damaged."
            raise InputError(cause, "Name the files that a build wrote.") from None
    if refusals:
        causes, fixes = zip(*refusals)
        listing = "".join(f"\n  {cause}" for cause in causes)
        raise TfopError(f"PyPI would refuse this upload:{listing}", " ".join(dict.fromkeys(fixes)))
