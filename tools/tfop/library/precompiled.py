"""Gives a build without Bazel its precompiled headers, from the store that Bazel's actions use too.

clang makes them in about the time that it then saves on one source, so its first build does that.
gcc takes three times as long, which a single build would never repay, so its first build with a
set of options reads them as text. cc_wrapper/pch.py checks that a header fits a source.
"""

from __future__ import annotations

import itertools
import os
import tempfile
from pathlib import Path

from tfop.cc_wrapper import depfile, pch
from tfop.cc_wrapper.store import Store
from tfop.library import parallel
from tfop.plan.direct_commands import Commands
from tfop.toolchain import user_cache
from tfop.util import events, resources

_SOURCES = resources.BAZEL_FILES / "local_config_tf/precompiled"


class _Chain:
    """The links for one set of options. They are used where they lie in the store."""

    def __init__(self, commands: Commands, folder: Path, *more: str) -> None:
        machine = commands.machine
        self._commands, self._more = commands, more
        self._store = Store(folder, repr([machine.compiler, machine.tensorflow.fingerprint]))
        self._stacks = pch.STACKS[machine.compiler.family]
        self.links: dict[str, Path] = {}

    def _list_arguments(self, name: str, output: str = "") -> list[str]:
        stack = next(stack for stack in self._stacks if name in stack)
        below = ",".join(str(self.links[link]) for link in stack[: stack.index(name)])
        options = [pch.MAKE, *self._more, *([pch.USE + below] if below else [])]
        return self._commands.list_wrapper_arguments(
            "c++", f"{_SOURCES}/{name}.cc", output, options
        )

    def find_missing(self) -> list[str]:
        """Takes what the store has, and returns the lowest missing link of each stack."""
        missing = []
        for stack in self._stacks:
            for name in itertools.filterfalse(self.links.__contains__, stack):
                if not (entry := self._store.find(self._list_arguments(name))):
                    missing.append(name)
                    break
                self.links[name] = entry.path
        return missing

    def note_build(self) -> bool:
        """Returns whether an earlier build had these options."""
        mark = ["built", *self._commands.list_shared_options("c++")]
        is_known = bool(self._store.find(mark))
        self._store.keep(mark, os.devnull, [])
        return is_known

    def make(self, names: list[str], jobs: int) -> bool:
        """Makes links side by side, and returns whether all of them compile and can be stored."""
        with tempfile.TemporaryDirectory() as scratch:
            outputs = {name: f"{scratch}/{name}" for name in names}
            steps = [parallel.wrap(self._list_arguments(*pair)) for pair in outputs.items()]
            for name, printed in zip(names, parallel.run_all(steps, jobs)):
                if parallel.read_outcome(printed).code or not os.path.getsize(outputs[name]):
                    continue
                read = depfile.read(f"{outputs[name]}.d")
                if kept := self._store.keep(self._list_arguments(name), outputs[name], read):
                    self.links[name] = kept
        return all(name in self.links for name in names)

    def list_options(self) -> list[str]:
        names = [name for stack in self._stacks for name in stack if name in self.links]
        return [pch.USE + ",".join(str(self.links[name]) for name in names)] if names else []


def prepare(commands: Commands, jobs: int) -> list[str]:
    """Makes the headers if it is time for that. Returns the options that offer them to a source."""
    machine, options = commands.machine, commands.list_shared_options("c++")
    folder = user_cache.open_compiled()
    # A file that the user forces in would be read twice. The wrapper separates paths with commas.
    is_off = any(word.startswith((pch.OFF, "-include", "-imacros")) for word in options)
    if is_off or not machine.tensorflow.build_system.precompiles or "," in str(folder):
        return []
    chain = _Chain(commands, folder)
    missing = chain.find_missing() if folder.is_dir() else []
    if not (missing and os.access(folder, os.W_OK)):
        return chain.list_options()
    if machine.compiler.family == "clang" or chain.note_build():
        events.report("step", "Precompiling TensorFlow's headers, for faster rebuilds")
    else:
        chain = _Chain(commands, folder, pch.LATER)
    while (missing := chain.find_missing()) and chain.make(missing, jobs):
        pass
    return chain.list_options()
