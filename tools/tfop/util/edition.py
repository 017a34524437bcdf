"""Tells this tfop from any other by its files, since two commits may have one version number."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Iterator

from tfop import __version__
from tfop.util import resources

# An installed tfop holds its templates in `data`, and a checkout beside its code. Both must get
# the same name, so the templates are listed apart. Editors and Python leave the other files.
_SKIPPED_NAMES = ("__pycache__", "data")
_SKIPPED_STARTS, _SKIPPED_ENDS = (".", "#"), ("~",)


def _list_files(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    """Yields each file's name and path. It avoids pathlib, which would double the time."""
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if name in _SKIPPED_NAMES or name.startswith(_SKIPPED_STARTS):
                continue
            if entry.is_dir():
                yield from _list_files(entry.path, f"{prefix}{name}/")
            elif not name.endswith(_SKIPPED_ENDS):
                yield prefix + name, entry.path


@functools.cache
def identify() -> str:
    """Returns the version with a digest of tfop's code and templates, as in 0.7.0+1a2b3c4d5e6f.

    It is the same wherever and whenever these files were installed.
    """
    files = [
        *_list_files(str(resources.PACKAGE), "code/"),
        *_list_files(str(resources.BAZEL_FILES), "templates/"),
        *((path.name, str(path)) for path in resources.ROOT.glob("*.tmpl")),
    ]
    digest = hashlib.sha256()
    for name, path in sorted(files):
        with open(path, "rb", buffering=0) as file:
            digest.update(os.fsencode(name) + b"\0" + file.read() + b"\0")
    return f"{__version__}+{digest.hexdigest()[:12]}"
