"""Load-tests op libraries: loads them into the target's TensorFlow, in a fresh process."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfop.errors import TfopError
from tfop.facts import Failure, Function, Kernel, Loaded, LoadTest, TensorFlow
from tfop.in_target import run_load_test
from tfop.loader import loader, loader_jit
from tfop.probe import python, standby
from tfop.util import process

LIMIT = 30  # Seconds for one library to load. Most take a hundredth of one.
# Besides its main libraries, `import tensorflow` loads this one, which registers an op.
_MICROFRONTEND = "lite/experimental/microfrontend/python/ops/_audio_microfrontend_op.so"
_DUPLICATE_OP = re.compile(r"(?:ALREADY_EXISTS|Already exists): Op with name [\w>]+")


class Packages(NamedTuple):
    """A wheel that is installed in an environment of its own, where the load test then runs."""

    root: str  # The folder that holds the wheel's files.
    python: str  # The environment's interpreter.
    variables: Mapping[str, str]  # They take the place of this process's.
    request: dict[str, Any]  # The arguments for in_target/import_wheel.py.
    explain_no_start: Callable[[process.Result], TfopError]  # If TensorFlow fails there.


def _describe_crash(name: str, code: int, output: str) -> Failure:
    """Describes how the process crashed or hung while it loaded or imported `name`."""
    if code == -signal.SIGALRM:
        return Failure(name, "hung", f"No answer within {process.choose_timeout(LIMIT):g} seconds.")
    # A stack trace and TensorFlow's chatter would push the cause out of sight.
    noise = re.compile(r"\s*@|\*\*\* |WARNING: All log|\s*$")
    lines = [line.strip() for line in output.splitlines() if not noise.match(line)]
    end = f"Killed by a signal: {signal.strsignal(-code)}." if code < 0 else f"Exit code {code}."
    return Failure(name, "died", "\n".join([*lines[-6:], end]))


def _read_late_fault(result: process.Result, kind: str) -> str:
    """Returns what happened if the process failed after an event of this kind, or else nothing."""
    last_event = result.output.rpartition(run_load_test.MARKER)[2]
    event, end = json.JSONDecoder().raw_decode(last_event)
    if event["kind"] != kind or (kind == "ending" and not result.code):
        return ""
    missing_op = re.search(r"Op type not registered '[\w>]+'", last_event)
    return (
        missing_op[0] if missing_op else _describe_crash("", result.code, last_event[end:]).message
    )


def _parse_events(result: process.Result) -> LoadTest | None:
    """Turns the events that run_load_test.py printed into the test's outcome.

    Returns None if TensorFlow itself did not start, or if only a test that imports it can tell.
    """
    libraries, unimportable = [], []
    pieces = result.output.split(run_load_test.MARKER)[1:]
    if not pieces:
        return None
    for piece in pieces:
        event, end = json.JSONDecoder().raw_decode(piece)
        kind = event.pop("kind")
        if kind == "loaded":
            duplicate = _DUPLICATE_OP.search(event.pop("plain_output"))
            taken = [f"Op with name {op}" for op in event.pop("taken")]
            dropped = duplicate[0] if duplicate else next(iter(taken), "")
            event["kernels"] = [Kernel(**fields) for fields in event["kernels"]]
            event["functions"] = [Function(**fields) for fields in event["functions"]]
            if event["bridging"]:
                event["bridging"] = loader_jit.Bridging(*event["bridging"])
            libraries.append(Loaded(**event, dropped=dropped))
        elif kind == "unsure":
            return None
        elif kind == "unimportable":
            unimportable.append(Failure(**event))
        elif kind == "refused":
            return LoadTest(libraries, Failure(**event), [], {}, [])
        elif kind == "done":
            event["xla_fault"] = _read_late_fault(result, "compiling")
            event["exit_fault"] = _read_late_fault(result, "ending")
            return LoadTest(libraries, None, unimportable, **event)
    # The process ended early, so the last event says what it was doing.
    failure = _describe_crash(event["name"], result.code, piece[end:])
    if kind == "wrapping":
        return LoadTest(libraries, dataclasses.replace(failure, ending="unwrapped"), [], {}, [])
    if kind in ("loading", "loaded"):
        return LoadTest(libraries, failure, [], {}, [])
    return LoadTest(libraries, None, [*unimportable, failure], {}, [])


def _list_native_libraries(target: TensorFlow) -> list[str]:
    """Returns the shared libraries that `import tensorflow` would load."""
    paths = [target.framework, target.cc_library, target.pywrap_library]
    if target.pywrap_library:
        paths.append(str(Path(target.pywrap_library).parents[1] / _MICROFRONTEND))
    return [path for path in paths if path and os.path.exists(path)]


def describe_launch(
    target: TensorFlow,
    *,
    quick: bool,
    lists: bool = False,
    folders: Sequence[Path] = (),
    variables: Mapping[str, str] = os.environ,
) -> standby.Launch:
    """Returns how the process of a test starts. `start` explains the arguments."""
    chosen = {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_FORCE_GPU_ALLOW_GROWTH": "true", **variables}
    chosen[loader.CPU_OVERRIDE] = "1"  # A wheel may be for newer CPUs than this one.
    for name, added in (("LD_LIBRARY_PATH", folders), ("PYTHONPATH", [target.python_path])):
        if entries := [str(entry) for entry in (*added, chosen.get(name)) if entry]:
            chosen[name] = os.pathsep.join(entries)
    quick = quick and target.operating_system.links != "nothing"
    return standby.Launch(
        python=target.python,
        variables=chosen,
        native=_list_native_libraries(target) if quick else [],
        folder=target.package_folder,
        lists=lists and quick,
        timeout=600 + 2 * process.choose_timeout(LIMIT),
    )


@contextlib.contextmanager
def start(
    target: TensorFlow,
    libraries: Mapping[str, Path],
    *,
    quick: bool = False,
    lists: bool = False,
    folders: Sequence[Path] = (),
    packages: Packages | None = None,
    xla: bool = False,
    bridge: Path | None = None,
    ready: standby.Standby | None = None,
) -> Iterator[Callable[[], LoadTest]]:
    """Starts TensorFlow. Yields a function that loads `libraries` in turn, and imports `packages`.

    The libraries need not exist until that function is called.

    Args:
        target: The TensorFlow to load them into.
        libraries: Their paths, by the names that messages should use.
        quick: Whether to try TensorFlow's C API first, and import it only if that cannot tell.
        lists: Whether a quick test lists the ops and kernels. Other tests always do.
        folders: Where the libraries find the other libraries that they need.
        packages: The Python modules to import afterwards.
        xla: Whether to check that the XLA kernels match their ops.
        bridge: The XLA bridge, if it does not lie beside the libraries.
        ready: A standby to ask first. No process starts then until it has declined.
    """
    if packages:
        target = dataclasses.replace(target, python=packages.python, python_path="")
    variables = packages.variables if packages else os.environ
    launch = describe_launch(target, quick=quick, lists=lists, folders=folders, variables=variables)
    paths = {name: str(path.absolute()) for name, path in libraries.items()}
    work = {
        "libraries": paths,
        "packages": packages.request if packages else None,
        "xla": xla,
        "bridge": {
            "version": target.version,
            "folder": str(bridge.absolute().parent) if bridge else "",
        },
        "limit": process.choose_timeout(LIMIT),
    }
    # ld.so remembers which folders it found, and TensorFlow itself may take a library from one.
    # So a test that has such folders needs a process that starts after they were filled.
    ready = None if folders else ready

    def run_alone(launch: standby.Launch, **changes: object) -> process.Result:
        with standby.start(launch) as do:
            return do({**work, **changes})

    def read_outcome(result: process.Result) -> LoadTest | None:
        output = result.output
        for name, path in paths.items():  # Messages name a library as the user knows it.
            output = output.replace(path, json.dumps(name)[1:-1])
        return _parse_events(result._replace(output=output))

    def finish(result: process.Result) -> LoadTest:
        outcome, importing = read_outcome(result), launch._replace(native=[])
        # TensorFlow is only half set up in a quick test, so an import confirms a bad end.
        if launch.native and (not outcome or outcome.exit_fault):
            result = run_alone(importing)
            outcome = read_outcome(result)
        if not outcome and packages:
            raise packages.explain_no_start(result)
        if not outcome:
            cause = f"TensorFlow {target.version} does not start (exit code {result.code})."
            error = TfopError(cause + result.format_tail(), launch.fix)
            if target.platform:  # tfop installed that one, and each trial would take minutes.
                raise error
            raise python.explain_failure(error, target.python, launch.variables)
        # The libraries are not to blame if this TensorFlow ends badly without them too.
        if outcome.exit_fault and run_alone(importing, libraries={}, packages=None).code:
            return dataclasses.replace(outcome, exit_fault="")
        return outcome

    def ask(ready: standby.Standby) -> process.Result:
        result = ready(launch, work)
        if not result:
            return run_alone(launch)
        outcome = read_outcome(result)
        # The standby's ld.so still ignores a folder that was absent when it first looked there.
        # So only a new process may say that a library cannot be opened.
        if outcome and outcome.is_refused:
            return run_alone(launch)
        return result

    if ready:
        yield lambda: finish(ask(ready))
    else:
        with standby.start(launch) as do:
            yield lambda: finish(do(work))
