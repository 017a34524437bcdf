"""Keeps the archives in which a build farm's workers get TensorFlow's and the sysroot's headers."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from tfop import releases
from tfop.cc_wrapper import header_archives
from tfop.errors import TfopError
from tfop.plan import include_tree
from tfop.plan.configuration import Plan
from tfop.toolchain import user_cache
from tfop.util import process


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _list_files(tree: str) -> Iterator[str]:
    """Yields the files at or below a path."""
    paths = (
        f"{parent}/{name}" for parent, _, names in os.walk(tree, followlinks=True) for name in names
    )
    return filter(os.path.isfile, [tree, *paths])


def _place_trees(links: dict[str, str]) -> dict[str, str]:
    """Gives each linked file or folder that lies in no other one a place, which names no path."""
    targets = list(dict.fromkeys(links[name] for name in sorted(links)))
    outermost = [path for path in targets if sum(_is_within(path, top) for top in targets) == 1]
    return {path: f"{header_archives.SHIPPED}/{index}" for index, path in enumerate(outermost)}


def _list_include_names(links: dict[str, str], roots: list[str], paths: list[str]) -> list[str]:
    """Returns each name under which these places can be included, through any link and root."""
    reached = [
        link + path[len(target) :]
        for link, target in links.items()
        for path in paths
        if path.startswith(target) and _is_within(path, target)
    ]
    prefixes = [f"{root}/" for root in roots]
    return sorted(
        {path[len(start) :] for start in prefixes for path in reached if path.startswith(start)}
    )


def store(plan: Plan, common: Collection[str], bundles: dict[str, str]) -> Path:
    """Returns a folder of the cache with the archives, which it makes if a header has changed."""
    links = plan.headers.links | plan.stable_headers.links
    texts = plan.headers.files | plan.stable_headers.files
    places = _place_trees(links)

    def place(path: str) -> str:
        tree = next(tree for tree in places if _is_within(path, tree))
        return places[tree] + path[len(tree) :]

    files = sorted(path for tree in places for path in _list_files(tree))
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, files)]
    key = repr([plan.tool.version, bundles, texts, links, sorted(common), files, stamps])
    home = user_cache.locate() / f"headers-{hashlib.sha256(os.fsencode(key)).hexdigest()[:12]}"
    if (home / user_cache.COMPLETE).is_file():
        return home
    placed_links = {name: place(target) for name, target in links.items()}
    rare = {place(path): path for path in files if path not in common}
    roots = [*plan.headers.roots, include_tree.LAST, *plan.stable_headers.roots]
    sysroot = bundles["sysroot"]
    system = {os.path.relpath(path, sysroot): path for path in _list_files(sysroot)}
    with user_cache.explain_write_errors(), user_cache.fill_once(home) as folder:
        request = {
            "folder": str(folder),
            "texts": texts,
            "links": placed_links,
            "common": {place(path): path for path in common},
            "rare": rare,
            "absent": _list_include_names(placed_links, roots, list(rare)),
            "system": {name: path for name, path in system.items() if "/include/" in f"/{name}"},
        }
        written = folder.with_name("request.json")
        written.write_text(json.dumps(request))
        # The workers' Python packs them, since its zlib gives the same bytes on every machine.
        python = f"{bundles['python']}/bin/python{releases.WORKER_PYTHON}"
        command = [python, "-I", "-S", "-B", header_archives.__file__, str(written)]
        result = process.run(command, fix="Try again.", timeout=600)
        if result.code:
            cause = f"Cannot pack TensorFlow's headers for the workers.{result.format_tail(1)}"
            raise TfopError(cause, user_cache.FREE_SPACE)
    return home
