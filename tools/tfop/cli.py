"""The command line: finds the command, and is the one place that prints errors and exits."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import shlex
import sys
from pathlib import Path
from types import ModuleType

from tfop import __version__
from tfop.errors import TfopError, translate_os_errors
from tfop.in_target import editable_hook
from tfop.util import events, resources, signals, terminal

# Name to summary and example. Only the chosen command's module is imported.
COMMANDS = {
    "new": ("start a project with one op", "tfop new my_ops --op Scale"),
    "add-op": ("add an op to a project that `tfop new` made", "tfop add-op Shift --cuda"),
    "configure": ("set a workspace up for the installed TensorFlow", "tfop configure --cuda"),
    "migrate": ("move a custom-op or addons-style repository to tfop", "tfop migrate --write"),
    "develop": ("install the project in place, so that an import builds it", "tfop develop"),
    "test": ("run a project's tests against its wheel", "tfop test dist/ops.whl --tensorflow 2.22"),
    "wheel": ("configure, build, repair and verify a wheel", "tfop wheel --tensorflow 2.20,2.22"),
    "build": ("compile sources into one op library, without Bazel", "tfop build op.cc -o op.so"),
    "repair": ("make any op wheel a manylinux wheel", "tfop repair ops.whl -w wheelhouse"),
    "doctor": ("say whether an op will load, and why not", "tfop doctor dist/ops.whl"),
    "bundle": (
        "write a model's op libraries for a server without Python",
        "tfop bundle my_model dist/ops.whl -o ops",
    ),
    "flags": (
        "print the flags for Make, CMake or g++",
        "g++ -shared op.cc -o op.so $(tfop flags --cflags --ldflags)",
    ),
    "compile-commands": ("write compile_commands.json for clangd", "tfop compile-commands //..."),
    "generate-ci": ("write GitHub Actions or Kokoro files", "tfop generate-ci github"),
    "cache": ("list or remove the tools and headers in tfop's cache", "tfop cache clean"),
}
# The first help page leaves out those that only the generated CI scripts call.
_FOR_CI = {
    "requirements": ("print what the project and its tests need", "tfop requirements > needs.txt"),
    "bazel-test": ("run `bazel test` on the project's `test-targets`", "tfop bazel-test"),
    "check-upload": ("name what PyPI would refuse", "tfop check-upload dist/*"),
}
COMMANDS |= _FOR_CI
# What Bazel and CMake run, with an example for the one that users see: an op_wheel's executable.
_ACTIONS = dict.fromkeys(["_cmake", "_coverage", "_explain", "_prebuilt"], "")
_ACTIONS |= dict.fromkeys(["_editable", "_protoc", "_step"], "")
_ACTIONS["_pack"] = "bazel-bin/build_pip_pkg artifacts"
_REQUIREMENTS = {
    "auditwheel": "auditwheel",
    "build": "build",
    "dependency_groups": "dependency-groups",
    "elftools": "pyelftools",
    "filelock": "filelock",
    "jinja2": "jinja2",
    "markupsafe": "markupsafe",
    "packaging": "packaging",
    "patchelf": "patchelf",
    "pyproject_hooks": "pyproject-hooks",
    "pyproject_metadata": "pyproject-metadata",
    "rich": "rich",
    "tomli": "tomli",
    "tomlkit": "tomlkit",
    "trove_classifiers": "trove-classifiers",
}


def _make_overview_parser() -> argparse.ArgumentParser:
    shown = [name for name in COMMANDS if name not in _FOR_CI]
    listing = "".join(f"\n  {name:<18}{COMMANDS[name][0]}" for name in shown)
    parser = argparse.ArgumentParser(
        prog="tfop",
        description=f"Build, package and ship TensorFlow custom ops.\n\ncommands:{listing}",
        usage="tfop COMMAND [options] | tfop COMMAND --help | tfop --version",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)
    parser.add_argument(
        "--version", action="version", version=f"tfop {__version__}", help=argparse.SUPPRESS
    )
    parser.add_argument("COMMAND", choices=shown, help=argparse.SUPPRESS)
    return parser


def load_command(name: str) -> tuple[ModuleType, argparse.ArgumentParser]:
    """Imports a command's module, and returns it with its parser."""
    summary, example = COMMANDS.get(name) or (None, _ACTIONS[name])
    package = "tfop.commands." if name in COMMANDS else "tfop.actions."
    module = importlib.import_module(package + name.lstrip("_").replace("-", "_"))
    parser = argparse.ArgumentParser(
        prog="build_pip_pkg" if name == "_pack" else f"tfop {name}",
        description=summary,
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    module.add_arguments(parser)
    return module, parser


def _run(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name not in COMMANDS and name not in _ACTIONS:
        if folder := os.environ.get("TFOP_FOLDER"):  # Bazel asks, for rules of another version.
            from tfop.workspace import state

            state.load(Path(folder))
        _make_overview_parser().parse_args([name])
    module, parser = load_command(name)
    parse = getattr(module, "parse", argparse.ArgumentParser.parse_args)
    return int(module.run(parse(parser, arguments[1:])) or 0)


def _explain_missing_dependency(error: ModuleNotFoundError) -> TfopError:
    module = (error.name or "").partition(".")[0]
    if module not in _REQUIREMENTS:
        raise error
    checkout = (resources.ROOT / "pyproject.toml").is_file()
    wanted = [str(resources.ROOT)] if checkout else sorted(_REQUIREMENTS.values())
    return TfopError(
        f"tfop needs {_REQUIREMENTS[module]}, which {sys.executable} does not have.",
        shlex.join([sys.executable, "-m", "pip", "install", *wanted]),
    )


def main(arguments: list[str] | None = None) -> int:
    if sys.version_info < (3, 9):  # noqa: UP036 (configure.py runs on any Python)
        print("error: tfop needs Python 3.9 or newer.", file=sys.stderr)
        print("fix: Run it with one, and name this interpreter with --python.", file=sys.stderr)
        return 1
    editable_hook.leave_sanitizer(os.environ)
    gc.set_threshold(50_000)  # A command makes few cycles, and by default it looks for them often.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with signals.unwind(), translate_os_errors(), events.send_to(terminal.show):
            return _run(sys.argv[1:] if arguments is None else arguments)
    except signals.Terminated as ending:
        return 128 + ending.number
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ModuleNotFoundError as error:
        failure = _explain_missing_dependency(error)
    except TfopError as error:
        failure = error
    finally:
        if arguments is None:  # Python ends next, and would first search all objects for cycles.
            gc.freeze()
    print(f"error: {failure}", file=sys.stderr)
    return failure.exit_code
