"""Describes the installed TensorFlow from its files, which is much faster than importing it."""

from __future__ import annotations

import ast
import dataclasses
import hashlib
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from tfop import platforms, releases, systems
from tfop.binary import elf
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.platforms import Platform
from tfop.probe import build_options, distribution, headers, python
from tfop.settings import NOTHING, Settings
from tfop.systems import System
from tfop.util.files import find_first, hash_files, hash_path, read_if_present

# TensorFlow's headers include these. Its wheels hold them, but conda has them in other packages.
_SEPARATE_HEADERS = ["absl", "google/protobuf", "re2", "utf8_range.h", "utf8_validity.h"]
# Targets of //absl/base that are not named after one of its headers.
_ABSEIL_BASE = ["core_headers", "endian", "raw_logging_internal"]
_FRAMEWORK = "libtensorflow_framework"
_LIBRARY_SUFFIXES = [".so.{major}", ".{major}.dylib", ".so.2", ".so.1", ".so", ".dylib"]


def refuse_windows(system: str) -> None:
    """Raises an error if `system`, a value of sys.platform, is Windows."""
    if system in ("win32", "cygwin", "msys"):
        raise TfopError(
            "On Windows itself, tfop runs only `tfop test`. It builds on Linux and macOS.",
            "Build inside WSL2 (`wsl --install`), with a Linux Python and TensorFlow. There, "
            f"--target {platforms.WINDOWS_X86_64.name} gives a wheel for Windows.",
        )


def _find_library(folders: list[Path], stem: str, version: str) -> str | None:
    """Returns the first shared library in `folders` whose name is `stem` and a usual suffix."""
    names = [stem + suffix.format(major=version.split(".")[0]) for suffix in _LIBRARY_SUFFIXES]
    return find_first(folder / name for folder in folders for name in names)


def _find_own_framework(system: System, folders: list[Path], version: str) -> str | None:
    names = [name.format(major=version.split(".")[0]) for name in system.frameworks]
    return find_first(folder / name for folder in folders for name in names)


def _find_framework(settings: Settings, system: System, folders: list[Path], version: str) -> str:
    """Returns the library that ops link: the one that the settings name, or TensorFlow's own."""
    if settings.library_dir or settings.library_name:
        folder, name = Path(settings.library_dir or folders[0]), settings.library_name
        path = find_first([folder / name]) if name else _find_library([folder], _FRAMEWORK, version)
        if not path:
            raise InputError(
                f"There is no {name or _FRAMEWORK} in {folder}.",
                "Correct or unset TF_SHARED_LIBRARY_DIR and TF_SHARED_LIBRARY_NAME "
                "(--library-dir, --library-name).",
            )
        return path
    path = _find_own_framework(system, folders, version)
    if not path:
        raise TfopError(
            f"TensorFlow {version} in {folders[0]} has no {_FRAMEWORK}: it is a monolithic build, "
            "so it has no library that an op could link.",
            "Install an official wheel, or build TensorFlow without --config=monolithic.",
        )
    return path


def _read_build_info(package: Path) -> dict[str, Any]:
    """Returns the values in build_info.py, in any release's layout, without running it."""
    values: dict[str, Any] = {}
    try:
        for node in ast.parse(read_if_present(package / "python/platform/build_info.py")).body:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                call = node.value
                literal = call.args[0] if isinstance(call, ast.Call) and call.args else call
                values[node.targets[0].id] = ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        pass  # The caller finds the same facts in cuda_config.h.
    return {**values, **dict(values.get("build_info", {}))}


def _read_accelerator(package: Path, include: Path) -> tuple[str, str | None, list[str]]:
    """Returns "cpu", "cuda" or "rocm", and for CUDA its version and compute capabilities."""
    info = _read_build_info(package)
    header = read_if_present(include / "third_party/gpus/cuda/cuda_config.h")
    version_macro = re.search(r'#define TF_CUDA_VERSION "([\d.]+)"', header)
    version = info.get("cuda_version") or info.get("cuda_version_number")
    version = version or (version_macro[1] if version_macro else None)
    if info.get("is_rocm_build"):
        return "rocm", None, []
    if not info.get("is_cuda_build", bool(version)):
        return "cpu", None, []
    macro = re.search(r"#define TF_CUDA_COMPUTE_CAPABILITIES(.*)", header)
    capabilities = info.get("cuda_compute_capabilities") or (macro[1] if macro else "")
    numbers = re.findall(r"\d+", str(capabilities).replace(".", ""))
    return "cuda", str(version) if version else None, list(dict.fromkeys(numbers))


def _list_abseil_targets(abseil: Path) -> dict[str, list[str]]:
    """Returns Abseil's Bazel targets by package. Most are named after a folder or a header."""
    return {
        folder.name: sorted(
            {folder.name, *(header.stem for header in folder.glob("*.h"))}
            | {*(_ABSEIL_BASE if folder.name == "base" else ())}
        )
        for folder in sorted(abseil.glob("*"))
        if folder.is_dir()
    }


def _locate(settings: Settings) -> tuple[str, dict[str, Any]]:
    """Returns the target's interpreter, and its answer to the inspector's `locate`."""
    refuse_windows(sys.platform)
    program = python.find(settings.python)
    location = python.ask(program, "locate")
    refuse_windows(location["system"])
    # A shim such as pyenv's would pick another interpreter in Bazel's bare environment.
    interpreter = location["executable"] or program
    if not location["package"]:
        raise TfopError(
            f"TensorFlow is not installed for {interpreter}.",
            f"Run `{shlex.quote(interpreter)} -m pip install tensorflow`, or name the Python "
            "that has it with --python.",
        )
    return interpreter, location


def _is_same_file(path: Path | str, other: Path | str | None) -> bool:
    return bool(other and os.path.exists(other) and os.path.samefile(path, other))


def _find_package(site: Path) -> Path:
    """Returns the folder with TensorFlow's files. From 1.15 to 2.1 that is tensorflow_core."""
    is_forwarded = "tensorflow_core" in read_if_present(site / "tensorflow/__init__.py")
    has_core = is_forwarded and (site / "tensorflow_core/python").is_dir()
    return site / ("tensorflow_core" if has_core else "tensorflow")


def _find_separate_headers(include: Path, prefix: Path) -> dict[str, str]:
    """Returns the headers that are in the environment's include folder, not in TensorFlow's."""
    if (include / "absl").is_dir():
        return {}
    paths = {name: prefix / "include" / name for name in _SEPARATE_HEADERS}
    missing = [name for name in paths if not (include / name).exists()]
    return {name: str(paths[name]) for name in missing if paths[name].exists()}


def _list_site_folders(site: Path, search_path: list[str]) -> list[str]:
    """Returns the folders in which the target's packages are installed, TensorFlow's first."""
    folders = [path for path in search_path if path.endswith(("/site-packages", "/dist-packages"))]
    return list(dict.fromkeys(filter(os.path.isdir, [str(site), *folders])))


def _format_python_path(site: Path, search_path: list[str]) -> str:
    """Returns the PYTHONPATH for a TensorFlow that lies outside its interpreter's environment.

    PYTHONPATH comes first in the search. So it repeats the site folders that now come before
    TensorFlow's, or an older package beside TensorFlow would win over the environment's own.
    """
    earlier = search_path[: search_path.index(str(site))] if str(site) in search_path else []
    return os.pathsep.join([*_list_site_folders(site, earlier)[1:], str(site)])


def probe(settings: Settings) -> TensorFlow:
    """Describes the TensorFlow that the settings select, or says why no op can be built for it."""
    return _describe(*_locate(settings), settings)


def probe_fetched(platform: Platform, site: Path, python_version: str, runtime: str) -> TensorFlow:
    """Describes the TensorFlow of another platform, which lies in `site`."""
    location = {
        "package": site / "tensorflow",
        "prefix": site.parent,
        "path": [],
        "system": platform.system.name,
        "machine": platform.machine,
        "extension_suffix": "",
    }
    described = _describe("", location, NOTHING)
    return dataclasses.replace(
        described,
        python_path="",
        platform_name=platform.name,
        python_version=python_version,
        runtime=runtime,
    )


def _describe(interpreter: str, location: dict[str, Any], settings: Settings) -> TensorFlow:
    system = systems.SYSTEMS.get(location["system"], systems.LINUX)
    site, prefix = Path(location["package"]).parent, Path(location["prefix"])
    owner = distribution.find(site, interpreter)
    install = f"{shlex.quote(interpreter)} -m pip install"
    if releases.parse_release(owner.version) < releases.OLDEST_TENSORFLOW:
        raise TfopError(
            f"TensorFlow {owner.version} is older than 1.15, the oldest that tfop supports.",
            f"Run `{install} 'tensorflow>=1.15'`.",
        )

    package = _find_package(site)
    include = Path(settings.header_dir or package / "include")
    if not (include / "tensorflow/core/framework/op.h").is_file():
        raise TfopError(
            f"{include} does not hold TensorFlow's headers.",
            "Correct or unset TF_HEADER_DIR (--header-dir)."
            if settings.header_dir
            else f"Run `{install} --force-reinstall {owner.name}=={owner.version}`, or name the "
            "headers with --header-dir.",
        )
    folders = [package, *([prefix / "lib"] if (prefix / "conda-meta").is_dir() else [])]
    framework = _find_framework(settings, system, folders, owner.version)
    library = elf.Library(Path(framework)) if system.binary_format == "ELF" else None

    # The fingerprint stands for this build of TensorFlow. pip's record covers the installed files.
    # A library or headers that the settings name elsewhere are in no record, so they are hashed.
    foreign_libraries = []
    if not _is_same_file(framework, _find_own_framework(system, folders, owner.version)):
        foreign_libraries.append(framework)
        if cc_library := _find_library([Path(framework).parent], "libtensorflow_cc", owner.version):
            foreign_libraries.append(cc_library)
            folders.insert(0, Path(framework).parent)
    foreign_digests = hash_files(foreign_libraries)
    identity = [owner.name, owner.version, owner.library_records or os.path.getsize(framework)]
    identity += foreign_digests.values()
    if not _is_same_file(include, package / "include"):
        identity.append(hash_path(include))

    fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    built = build_options.detect(interpreter, owner.version, fingerprint, package, library)
    has_string_abi = built.cxx_library != releases.LIBCXX_NAME
    if has_string_abi and settings.cxx11_abi not in (None, built.cxx11_abi):
        raise InputError(
            f"TF_CXX11_ABI_FLAG is {1 - built.cxx11_abi}, but TensorFlow {owner.version} was "
            f"built with {built.cxx11_abi}, so no op would load.",
            f"Set it to {built.cxx11_abi}, or unset it.",
        )

    separate_headers = _find_separate_headers(include, prefix)
    abseil = Path(separate_headers.get("absl", include / "absl"))
    abseil_options = read_if_present(abseil / "base/options.h")
    abseil_release = re.search(r"#define \w+_NAMESPACE_NAME (lts_\w+)", abseil_options)
    version_header = include / "tensorflow/core/public/version.h"
    accelerator, cuda_version, capabilities = _read_accelerator(package, include)
    # Installing another distribution over this one leaves its record alone, but changes the others.
    watched_files = [owner.record, version_header, package / "python/platform/build_info.py"]
    watched_files.append(site / "tensorflow/__init__.py")
    return TensorFlow(
        python=interpreter,
        python_path="" if prefix in site.parents else _format_python_path(site, location["path"]),
        system=location["system"],
        machine=location["machine"],
        distribution=owner.name,
        version=owner.version,
        fingerprint=fingerprint,
        include_dir=str(include),
        framework=framework,
        soname=(library.soname or Path(framework).name) if library else None,
        cc_library=_find_library(folders, "libtensorflow_cc", owner.version),
        pywrap_library=find_first([package / "python/_pywrap_tensorflow_internal.so"]),
        **built._asdict(),
        has_version_macros="#define TF_MAJOR_VERSION" in read_if_present(version_header),
        abseil=abseil_release[1] if abseil_release else None,
        abseil_targets=_list_abseil_targets(abseil),
        separate_headers=separate_headers,
        header_homes=[
            home for row in releases.MOVED_HEADERS for home in row if (include / home).is_dir()
        ],
        accelerator=accelerator,
        cuda_version=cuda_version,
        cuda_capabilities=capabilities,
        watched=hash_files(watched_files) | foreign_digests,
        protobuf=headers.read_protobuf_version(include),
        extension_suffix=location["extension_suffix"],
        python_headers=headers.find_python_headers(location, include) if interpreter else {},
        site_folders=_list_site_folders(site, location["path"]),
    )
