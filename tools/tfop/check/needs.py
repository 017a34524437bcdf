"""Finds what a library asks of the CPU and the GPU, and of the other libraries in a process."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from tfop.binary import elf, fatbin
from tfop.binary.images import Image
from tfop.catalogue.findings import Finding, make_finding
from tfop.check.linkage import registers_ops
from tfop.loader import loader_copies, loader_cpu, loader_gpus
from tfop.util import events
from tfop.util.files import hash_path

# toolchain/cpu_features.h has the compiler put these into each object's .comment section.
_FEATURE, _DISPATCH = b"tfop-cpu-feature:", b"tfop-cpu-dispatch"
_Binary = TypeVar("_Binary", elf.Library, Image)


class Build(NamedTuple):
    """One build of a library that a process can hold only once."""

    name: str
    identity: str
    label: str


def list_cpu_features(libraries: Iterable[elf.Library | Image]) -> list[str]:
    """Returns the features that they were compiled for, less those of libraries that dispatch."""
    sections = (library.notes for library in libraries)
    marks = {mark for section in sections if _DISPATCH not in section for mark in section}
    names = (mark.removeprefix(_FEATURE) for mark in marks if mark.startswith(_FEATURE))
    return sorted(name.decode(errors="replace") for name in names)


def warn_of_cpu_features(libraries: Iterable[elf.Library | Image]) -> None:
    """Tells a wheel's author if its libraries need more of the CPU than TensorFlow does."""
    if features := list_cpu_features(libraries):
        events.report(
            "warning",
            f"The wheel runs only on CPUs with {', '.join(features)}. For every CPU that "
            "TensorFlow runs on, build without -march and such options. If a library checks the "
            "CPU itself, set `cpu_dispatch = True` on it, or outside Bazel compile it with "
            "-DTFOP_CPU_DISPATCH.",
        )


def check_cpu(libraries: Iterable[elf.Library]) -> list[Finding]:
    missing = loader_cpu.list_missing_cpu_features(list_cpu_features(libraries))
    return [make_finding("cpu-too-old", features=", ".join(missing))] if missing else []


def check_gpus(library: elf.Library) -> list[Finding]:
    """Checks that the GPUs of this machine can run the library's kernels."""
    architectures = fatbin.list_architectures(library)
    if not architectures:
        return []
    fault = loader_gpus.find_gpu_fault(architectures, fatbin.find_cuda_for_ptx(library))
    if not fault:
        return []
    return [make_finding("cuda-architecture/this-gpu", reason=fault[0], architectures=fault[1])]


def list_linked(start: list[_Binary], libraries: Sequence[_Binary]) -> list[_Binary]:
    """Returns `start`, and those of `libraries` that they link, at any depth."""
    reached = list(start)
    for user in reached:
        names = set(map(os.path.basename, user.needed))  # On macOS they are paths.
        reached += [
            library
            for library in libraries
            if library.path.name in names and library not in reached
        ]
    return reached


def _has_hash(library: elf.Library) -> bool:
    """Returns whether auditwheel bundled it, and so put a hash of its content into its name."""
    return library.path.parent.name.endswith(".libs") and "-" in library.path.name


def list_exclusive(user: elf.Library, libraries: Sequence[elf.Library]) -> list[elf.Library]:
    """Returns those that `user` links, for which ld.so or protobuf takes only one of a name."""
    return [
        library
        for library in list_linked([user], libraries)[1:]
        if not _has_hash(library)
        or loader_copies.name_exclusively(library.label).endswith("_pb.so")
    ]


def list_builds(libraries: Sequence[elf.Library], subject: str) -> list[Build]:
    """Returns the builds that the op libraries of the wheel or folder `subject` link."""
    return [
        Build(
            loader_copies.name_exclusively(library.label),
            library.path.name if _has_hash(library) else hash_path(library.path),
            os.path.join(subject, library.label),
        )
        for user in filter(registers_ops, libraries)
        for library in list_exclusive(user, libraries)
    ]


def check_builds(builds: Sequence[Build], earlier: Sequence[Build]) -> list[Finding]:
    """Returns the clashes of `builds` with each other, and with `earlier` ones."""
    first = {build.name: build for build in reversed([*earlier, *builds])}
    return [
        make_finding("library-clash", [first[build.name].label, build.label], name=build.name)
        for build in dict.fromkeys(builds)
        if first[build.name].identity != build.identity
    ]
