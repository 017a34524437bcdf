"""What tfop-config.cmake runs: it plans a target, compiles each source, and links and checks."""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from tfop import settings
from tfop.cc_wrapper import agreement, main, messages
from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.util import events

_SETTINGS = ["python", "compiler", "cuda", "cuda_path", "cuda_archs"]
_OPTIONS = ".tfop-options"  # Added to an object's name: its options that concern the runtime.
_ARCHIVE = Path("TFOP_RUNTIME_ARCHIVE")  # CMake replaces it by the path for each configuration.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, dest="step")
    plan, compiling, runtime, check = map(steps.add_parser, ("plan", "compile", "runtime", "check"))
    for step in (plan, compiling, runtime, check):
        step.add_argument("stored", type=Path, help="where `plan` leaves its facts for the others")
    plan.add_argument("--stable-abi", action="store_true")
    settings.add_flags(plan, _SETTINGS)
    compiling.add_argument("command", nargs="+")
    runtime.add_argument("archive", type=Path)
    runtime.add_argument("objects", nargs="*", help="those of the target that links the archive")
    check.add_argument("command", nargs="+", help="CMake's command that links the library")


def _plan(arguments: argparse.Namespace) -> None:
    """Prints the flags for CMake, each kind as one command line."""
    from tfop.library import direct_build
    from tfop.plan import compile_flags
    from tfop.plan.direct_commands import BuildOptions
    from tfop.workspace import choices

    # CMake has chosen the compiler. One --cuda is for the whole project, less its stable libraries.
    fixed = {
        "hermetic": False,
        "target": "",
        "cuda": bool(arguments.cuda and not arguments.stable_abi),
    }
    flags = settings.read_flags(vars(arguments) | fixed)
    resolved = choices.resolve_for_library(flags, arguments.stable_abi)
    commands = direct_build.plan_commands(resolved, BuildOptions(arguments.stable_abi))
    target = commands.machine.tensorflow
    facts = {"tensorflow": asdict(target), "tools": commands.list_wrapper_tools("c++")}
    facts |= {"stable_abi": arguments.stable_abi, "settings": asdict(resolved)}
    arguments.stored.write_text(json.dumps(facts))
    archive = _ARCHIVE if arguments.stable_abi else None
    linking = commands.list_linker_options()
    linking += direct_build.list_link_flags(commands, archive=archive)
    answer = {
        "compiling": commands.list_shared_options("c++", optimises=False),
        "noting": compile_flags.list_noting_flags(commands.headers_home),
        "optimising": commands.groups.optimising,  # For a project that has no build type.
        "linking": linking,
        "cuda": ["-xcuda", *compile_flags.NVCC_FLAGS] if commands.gpu else [],
        # With libc++, whatever shares C++ with an op must take that library from TensorFlow too.
        "sharing": [*linking, f"-Wl,-rpath,{Path(target.framework).parent}"]
        if commands.uses_libcxx
        else [],
        "watched": list(target.watched),
    }
    print(json.dumps({name: shlex.join(words) for name, words in answer.items()}))


def _compile(command: list[str], tools: list[str], target: TensorFlow, stable_abi: bool) -> None:
    """Runs CMake's command through the compiler wrapper. A launcher such as ccache stays in it."""
    start = next(index for index, word in enumerate(command) if word.startswith("-"))
    family, _, *others = tools
    outcome = main.compile_source([family, shlex.join(command[:start]), *others, *command[start:]])
    source = command[command.index("-c") + 1]
    if outcome.code:
        from tfop.library import compile_failure

        raise compile_failure.make_error(target, f"{source} does not compile.", [outcome], "cmake")
    if outcome.overridden:
        events.report("warning", agreement.describe_overrides(source, outcome.overridden))
    sys.stderr.write(messages.shorten(outcome.output))
    if stable_abi:
        from tfop.plan import runtime_options

        noted = Path(command[command.index("-o") + 1] + _OPTIONS)
        noted.write_text(json.dumps(runtime_options.select(command[start:])))


def _provide_runtime(resolved: settings.Settings, archive: Path, objects: list[str]) -> None:
    """Writes the stable ABI's runtime, compiled as the first of the target's C++ sources was.

    Only a compile command shows all the options that CMake gathers from a project. Xcode runs the
    compiler without tfop, so there the runtime has tfop's options alone.
    """
    from tfop.library import direct_build, runtime
    from tfop.plan.direct_commands import BuildOptions

    notes = list(filter(Path.is_file, (Path(name + _OPTIONS) for name in objects)))
    options = BuildOptions(stable_abi=True, copts=json.loads(notes[0].read_text()) if notes else [])
    runtime.provide(direct_build.plan_commands(resolved, options), archive)


def _link_and_check(command: list[str], target: TensorFlow, stable_abi: bool) -> None:
    """Links under another name, and gives the library its own only once it is checked.

    Make takes any file of that name for done, even if the build was killed during the check.
    """
    from tfop.check import libraries
    from tfop.library import option_files, runtime

    if "-o" not in command:
        raise TfopError(
            f"{shlex.join(command)} is no link command.",
            "Install tfop again, so that CMake reads the tfop-config.cmake of this release.",
        )
    place = command.index("-o") + 1
    library = Path(command[place])
    name, unchecked = library.name, library.with_name(f"{library.name}.unchecked")
    archives = [one for one in option_files.list_archives(command) if one.name != runtime.ARCHIVE]
    library.unlink(missing_ok=True)
    try:
        with libraries.start_early(target, name, unchecked) as started:
            if code := subprocess.call([*command[:place], str(unchecked), *command[place + 1 :]]):
                sys.exit(code)  # The linker has said why.
            link = libraries.Link(
                name,
                unchecked,
                supplied=[],
                droppable=[(path.name, path) for path in archives],
                kept=[Path(one) for one in option_files.list_named(command) if one.endswith(".o")],
                stable_abi=stable_abi,
            )
            checked = libraries.check_direct_link(target, link, started)
        libraries.conclude_build(checked, target, unchecked, name, "cmake")
        unchecked.replace(library)
    finally:
        unchecked.unlink(missing_ok=True)


def run(arguments: argparse.Namespace) -> None:
    if arguments.step == "plan":
        _plan(arguments)
        return
    facts = json.loads(arguments.stored.read_text())
    target = TensorFlow(**facts["tensorflow"])
    if arguments.step == "compile":
        _compile(arguments.command, facts["tools"], target, facts["stable_abi"])
    elif arguments.step == "runtime":
        resolved = settings.Settings(**facts["settings"])
        _provide_runtime(resolved, arguments.archive, arguments.objects)
    else:
        _link_and_check(arguments.command, target, facts["stable_abi"])
