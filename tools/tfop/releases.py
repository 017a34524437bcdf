"""What is known about releases of TensorFlow, CUDA and Bazel, each row with its reason."""

from __future__ import annotations

import re

Release = tuple[int, int]

OLDEST_TENSORFLOW: Release = (1, 15)

# (first, last, standard). It must match, not exceed: it decides what absl::string_view is.
# A release outside these rows is asked.
CXX_STANDARDS: list[tuple[Release, Release, str]] = [
    ((1, 15), (1, 15), "c++11"),
    ((2, 0), (2, 9), "c++14"),
    ((2, 10), (2, 22), "c++17"),
]

# The first release with the C++11 string ABI on PyPI.
CXX11_ABI_SINCE: Release = (2, 9)

# Abseil's inline namespace, and the first and last release on PyPI that use it.
ABSEIL: dict[str, tuple[Release, Release]] = {
    "lts_2020_02_25": ((2, 3), (2, 4)),
    "lts_2020_09_23": ((2, 5), (2, 5)),
    "lts_20210324": ((2, 6), (2, 8)),
    "lts_20211102": ((2, 9), (2, 9)),
    "lts_20220623": ((2, 10), (2, 12)),
    "lts_20230125": ((2, 13), (2, 15)),
    "lts_20230802": ((2, 16), (2, 19)),
    "lts_20250127": ((2, 20), (2, 20)),
    "lts_20250814": ((2, 21), (2, 21)),
    "lts_20260526": ((2, 22), (2, 22)),
}

# The mangled name of the Status class, which nearly every op uses, and the releases with it.
STATUS_HOMES: dict[str, tuple[Release, Release]] = {
    r"N10tensorflow6StatusE|^_ZNK?10tensorflow(6Status|.*NS_6StatusE)": ((1, 0), (2, 10)),
    r"N3tsl6StatusE|^_ZNK?3tsl6Status": ((2, 11), (2, 13)),
}

# Each row lists the folders that one set of headers has lived in.
MOVED_HEADERS: list[list[str]] = [
    ["Eigen", "third_party/eigen3/Eigen"],
    ["unsupported", "third_party/eigen3/unsupported"],
    ["xla/tsl", "tsl", "tensorflow/tsl"],
    ["xla", "tensorflow/compiler/xla"],
    [
        "xla/stream_executor",
        "tensorflow/compiler/xla/stream_executor",
        "tensorflow/stream_executor",
    ],
]

# (first TensorFlow, newest toolkit that fails, why).
BROKEN_TOOLKITS: list[tuple[Release, Release, str]] = [
    ((2, 22), (12, 4), "it fails on `IfRRef` in Abseil's headers"),
]

# The last toolkit of each major version, which is the one to recommend.
BEST_TOOLKITS = {10: "10.2", 11: "11.8", 12: "12.9"}

# What --hermetic provides. libstdc++ 8 has C++17, and its symbols meet manylinux_2_24.
CLANG, LIBSTDCXX, PROVIDED_CUDA = "19.1.7", "8.5.0", "12.9"

PINNED_BAZEL = "7.7.1"
OLDEST_BAZEL: Release = (6, 5)
NEWEST_BAZEL = 9
BAZEL_RANGE = "6.5 to 9"

# (last Bazel, what it cannot take in the workspace's path).
BAD_PATHS = [
    (6, " "),  # It refuses them itself, but only once its server has started.
    (7, r"[^\x00-\x7f]"),  # It misreads them unless a Latin-1 locale is installed.
    (NEWEST_BAZEL, r"[:\n\r]"),  # They separate the entries of search paths and rc files.
]

TENSORFLOW_LIBRARY = re.compile(
    r"(libtensorflow(_framework|_cc)?|_pywrap_tensorflow_internal|lib_pywrap_tensorflow_common)"
    r"(-[0-9a-f]{8})*(\.so[\d.]*|[\d.]*\.dylib)"
)


def release(version: str) -> Release:
    """Returns the major and minor number of a version such as 2.16.0rc1."""
    numbers = [int(number) for number in re.findall(r"\d+", version)[:2]] + [0, 0]
    return numbers[0], numbers[1]


def dotted(version: Release) -> str:
    return f"{version[0]}.{version[1]}"


def cxx_standard(version: str) -> str | None:
    found = release(version)
    return next((name for first, last, name in CXX_STANDARDS if first <= found <= last), None)
