"""Lays out include paths as links, so that old and new spellings of a header both resolve."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field

from tfop import releases
from tfop.facts import ShippedHeaders, TensorFlow, Toolkit
from tfop.plan import idioms

_CUDA_PREFIX = "third_party/gpus/cuda/include"
# This folder is searched after the system's, so that the user's own zlib or pybind11 still wins.
# Bazel has no such kind of include folder, so the compiler wrapper adds it. It lies below the root
# `compat`, because Bazel rejects headers from outside the folders that it knows.
LAST = "compat/tfop_external"


@dataclass(frozen=True)
class Headers:
    """A folder of headers that is yet to be written. All paths are relative to that folder."""

    roots: list[str] = field(default_factory=list)  # The include path, in search order.
    links: dict[str, str] = field(default_factory=dict)  # Each link's target, by its path.
    files: dict[str, str] = field(default_factory=dict)  # Each file's text, by its path.

    def move_into(self, folder: str) -> Headers:
        """Returns the same roots and links, moved into `folder`."""
        links = {f"{folder}/{name}": target for name, target in self.links.items()}
        return Headers([f"{folder}/{root}" for root in self.roots], links)

    @property
    def entries(self) -> list[str]:
        """Lists the folders and links that Bazel must make visible to the compiler."""
        folders = {name.partition("/")[0] for name in self.files}
        links = {name for name in self.links if name.partition("/")[0] not in folders}
        return sorted(folders | links)


def _has_overlap(name: str, layer: dict[str, str]) -> bool:
    """Returns whether a link at `name` would lie inside or above a link of the layer."""
    return any(f"{name}/".startswith(f"{old}/") or old.startswith(f"{name}/") for old in layer)


def list_moved_folders(tensorflow: TensorFlow) -> list[tuple[str, str]]:
    """Pairs each folder that some headers once had with the one that this TensorFlow has."""
    pairs = []
    for row in releases.MOVED_HEADERS:
        homes = [home for home in row if home in tensorflow.header_homes]
        # TSL moves a few headers a release, so one of its homes may lack what another has.
        names = row if "tsl" in row else [name for name in row if name not in homes]
        pairs += [(name, home) for name in names for home in homes if name != home]
    return pairs


def _link_moved_headers(tensorflow: TensorFlow) -> list[dict[str, str]]:
    """Returns links from each folder that some headers once had to where they are now.

    A link cannot lie inside another, so the links come in layers, each its own include root.
    """
    layers: list[dict[str, str]] = []
    for name, home in list_moved_folders(tensorflow):
        layer = next((layer for layer in layers if not _has_overlap(name, layer)), None)
        if layer is None:
            layer = {}
            layers.append(layer)
        layer[name] = f"{tensorflow.include_dir}/{home}"
    return layers


def _join_trees(trees: dict[str, dict[str, str]]) -> Headers:
    """Returns a layout with one include root for each tree of links that is not empty."""
    links = {
        f"{root}/{name}".rstrip("/"): target
        for root, tree in trees.items()
        for name, target in tree.items()
    }
    return Headers([root for root, tree in trees.items() if tree], dict(sorted(links.items())))


def _prefix_cuda_headers(toolkit: Toolkit | None) -> dict[str, str]:
    """Returns the toolkit's headers under the names by which TensorFlow includes them."""
    headers = toolkit.headers if toolkit else {}
    return {f"{_CUDA_PREFIX}/{name}": path for name, path in headers.items()}


def lay_out_tensorflow(
    tensorflow: TensorFlow, shipped: ShippedHeaders, toolkit: Toolkit | None
) -> Headers:
    """Lays out TensorFlow's headers, with those that make code for other releases compile."""
    trees = {
        # The toolkit's headers come first, so that they do not mix with TensorFlow's copy of them.
        "toolkit": _prefix_cuda_headers(toolkit),
        "include": {"": tensorflow.include_dir},
        "separate": tensorflow.separate_headers,
    }
    trees |= {f"more{index}": {"": path} for index, path in enumerate(tensorflow.more_include_dirs)}
    trees |= {f"moved{index}": tree for index, tree in enumerate(_link_moved_headers(tensorflow))}
    base = _join_trees(trees)
    links = dict(base.links)
    files = {f"compat/{name}": text for name, text in idioms.render_headers(shipped).items()}
    for name, path in sorted(shipped.external.items()):
        if posixpath.splitext(name)[1]:  # Through a link, a header would not find its neighbours.
            files[f"{LAST}/{name}"] = f'#include "{path}"\n'
        else:
            links[f"{LAST}/{name}"] = f"{tensorflow.include_dir}/{path}"
    files[f"{LAST}/tfop.h"] = ""  # The folder must exist whatever TensorFlow ships.
    return Headers(["compat", *base.roots], links, files)


def lay_out_python(tensorflow: TensorFlow) -> Headers:
    """Lays out the headers that a Python extension needs: Python's, NumPy's and pybind11's."""
    folders = tensorflow.python_headers
    libraries = {name: f"{folders[name]}/{name}" for name in folders.keys() & {"numpy", "pybind11"}}
    python = {"": folders["python"]} if "python" in folders else {}
    if path := folders.get("pyconfig"):
        libraries["/".join(path.split("/")[-3:])] = path
    return _join_trees({"cpython": python, "extension": libraries})


def lay_out_cuda(toolkit: Toolkit | None) -> Headers:
    """Lays out the toolkit's headers, under their own names and under TensorFlow's."""
    if not toolkit:
        return Headers()
    # TensorFlow Addons includes CUB as gpu/cub/.
    cub = {"gpu/cub": toolkit.headers["cub"]} if "cub" in toolkit.headers else {}
    return _join_trees(
        {"include": toolkit.headers, "prefixed": {**_prefix_cuda_headers(toolkit), **cub}}
    )
