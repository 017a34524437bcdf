"""Makes installed distributions appear in another site-packages folder, through links."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from tfop.wheel.verify.required_packages import Installation


def _link_paths(paths: Mapping[Path, list[str]], destination: Path) -> None:
    """Links the paths below each of some folders. Nothing that `destination` has is replaced."""
    entries: dict[str, dict[Path, list[str]]] = defaultdict(dict)
    for folder, listed in paths.items():
        below = defaultdict(list)
        for path in listed:
            name, _, rest = path.partition("/")
            below[name].append(rest)
        for name, rests in below.items():
            if (folder / name).exists():
                entries[name][folder / name] = rests
    for name, sources in entries.items():
        link, (source, rests) = destination / name, next(iter(sources.items()))
        # A namespace package such as `google` also holds distributions that are not required, so
        # only the listed paths in it are linked. One link serves for any other folder.
        is_whole = "" in rests or "__init__.py" in rests or not name.isidentifier()
        if not link.exists() and (source.is_file() or (is_whole and len(sources) == 1)):
            link.symlink_to(source)
        elif not link.is_file():
            link.mkdir(exist_ok=True)
            inner = {
                folder: os.listdir(folder) if "" in rests else rests
                for folder, rests in sources.items()
                if folder.is_dir()
            }
            _link_paths(inner, link)


def link(installations: Iterable[Installation], site: Path) -> None:
    """Links the distributions into `site`, which must hold no links yet."""
    paths: dict[Path, list[str]] = defaultdict(list)
    for installation in installations:
        paths[installation.info.parent] += installation.files
    _link_paths(paths, site)
