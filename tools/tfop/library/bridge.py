"""Compiles the XLA bridge for builds without Bazel, and keeps it in the store."""

from __future__ import annotations

import dataclasses
import hashlib
import tempfile
from pathlib import Path

from tfop.cc_wrapper import depfile, messages
from tfop.cc_wrapper.store import Store
from tfop.errors import CompileError
from tfop.library import parallel
from tfop.loader import loader_jit
from tfop.plan import compile_flags
from tfop.plan.direct_commands import Commands
from tfop.toolchain import user_cache
from tfop.util import events, locks, process, resources

_SOURCES = resources.BAZEL_FILES / "jit"


def _identify(commands: Commands) -> str:
    """Returns a digest of all that decides the bridge. The options name the headers by theirs."""
    machine, options = commands.machine, commands.list_shared_options("c++")
    texts = [(path.name, path.read_bytes()) for path in sorted(_SOURCES.glob("[!.]*"))]
    key = [texts, machine.compiler, machine.tensorflow.fingerprint, options]
    return hashlib.sha256(repr(key).encode()).hexdigest()[:16]


def _refuse(output: str) -> CompileError:
    cause, fix = messages.BRIDGE_FAILURE
    return CompileError(f"{messages.shorten(output).rstrip()}\n{cause}", fix)


def _build(commands: Commands, stubs: list[str], output: Path) -> list[str]:
    """Compiles and links the bridge, and returns the files that the compiler read."""
    with tempfile.TemporaryDirectory() as scratch:
        compiled = f"{scratch}/bridge.o"
        more = [f"-ffile-prefix-map={_SOURCES}=tfop/jit"]  # Wherever tfop is installed.
        more += compile_flags.BRIDGE_FLAGS
        source = str(_SOURCES / "bridge.cc")
        step = parallel.wrap(commands.list_wrapper_arguments("c++", source, compiled, more))
        outcome = parallel.read_outcome(parallel.run_all([step], 1)[0])
        if outcome.code:
            raise _refuse(outcome.output)
        linking = dataclasses.replace(commands.options, linkopts=[stubs[1], "-ldl"])
        link = dataclasses.replace(commands, options=linking).link
        result = process.run(link([compiled], [], stubs[0], str(output)), fix="Try again.")
        if result.code:
            raise _refuse(result.output)
        return depfile.read(f"{compiled}.d")


def provide(commands: Commands, stubs: list[str], folder: Path) -> Path:
    """Writes the bridge into `folder`, and returns its path.

    Args:
      commands: those of an ordinary library with no options of the user's.
      stubs: the empty libraries that stand for TensorFlow's framework and for libtensorflow_cc.
      folder: where the op library lies.
    """
    output = folder / loader_jit.name_bridge(commands.machine.tensorflow.version)
    store, key = Store(user_cache.open_compiled(), _identify(commands)), [output.name]
    if not store.copy(key, output):
        # Of two builds at once, the second waits here, and then finds the bridge.
        with locks.lock_folder(Path(stubs[1]).parent):
            if not store.copy(key, output):
                events.report("log", "Compiling the XLA bridge, once for this TensorFlow")
                store.keep(key, output, _build(commands, stubs, output))
    return output
