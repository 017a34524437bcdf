"""`tfop flags`: the flags of a tfop build, for other build tools."""

from __future__ import annotations

import argparse
import shlex

from tfop import releases, settings
from tfop.errors import InputError
from tfop.library.exported_flags import list_flags, list_nvcc_command
from tfop.util import resources


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stable_since = releases.format_release(releases.STABLE_SINCE)
    parser.add_argument("--cflags", action="store_true", help="print the flags for compiling")
    parser.add_argument(
        "--ldflags",
        action="store_true",
        help="print the flags for linking; with none of these three options, both kinds",
    )
    parser.add_argument("--cxx", action="store_true", help="print the compiler's command first")

    kinds = parser.add_argument_group("kinds of op")
    kinds.add_argument("--xla", action="store_true", help="link what an XLA kernel needs too")
    kinds.add_argument(
        "--stable-abi",
        action="store_true",
        help=f"for one binary for every TensorFlow from {stable_since} on",
    )
    kinds.add_argument(
        "--copt",
        action="append",
        default=[],
        metavar="OPTION",
        help="add an option for compiling, which the stable ABI's runtime then gets too",
    )

    tools = parser.add_argument_group("other build tools")
    tools.add_argument(
        "--nvcc", action="store_true", help="print only the whole command for a CUDA source"
    )
    tools.add_argument(
        "--cmake-dir", action="store_true", help="print only the folder for CMake's tfop_DIR"
    )

    settings.add_flags(
        parser, ["python", "hermetic", "compiler", "cuda", "cuda_path", "cuda_archs"]
    )


def run(arguments: argparse.Namespace) -> None:
    given = settings.read_flags(vars(arguments))
    if arguments.stable_abi and (arguments.xla or arguments.nvcc):
        raise InputError("The stable ABI has no XLA or GPU kernels.", "Leave out --stable-abi.")
    if arguments.cmake_dir:
        print(resources.BAZEL_FILES / "cmake")
        return
    if arguments.nvcc:
        print(shlex.join([*list_nvcc_command(given), *arguments.copt]))
        return
    both = not (arguments.cflags or arguments.ldflags or arguments.cxx)
    links = arguments.ldflags or both
    flags = list_flags(
        given, arguments.cxx, arguments.xla, arguments.stable_abi, arguments.copt, links
    )
    words = flags.compiler if arguments.cxx else []
    if arguments.cflags or both:
        words += flags.compiling
    if links:
        words += flags.linking
    print(shlex.join(words))
