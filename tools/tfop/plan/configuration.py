"""The whole plan of one configuration."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tfop import pins, platforms, releases, systems
from tfop.errors import InputError
from tfop.facts import Compiler, Machine, Protoc, TensorFlow, Tool
from tfop.formats import GpuCode, Variant, Variants
from tfop.loader import loader_jit
from tfop.plan import (
    bazel_toolchain,
    compile_flags,
    cuda_choice,
    hermetic_flags,
    include_tree,
    jit_bridge,
    stable_headers,
    workspace_files,
)
from tfop.plan.include_tree import Headers
from tfop.settings import Settings

_CUDA_LIBRARIES = sorted([*releases.CUDA_LIBRARIES, "cudart_static", "cudnn"])
_TF_LABELS = """absl build_defs.bzl cpu_dispatch eigen framework libtensorflow_cc
libtensorflow_framework pip protobuf python_headers pywrap_tensorflow_internal tf_c_header_lib
tf_header_lib tf_tsl_header_lib xla"""
_CUDA_LABELS = """build_defs.bzl cub cuda_headers cudart cudnn_header darwin thrust using_clang
using_nvcc"""
# What the generated repositories offer, by package.
LABELS = {
    "local_config_tf//": _TF_LABELS.split(),
    "local_config_cuda//cuda": _CUDA_LABELS.split() + _CUDA_LIBRARIES,
}


class WatchedFile(NamedTuple):
    """A file whose change makes the configuration stale."""

    owner: str  # What it belongs to, for the message.
    path: str
    digest: str


class Undeclared(NamedTuple):
    """What stands for TensorFlow's headers in the keys of compiles."""

    common: list[str]  # The paths in @local_config_tf of those that ordinary ops reach.
    packed_digest: str  # Of these, as a farm's workers get them. It is empty without a farm.


@dataclass(frozen=True)
class Plan:
    tool: Tool
    tensorflow: TensorFlow
    compiler: Compiler
    cuda: cuda_choice.Cuda | None
    cuda_host: Compiler | None
    bazel: workspace_files.Bazel
    fetched_bazel: str | None
    toolchain: bazel_toolchain.Toolchain
    options: compile_flags.Options  # Of all that Bazel builds, but for stable ops.
    stable_options: compile_flags.Options
    uses_libcxx: bool
    build_id: str  # Changes with TensorFlow, compiler and toolkit, and not with their places.
    variants: Variants  # What the loader in the wheel reads.
    abi_flag: str
    standard_flag: str
    version_integer_flag: str
    defines: list[str]
    headers: Headers
    stable_headers: Headers
    stable_objection: str
    bridge_file: str  # The name of the XLA bridge.
    bridge_objection: str  # Why there is none.
    jit_settings_source: str  # How a library asks for the bridge, if the loader can give one.
    refusals: dict[str, str]  # The message for each feature that the platform lacks.
    python_headers: Headers
    cuda_headers: Headers
    protoc: Protoc
    for_tf_serving: bool
    library_links: dict[str, str]
    cuda_library_links: dict[str, list[str]]
    watched: list[WatchedFile]
    links: dict[str, str]  # Path in the generated folder to what it links to.
    hidden_packages: list[str]
    worker_bundles: list[str]  # The bundles that are inputs of every compile and link.
    compiled_rc: str
    shares_tmp: bool
    elsewhere: str | None
    undeclared: Undeclared | None = None  # If TensorFlow's headers are no inputs of a compile.


def _list_watched(machine: Machine, gpu: cuda_choice.Cuda | None) -> list[WatchedFile]:
    groups = {"TensorFlow": machine.tensorflow.watched, "The compiler": machine.compiler.watched}
    groups["The CUDA toolkit"] = gpu.toolkit.watched if gpu else {}
    groups["nvcc's host compiler"] = machine.cuda_host.watched if machine.cuda_host else {}
    return [WatchedFile(owner, *file) for owner, files in groups.items() for file in files.items()]


def _make_build_id(
    machine: Machine,
    gpu: cuda_choice.Cuda | None,
    toolchain: bazel_toolchain.Toolchain,
    options: compile_flags.Options,
    own_headers: dict[str, str],
) -> str:
    tensorflow = machine.tensorflow
    # Of tfop itself, only its headers count, since Bazel knows just their folders and would miss a
    # new one. All else that tfop gives a compile is among that action's inputs and options. So an
    # upgrade that changes none of those keeps every cached object.
    parts: list[Any] = [sorted(own_headers.items()), tensorflow.fingerprint, tensorflow.abseil]
    parts += [
        tensorflow.cxx_library,
        options,
        machine.compiler.fingerprint,
        toolchain.flags,
        toolchain.wrapped,
    ]
    parts += [machine.cuda_host.fingerprint] if machine.cuda_host else []
    parts += [gpu.nvcc_flags, list(gpu.toolkit.watched.values())] if gpu else []
    digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:10]
    major, minor, _, _ = compile_flags.split_version(tensorflow)
    return f"tf{major}.{minor}-{'cuda-' if gpu else ''}{digest}"


def _describe_variants(tensorflow: TensorFlow, gpu: cuda_choice.Cuda | None) -> Variants:
    variant = Variant(
        tensorflow=tensorflow.version,
        distribution=tensorflow.distribution,
        requirement=pins.choose_pin([tensorflow]),
        cxx11_abi=1 if tensorflow.cxx11_abi else 0,
        folder=".",
        cuda=GpuCode(gpu.toolkit.version, tensorflow.cuda_version, gpu.architectures, gpu.mismatch)
        if gpu
        else None,
        platform=f"{tensorflow.system} {tensorflow.machine}",
        cxx_library=tensorflow.cxx_library,
    )
    return Variants([variant])


def _list_refusals(machine: Machine) -> dict[str, str]:
    platform = machine.tensorflow.platform
    lacks = platform.lacks if platform else {}
    errors = {name: platforms.explain_lack(platform, name) for name in lacks if platform}
    refusals: dict[str, str] = {
        name: f"{error.cause} {error.fix}" for name, error in errors.items()
    }
    return refusals | ({"ordinary": machine.ordinary_refusal} if machine.ordinary_refusal else {})


def _refuse_odd_paths(machine: Machine, major: int) -> None:
    limits = [(machine.workspace.root, bad) for last, bad in releases.BAD_PATHS if major <= last]
    for path, characters in [*limits, *((path, "[:\n\r]") for path in machine.tool.path)]:
        if odd := re.search(characters, path):
            raise InputError(
                f"{path!r} holds {odd[0]!r}, which Bazel {major} cannot take there.",
                "Move it to a path without that character.",
            )


def make(settings: Settings, machine: Machine, elsewhere: str | None = None) -> Plan:
    """Makes the plan. `elsewhere` is the generated folder, if that is not the workspace's own."""
    bazel = workspace_files.make(settings, machine.workspace, elsewhere)
    _refuse_odd_paths(machine, bazel.major)
    platform = machine.tensorflow.platform
    if platform and bazel.major < platform.oldest_bazel:
        raise InputError(
            f"Bazel {bazel.version} cannot build for {platform.name}.",
            f"Use Bazel {platform.oldest_bazel} or newer, such as {releases.PINNED_BAZEL}.",
        )
    if settings.for_tf_serving and machine.tensorflow.holds_libcxx:
        raise InputError(
            f"TensorFlow {machine.tensorflow.version} is built with libc++, and tfop does not know "
            "which C++ library TensorFlow Serving has from that release on.",
            "Build for a server of an earlier release, or add --no-for-tf-serving.",
        )
    if settings.for_tf_serving:
        serving = replace(machine.tensorflow, cxx11_abi=releases.SERVING_CXX11_ABI)
        machine = replace(machine, tensorflow=serving)
    tensorflow = machine.tensorflow
    gpu = cuda_choice.choose(settings, machine) if settings.cuda else None
    toolkit = gpu.toolkit if gpu else None
    toolchain = bazel_toolchain.make(tensorflow, machine.compiler)
    tf_headers = include_tree.lay_out_tensorflow(tensorflow, machine.shipped, toolkit)
    stable_tree = stable_headers.lay_out(tensorflow, machine.shipped.stable)
    python_headers = include_tree.lay_out_python(tensorflow)
    cuda_headers = include_tree.lay_out_cuda(toolkit)
    watched = _list_watched(machine, gpu)
    major, minor, patch, suffix = compile_flags.split_version(tensorflow)
    # Where no ordinary op can be built, its options would only break the rest of the build.
    is_only_stable = bool(machine.ordinary_refusal)
    options = compile_flags.choose(tensorflow, is_only_stable)
    defines = list(options.macros)
    defines += [] if tensorflow.has_version_macros else [f'TF_VERSION_SUFFIX="{suffix}"']

    candidates = {
        "libtensorflow_framework": tensorflow.framework,
        "libtensorflow_cc": tensorflow.cc_library,
        "pywrap_tensorflow_internal": tensorflow.pywrap_library,
    }
    links_any = tensorflow.operating_system.links != "nothing"
    libraries = {name: path for name, path in candidates.items() if path and links_any}
    cuda_libraries = toolkit.libraries if toolkit else {}

    def name_link(path: str) -> str:
        return "lib/" + os.path.basename(path)

    tf_links = {name_link(path): path for path in libraries.values()} | tf_headers.links
    tf_links |= python_headers.links | stable_tree.links
    tf_links |= {f"watched/{index}": file.path for index, file in enumerate(watched)}
    tf_links |= {f"site/{index}": path for index, path in enumerate(tensorflow.site_folders)}
    if machine.compiler.sysroot and not tensorflow.platform:
        tf_links[releases.HERMETIC_OPENMP] = (
            f"{machine.compiler.sysroot}/{releases.HERMETIC_OPENMP}"
        )
    tf_links |= {f"toolchain/bundles/{name}": path for name, path in machine.worker_bundles.items()}
    cuda_links = {name_link(path): path for path in cuda_libraries.values()} | cuda_headers.links
    links = {f"local_config_tf/{name}": path for name, path in tf_links.items()}
    links |= {f"local_config_cuda/cuda/{name}": path for name, path in cuda_links.items()}
    links |= {hermetic_flags.LINK: machine.compiler.sysroot} if machine.compiler.sysroot else {}
    places = [*links.values(), machine.workspace.root, tensorflow.python, machine.tool.python]
    places += [*machine.tool.library_path, machine.compiled_rc, *([elsewhere] if elsewhere else [])]
    return Plan(
        tool=machine.tool,
        tensorflow=tensorflow,
        compiler=machine.compiler,
        cuda=gpu,
        cuda_host=machine.cuda_host,
        bazel=bazel,
        fetched_bazel=machine.fetched_bazel,
        toolchain=toolchain,
        build_id=_make_build_id(
            machine, gpu, toolchain, options, tf_headers.files | stable_tree.files
        ),
        options=options,
        stable_options=compile_flags.choose(tensorflow, stable_abi=True),
        uses_libcxx=compile_flags.uses_libcxx(tensorflow, is_only_stable),
        variants=_describe_variants(tensorflow, gpu),
        abi_flag=f"-D{defines[0]}",
        standard_flag=options.cxx[0],
        version_integer_flag=f"-DTF_VERSION_INTEGER={major}{int(minor):02}{patch}",
        defines=defines,
        headers=tf_headers,
        stable_headers=stable_tree,
        stable_objection=stable_headers.find_objection(tensorflow),
        bridge_file=loader_jit.name_bridge(tensorflow.version),
        bridge_objection=jit_bridge.find_objection(tensorflow, not is_only_stable),
        jit_settings_source=(
            jit_bridge.SETTINGS_SOURCE if jit_bridge.has_loader_support(tensorflow) else ""
        ),
        refusals=_list_refusals(machine),
        python_headers=python_headers,
        cuda_headers=cuda_headers,
        protoc=machine.protoc,
        for_tf_serving=bool(settings.for_tf_serving),
        library_links={name: name_link(path) for name, path in libraries.items()},
        cuda_library_links={
            name: [name_link(cuda_libraries[name])] if name in cuda_libraries else []
            for name in _CUDA_LIBRARIES
        },
        watched=watched,
        links=links,
        # Bazel takes no other names for packages anyway.
        hidden_packages=[
            name
            for name in machine.workspace.environment_packages
            if not re.search(r"[,:\\]|[^ -~]", name)
        ],
        worker_bundles=list(machine.worker_bundles),
        # Bazel 6 and 7 find other letters only if their server's locale has them.
        compiled_rc=machine.compiled_rc if bazel.major > 7 or machine.compiled_rc.isascii() else "",
        shares_tmp=tensorflow.build_system is systems.LINUX
        and any(path.startswith("/tmp/") for path in places),
        elsewhere=elsewhere,
    )
