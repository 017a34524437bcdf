"""Finds the host compiler, and asks it about itself."""

from __future__ import annotations

import dataclasses
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from tfop import releases, systems
from tfop.binary import elf, images
from tfop.errors import InputError, TfopError
from tfop.facts import Compiler, TensorFlow
from tfop.util import process
from tfop.util.files import hash_files, list_library_path

_INSTALL = (
    "Install a compiler (`apt-get install g++`, `dnf install gcc-c++`, `xcode-select --install`), "
    "name one with --compiler or CC, or pass --hermetic to have tfop fetch one."
)
QUESTION = ["-E", "-dM", "-v", "-xc++", "-D_GLIBCXX_USE_CXX11_ABI=1", "-include", "cstddef"]
QUESTION += ["-no-canonical-prefixes", os.devnull]
_IDENTITY = ["__VERSION__", "__GLIBCXX__", "__GLIBC_MINOR__"]
_NEW_MANGLING, _NEW_MANGLING_IN_LIBCXX = "TnNSt9enable_if", "TnNSt3__19enable_if"
_TOOLS = ["ar", "cpp", "dwp", "gcov", "ld", "llvm-cov", "nm", "objcopy", "objdump", "strip"]


def _parse_command(named: str | None) -> list[str]:
    """Returns the command of the named compiler, or of the first one on PATH."""
    if not named:
        program = next(filter(None, map(shutil.which, ["gcc", "clang", "cc"])), None)
        if not program:
            raise TfopError("There is no C++ compiler on PATH.", _INSTALL)
        return [os.path.abspath(program)]
    try:
        words = [named] if os.path.exists(named) else shlex.split(named)  # As in `ccache gcc`.
    except ValueError:
        words = [named]
    if not shutil.which(words[0]):
        raise InputError(
            f"The compiler {words[0]} is not a program that can be run.",
            f"Install it, or correct {named!r} where you set it: --compiler, CC, "
            "GCC_HOST_COMPILER_PATH or [tool.tfop]. If configure remembered it, "
            "`tfop configure --compiler=` forgets it.",
        )
    return [os.path.abspath(path) if (path := shutil.which(word)) else word for word in words]


def _preprocess(command: list[str]) -> tuple[dict[str, str], str]:
    """Preprocesses an empty file, and returns the compiler's macros and all that it printed.

    It asks for the C++11 string ABI, so the macros show whether the compiler honours that.
    """
    # Bazel hides variables such as CPATH from the compiler, so this does too.
    variables = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    variables["LD_LIBRARY_PATH"] = ":".join(list_library_path())
    result = process.run([*command, *QUESTION], fix=_INSTALL, env=variables)
    macros = dict(re.findall(r"^#define (\w+) (.*)$", result.output, re.M))
    if result.code or "__GNUC__" not in macros:
        raise TfopError(
            f"{shlex.join(command)} cannot compile C++.{result.format_tail(2)}", _INSTALL
        )
    return macros, result.output


def _find_working_command(command: list[str]) -> tuple[list[str], dict[str, str], str]:
    """Returns a form of the command that works, and what `_preprocess` returns for it.

    It follows as few links as it can. Under -no-canonical-prefixes, a compiler looks for its parts
    beside the link that started it, so a link may fail. But ccache and clang++ act on their link's
    name, so links cannot simply be resolved.
    """
    try:
        return command, *_preprocess(command)
    except TfopError as error:
        links = [
            i for i, word in enumerate(command) if os.path.islink(word) and os.path.isfile(word)
        ]
        if not links:
            raise
        link, followed = command[links[-1]], list(command)
        folder = os.path.realpath(os.path.dirname(link))
        followed[links[-1]] = os.path.normpath(os.path.join(folder, os.readlink(link)))
        try:
            return _find_working_command(followed)
        except TfopError:
            raise error from None  # The first error names the program as the user named it.


def _choose_linker(family: str, major: int, search_path: str) -> str | None:
    """Returns a faster linker than the default, if one is installed that the compiler can use."""
    if sys.platform != "linux":
        return None
    if (family == "clang" or major >= 9) and shutil.which("ld.lld", path=search_path):
        return "lld"
    # gold is not maintained on other architectures.
    if os.uname().machine == "x86_64" and shutil.which("ld.gold", path=search_path):
        return "gold"
    return None


def _parse_include_dirs(output: str) -> list[str]:
    """Returns the compiler's own include folders, each also with its links resolved."""
    listing = output.partition("#include <...> search starts here:")[2]
    folders = []
    for line in listing.partition("End of search")[0].strip().splitlines():
        folder = line.strip().removesuffix(" (framework directory)")
        folders += [os.path.normpath(folder), os.path.realpath(folder)]
    return list(dict.fromkeys(folders))


def probe(named: str | None) -> Compiler:
    """Describes the named compiler, or else the first one on PATH."""
    original = _parse_command(named)
    command, macros, output = _find_working_command(original)
    programs = [word for word in command if os.path.isabs(word) and os.path.isfile(word)]
    options = [word for word in command if word not in programs]
    family = "clang" if "__clang__" in macros else "gcc"
    version_macros = ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"]
    if family == "clang":
        version_macros = ["__clang_major__", "__clang_minor__", "__clang_patchlevel__"]
    major = int(macros[version_macros[0]])
    search_path = list(dict.fromkeys([*map(os.path.dirname, programs), "/usr/bin", "/bin"]))
    # The system's tools come first, because Bazel's cache keys include their paths.
    tool_path = os.pathsep.join(["/usr/bin", *search_path, os.environ.get("PATH", "")])
    tools = {tool: shutil.which(tool, path=tool_path) or "/bin/false" for tool in _TOOLS}
    # A coverage tool reads only the files of a compiler of its own version.
    for tool in ("gcov", "llvm-cov"):
        tools[tool] = shutil.which(f"{tool}-{major}", path=tool_path) or tools[tool]
    watched = hash_files(programs)
    identity = [macros.get(name, "") for name in _IDENTITY]
    # The first has the distribution's own revision, which the macros lack.
    signature = [line.strip() for line in output.splitlines() if f"{family} version " in line][:1]
    signature += [f"#define {name} {macros[name]}" for name in _IDENTITY if name in macros]
    return Compiler(
        command=command,
        family=family,
        version=".".join(macros[name] for name in version_macros),
        fingerprint=" ".join([*identity, *watched.values(), *options]),
        include_dirs=_parse_include_dirs(output),
        string_abis=[0, 1] if macros.get("_GLIBCXX_USE_CXX11_ABI") == "1" else [0],
        linker=_choose_linker(family, major, os.pathsep.join(search_path)),
        tools=tools,
        search_path=search_path,
        watched=watched | hash_files(word for word in original if word not in command),
        signature=signature,
        glibc=f"2.{macros['__GLIBC_MINOR__']}" if "__GLIBC_MINOR__" in macros else None,
        # As in `ccache gcc`, or with a link to ccache that is named gcc.
        has_launcher=len(programs) > 1 or os.path.realpath(command[0]).endswith("ccache"),
    )


def describe_hermetic(clang: Path, version: str, sysroot: Path, listings: list[Path]) -> Compiler:
    """Describes the hermetic clang. Its fingerprint comes from the `listings` of its packages."""
    major, watched = version.partition(".")[0], hash_files(listings)
    names = {tool: f"llvm-{tool.removeprefix('llvm-')}-{major}" for tool in _TOOLS}
    names |= {"cpp": f"clang-cpp-{major}", "gcov": names["llvm-cov"], "ld": "ld.lld"}
    return Compiler(
        command=[f"{clang}/bin/clang-{major}"],
        family="clang",
        version=version,
        fingerprint=" ".join(watched.values()),
        include_dirs=[],
        string_abis=[0, 1],
        linker="lld",
        tools={tool: f"{clang}/bin/{name}" for tool, name in names.items()},
        search_path=[f"{clang}/bin", "/usr/bin", "/bin"],
        watched=watched,
        sysroot=str(sysroot),
        has_libcxx=(clang / releases.HERMETIC_LIBCXX).is_dir(),
    )


def describe_hermetic_gcc(home: Path, listing: Path) -> Compiler:
    """Describes the hermetic gcc. Its fingerprint comes from the `listing` of its packages.

    A hash of the program would differ between machines, because it holds the cache's path.
    """
    watched = hash_files([listing])
    compiler = probe(str(next(home.glob("bin/*-conda-linux-gnu-gcc"))))
    return dataclasses.replace(compiler, fingerprint=" ".join(watched.values()), watched=watched)


def _try_libcxx(compiler: Compiler) -> Compiler:
    """Returns the machine's compiler with what it says of libc++, if it can build with that."""
    command = [*compiler.command, systems.USE_LIBCXX]
    try:
        macros, output = _preprocess(command)
    except TfopError:
        return compiler
    link = [*command, "-shared", "-xc++", os.devnull, *systems.LIBCXX_ARCHIVES, "-o", os.devnull]
    if "_LIBCPP_VERSION" not in macros or process.run(link, fix=_INSTALL).code:
        return compiler
    return dataclasses.replace(
        compiler,
        has_libcxx=True,
        fingerprint=f"{compiler.fingerprint} libc++ {macros['_LIBCPP_VERSION']}",
        include_dirs=list(dict.fromkeys(compiler.include_dirs + _parse_include_dirs(output))),
    )


def adapt_to(compiler: Compiler, target: TensorFlow) -> Compiler:
    """Returns the compiler, with what matters of it for this TensorFlow.

    That is whether it has the C++ library, and how it must mangle names. From version 18 on, clang
    mangles some templates differently, and an op must match TensorFlow.
    """
    if target.holds_libcxx and compiler.family == "clang" and not compiler.sysroot:
        compiler = _try_libcxx(compiler)
    major, _ = releases.parse_release(compiler.version)
    if compiler.family != "clang" or major < 18 or not target.is_audited:
        return compiler
    if target.soname:
        name = _NEW_MANGLING_IN_LIBCXX if target.holds_libcxx else _NEW_MANGLING
        new_names = elf.Library(Path(target.framework)).find_exports(name, 1)
    else:
        exports = images.read_tensorflows_exports(Path(target.framework))
        new_names = [name for name in exports if _NEW_MANGLING_IN_LIBCXX in name]
    return dataclasses.replace(compiler, must_mangle_as_17=not new_names)
