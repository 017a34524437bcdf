"""What the probes found. Every record round-trips as JSON: `Record(**asdict(record))`."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from tfop import platforms, releases, systems
from tfop.loader.loader_jit import Bridging


@dataclass(frozen=True)
class TensorFlow:
    python: str  # For another platform, an emulator's launcher, or nothing if none is in use.
    python_path: str  # What the interpreter needs on PYTHONPATH to find this TensorFlow.
    system: str  # As sys.platform has it.
    machine: str
    distribution: str
    version: str
    fingerprint: str  # Of the build; the same wherever it is installed.
    include_dir: str
    framework: str
    soname: str | None  # Only on Linux.
    cc_library: str | None
    pywrap_library: str | None
    cxx11_abi: int  # As TensorFlow reports it. With libc++ it means nothing: see `string_abi`.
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
    protobuf: str | None = None  # The version of its C++ protobuf.
    extension_suffix: str = ""  # The interpreter's, such as ".cpython-311-x86_64-linux-gnu.so".
    python_headers: dict[str, str] = field(default_factory=dict)  # Of Python, NumPy and pybind11.
    site_folders: list[str] = field(default_factory=list)  # Where packages are installed.
    cxx_library: str | None = None  # Only on Linux, which has two: "libstdc++" or "libc++".
    # Whether tfop knows how this release is built. Any other is asked, and may report more options.
    is_known: bool = True
    compile_options: list[str] = field(default_factory=list)
    link_options: list[str] = field(default_factory=list)
    more_include_dirs: list[str] = field(default_factory=list)
    # These are set only for the TensorFlow of another platform, which --target fetches.
    platform_name: str | None = None
    python_version: str = ""  # That of its wheel, such as "3.11".
    runtime: str = ""  # The folder with that Python, if the checks need its system's libraries.

    @property
    def operating_system(self) -> systems.System:
        return systems.SYSTEMS.get(self.system, systems.LINUX)

    @property
    def platform(self) -> platforms.Platform | None:
        return platforms.PLATFORMS.get(self.platform_name or "")

    @property
    def build_system(self) -> systems.System:
        """The operating system on which the compiler runs."""
        return systems.LINUX if self.platform else self.operating_system

    @property
    def package_folder(self) -> str:
        """The folder of its Python package, above the `python` folder with its native module."""
        return str(Path(self.pywrap_library or self.framework).parents[1])

    @property
    def holds_libcxx(self) -> bool:
        """Whether its framework holds libc++, which an op must then take from there."""
        return self.cxx_library == releases.LIBCXX_NAME

    @property
    def string_abi(self) -> int:
        """The _GLIBCXX_USE_CXX11_ABI to build with. Beside libc++, only a stable op needs one."""
        return 1 if self.holds_libcxx else self.cxx11_abi

    @property
    def cpu(self) -> str:
        """The CPU by its name on Linux."""
        return {"arm64": "aarch64", "amd64": "x86_64"}.get(self.machine.lower(), self.machine)

    @property
    def is_audited(self) -> bool:
        """Whether tfop reads its libraries. On a Mac itself, it only loads them."""
        return self.build_system is systems.LINUX

    @property
    def title(self) -> str:
        return f"TensorFlow {self.version}" + (
            f" for {self.platform_name}" if self.platform else ""
        )


@dataclass(frozen=True)
class StableSources:
    """What the stable ABI's include path is made of."""

    own: dict[str, str] = field(default_factory=dict)  # The files of third_party/tf/include.
    shipped: list[str] = field(default_factory=list)  # `releases.STABLE_SHIPPED`, in each home.
    functions: list[str] = field(default_factory=list)  # Those of the C API that it may call.


@dataclass(frozen=True)
class ShippedHeaders:
    """What a TensorFlow's headers hold and lack."""

    texts: dict[str, str] = field(default_factory=dict)  # Of `releases.AMENDED_HEADERS`.
    present: list[str] = field(default_factory=list)  # Those of `releases.RENAMED_HEADERS`.
    external: dict[str, str] = field(default_factory=dict)  # Include name to path below include/.
    stable: StableSources = field(default_factory=StableSources)


@dataclass(frozen=True)
class Protoc:
    program: str | None  # One that suits TensorFlow's protobuf.
    unsuitable: dict[str, str] = field(default_factory=dict)  # The others, with their versions.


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
    sysroot: str | None = None  # The bundle with the C and C++ libraries, of a hermetic compiler.
    must_mangle_as_17: bool = False  # It is clang 18 or newer, and TensorFlow's compiler was not.
    runtimes: str | None = None  # The hermetic compiler's, for sanitizers and coverage.
    # Lines that it prints for `probe.compiler.QUESTION`. A remote worker's compiler must too.
    signature: list[str] = field(default_factory=list)
    glibc: str | None = None  # The version of its C library's headers.
    has_libcxx: bool = False  # Whether it can build with libc++, if TensorFlow asks for that.
    has_launcher: bool = False  # Whether a program such as ccache or distcc starts it.


@dataclass(frozen=True)
class Toolkit:
    origin: str  # How it was found.
    root: str
    nvcc: str
    version: str
    architectures: list[int]
    newest_compilers: dict[str, int]  # Compiler family to the highest major version it takes.
    headers: dict[str, str]  # Include name to path.
    libraries: dict[str, str]  # Name in @local_config_cuda to path.
    watched: dict[str, str]
    variants: list[str] = field(default_factory=list)  # Architectures with a letter, such as "90a".
    glibc_fault: str = ""  # nvcc's first error, if it cannot read the C library's headers.


@dataclass(frozen=True)
class Tool:
    """How a Bazel action starts this very tfop."""

    python: str
    path: list[str]  # The folders of its dependencies, and last its own.
    version: str
    # LD_LIBRARY_PATH, which Python, the compiler or the GPU driver may need, and Bazel drops.
    library_path: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Workspace:
    root: str
    files: dict[str, str]  # The text of WORKSPACE, MODULE.bazel and .bazelrc, where they exist.
    pinned_bazel: str | None = None
    fixed_bazel: str | None = None  # The version of a Bazel on PATH that is not bazelisk.
    # What Bazel would take for packages in a Python environment.
    environment_packages: list[str] = field(default_factory=list)
    ignored_edits: list[str] = field(default_factory=list)  # Generated, edited, ignored by git.
    bazelrc_has_mark: bool = False  # Bazel skips the line that has a byte order mark.


@dataclass(frozen=True)
class Compilers:
    """The part of a `Machine` that a build without a workspace needs."""

    tensorflow: TensorFlow
    compiler: Compiler
    toolkits: list[Toolkit]
    native_architectures: list[str]
    cuda_host: Compiler | None


@dataclass(frozen=True)
class Machine:
    workspace: Workspace
    tool: Tool
    tensorflow: TensorFlow
    compiler: Compiler
    toolkits: list[Toolkit]  # Candidates, in order of search.
    native_architectures: list[str]  # Of the GPUs here, when they were asked for.
    cuda_host: Compiler | None = None  # nvcc's, where `compiler` is not.
    fetched_bazel: str | None = None
    shipped: ShippedHeaders = field(default_factory=ShippedHeaders)
    protoc: Protoc = Protoc(None)
    worker_bundles: dict[str, str] = field(default_factory=dict)  # Their folders, by name.
    ordinary_refusal: str = ""  # Why only ops on the stable ABI can be built, with the fix.
    compiled_rc: str = ""  # The rc file in the cache's folder of precompiled headers.


@dataclass(frozen=True)
class DynamicLinker:
    """What ld.so knows when it starts the target's interpreter."""

    tokens: dict[str, str]  # The values of $LIB and $PLATFORM.
    subfolders: list[str]  # Tried in each folder, in order. The last is "", the folder itself.
    library_path: list[str]
    preloaded: list[str]
    cache: dict[str, list[str]]  # Soname to paths.
    system_folders: list[str]


@dataclass(frozen=True)
class Kernel:
    op: str
    device: str
    signature: str  # Kernels with the same one are chosen for the same nodes.
    names: list[str]  # The op's attributes and arguments that it names.


@dataclass(frozen=True)
class Function:
    """The Python function of an op."""

    op: str
    name: str
    doc: str
    parameters: dict[str, str]  # With an attribute's type, such as "list(int)", or "input".
    optional: list[str]
    outputs: dict[str, bool]  # Whether each is a list.


@dataclass(frozen=True)
class Loaded:
    """What a library added to TensorFlow."""

    name: str
    ops: list[str]
    kernels: list[Kernel]
    dropped: str  # TensorFlow's words on an op that it dropped for having one of that name.
    functions: list[Function]
    definitions: str = ""  # The SHA-256 of its serialised OpList. Only a quick test has it.
    bridging: Bridging | None = None  # If it was built with `jit = True`.


@dataclass(frozen=True)
class Failure:
    name: str  # Of the library or module.
    ending: str  # "invalid", "unwrapped" or "error" if it was refused; else "died" or "hung".
    message: str
    missing_module: str | None = None


@dataclass(frozen=True)
class LoadTest:
    """What happened when libraries were loaded in turn, and then modules imported."""

    libraries: list[Loaded]
    load_failure: Failure | None  # It ends the test.
    import_failures: list[Failure]
    # At the end, for the ops of the new kernels that exist: their attributes and arguments.
    op_names: dict[str, list[str]]
    own_kernels: list[str]  # The signatures of TensorFlow's own kernels for those ops.
    xla_fault: str = ""  # TensorFlow's last words, if compiling with XLA ended the process.
    exit_fault: str = ""  # What happened, if the process then crashed or hung as it ended.
    ops_without_kernel: list[str] = field(default_factory=list)  # Of the libraries', at the end.

    @property
    def is_refused(self) -> bool:
        """Whether the dynamic linker did not open a library, so that none of its code ran."""
        return self.load_failure is not None and self.load_failure.ending == "error"
