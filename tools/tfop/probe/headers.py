"""Finds the headers of TensorFlow and of its interpreter, and reads what they hold."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from tfop import releases
from tfop.facts import ShippedHeaders, StableSources, TensorFlow
from tfop.probe import external_headers
from tfop.util import resources
from tfop.util.files import read_if_present


def read_protobuf_version(include: Path) -> str | None:
    """Returns the version of protobuf that TensorFlow's generated headers were made for."""
    generated = read_if_present(include / "tensorflow/core/framework/types.pb.h")
    match = re.search(r"PROTOBUF_VERSION != (\d+)|(\d+) < \w*PROTOBUF_MIN_PROTOC", generated)
    if not match:
        return None
    number = int(match[1] or match[2])
    return f"{number // 1_000_000}.{number // 1000 % 1000}.{number % 1000}"


def find_python_headers(location: dict[str, Any], include: Path) -> dict[str, str]:
    """Returns the include folders of Python, NumPy and pybind11, given the inspector's answer."""
    external, base = include / "external", Path(location["base_prefix"], "include")
    numpy, pybind11 = (Path(location[name] or "/absent") for name in ("numpy", "pybind11"))
    # An interpreter without its development package has no headers, but TensorFlow may ship them.
    version = '"{}.{}.'.format(*location["version"])
    shipped = [*external.glob("*/*/patchlevel.h"), *external.glob("*/include/*/patchlevel.h")]
    python_dirs = [base / location["name"]]
    python_dirs += [path.parent for path in sorted(shipped) if version in read_if_present(path)]
    pybind11_dirs = [path.parent for path in sorted(external.glob("*/include/pybind11"))]
    # For each library: a file that shows the right folder, and the folders in order of preference.
    candidates = {
        "python": ("Python.h", python_dirs),
        "numpy": ("numpy", [numpy / "_core/include", numpy / "core/include"]),
        "pybind11": ("pybind11", [*pybind11_dirs, pybind11 / "include"]),
    }
    include_dirs = {
        name: str(folder)
        for name, (marker, folders) in candidates.items()
        for folder in reversed(folders)
        if (folder / marker).exists()
    }
    # Debian's pyconfig.h includes one for the CPU, from a folder that --hermetic does not search.
    for path in base.glob(f"{location['machine']}-*/{location['name']}/pyconfig.h"):
        include_dirs["pyconfig"] = str(path)
    return include_dirs


def read_stable_sources(target: TensorFlow) -> StableSources:
    """Returns tfop's own headers for the stable ABI, and the TensorFlow headers that they use."""
    folder = resources.BAZEL_FILES / "include"
    own = {
        path.relative_to(folder).as_posix(): read_if_present(path)
        for path in sorted(folder.rglob("*.h"))
    }
    homes, names = releases.HEADER_HOMES, releases.STABLE_SHIPPED.split()
    paths = (f"{home}/{name}" for home in homes for name in names)
    shipped = [path for path in paths if Path(target.include_dir, path).exists()]
    return StableSources(own, shipped, sorted(releases.read_stable_functions()))


def probe(target: TensorFlow) -> ShippedHeaders:
    """Describes which headers this TensorFlow ships, with the text of those that tfop amends."""
    include = Path(target.include_dir)
    abseil = Path(target.separate_headers.get("absl", include / "absl")).parent
    texts = {
        name: read_if_present((abseil if name.startswith("absl/") else include) / name)
        for name in releases.AMENDED_HEADERS
    }
    return ShippedHeaders(
        texts={name: text for name, text in texts.items() if text},
        present=[
            name for row in releases.RENAMED_HEADERS for name in row if (include / name).exists()
        ],
        external=external_headers.find(target),
        stable=read_stable_sources(target),
    )
