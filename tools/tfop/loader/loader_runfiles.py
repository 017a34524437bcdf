"""The part of the loader that finds the op libraries of a build that is not packed.

Under `bazel test` and `tfop develop`, a package lies among Bazel's runfiles, and no packager has
listed the libraries. Instead the rules give each one a link at the top of the runfiles, in a folder
that is laid out as the runfiles are.
"""

from __future__ import annotations

import os
from pathlib import Path

_LINKS = "_tfop_ops"


def _sort_by_need(libraries: list[Path]) -> list[Path]:
    """Puts each library after those that it links, whose names stand in its table of strings.

    A library `my_ops.so` holds its own name, and so only seems to link `ops.so`. The shorter name
    is visited first, so that the real need wins if `ops.so` links `my_ops.so`.
    """
    waiting, ordered = sorted(libraries, key=lambda path: (len(path.name), path)), []

    def visit(library: Path) -> None:
        waiting.remove(library)
        content = library.read_bytes()
        linked = [other for other in waiting if os.fsencode(other.name) + b"\0" in content]
        for other in linked:
            if other in waiting:
                visit(other)
        ordered.append(library)

    while waiting:
        visit(waiting[0])
    return ordered


def list_op_libraries(package: str) -> list[str]:
    """Returns the op libraries among the runfiles, as paths relative to the folder `package`."""
    for root in Path(package).parents:
        if (root / _LINKS).is_dir():
            links = filter(Path.is_file, (root / _LINKS).rglob("*"))
            libraries = [root / link.relative_to(root / _LINKS) for link in links]
            return [os.path.relpath(library, package) for library in _sort_by_need(libraries)]
    raise ImportError(
        f"{package} is neither from a wheel of tfop's nor among Bazel's runfiles, so nothing lists "
        "its op libraries.\nPack it with op_wheel, or `load` each library by its name."
    )
