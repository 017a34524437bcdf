"""Settings: flags beat what configure remembers, then the environment, then [tool.tfop]."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tfop import platforms
from tfop.errors import InputError
from tfop.util import textfiles


@dataclass(frozen=True)
class Settings:
    python: str | None = None
    compiler: str | None = None
    bazel_version: str | None = None
    bzlmod: bool | None = None
    offline: bool | None = None
    cuda: bool | None = None
    cuda_path: str | None = None
    cuda_version: str | None = None
    cuda_archs: str | None = None
    allow_cuda_mismatch: bool | None = None
    cudnn_path: str | None = None
    header_dir: str | None = None
    library_dir: str | None = None
    library_name: str | None = None
    cxx11_abi: bool | None = None
    wheel_target: str | None = None
    hermetic: bool | None = None
    protoc: str | None = None
    fetch: str | None = None
    for_tf_serving: bool | None = None
    remote_execution: bool | None = None
    target: str | None = None
    # No option sets this. `tfop wheel` does, to build `target` for another release than `python`'s.
    target_release: str | None = None


NOTHING = Settings()


@dataclass(frozen=True)
class Choices:
    """What flags and variables chose when a workspace was configured."""

    values: dict[str, str]
    variables: dict[str, str]  # All that tfop reads, as they stood then.

    def drop_python(self) -> Choices:
        """Returns the choices that still hold for another interpreter."""
        own = ["python", "header_dir", "library_dir", "library_name", "cxx11_abi"]
        return Choices(
            {name: self.values[name] for name in self.values if name not in own}, self.variables
        )


class Option(NamedTuple):
    kind: str  # "SWITCH", or what the value is called in the help.
    variables: list[str]
    help: str  # The manual's table of settings has no other description, so it names the default.


_TENSORFLOW_OPTIONS = {
    "python": Option(
        "PATH",
        ["PYTHON_BIN_PATH"],
        "the Python whose TensorFlow to build for (default: the running one)",
    ),
    "target": Option(
        "PLATFORM",
        [],
        f"build for another platform: {', '.join(platforms.PLATFORMS)}; implies --hermetic",
    ),
    "header_dir": Option(
        "DIR", ["TF_HEADER_DIR"], "TensorFlow's headers (default: where TensorFlow says)"
    ),
    "library_dir": Option(
        "DIR",
        ["TF_SHARED_LIBRARY_DIR"],
        "libtensorflow_framework's folder (default: where TensorFlow says)",
    ),
    "library_name": Option(
        "NAME",
        ["TF_SHARED_LIBRARY_NAME"],
        "libtensorflow_framework's file name (default: what TensorFlow says)",
    ),
    "cxx11_abi": Option(
        "SWITCH",
        ["TF_CXX11_ABI_FLAG"],
        "the C++ string ABI that you expect; a TensorFlow with the other one is an error",
    ),
}
_TOOL_OPTIONS = {
    "hermetic": Option(
        "SWITCH",
        ["TFOP_HERMETIC"],
        "fetch a pinned clang and system libraries, and build with those (default: off)",
    ),
    "compiler": Option(
        "PATH", ["GCC_HOST_COMPILER_PATH", "CC"], "the C++ compiler (default: gcc, clang or cc)"
    ),
    "protoc": Option(
        "PATH",
        ["PROTOC"],
        "the protoc for .proto files (default: one with the version of TensorFlow's protobuf)",
    ),
    "fetch": Option(
        "LIST",
        [],
        "more tools to fetch: `protoc`; with --hermetic also `runtimes`, for sanitizers and "
        "coverage, and CUDA's libraries, such as `cublas`",
    ),
}
_CUDA_OPTIONS = {
    "cuda": Option("SWITCH", ["TF_NEED_CUDA"], "build GPU kernels (default: off)"),
    "cuda_path": Option(
        "DIR",
        ["CUDA_TOOLKIT_PATH", "CUDA_HOME", "CUDA_PATH"],
        "the CUDA toolkit (default: the first that suits TensorFlow; --hermetic fetches one)",
    ),
    "cuda_version": Option("VERSION", ["TF_CUDA_VERSION"], "take only a toolkit of this version"),
    "cuda_archs": Option(
        "LIST",
        ["TF_CUDA_COMPUTE_CAPABILITIES"],
        "the GPU architectures, such as 8.0,9.0+PTX or native (default: TensorFlow's own)",
    ),
    "allow_cuda_mismatch": Option(
        "SWITCH", [], "accept another major version of CUDA than TensorFlow's"
    ),
    "cudnn_path": Option("DIR", ["CUDNN_INSTALL_PATH"], "cuDNN, for ops that use it"),
}
_BAZEL_OPTIONS = {
    "bazel_version": Option(
        "VERSION", [], "the Bazel to generate for (default: the one that will run)"
    ),
    "bzlmod": Option(
        "SWITCH",
        [],
        "on Bazel 7, use MODULE.bazel and not WORKSPACE (default: on if you wrote a MODULE.bazel)",
    ),
    "offline": Option(
        "SWITCH",
        [],
        "use stubs in place of what Bazel would download (default: on while the project depends "
        "on nothing but tfop)",
    ),
    "remote_execution": Option("SWITCH", [], "with --hermetic, send the compiler to a build farm"),
    "for_tf_serving": Option(
        "SWITCH", ["FOR_TF_SERVING"], "make op libraries static archives, for a server to link"
    ),
    "wheel_target": Option(
        "LABEL", [], "the op_wheel that tfop and pip build (default: //:build_pip_pkg)"
    ),
}
# The settings under their titles in `--help`. Each is also a field of `Settings`.
GROUPS = {
    "TensorFlow": _TENSORFLOW_OPTIONS,
    "compiler and tools": _TOOL_OPTIONS,
    "GPU kernels": _CUDA_OPTIONS,
    "Bazel": _BAZEL_OPTIONS,
}
OPTIONS = {name: option for group in GROUPS.values() for name, option in group.items()}
BUILD_OPTIONS = [name for name in OPTIONS if name not in ("python", "target", "wheel_target")]
# The keys of [tool.tfop] that describe a wheel. The packager reads them, and configure does not.
WHEEL_KEYS = ["allow_ignored", "dependencies", "exclude", "version_file"]
TEST_KEYS = ["test_paths", "test_targets"]  # Those that choose the tests.

_SWITCH_WORDS = {
    **dict.fromkeys(["1", "true", "yes", "y", "on"], True),
    **dict.fromkeys(["0", "false", "no", "n", "off"], False),
}


def format_help(name: str) -> str:
    """Returns a setting's line in `--help`."""
    option = OPTIONS[name]
    return f"{option.help} [{', '.join(option.variables)}]" if option.variables else option.help


def add_flag(place: argparse._ActionsContainer, name: str) -> None:
    """Adds a setting's flag to a parser's first options, or to one of its groups."""
    flag, kind = "--" + name.replace("_", "-"), OPTIONS[name].kind
    if kind == "SWITCH":
        place.add_argument(flag, action=argparse.BooleanOptionalAction, help=format_help(name))
    else:
        place.add_argument(flag, metavar=kind, help=format_help(name))


def add_flags(
    parser: argparse.ArgumentParser, names: Sequence[str], first: Sequence[str] = ()
) -> None:
    """Adds the flags of the settings `names`, each to its group unless it is among the `first`."""
    for name in first:
        add_flag(parser, name)
    for title, options in GROUPS.items():
        group = parser.add_argument_group(title)  # The help leaves out an empty one.
        for name in options:
            if name in names and name not in first:
                add_flag(group, name)


def read_flags(flags: Mapping[str, Any]) -> Settings:
    """Returns the settings among parsed flags, as they were typed."""
    return Settings(**{name: flags.get(name) for name in OPTIONS})


def parse_switch(value: object, source: str) -> bool:
    word = str(value).strip().lower()
    if word not in _SWITCH_WORDS:
        raise InputError(f"{source} is {value!r}.", "Set it to true or false, or to 1 or 0.")
    return _SWITCH_WORDS[word]


def _convert(name: str, value: Any, source: str, base: Path) -> Any:
    kind = OPTIONS[name].kind
    if kind == "SWITCH":
        return parse_switch(value, source)
    if kind == "LIST" and isinstance(value, list):
        value = ",".join(map(str, value))
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str) or "\0" in value:
        raise InputError(f"{source} is {value!r}, which is not text.", "Write it in quotes.")
    if kind == "PLATFORM":
        return platforms.parse_name(value)
    if kind not in ("DIR", "PATH"):
        return value.strip()
    # A bare program name is looked up on PATH later. Links stay: a venv's python is one.
    path = os.path.expanduser(value if os.path.lexists(base / value) else value.strip())
    is_path = kind == "DIR" or "/" in path.split(" -")[0].split(" /")[0]
    return os.path.abspath(base / path) if is_path else path


def normalize_keys(table: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Returns `table` under its keys' own names. Letter case, `-` and `_` do not matter."""
    values, names = {}, [*OPTIONS, *WHEEL_KEYS, *TEST_KEYS]
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name not in names:
            import difflib

            keys = [option.replace("_", "-") for option in names]
            close = difflib.get_close_matches(key.lower(), keys, 1)
            raise InputError(
                f"{source} has the unknown key {key!r}.",
                f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(keys)}.",
            )
        if name in values:
            raise InputError(f"{source} sets {key!r} twice.", "Remove one spelling.")
        values[name] = value
    return values


def _read_table(path: Path) -> dict[str, Any]:
    # Most projects have no such table, and importing the parser is a tenth of configure's time.
    if "tfop" not in textfiles.read_text(path).lower():
        return {}
    table: Any = textfiles.read_toml(path)
    for key in ("tool", "tfop"):
        table = next((value for name, value in table.items() if name.lower() == key), {})
        if not isinstance(table, dict):
            raise InputError(f"`{key}` in {path} is not a table.", "Write it as [tool.tfop].")
    return normalize_keys(table, f"[tool.tfop] in {path}")


def parse_list(value: object, source: str) -> list[str]:
    """Returns the entries of a list, or of a text with commas."""
    entries: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(entry, str) and "\0" not in entry for entry in entries):
        raise InputError(f"{source} is {value!r}, which is not text.", 'Write it as ["a", "b"].')
    return ",".join(entries).replace(",", " ").split()


def read_excluded(pyproject: Path) -> list[str]:
    """Returns the libraries that a file's [tool.tfop] leaves out of a repair."""
    return parse_list(_read_table(pyproject).get("exclude", []), f"`exclude` in {pyproject.name}")


def _read_texts(pyproject: Path, key: str, example: str) -> list[str] | None:
    listed: Any = _read_table(pyproject).get(key.replace("-", "_"))
    if listed is None or (
        isinstance(listed, list)
        and all(isinstance(entry, str) and "\0" not in entry for entry in listed)
    ):
        return listed
    cause = f"`{key}` in [tool.tfop] of {pyproject.name} is {listed!r}, not a list of texts."
    raise InputError(cause, f"Write it as {example}.")


def read_dependencies(pyproject: Path) -> list[str] | None:
    return _read_texts(pyproject, "dependencies", '["numpy", "scipy>=1.10"]')


def read_test_paths(pyproject: Path) -> list[str]:
    """Returns the paths that `tfop test` runs by default, from the file's folder. None is all."""
    listed = _read_texts(pyproject, "test-paths", '["my_ops/tests"]')
    if listed == []:
        raise InputError(
            f"`test-paths` in [tool.tfop] of {pyproject.name} is empty, so no test would run.",
            "Name a test file or folder there, or remove the key to run all tests.",
        )
    return listed or []


def read_test_targets(pyproject: Path) -> list[str] | None:
    """Returns the Bazel patterns that CI tests, if the project names them."""
    return _read_texts(pyproject, "test-targets", '["//my_ops/...", "-//my_ops:slow_test"]')


def read_allowed(pyproject: Path) -> list[str]:
    """Returns the patterns of the ignored or hidden files that may ship, from the file's folder."""
    version_file = read_version_file(pyproject)  # Naming it says that it is meant to ship.
    listed = _read_texts(pyproject, "allow-ignored", '["my_ops/_version.py"]') or []
    return [*listed, version_file] if version_file else listed


def read_version_file(pyproject: Path) -> str | None:
    name = _read_table(pyproject).get("version_file")
    if name is not None and (not isinstance(name, str) or "\0" in name):
        cause = f"`version-file` in {pyproject.name} is {name!r}, which is not text."
        raise InputError(cause, "Write its path in quotes.")
    return None if name is None else name.strip()


def _select_variables(environ: Mapping[str, str]) -> dict[str, str]:
    names = [variable for option in OPTIONS.values() for variable in option.variables]
    return {name: environ[name] for name in names if name in environ}


def choose(
    flags: Settings,
    root: Path,
    environ: Mapping[str, str] = os.environ,
    earlier: Choices | None = None,
) -> tuple[Settings, Choices]:
    """Returns the settings of the workspace at `root`, and the part of them to remember.

    `earlier` choices stand unless a flag, or a variable that changed since, says otherwise. An
    empty flag forgets one.
    """
    file = root / "pyproject.toml"
    table = _read_table(file)
    if "target" in table:
        raise InputError(
            f"{file} sets `target`, so that nobody could build the project for their own machine.",
            "Remove it, and pass --target to configure or `tfop wheel`.",
        )
    if flags.target and flags.hermetic is False:
        raise InputError("--target builds with the hermetic compiler.", "Leave out --no-hermetic.")
    variables, earlier = _select_variables(environ), earlier or Choices({}, {})
    changed = dict(variables.items() - earlier.variables.items())
    values, remembered = {}, {}
    for name, option in OPTIONS.items():
        key, flag, here = name.replace("_", "-"), getattr(flags, name), Path.cwd()
        in_file = f"`{key}` in {file}"
        sources = [
            (flag, f"--{key}", here),
            *((changed.get(variable), variable, here) for variable in option.variables),
            (earlier.values.get(name) if flag is None else None, f"The remembered --{key}", here),
            *((variables.get(variable), variable, here) for variable in option.variables),
            (table.get(name), in_file, root),  # A path in the file is relative to it.
        ]
        for value, source, base in sources:
            if value is not None and str(value).strip():
                values[name] = _convert(name, value, source, base)
                # The file is read anew each time, and the Bazel that runs decides for itself.
                if source != in_file and name not in ("bazel_version", "wheel_target"):
                    remembered[name] = str(values[name])
                break
    if "target" in values:
        values["hermetic"] = True
    return Settings(**values), Choices(remembered, variables)
