"""Tables of what is known about releases of TensorFlow, CUDA and Bazel, with the reasons."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from tfop.loader import loader

Release = tuple[int, int]

OLDEST_TENSORFLOW: Release = (1, 15)

# (first release, last release, C++ standard). An op must use exactly TensorFlow's standard, since
# that decides which type absl::string_view is. These are the releases that tfop knows. Any other is
# asked for its options, and configure then proves them with a tiny op.
CXX_STANDARDS: list[tuple[Release, Release, str]] = [
    ((1, 15), (1, 15), "c++11"),
    ((2, 0), (2, 9), "c++14"),
    ((2, 10), (2, 22), "c++17"),
]

LIBSTDCXX_NAME, LIBCXX_NAME = "libstdc++", "libc++"  # The two C++ libraries of Linux.

# The first release with the C++11 string ABI on PyPI.
CXX11_ABI_SINCE: Release = (2, 9)
# The first release on PyPI with libc++ on Linux. It only helps to guess what a library is for.
LIBCXX_SINCE: Release = (2, 23)

SERVING_CXX11_ABI = 0  # TensorFlow Serving's .bazelrc sets it, whatever the release.

# The first release that the stable ABI supports. stable_functions.txt lists the C functions
# that its framework library exports, and that later releases kept.
STABLE_SINCE: Release = loader.STABLE_SINCE
STABLE_SINCE_ON_WINDOWS: Release = loader.STABLE_SINCE_ON_WINDOWS
STABLE_MARK = "tfop_stable_abi_"  # How the exports of a stable library start.
# Through this export, a preloaded library learns that `main` starts. See runtime/startup.cc.
START_HOOK = "__libc_start_main"
# A stable library may export only names that start with one of these. Its link hides all others.
STABLE_EXPORTS = (STABLE_MARK, loader.JIT_SETTINGS, START_HOOK)
# Where a header of TensorFlow's platform and libraries may lie, from the oldest home to the newest.
HEADER_HOMES = ["tensorflow/core", "tensorflow/tsl", "tsl", "xla/tsl"]
# The headers and folders, below those homes, that the stable ABI takes from TensorFlow unchanged.
# Where they declare functions of TensorFlow's library, third_party/tf/include/tfop/compiled
# defines those functions instead.
STABLE_SHIPPED = """framework/bounds_check.h framework/fixedpoint_types.h framework/numeric_types.h
framework/op_requires.h framework/register_types.h framework/tensor_types.h
lib/bfloat16/bfloat16.h lib/core/bits.h lib/core/blocking_counter.h lib/core/raw_coding.h lib/gtl
lib/hash/hash.h lib/math lib/random platform/bfloat16.h platform/blocking_counter.h
platform/byte_order.h platform/cpu_info.h platform/fingerprint.h platform/hash.h platform/macros.h
platform/platform.h platform/prefetch.h platform/raw_coding.h platform/thread_annotations.h
util/bcast.h util/guarded_philox_random.h util/overflow.h util/sparse util/tensor_format.h"""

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
    ["tensorflow", "third_party/tensorflow"],  # The second is their path inside Google.
    ["absl", "third_party/absl"],
    ["xla/hlo/builder/lib", "xla/client/lib", "tensorflow/compiler/xla/client/lib"],
    ["xla/tsl", "tsl", "tensorflow/tsl"],
    ["xla", "tensorflow/compiler/xla"],
    [
        "xla/stream_executor",
        "tensorflow/compiler/xla/stream_executor",
        "tensorflow/stream_executor",
    ],
]

# Each row lists the names that one header has had, below tensorflow/core/.
_RENAMED_IN_CORE = [
    ["platform/bfloat16.h", "lib/bfloat16/bfloat16.h"],
    ["platform/blocking_counter.h", "lib/core/blocking_counter.h"],
    ["platform/errors.h", "lib/core/errors.h"],
    ["platform/logging.h", "platform/default/logging.h"],
    ["platform/mutex.h", "platform/default/mutex.h"],
    ["platform/status.h", "lib/core/status.h"],
    ["platform/threadpool.h", "lib/core/threadpool.h"],
    ["platform/types.h", "platform/default/integral_types.h"],
    ["framework/bounds_check.h", "kernels/bounds_check.h"],
    ["framework/dataset.h", "kernels/dataset.h", "kernels/data/dataset.h"],
    *(
        [f"data/{name}.h", f"kernels/data/{name}.h"]
        for name in ("captured_function", "dataset_utils", "name_utils", "stats_utils")
    ),
    ["kernels/gpu_device_array.h", "kernels/cuda_device_array.h"],
    ["kernels/gpu_device_array_gpu.h", "kernels/cuda_device_array_gpu.h"],
    ["util/gpu_device_functions.h", "util/cuda_device_functions.h"],
    ["util/gpu_kernel_helper.h", "util/cuda_kernel_helper.h"],
    ["util/gpu_launch_config.h", "util/cuda_launch_config.h"],
    ["util/gpu_solvers.h", "util/cuda_solvers.h", "kernels/cuda_solvers.h"],
]
PTR_UTIL_HEADER = "tensorflow/core/util/ptr_util.h"
XLA_REGISTRY_HEADER = "tensorflow/compiler/tf2xla/xla_op_registry.h"
# For each name in a row that a release lacks, tfop adds a header that includes the first name
# that the release has.
RENAMED_HEADERS: list[list[str]] = [
    *([f"tensorflow/core/{name}" for name in row] for row in _RENAMED_IN_CORE),
    *(
        [
            f"{home}/{name}.h"
            for home in ("xla/hlo/builder", "xla/client", "tensorflow/compiler/xla/client")
        ]
        for name in (
            "padding",
            "sharding_builder",
            "value_inference",
            "xla_builder",
            "xla_computation",
        )
    ),
    [PTR_UTIL_HEADER],
    [XLA_REGISTRY_HEADER],
]

# The headers to which plan/idioms.py adds the names that only other releases have.
STATUS_HEADERS = [
    "tensorflow/core/lib/core/status.h",  # 1.15
    "tensorflow/core/platform/status.h",  # To 2.10
    "tensorflow/tsl/platform/status.h",  # To 2.12
    "absl/status/status.h",
]
ERRORS_HEADER = "tensorflow/core/platform/errors.h"
ANNOTATIONS_HEADER = "tensorflow/core/platform/thread_annotations.h"
TMA_HEADER = "xla/stream_executor/gpu/tma_metadata.h"
AMENDED_HEADERS = [*STATUS_HEADERS, ERRORS_HEADER, ANNOTATIONS_HEADER, TMA_HEADER]

# (first affected TensorFlow, newest CUDA toolkit that cannot compile it, why).
BROKEN_TOOLKITS: list[tuple[Release, Release, str]] = [
    ((2, 22), (12, 4), "it fails on `IfRRef` in Abseil's headers"),
]

# From this version on, glibc declares cospi and sinpi, and differently than CUDA 12 does.
GLIBC_WITH_COSPI: Release = (2, 41)

# The last toolkit of each major version, which is the one to recommend.
BEST_TOOLKITS = {10: "10.2", 11: "11.8", 12: "12.9"}

# What --hermetic fetches. libstdc++ 8 has C++17, and its symbols meet manylinux_2_24.
CLANG, LIBSTDCXX, HERMETIC_CUDA = "19.1.7", "8.5.0", "12.9"
# What it fetches for a TensorFlow that is built with libc++. They are of the same major version as
# TensorFlow's own compiler and headers. libc++ 22 does not support clang 19.
LIBCXX_CLANG, LIBCXX = "22.1.0", "22.1.2"
CROSS_GCC = "13.4.0"  # Its libstdc++ and libgcc serve the other platforms of --target.
CUDA_LIBRARIES = ["cublas", "cufft", "curand", "cusolver", "cusparse"]  # Each on request.
WORKER_PYTHON = "3.11"  # What --remote-execution gives the workers.
HERMETIC_CUDA_SINCE: Release = (2, 15)  # The first TensorFlow on CUDA 12.

OLDEST_MACOS = "12.0"  # As in the tags of TensorFlow's own wheels.

PINNED_BAZEL = "8.7.0"
WORKSPACE_BAZEL = "7.7.1"  # For a project that needs its WORKSPACE, which Bazel 8 does not read.
OLDEST_BAZEL: Release = (6, 5)
NEWEST_BAZEL = 9
BAZEL_RANGE = "6.5 to 9"

# (last affected Bazel, a pattern for characters that the workspace's path must not hold).
BAD_PATHS = [
    (6, " "),  # It refuses them itself, but only once its server has started.
    (7, r"[^\x00-\x7f]"),  # It misreads them unless a Latin-1 locale is installed.
    (NEWEST_BAZEL, r"[:\n\r]"),  # They separate the entries of search paths and rc files.
]


@functools.cache
def read_stable_functions() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("stable_functions.txt").read_text().split())


def parse_release(version: str) -> Release:
    """Returns the major and minor number of a version such as 2.16.0rc1."""
    numbers = [int(number) for number in re.findall(r"\d+", version)[:2]] + [0, 0]
    return numbers[0], numbers[1]


def format_release(version: Release) -> str:
    return f"{version[0]}.{version[1]}"


def is_protoc_compatible(protoc: str, protobuf: str) -> bool:
    """Returns whether code from this protoc compiles with this version of protobuf.

    From protobuf 4 on, the releases must be the same, and protoc omits the major from its version.
    """
    if parse_release(protobuf)[0] == 3:
        return parse_release(protoc) == parse_release(protobuf)
    return protoc in (protobuf, protobuf.partition(".")[2])


def look_up_cxx_standard(version: str) -> str | None:
    """Returns the C++ standard of a TensorFlow version, or None if the table lacks it."""
    if "dev" in version:  # A nightly may already be built as the next release will be.
        return None
    release = parse_release(version)
    return next((name for first, last, name in CXX_STANDARDS if first <= release <= last), None)


HERMETIC_EXTRA = ["py-rattler>=0.30,<0.31", "pyyaml"]  # What --hermetic fetches its tools with.
CROSS_EXTRA = ["lief>=0.16", "uv>=0.9", *HERMETIC_EXTRA]  # What --target needs.
HERMETIC_LIBCXX = "libcxx"  # In the bundle of its clang, the folder with libc++'s archives.
HERMETIC_OPENMP = "openmp/libomp.so"  # In the bundle of the sysroot.
