"""What the probes found. Every record round-trips as JSON: `Record(**asdict(record))`."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TensorFlow:
    python: str
    python_path: str  # What the interpreter needs on PYTHONPATH to find this TensorFlow.
    system: str  # "linux" or "darwin".
    machine: str
    distribution: str
    version: str
    fingerprint: str  # Of the build; the same wherever it is installed.
    include_dir: str
    framework: str
    soname: str | None  # None on macOS.
    cc_library: str | None
    pywrap_library: str | None
    cxx11_abi: int
    cxx_standard: str
    defines: list[str]
    has_version_macros: bool
    abseil: str | None  # Its inline namespace, such as "lts_20230802".
    abseil_targets: dict[str, list[str]]
    separate_headers: dict[str, str]  # Include name to path, for what conda keeps elsewhere.
    header_homes: list[str]  # Those of `releases.MOVED_HEADERS` that exist.
    accelerator: str  # "cpu", "cuda" or "rocm".
    cuda_version: str | None
    cuda_capabilities: list[str]
    watched: dict[str, str]  # Path to SHA-256, of small files that a reinstall changes.


@dataclass(frozen=True)
class Compiler:
    command: list[str]
    family: str  # "gcc" or "clang".
    version: str
    fingerprint: str
    include_dirs: list[str]
    string_abis: list[int]  # The values of _GLIBCXX_USE_CXX11_ABI that it honours.
    linker: str | None  # A faster one than the default, for -fuse-ld.
    tools: dict[str, str]
    search_path: list[str]
    watched: dict[str, str]


@dataclass(frozen=True)
class Toolkit:
    origin: str  # How it was found.
    root: str
    nvcc: str
    version: str
    architectures: list[int]
    newest_compilers: dict[str, int]  # Compiler family to the highest major version it takes.
    headers: dict[str, str]  # Include name to path.
    libraries: dict[str, str]  # Target name to path.
    watched: dict[str, str]


@dataclass(frozen=True)
class Tool:
    """How a Bazel action starts this very tfop."""

    python: str
    path: list[str]  # The folders of its dependencies, and last its own.
    version: str


@dataclass(frozen=True)
class Workspace:
    root: str
    user_files: dict[str, str]  # The set-up files that are the user's, with their text.
    pinned_bazel: str | None
    fixed_bazel: str | None  # The version of a Bazel on PATH that is not bazelisk.
    environment_packages: list[str]  # What Bazel would take for packages in an environment.


@dataclass(frozen=True)
class Machine:
    workspace: Workspace
    tool: Tool
    tensorflow: TensorFlow
    compiler: Compiler
    toolkits: list[Toolkit]  # Candidates, in order of search.
    native_architectures: list[str]  # Of the GPUs here, when they were asked for.
