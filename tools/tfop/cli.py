"""The command line: finds the command, and is the one place that prints errors and exits."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from tfop import __version__
from tfop.commands import COMMANDS, Command
from tfop.errors import TfopError, translate_os_errors
from tfop.in_target import editable_hook
from tfop.util import events, resources, signals, terminal

# What Bazel and CMake run. Each is a module in actions/.
_ACTIONS = [
    "_cmake",
    "_coverage",
    "_editable",
    "_explain",
    "_pack",
    "_prebuilt",
    "_protoc",
    "_step",
]
# Users run one of those too, as the executable of an op_wheel.
_PACKAGER = Command(
    "pack, repair and verify the wheel that `bazel build build_pip_pkg` has built",
    "bazel-bin/build_pip_pkg artifacts",
)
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
    shown = [name for name, command in COMMANDS.items() if not command.is_for_ci]
    listing = "".join(f"\n  {name:<18}{COMMANDS[name].summary}" for name in shown)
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


class _HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """Keeps the usage to one line, by leaving out each option that is not required."""

    def __init__(self, prog: str) -> None:
        super().__init__(f"{prog} [options]")

    def add_usage(
        self,
        usage: str | None,
        actions: Iterable[argparse.Action],
        groups: Iterable[Any],
        prefix: str | None = None,
    ) -> None:
        named = [action for action in actions if action.required or not action.option_strings]
        super().add_usage(usage, named, groups, prefix)


def _make_parser(program: str, command: Command) -> argparse.ArgumentParser:
    sentence = f"{command.summary[0].upper()}{command.summary[1:]}."
    parser = argparse.ArgumentParser(
        prog=program,
        description=f"{sentence}\n\nexample:\n  {command.example}",
        formatter_class=_HelpFormatter,
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)
    return parser


def load_command(name: str) -> tuple[ModuleType, argparse.ArgumentParser]:
    """Imports the module of a command or an action, and returns it with its parser."""
    if name in COMMANDS:
        package, parser = "tfop.commands", _make_parser(f"tfop {name}", COMMANDS[name])
    elif name == "_pack":
        package, parser = "tfop.actions", _make_parser("build_pip_pkg", _PACKAGER)
    else:
        package, parser = "tfop.actions", argparse.ArgumentParser(prog=f"tfop {name}")
    module = importlib.import_module(f"{package}.{name.lstrip('_').replace('-', '_')}")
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
