"""Chooses the CUDA toolkit and the GPU architectures, or says why no toolkit can be used."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tfop import releases
from tfop.errors import InputError, TfopError
from tfop.facts import Compiler, Compilers, Machine, TensorFlow, Toolkit
from tfop.releases import parse_release
from tfop.settings import Settings

_ARCHITECTURE = re.compile(r"(sm_|compute_)?(\d{1,2})\.?(\d)([af]?)(\+ptx)?")


@dataclass(frozen=True)
class Cuda:
    """How CUDA sources are compiled."""

    toolkit: Toolkit
    reason: str  # Why this toolkit was chosen, for the user.
    architectures: list[str]  # sm_NN for machine code, compute_NN for PTX.
    nvcc_flags: list[str]  # For a TensorFlow with libc++, they are clang's: see clang_cuda.py.
    mismatch: bool  # Whether its major version differs from that of TensorFlow's CUDA.


def parse_architectures(text: str, native: list[str]) -> list[str]:
    """Parses --cuda-archs into sorted sm_NN and compute_NN names.

    As in TensorFlow's own build, compute_NN asks for both. The word `native` stands for the
    compute capabilities in `native`.
    """
    words = re.sub(r"\s*\+\s*", "+", text.lower()).replace(";", " ").replace(",", " ").split()
    if "native" in words and not native:
        raise InputError(
            "The architecture `native` needs a GPU, and the NVIDIA driver reports none.",
            "Name the architectures, as in --cuda-archs 8.0,9.0+PTX.",
        )
    if "native" in words:
        words = [word for word in words if word != "native"] + native
    names = set()
    for word in words:
        match = _ARCHITECTURE.fullmatch(word)
        if not match:
            raise InputError(
                f"{word!r} is not a CUDA architecture.",
                "Write 8.0, 80, sm_80, sm_90a, compute_90, 9.0+PTX or native.",
            )
        prefix, major, minor, variant, ptx = match.groups()
        code = f"{int(major)}{minor}{variant}"
        names.add(f"sm_{code}")
        if ptx or prefix == "compute_":
            names.add(f"compute_{code}")
    if not names:
        raise InputError(f"{text!r} names no CUDA architecture.", "Write one, such as 8.0.")
    return sorted(names, key=lambda name: (name[0] == "c", _parse_number(name), name))


def _parse_number(name: str) -> int:
    return int(re.sub(r"\D", "", name))


def _choose_architectures(
    settings: Settings, machine: Machine | Compilers, toolkit: Toolkit
) -> list[str]:
    """Returns the architectures that the settings ask for, or else those of TensorFlow itself."""
    known = toolkit.architectures
    if not settings.cuda_archs:
        codes = [int(code) for code in machine.tensorflow.cuda_capabilities if int(code) in known]
        codes = sorted(codes) or known[:1]
        return [*(f"sm_{code}" for code in codes), f"compute_{codes[-1]}"]
    names = parse_architectures(settings.cuda_archs, machine.native_architectures)
    supported = sorted([*map(str, known), *toolkit.variants], key=_parse_number)
    for name in names:
        if name.partition("_")[2] not in supported:
            raise InputError(
                f"nvcc {toolkit.version} cannot build {name}.",
                f"Choose --cuda-archs from {', '.join(supported)}.",
            )
    return names


def _suggest_install(tensorflow: TensorFlow) -> str:
    """Returns a fix that installs the best toolkit for this TensorFlow."""
    major, minor = parse_release(tensorflow.cuda_version or "12")
    version = releases.BEST_TOOLKITS.get(major, f"{major}.{minor}")
    packages = f"cuda-version={version} cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static"
    if major < 12:
        packages = f"cudatoolkit-dev={major}"
    return (
        f"Install a toolkit with `conda create -p ~/cuda-{version} -c conda-forge {packages}`, "
        f"and configure with `--cuda-path ~/cuda-{version}`."
    )


def _is_mismatched(tensorflow: TensorFlow, toolkit: Toolkit) -> bool:
    """Returns whether the toolkit has another major version than TensorFlow's CUDA."""
    needed_major, _ = parse_release(tensorflow.cuda_version or toolkit.version)
    return parse_release(toolkit.version)[0] != needed_major


def find_objection(
    settings: Settings, tensorflow: TensorFlow, compiler: Compiler, toolkit: Toolkit
) -> TfopError | None:
    """Returns the error that says why this toolkit cannot be used, or None if it can."""
    name = f"CUDA {toolkit.version} in {toolkit.root}"
    wanted = (settings.cuda_version or "").split(".")[:2]
    if settings.cuda_version and toolkit.version.split(".")[: len(wanted)] != wanted:
        return TfopError(
            f"{name} is not the version {settings.cuda_version} that was asked for.",
            "Name that toolkit with --cuda-path, or unset TF_CUDA_VERSION (--cuda-version).",
        )
    if _is_mismatched(tensorflow, toolkit) and not settings.allow_cuda_mismatch:
        return TfopError(
            f"{name} has another major version than the CUDA {tensorflow.cuda_version} of "
            f"TensorFlow {tensorflow.version}. The op would build and load, but it would misread "
            "TensorFlow's cudaDeviceProp and launch its kernels wrongly, with no error.",
            f"{_suggest_install(tensorflow)} To build anyway, pass --allow-cuda-mismatch.",
        )
    if tensorflow.holds_libcxx:  # The rest is about nvcc, which then compiles nothing.
        return None
    for first, newest, why in releases.BROKEN_TOOLKITS:
        if parse_release(tensorflow.version) >= first and parse_release(toolkit.version) <= newest:
            cause = f"{name} cannot compile TensorFlow {tensorflow.version}: {why}."
            return TfopError(cause, _suggest_install(tensorflow))
    limit = toolkit.newest_compilers.get(compiler.family)
    if limit and parse_release(compiler.version)[0] > limit:
        return TfopError(
            f"{name} supports {compiler.family} up to {limit}, and yours is {compiler.version}.",
            f"Install an older compiler, and name it as in `--compiler {compiler.family}-{limit}`.",
        )
    if toolkit.glibc_fault:
        return TfopError(
            f"{name} cannot compile any file with this machine's glibc {compiler.glibc}, which "
            f"declares some mathematical functions differently:\n  {toolkit.glibc_fault}",
            "Add --hermetic, which compiles with the headers of an older glibc.",
        )
    return None


def require_cuda_build(tensorflow: TensorFlow) -> None:
    """Raises an error unless this TensorFlow can run CUDA kernels."""
    if tensorflow.accelerator != "cuda":
        kind = "a ROCm" if tensorflow.accelerator == "rocm" else "a CPU-only"
        raise TfopError(
            f"{tensorflow.distribution} {tensorflow.version} is {kind} build, which cannot run "
            "CUDA kernels.",
            "Configure without --cuda (TF_NEED_CUDA=0), or use an environment with the Linux "
            "`tensorflow` wheel (`tensorflow-gpu` for 1.15).",
        )


def _list_clang_flags(architectures: list[str]) -> list[str]:
    if families := [name for name in architectures if name.endswith("f")]:
        raise InputError(
            f"This TensorFlow's CUDA sources need clang, which cannot build {families[0]}.",
            "In --cuda-archs, name the architecture without the `f`.",
        )
    options = {"sm": "--offload-arch", "compute": "--cuda-include-ptx"}
    pairs = (name.split("_") for name in architectures)
    return ["--no-cuda-include-ptx=all", *(f"{options[kind]}=sm_{code}" for kind, code in pairs)]


def choose(settings: Settings, machine: Machine | Compilers) -> Cuda:
    """Chooses the best usable toolkit, and the architectures and flags for its nvcc."""
    tensorflow = machine.tensorflow
    require_cuda_build(tensorflow)
    if not machine.toolkits:
        raise TfopError(
            "There is no nvcc in TensorFlow's environment, on PATH or in the system's folders. "
            "`tensorflow[and-cuda]` installs CUDA's libraries, but no nvcc.",
            _suggest_install(tensorflow),
        )
    host = machine.cuda_host or machine.compiler
    # Those of TensorFlow's major version come first, and otherwise the order of the search holds.
    toolkits = sorted(machine.toolkits, key=lambda toolkit: _is_mismatched(tensorflow, toolkit))
    objections = []
    for toolkit in toolkits:
        objection = find_objection(settings, tensorflow, host, toolkit)
        if not objection:
            break
        objections.append(objection)
    else:
        raise objections[0]
    mismatch = _is_mismatched(tensorflow, toolkit)
    reason = f"{toolkit.origin}; {'does NOT suit' if mismatch else 'suits'} TensorFlow's CUDA "
    reason += tensorflow.cuda_version or "(version unknown)"
    others = [other.version for other in machine.toolkits if other is not toolkit]
    reason += f"; passed over {', '.join(others)}" if others else ""
    names = _choose_architectures(settings, machine, toolkit)
    if tensorflow.holds_libcxx:
        return Cuda(toolkit, reason, names, _list_clang_flags(names), mismatch)
    flags = [f"-gencode=arch=compute_{name.split('_')[1]},code={name}" for name in names]
    return Cuda(toolkit, reason, names, [*flags, "-Wno-deprecated-gpu-targets"], mismatch)
