"""Keeps the precompiled headers of builds without Bazel in tfop's cache.

clang makes them in about the time that it then saves on one source, so its first build does that.
gcc takes three times as long, which a single build would never repay, so it waits for a second
build with the same options. cc_wrapper/pch.py checks that a header fits a source.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

from tfop.cc_wrapper import pch
from tfop.library import parallel
from tfop.plan.direct_commands import Commands
from tfop.toolchain import user_cache
from tfop.util import edition, events, locks, resources

_SOURCES = resources.BAZEL_FILES / "local_config_tf/precompiled"
_LINKS = ["op.pch", "op_kernel.pch"]  # Smallest first.
_DESCRIPTIONS = ["op.description", "op_kernel.description"]
KEPT = 4  # The most recently used sets of options. With gcc, each takes about 400 MB.


def _make(commands: Commands, home: Path, jobs: int) -> bool:
    """Makes the headers where they will stay, since clang's name each other by their paths."""

    def plan(name: str, *options: str) -> list[str]:
        source = (_SOURCES / name).with_suffix(".cc")
        arguments = commands.list_wrapper_arguments("c++", str(source), str(home / name), options)
        return parallel.wrap(arguments)

    small, large = _LINKS
    descriptions = [plan(name, pch.DESCRIBE) for name in _DESCRIPTIONS]
    rounds = [[plan(large, pch.MAKE), plan(small, pch.MAKE), *descriptions]]
    if commands.machine.compiler.family == "clang":  # It adds the large one to the small one.
        chained = plan(large, pch.MAKE, f"{pch.USE}{home / small}")
        rounds = [[plan(small, pch.MAKE), *descriptions], [chained]]
    return not any(
        parallel.read_outcome(output).code
        for commands_at_once in rounds
        for output in parallel.run_all(commands_at_once, jobs)
    )


def prepare(commands: Commands, jobs: int) -> list[str]:
    """Makes the headers if it is time for that. Returns the options that offer them to a source."""
    machine, options = commands.machine, commands.list_shared_options("c++")
    key = [edition.identify(), _SOURCES, machine.compiler, machine.tensorflow.fingerprint, options]
    folder = user_cache.locate() / user_cache.PRECOMPILED
    home = folder / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    # A file that the user forces in may change. The wrapper's option separates paths with commas.
    is_off = any(word.startswith((pch.OFF, "-include", "-imacros")) for word in options)
    if is_off or not machine.tensorflow.build_system.precompiles or "," in str(home):
        return []
    is_first_build = not home.exists()
    home.mkdir(parents=True, exist_ok=True)
    (folder / user_cache.COMPLETE).touch()
    if is_first_build and machine.compiler.family == "gcc":
        return []
    parts = [home / name for name in _LINKS + _DESCRIPTIONS]
    with locks.lock_folder(home):
        home.touch()
        if not all(path.is_file() for path in [*parts, home / user_cache.COMPLETE]):
            events.report("step", "Precompiling TensorFlow's headers, for faster rebuilds")
            (home / user_cache.COMPLETE).unlink(missing_ok=True)
            if not _make(commands, home, jobs):
                return []
            (home / user_cache.COMPLETE).touch()
            user_cache.remove_least_used(folder, KEPT)
    return [pch.USE + ",".join(map(str, parts))]
