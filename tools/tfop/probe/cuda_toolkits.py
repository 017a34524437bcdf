"""Finds CUDA toolkits in the NVIDIA, Debian, conda-forge and PyPI layouts."""

from __future__ import annotations

import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfop import releases
from tfop.cc_wrapper import nvcc_compile
from tfop.errors import InputError, TfopError
from tfop.facts import Compiler, TensorFlow, Toolkit
from tfop.loader import loader_gpus
from tfop.settings import Settings
from tfop.util import process
from tfop.util.files import find_first, hash_files, read_if_present

_SYSTEM_PLACES = ["usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "usr/lib/nvidia-cuda-toolkit"]
_FIX = (
    "Point --cuda-path (or CUDA_TOOLKIT_PATH, CUDA_HOME, CUDA_PATH) at the folder that holds "
    "bin/nvcc, or unset it."
)
_LIBRARIES = [*releases.CUDA_LIBRARIES, "cudnn"]
# Debian puts the toolkit's headers among the system's, so they are picked out by name.
_CUDA_HEADER = re.compile(
    r"cu(?!rs|ps|rl)|nv|crt$|thrust$|sm_|(device|driver|host|math|surface|texture|vector)_"
    r"|(builtin|library)_types|channel_descriptor|common_functions|cooperative_groups|mma\.h"
)


def _list_candidates(tensorflow: TensorFlow) -> Iterator[tuple[str, Path]]:
    """Yields each place where an nvcc may be, in order of preference, with words for the place."""
    prefix = Path(tensorflow.python).parent.parent
    yield "in TensorFlow's environment", prefix / "bin/nvcc"
    site = Path(tensorflow.framework).parent.parent
    for nvcc in sorted(site.glob("nvidia/*/bin/nvcc")):
        yield "in TensorFlow's environment", nvcc
    if on_path := shutil.which("nvcc"):
        yield "on PATH", Path(on_path).absolute()
    for pattern in _SYSTEM_PLACES:
        for root in sorted(Path("/").glob(pattern), reverse=True):
            yield "in a system folder", root / "bin/nvcc"


def _find_root(nvcc: Path) -> Path:
    """Returns a toolkit's folder. It asks nvcc, because `nvcc` may be only a wrapper or a link."""
    dry_run = process.run([str(nvcc.resolve()), "--dryrun", "-E", "-x", "cu", os.devnull], fix=_FIX)
    here = re.search(r"^#\$ _HERE_=(.*)$", dry_run.output, re.M)
    return (Path(here[1], "nvcc") if here else nvcc).resolve().parent.parent


def _list_headers(include: Path, is_system_folder: bool) -> dict[str, str]:
    """Returns the paths of the toolkit's headers and their folders, by include name."""
    # CUDA 13 keeps CUB and Thrust one folder down.
    entries = [*sorted(include.glob("*")), *sorted(include.glob("cccl/*"))]
    return {
        entry.name: str(entry)
        for entry in entries
        if re.fullmatch(r"[\w.+-]+", entry.name, re.ASCII)
        and entry.exists()
        and (not is_system_folder or _CUDA_HEADER.match(entry.name))
    }


def _find_cudnn(setting: str | None) -> tuple[dict[str, str], list[Path]]:
    """Returns cuDNN's headers by name, and the folders that may hold its libraries."""
    if not setting:
        return {}, []
    root = Path(setting)
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.", "Correct or unset CUDNN_INSTALL_PATH.")
    folders = [root, root / "include", root.parent / "include", root.parent.parent / "include"]
    headers = {path.name: str(path) for folder in folders for path in folder.glob("cudnn*.h")}
    return headers, [root, root / "lib64", root / "lib"]


def _read_compiler_limits(include: Path) -> dict[str, int]:
    """Returns the newest major version of gcc and of clang that the toolkit accepts."""
    header, limits = read_if_present(include / "crt/host_config.h"), {}
    if gcc := re.search(r"#if __GNUC__ > (\d+)", header):
        limits["gcc"] = int(gcc[1])
    if clang := re.search(r"#if \(__clang_major__ >= +(\d+)\)", header):
        limits["clang"] = int(clang[1]) - 1
    return limits


def _find_libraries(folders: list[Path]) -> dict[str, str]:
    """Returns the toolkit's shared libraries, each under its soname."""
    libraries = {}
    for name in _LIBRARIES:
        if paths := [path for folder in folders for path in folder.glob(f"lib{name}.so.*")]:
            libraries[name] = str(min(paths, key=lambda path: len(path.name)))
    return libraries


def add_library(toolkit: Toolkit, name: str, bundle: Path, packages: Path) -> Toolkit:
    """Returns the toolkit with one more library, such as cublas, which lies in its own bundle."""
    (base,) = bundle.glob("targets/*-linux")
    return dataclasses.replace(
        toolkit,
        headers=_list_headers(base / "include", False) | toolkit.headers,
        libraries=toolkit.libraries | {name: _find_libraries([base / "lib"])[name]},
        watched=toolkit.watched | hash_files([packages]),
    )


def _describe_toolkit(origin: str, nvcc: Path, machine: str, cudnn: str | None) -> Toolkit:
    """Describes the toolkit of an nvcc, or raises an error if it is incomplete."""
    root = _find_root(nvcc)
    real_nvcc = root / "bin/nvcc" if (root / "bin/nvcc").is_file() else nvcc
    result = process.run([str(real_nvcc), "--version"], fix=_FIX)
    version = re.search(r"release \d+\.\d+, V([\d.]+)", result.output)
    if not version:
        raise InputError(f"{nvcc} did not print nvcc's version.{result.format_tail(2)}", _FIX)
    bases = [*sorted(root.glob("targets/*-linux")), root]
    if root.name == "nvidia-cuda-toolkit":
        bases.append(root.parent.parent)
    base = next((base for base in bases if (base / "include/cuda_runtime.h").is_file()), None)
    cudnn_headers, cudnn_folders = _find_cudnn(cudnn)
    names = ["lib64", "lib", f"lib/{machine}-linux-gnu"]
    folders = [base / name for name in names] if base else []
    runtime = find_first(folder / "libcudart_static.a" for folder in folders)
    if not base or not runtime:
        raise InputError(
            f"The toolkit in {root} has no {'libcudart_static.a' if base else 'cuda_runtime.h'}.",
            "Install its runtime: conda-forge's cuda-cudart-dev and cuda-cudart-static, PyPI's "
            "nvidia-cuda-runtime, or Debian's nvidia-cuda-dev.",
        )
    libraries = {"cudart_static": runtime, **_find_libraries(cudnn_folders + folders)}
    include = base / "include"
    cudnn_versions = [path for name, path in cudnn_headers.items() if "cudnn_version" in name]
    help_text = process.run([str(real_nvcc), "--help"], fix=_FIX).output
    return Toolkit(
        origin=origin,
        root=str(root),
        nvcc=str(real_nvcc),
        version=version[1],
        architectures=sorted({int(code) for code in re.findall(r"'sm_(\d+)'", help_text)}),
        variants=sorted(set(re.findall(r"'sm_(\d+[a-z])'", help_text))),
        newest_compilers=_read_compiler_limits(include),
        headers={**_list_headers(include, (include / "stdio.h").exists()), **cudnn_headers},
        libraries=libraries,
        watched=hash_files([real_nvcc, include / "cuda_runtime_api.h", *cudnn_versions]),
    )


def probe(settings: Settings, tensorflow: TensorFlow) -> list[Toolkit]:
    """Returns the toolkit that the settings name, or else every usable one that can be found."""
    if settings.cuda_path:
        folder = Path(settings.cuda_path)
        candidates = [folder / "bin/nvcc", folder / "nvcc", folder]
        nvcc = next((path for path in candidates if path.is_file()), None)
        if not nvcc:
            raise InputError(f"There is no bin/nvcc in {folder}.", _FIX)
        return [_describe_toolkit("named", nvcc, tensorflow.machine, settings.cudnn_path)]
    toolkits: dict[str, Toolkit] = {}
    first_fault = None
    for origin, nvcc in _list_candidates(tensorflow):
        if nvcc.is_file() and str(nvcc.resolve()) not in toolkits:
            try:
                toolkit = _describe_toolkit(origin, nvcc, tensorflow.machine, settings.cudnn_path)
            except TfopError as fault:
                first_fault = first_fault or fault
            else:
                toolkits.setdefault(toolkit.nvcc, toolkit)
    if first_fault and not toolkits:
        raise first_fault
    return list(toolkits.values())


def try_with_glibc(toolkit: Toolkit, host: Compiler) -> Toolkit:
    """Has nvcc compile an empty file, if the C library is one that some toolkits cannot read.

    Some distributions patch the toolkit for it, so only nvcc can tell.
    """
    if releases.parse_release(host.glibc or "0") < releases.GLIBC_WITH_COSPI:
        return toolkit
    with tempfile.TemporaryDirectory() as scratch:
        wrapper = nvcc_compile.write_host_wrapper(scratch, host.command, [])
        command = [toolkit.nvcc, "-ccbin", wrapper, "--cuda", "-x", "cu", os.devnull, "-o", "out"]
        output = process.run(command, fix=_FIX, timeout=300, cwd=scratch).output
    errors = (line.partition("error: ")[2] for line in output.splitlines() if "mathcalls.h" in line)
    return dataclasses.replace(toolkit, glibc_fault=next(filter(None, errors), ""))


def list_native_architectures() -> list[str]:
    """Returns the compute capabilities of this machine's GPUs, hidden ones too."""
    variables = {name: text for name, text in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    return [f"{gpu / 10:.1f}" for gpu in loader_gpus.ask_driver(variables)[1]]
