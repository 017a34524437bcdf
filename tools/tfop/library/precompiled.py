"""Gives a build without Bazel its precompiled headers, from the store that Bazel's actions use too.

With a compiler whose headers do not pay at once, the first build with a set of options reads them
as text. plan/precompiled_chain.py lists them, and cc_wrapper/pch.py checks that one fits a source.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfop.cc_wrapper import depfile, pch
from tfop.cc_wrapper.store import Store
from tfop.library import parallel
from tfop.plan import precompiled_chain
from tfop.plan.direct_commands import Commands
from tfop.plan.precompiled_chain import Link
from tfop.toolchain import user_cache
from tfop.util import events, resources

_SOURCES = resources.BAZEL_FILES / "local_config_tf/precompiled"


class _Chain:
    """The links for one set of options. They are used where they lie in the store."""

    def __init__(self, commands: Commands, folder: Path, at_once: bool = True) -> None:
        machine = commands.machine
        self._commands, self._flags = commands, precompiled_chain.list_making_flags(at_once)
        self._store = Store(folder, repr([machine.compiler, machine.tensorflow.fingerprint]))
        self._links = precompiled_chain.list_links(machine.tensorflow, machine.compiler)
        self._made: dict[str, Path] = {}

    def _list_using_flags(self, names: Sequence[str]) -> list[str]:
        return [pch.USE + ",".join(str(self._made[name]) for name in names)] if names else []

    def _list_arguments(self, link: Link, output: str = "") -> list[str]:
        options = [*self._flags, *self._list_using_flags(link.below)]
        source = f"{_SOURCES}/{link.name}.cc"
        return self._commands.list_wrapper_arguments("c++", source, output, options)

    def find_missing(self) -> list[Link]:
        """Takes what the store has, and returns the missing links that can be made now."""
        missing = []
        for link in self._links:
            if link.name in self._made or any(name not in self._made for name in link.below):
                continue
            if entry := self._store.find(self._list_arguments(link)):
                self._made[link.name] = entry.path
            else:
                missing.append(link)
        return missing

    def note_build(self) -> bool:
        """Returns whether an earlier build had these options."""
        mark = ["built", *self._commands.list_shared_options("c++")]
        is_known = bool(self._store.find(mark))
        self._store.keep(mark, os.devnull, [])
        return is_known

    def make(self, links: list[Link], jobs: int) -> bool:
        """Makes links side by side, and returns whether all of them compile and can be stored."""
        with tempfile.TemporaryDirectory() as scratch:
            outputs = [f"{scratch}/{link.name}" for link in links]
            steps = [parallel.wrap(self._list_arguments(*pair)) for pair in zip(links, outputs)]
            for link, output, printed in zip(links, outputs, parallel.run_all(steps, jobs)):
                if parallel.read_outcome(printed).code or not os.path.getsize(output):
                    continue
                read = depfile.read(f"{output}.d")
                if kept := self._store.keep(self._list_arguments(link), output, read):
                    self._made[link.name] = kept
        return all(link.name in self._made for link in links)

    def list_options(self) -> list[str]:
        names = [link.name for link in self._links if link.name in self._made]
        return self._list_using_flags(names)


def prepare(commands: Commands, jobs: int) -> list[str]:
    """Makes the headers if it is time for that. Returns the options that offer them to a source."""
    options, folder = commands.list_shared_options("c++"), user_cache.open_compiled()
    # A file that the user forces in would be read twice. The wrapper separates paths with commas.
    is_off = any(word.startswith((pch.OFF, "-include", "-imacros")) for word in options)
    if is_off or "," in str(folder):
        return []
    chain = _Chain(commands, folder)
    missing = chain.find_missing() if folder.is_dir() else []
    if not (missing and os.access(folder, os.W_OK)):
        return chain.list_options()
    if precompiled_chain.pays_at_once(commands.machine.compiler) or chain.note_build():
        events.report("step", "Precompiling TensorFlow's headers, for faster rebuilds")
    else:
        chain = _Chain(commands, folder, at_once=False)
    while missing := chain.find_missing():
        if not chain.make(missing, jobs):
            break
    return chain.list_options()
