"""The commands that build an op library without Bazel, with the flags of a Bazel build."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tfop import releases
from tfop.errors import InputError
from tfop.facts import Compilers, TensorFlow
from tfop.plan import compile_flags, hermetic_flags, stable_headers
from tfop.plan.cuda_choice import Cuda
from tfop.util import resources
from tfop.util.files import make_absolute

# The language of a file by how its name ends. "" is for the linker.
_LANGUAGES = {
    r"\.cu(\.cc|\.cpp)?": "cuda",
    r"(?-i:\.c)": "c",
    r"\.(c|cc|cpp|cxx|c\+\+)": "c++",
    r"(?-i:\.proto)": "proto",
    r"\.(o|a|so(\.\d+)*|dylib|dll|lib)": "",
}
_RESUME = resources.BAZEL_FILES / "local_config_tf/unwind_resume.cc"
_CXX_STANDARD = re.compile(r"--?std=\w+\+\+")


@dataclass(frozen=True)
class BuildOptions:
    stable_abi: bool = False
    include_dirs: Sequence[str | os.PathLike[str]] = ()
    defines: Sequence[str] = ()  # NAME or NAME=VALUE.
    library_dirs: Sequence[str | os.PathLike[str]] = ()
    libraries: Sequence[str] = ()
    copts: Sequence[str] = ()
    linkopts: Sequence[str] = ()
    check: bool = True
    jobs: int | None = None  # How many compilers run at once. By default, one for each core.
    jit: bool = False
    jit_constants: Sequence[str] = ()
    jit_bounds: Mapping[str, str] = field(default_factory=dict)

    def uses_openmp(self) -> bool:
        given = {*self.copts, *self.linkopts, *(f"-l{name}" for name in self.libraries)}
        return not given.isdisjoint(hermetic_flags.OPENMP_OPTIONS)


def _pass_to_linker(flags: list[str], **values: str) -> list[str]:
    """Fills the values in. Unlike -Wl, -Xlinker lets them hold commas."""
    return [word for flag in flags for word in ("-Xlinker", flag.format_map(values))]


def list_last_link_flags(target: TensorFlow, stable_abi: bool) -> list[str]:
    """Returns what follows TensorFlow's libraries in a link."""
    groups = compile_flags.choose(target, stable_abi)
    # The compiler translates this small source as it links. Its own comment says why it is needed.
    resume = ["-fPIC", str(_RESUME)] if compile_flags.uses_libcxx(target, stable_abi) else []
    return [*resume, *groups.tensorflow_needs, *groups.system_libraries]


def identify_language(name: str) -> str:
    for ending, language in _LANGUAGES.items():
        if re.search(ending + "$", name, re.IGNORECASE):
            return language
    is_header = re.search(r"\.(h|hh|hpp|cuh)$", name, re.IGNORECASE)
    raise InputError(
        f"{name} is not a source or an object, by its name.",
        "Leave headers out: the sources include them."
        if is_header
        else "Name .cc, .cpp, .c, .cu, .cu.cc or .proto files, or .o, .a or .so files to link.",
    )


@dataclass(frozen=True)
class Commands:
    machine: Compilers
    gpu: Cuda | None
    options: BuildOptions
    headers_home: str  # The folder with the same headers as @local_config_tf has.
    roots: list[str]  # The include path, relative to that.

    @property
    def groups(self) -> compile_flags.Options:
        return compile_flags.choose(self.machine.tensorflow, self.options.stable_abi)

    @property
    def uses_libcxx(self) -> bool:
        return compile_flags.uses_libcxx(self.machine.tensorflow, self.options.stable_abi)

    @property
    def links(self) -> str:
        """What stands for TensorFlow in the link, as `systems.System.links` names it.

        With libc++, only the real framework can tell the linker which parts of that it holds.
        """
        return "framework" if self.uses_libcxx else self.machine.tensorflow.operating_system.links

    def _list_compiler_flags(self) -> tuple[list[str], list[str]]:
        target, host = self.machine.tensorflow, self.machine.compiler
        return compile_flags.list_compiler_flags(target, host, self.options.stable_abi)

    def list_shared_options(self, language: str, optimises: bool = True) -> list[str]:
        """Returns the options of a source in this language, less the user's -I and -D."""
        target, host, groups = self.machine.tensorflow, self.machine.compiler, self.groups
        words = self._list_compiler_flags()[0]
        if language == "cuda" and self.machine.cuda_host:
            words = hermetic_flags.make_absolute(hermetic_flags.list_hosting(target), host)
            host = self.machine.cuda_host
        words += groups.every_source + compile_flags.choose_for_compiler(target, host).every_source
        words += groups.optimising if optimises else []
        words += compile_flags.WITH_CUDA_FLAGS if self.gpu else []
        if language == "c":
            copts = [word for word in self.options.copts if not _CXX_STANDARD.match(word)]
            return [*words, "-fPIC", "-DNDEBUG", *copts]
        folders = [f"{self.headers_home}/{root}" for root in self.roots]
        words += compile_flags.list_tensorflow_flags(target, folders, self.options.stable_abi)
        words += compile_flags.NVCC_FLAGS if language == "cuda" else []
        return [*words, *self.options.copts]

    def list_own_options(self) -> list[str]:
        """Returns the user's -I and -D, which a precompiled header need not share."""
        folders = map(make_absolute, (*self.options.include_dirs, "."))
        return [*(f"-I{name}" for name in folders), *(f"-D{name}" for name in self.options.defines)]

    def list_wrapper_tools(self, language: str) -> list[str]:
        """Returns the compiler wrapper's first arguments, as toolchain/cc gives them."""
        machine, target = self.machine, self.machine.tensorflow
        host = (machine.cuda_host if language == "cuda" else None) or machine.compiler
        nvcc = [self.gpu.toolkit.nvcc, " ".join(self.gpu.nvcc_flags)] if self.gpu else ["", ""]
        tools = [host.family, shlex.join(host.command), *nvcc]
        return [*tools, target.cxx_standard, str(target.string_abi)]

    def list_wrapper_arguments(
        self, language: str, source: str, output: str, more: Sequence[str]
    ) -> list[str]:
        """Returns all that the compiler wrapper needs to compile `source`."""
        files = ["-x", language, "-c", source, "-MD", "-MF", f"{output}.d", "-o", output]
        return [
            *self.list_wrapper_tools(language),
            *more,
            *self.list_shared_options(language),
            *files,
        ]

    def list_linker_options(self) -> list[str]:
        """Returns the options of any link with this compiler."""
        own = compile_flags.choose_for_compiler(self.machine.tensorflow, self.machine.compiler)
        return [*self._list_compiler_flags()[1], *own.linking, *self.groups.linking]

    def archive(self, objects: list[str], output: str) -> list[str]:
        """Returns the command that makes a static library. For macOS, the archiver is libtool."""
        target = self.machine.tensorflow
        archiver = (self.machine.compiler.tools | target.build_system.tools).get("ar", "ar")
        mode = ["-static", "-o"] if target.operating_system.binary_format == "Mach-O" else ["rcsD"]
        return [archiver, *mode, output, *objects]

    def _start_link(self, output: str, soname: str) -> list[str]:
        system = self.machine.tensorflow.operating_system
        words = [*self.machine.compiler.command, "-shared", "-o", output, *system.first_link_libs]
        words += self.list_linker_options()
        return words + _pass_to_linker(system.naming_flags, name=soname)

    def link_stub(self, output: str, soname: str) -> list[str]:
        """Returns the command for an empty library with the name of one of TensorFlow's.

        Linking against that stub records the same dependency, and saves the linker seconds.
        """
        return [*self._start_link(output, soname), "-nostdlib", "-xc", os.devnull]

    def link(self, inputs: list[str], runtime: list[str], stub: str, output: str) -> list[str]:
        """Returns the command that links the op library."""
        target, options = self.machine.tensorflow, self.options
        system = target.operating_system
        words = self._start_link(output, os.path.basename(output))
        words += [*self.groups.stripping, *inputs]
        libraries = [
            f"-l{name}" for name in options.libraries if "tensorflow_framework" not in name
        ]
        shared = [name for name in inputs if not name.endswith((".o", ".a"))]
        of_toolkit = self.gpu.toolkit.libraries if self.gpu else {}
        shared += [path for name, path in of_toolkit.items() if name in options.libraries]
        sysroot = self.machine.compiler.sysroot
        if sysroot and options.uses_openmp():
            shared.append(f"{sysroot}/{releases.HERMETIC_OPENMP}")
            words.append(shared[-1])
        for folder in [*map(make_absolute, options.library_dirs), *map(os.path.dirname, shared)]:
            words += [f"-L{folder}", *_pass_to_linker(system.runpath_flags, folder=folder)]
        words += [f"-L{os.path.dirname(target.framework)}", *libraries, *self.list_cuda_runtime()]
        # The runtime follows the user's archives, which may need it. It precedes TensorFlow's
        # library, which defines many of the same names.
        tensorflow = {"stub": [stub], "framework": [target.framework], "nothing": []}[self.links]
        if runtime:
            words += [*self.list_export_flags(), *options.linkopts, *runtime, *tensorflow]
        else:
            words += [*tensorflow, *options.linkopts]
        return words + list_last_link_flags(target, options.stable_abi)

    def list_cuda_runtime(self) -> list[str]:
        """Returns what links the CUDA runtime, and lets -l find the toolkit's other libraries."""
        if not self.gpu:
            return []
        runtime = self.gpu.toolkit.libraries["cudart_static"]
        whole = ["-Wl,--whole-archive", runtime, "-Wl,--no-whole-archive"]
        return [*whole, *compile_flags.CUDA_RUNTIME_FLAGS, f"-L{os.path.dirname(runtime)}"]

    def list_whole_runtime(self, archive: str) -> list[str]:
        """Returns what links the stable ABI's runtime, wherever the flags stand in a command.

        A linker searches an archive only for what the files before it need. So it gets all of this
        one, and then drops the functions that nothing calls.
        """
        if self.machine.tensorflow.operating_system.binary_format == "Mach-O":
            whole = _pass_to_linker(["-force_load", "{archive}"], archive=archive)
        else:
            linked = _pass_to_linker(["{archive}"], archive=archive)
            whole = ["-Wl,--whole-archive", *linked, "-Wl,--no-whole-archive"]
        return [*whole, *self.groups.stripping]

    def list_export_flags(self) -> list[str]:
        """Returns the linker's options that hide a stable library's names."""
        flags = self.machine.tensorflow.operating_system.stable_link_flags
        script = f"{self.headers_home}/{stable_headers.EXPORTS}"
        return _pass_to_linker(flags, exports=script) if self.options.stable_abi else []
