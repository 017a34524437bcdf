"""`tfop build`: one op library from sources, without a workspace."""

from __future__ import annotations

import argparse
from pathlib import Path

from tfop import releases, settings
from tfop.check.load_results import format_ops
from tfop.errors import InputError
from tfop.library.direct_build import build_library
from tfop.plan.direct_commands import BuildOptions

# Flag to its field in BuildOptions, the name of its value, and its help.
_LISTS = {
    "-I": ("include_dirs", "DIR", "look for headers there, and then in the current folder"),
    "-D": ("defines", "NAME[=VALUE]", "define a macro"),
    "-L": ("library_dirs", "DIR", "look for libraries there, when linking and when loading"),
    "-l": ("libraries", "NAME", "link a library"),
    "--copt": ("copts", "OPTION", "an option for the compiler, as in --copt=-mavx"),
    "--linkopt": ("linkopts", "OPTION", "an option for the linker, as in --linkopt=-fopenmp"),
}
_TAKING_OPTIONS = ("--copt", "--linkopt")
_SETTINGS = ["python", "target", "hermetic", "compiler", "cuda", "cuda_path", "cuda_archs"]
_SETTINGS += ["protoc", "fetch"]


def _parse_bound(text: str) -> tuple[str, str]:
    output, equals, bound = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} has no bound. Write it like Positives.y=x.size")
    return output, bound


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stable_since = releases.format_release(releases.STABLE_SINCE)
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="C++, C, CUDA and .proto sources, and objects or libraries to link",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="the library to write (default: the first source's name, with .so)",
    )
    parser.add_argument(
        "--stable-abi",
        action="store_true",
        help=f"build one binary for every TensorFlow from {stable_since} on",
    )

    compiling = parser.add_argument_group("compiling and linking")
    for flag, (field, value, text) in _LISTS.items():
        compiling.add_argument(
            flag, dest=field, action="append", default=[], metavar=value, help=text
        )
    compiling.add_argument(
        "--no-check", action="store_true", help="write the library without checking that it loads"
    )
    compiling.add_argument(
        "-j",
        "--jobs",
        type=int,
        metavar="N",
        help="compilers to run at once (default: one for each usable core)",
    )

    jit = parser.add_argument_group("jit_compile=True")
    jit.add_argument(
        "--jit",
        action="store_true",
        help="let the ops run under jit_compile=True, through a bridge beside the library",
    )
    jit.add_argument(
        "--jit-constant",
        dest="jit_constants",
        action="append",
        default=[],
        metavar="OP.INPUT",
        help="an input whose value decides a shape",
    )
    jit.add_argument(
        "--jit-bound",
        action="append",
        default=[],
        type=_parse_bound,
        metavar="OP.OUTPUT=BOUND",
        help="the bounds of the axes of an output whose size depends on the data",
    )

    settings.add_flags(parser, _SETTINGS, first=["cuda"])


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Parses the words. As for a compiler, sources may stand between the options."""
    # argparse would take the value in `--copt -mavx` for an option of its own.
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in _TAKING_OPTIONS:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    arguments, unknown = parser.parse_known_intermixed_args(joined)
    if options := [word for word in unknown if word.startswith("-")] or unknown:
        raise InputError(
            f"tfop build has no option {' '.join(options)}.",
            "Leave out -shared, -fPIC, -O2 and -std, which it sets itself. Give the compiler's "
            "other options as --copt=OPTION or --linkopt=OPTION. --help lists tfop's own.",
        )
    return arguments


def run(arguments: argparse.Namespace) -> None:
    lists = {field: getattr(arguments, field) for field, _, _ in _LISTS.values()}
    output = arguments.output or Path(arguments.sources[0]).stem + ".so"
    library = build_library(
        arguments.sources,
        output,
        settings.read_flags(vars(arguments)),
        options=BuildOptions(
            arguments.stable_abi,
            check=not arguments.no_check,
            jobs=arguments.jobs,
            jit=arguments.jit,
            jit_constants=arguments.jit_constants,
            jit_bounds=dict(arguments.jit_bound),
            **lists,
        ),
    )
    target, ops = library.tensorflow, format_ops(library.ops)
    oldest = releases.format_release(target.operating_system.stable_since)
    fits = f"{oldest} and newer" if arguments.stable_abi else target.version
    if target.platform:
        fits += f" on {target.platform_name}"
    if ops:
        verdict = ", ".join(ops)
    elif target.platform and not arguments.no_check:
        verdict = "audited, and not loaded"
    else:
        verdict = "not checked"
    print(f"Built {output} for TensorFlow {fits}: {verdict}")
