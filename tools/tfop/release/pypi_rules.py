"""Names what PyPI would refuse in a wheel or an sdist, before a release depends on the upload."""

from __future__ import annotations

import sys
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from email.errors import MessageError
from email.headerregistry import Address
from email.utils import getaddresses
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import trove_classifiers
from packaging.metadata import ExceptionGroup, Metadata
from packaging.utils import parse_wheel_filename

from tfop.errors import InputError, TfopError
from tfop.probe.package_index import Index
from tfop.util import process

SIZE_LIMIT = 100  # In MiB. PyPI raises it for a project on request.
_LONGEST_SUMMARY = 512
_LONGEST_LABEL = 32
_TWINE_SECONDS = 600

Refusals = Iterator[tuple[str, str]]  # Each has a reason, as the end of a sentence, and a fix.


def _read_metadata(path: Path) -> bytes:
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            names = [name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")]
            return wheel.read(min(names, key=len))
    with tarfile.open(path) as sdist:
        file = sdist.extractfile(f"{path.name.removesuffix('.tar.gz')}/PKG-INFO")
        return file.read() if file else b""


def _is_address(text: str) -> bool:
    try:
        labels = Address(addr_spec=text.encode("ascii", "replace").decode()).domain.split(".")
    except (MessageError, ValueError, IndexError, AttributeError):  # It raises each of these.
        return False
    return len(labels) > 1 and all(labels)


def _is_web_url(text: str) -> bool:
    try:
        return urlsplit(text).scheme in ("http", "https") and len(text.split()) == 1
    except ValueError:
        return False


def _list_contact_refusals(metadata: Metadata) -> Refusals:
    for field in filter(None, [metadata.author_email, metadata.maintainer_email]):
        if not all(_is_address(address) for _, address in getaddresses([field])):
            fix = "Write each `email` of `authors` and `maintainers` as name@example.org."
            yield f"has a bad e-mail address in {field!r}", fix
    for label, url in (metadata.project_urls or {}).items():
        if len(label) > _LONGEST_LABEL:
            fix = "Shorten that key of [project.urls]."
            yield f"has the URL label {label!r}, of over {_LONGEST_LABEL} characters", fix
        if not _is_web_url(url):
            yield f"has the bad URL {url!r}", "Give [project.urls] whole https:// addresses."


def list_metadata_refusals(text: bytes) -> Refusals:
    """Yields what PyPI would refuse in a METADATA file.

    PyPI validates it with `packaging` too. The other rules are its own, and no library has them.
    """
    try:
        metadata = Metadata.from_email(text)
    except ExceptionGroup as group:
        for error in group.exceptions:
            yield f"has invalid metadata: {error}", "Correct that field in [project]."
        return
    for classifier in metadata.classifiers or []:
        if classifier.startswith("Private ::"):
            yield f"is marked {classifier!r}", "Publish it on another index, with FOR_PYPI=0 in CI."
        elif classifier not in trove_classifiers.classifiers:
            fix = "Take each of `classifiers` from https://pypi.org/classifiers."
            yield f"has the classifier {classifier!r}, which PyPI does not know", fix
    for wanted in metadata.requires_dist or []:
        if wanted.url:
            fix = f"Require a release of {wanted.name} by its version."
            yield f"requires {wanted.name} by a URL", fix
    if metadata.version.local:
        fix = "Build without --config=dev or --config=debug, and keep `+` out of the version."
        yield f"has the local version {metadata.version}", fix
    if len(metadata.summary or "") > _LONGEST_SUMMARY:
        yield f"has a summary of over {_LONGEST_SUMMARY} characters", "Shorten `description`."
    yield from _list_contact_refusals(metadata)


def _list_refusals(path: Path, size_limit: float) -> Refusals:
    yield from list_metadata_refusals(_read_metadata(path))
    tags = parse_wheel_filename(path.name)[3] if path.suffix == ".whl" else []
    if any(tag.platform.startswith("linux_") for tag in tags):
        yield "has a plain `linux` tag", "Build without --no-repair, or run `tfop repair`."
    if (size := path.stat().st_size / 2**20) > size_limit:
        fix = (
            "Build for fewer TensorFlows or GPU architectures. Or ask PyPI for a higher limit, and "
            "give that as --size-limit (in CI, PYPI_SIZE_LIMIT)."
        )
        yield f"has {size:.1f} MiB, and the limit is {size_limit:g}", fix


def _require_twines_consent(paths: Sequence[Path]) -> None:
    """Runs `twine check`, which renders the description as PyPI does."""
    words = ["twine", "--no-color", "check", *(str(path.absolute()) for path in paths)]
    install = f"Run `{sys.executable} -m pip install twine`, or install tfop's extra `upload`."
    if find_spec("twine"):
        result = process.run([sys.executable, "-m", *words], fix=install, timeout=_TWINE_SECONDS)
    elif find_spec("uv"):  # A project's CI scripts may install tfop with only that extra.
        result = Index().run_uv("tool", "run", "--quiet", *words)
    else:
        raise TfopError("twine checks the description, and it is not installed.", install)
    if result.code:
        raise TfopError(
            f"`twine check` fails:{result.format_tail(30)}",
            "Correct what it names. `long_description` is the file that `readme` in [project] "
            "names.",
        )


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
    _require_twines_consent(paths)
