"""Describes the operating systems that ops run on, whether tfop runs there or builds for them.

All that differs between Linux, macOS and Windows stands here. Other modules read these fields, and
never a name. What --target needs to build for one of them is in platforms.py.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from tfop import releases
from tfop.releases import Release

BinaryFormat = Literal["ELF", "Mach-O", "PE"]


@dataclass(frozen=True)
class System:
    """An operating system, whether tfop runs on it or builds for it."""

    name: str  # As sys.platform has it.
    title: str
    bazel_name: str  # In @platforms//os.
    binary_format: BinaryFormat
    markers: dict[str, str]  # For a requirement's environment markers.
    plain_tag: str  # A wheel's platform tag before any repair.
    # The files in TensorFlow's package that may export the C API. The first that exists does.
    frameworks: list[str]
    # What an op is linked with: an empty library of the framework's name, the framework, or
    # nothing, where the op finds TensorFlow's functions as it loads.
    links: Literal["stub", "framework", "nothing"]
    stable_since: Release
    compile_flags: list[str]
    link_flags: list[str]
    link_libs: list[str]
    strip_flag: str  # Drops unused code.
    naming_flags: list[str]  # For the linker: they give the library its `{name}`.
    runpath_flags: list[str]  # For the linker: they make it look in `{folder}` as it loads.
    stable_compile_flags: list[str]
    stable_link_flags: list[str]  # They hide all exports but those in the file `{exports}`.
    note: str  # Assembly that leaves `{text}` in the section .comment, or nothing.
    trace_flags: list[str] = field(default_factory=lambda: ["-Wl,-t"])  # Print what is linked.
    first_link_libs: list[str] = field(default_factory=list)  # They come before all other inputs.
    # These two are about building on it.
    precompiles: bool = False  # The precompiled headers need /proc.
    tools: dict[str, str] = field(default_factory=dict)  # Those that Bazel needs there.
    ignores_case: bool = False  # In file names, on a disk as it usually is.
    reserved_names: str = "(?!)"  # A pattern for the names that no file there can have.
    own_libraries: str = ""  # A pattern for the libraries that any machine with TensorFlow has.


LINUX = System(
    name="linux",
    title="Linux",
    bazel_name="linux",
    binary_format="ELF",
    markers={"os_name": "posix", "platform_system": "Linux", "sys_platform": "linux"},
    plain_tag="linux_{machine}",
    frameworks=[f"libtensorflow_framework.so{suffix}" for suffix in (".{major}", ".2", ".1", "")],
    links="stub",
    stable_since=releases.STABLE_SINCE,
    compile_flags=[],
    # An object of assembly asks for an executable stack unless it says otherwise, and from glibc
    # 2.41 on a library with that wish does not load.
    link_flags=["-Wl,-no-as-needed", "-Wl,-z,relro,-z,now,-z,noexecstack"],
    link_libs=["-lstdc++", "-lm", "-pthread"],
    strip_flag="-Wl,--gc-sections",
    naming_flags=["-soname={name}"],
    runpath_flags=["-rpath", "{folder}"],
    stable_compile_flags=["-fno-plt"],  # A stable kernel makes a dozen small calls into TensorFlow.
    stable_link_flags=["--version-script={exports}", "-ldl"],
    note='.ident "{text}"',
    precompiles=True,
)
MACOS = System(
    name="darwin",
    title="macOS",
    bazel_name="osx",
    binary_format="Mach-O",
    markers={"os_name": "posix", "platform_system": "Darwin", "sys_platform": "darwin"},
    plain_tag=f"macosx_{releases.OLDEST_MACOS.replace('.', '_')}_{{machine}}",
    frameworks=[f"libtensorflow_framework{suffix}" for suffix in (".{major}.dylib", ".dylib")],
    links="framework",
    stable_since=releases.STABLE_SINCE,
    compile_flags=[],
    link_flags=["-headerpad_max_install_names"],
    link_libs=[],
    # TensorFlow's library re-exports those of their names that its own release happens to use.
    first_link_libs=["-lc++", "-lSystem"],
    strip_flag="-Wl,-dead_strip",
    naming_flags=["-install_name", "@rpath/{name}"],
    runpath_flags=["-rpath", "{folder}"],
    stable_compile_flags=[],
    stable_link_flags=["-exported_symbol", f"_{releases.STABLE_MARK}*"],
    note="",
    tools={"ar": "/usr/bin/libtool"},  # Bazel gives its archiver the options of Apple's libtool.
    ignores_case=True,
    own_libraries=r"/usr/lib/.*|/System/Library/.*",
)
WINDOWS = System(
    name="win32",
    title="Windows",
    bazel_name="windows",
    binary_format="PE",
    markers={"os_name": "nt", "platform_system": "Windows", "sys_platform": "win32"},
    plain_tag="win_amd64",
    frameworks=[
        "python/_pywrap_tensorflow_common.dll",  # From 2.20 on.
        "python/_pywrap_tensorflow_internal.pyd",
    ],
    links="nothing",
    stable_since=releases.STABLE_SINCE_ON_WINDOWS,
    compile_flags=["-D_USE_MATH_DEFINES"],  # For M_PI and its like, which the others always have.
    link_flags=["-Wl,--no-insert-timestamp"],
    # Only the C library is shared. It is Windows' own, which TensorFlow frees strings with.
    link_libs=["-static", "-lstdc++", "-lpthread"],
    strip_flag="-Wl,--gc-sections,--strip-debug",  # libstdc++ has megabytes of debug info.
    naming_flags=[],
    trace_flags=[],
    runpath_flags=[],
    stable_compile_flags=[],
    stable_link_flags=["--exclude-all-symbols"],
    note='.section .comment,"dr"\n.asciz "{text}"\n.text',
    ignores_case=True,
    reserved_names=r'(?i)(aux|con|nul|prn|com\d|lpt\d)(\..*)?|.*[<>:"\\|?*].*|.*[. ]',
    own_libraries=r"(?i)(api-ms-win-.*|advapi32|bcrypt\w*|comdlg32|crypt32|dbghelp|gdi32|iphlpapi"
    r"|kernel32|msvcrt|mswsock|ncrypt|netapi32|normaliz|ntdll|ole32|oleaut32|powrprof|psapi|rpcrt4"
    r"|secur32|setupapi|shell32|shlwapi|ucrtbase|user32|userenv|version|winhttp|wininet|winmm"
    r"|wldap32|ws2_32|wsock32|msvcp140|vcruntime140|vcruntime140_1|python3\d*)\.dll",
)
# For a TensorFlow on Linux that holds libc++. The archives come after its framework in a link, so
# an op takes from them only the parts that TensorFlow does not use, such as std::filesystem.
USE_LIBCXX = "-stdlib=libc++"
LIBCXX_ARCHIVES = ["-l:libc++.a", "-l:libc++abi.a", "-Wl,--exclude-libs,libc++.a:libc++abi.a"]
SYSTEMS = {system.name: system for system in (LINUX, MACOS, WINDOWS)}
