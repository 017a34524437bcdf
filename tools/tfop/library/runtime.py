"""Compiles the stable ABI's runtime for builds without Bazel, and keeps it in the store.

There is one archive for each compiler, TensorFlow and set of the options that matter to it.
"""

from __future__ import annotations

import dataclasses
import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfop.cc_wrapper import depfile
from tfop.cc_wrapper.store import Store
from tfop.errors import TfopError
from tfop.library import compile_failure, parallel
from tfop.plan import compile_flags, runtime_options
from tfop.plan.direct_commands import Commands
from tfop.probe import cores
from tfop.toolchain import user_cache
from tfop.util import events, locks, process, resources
from tfop.workspace import write

ARCHIVE = "libtfop_runtime.a"
_SOURCES = resources.BAZEL_FILES / "runtime"
_NO_ARCHIVER = "Install binutils, which has `ar`, or build with --hermetic."


def _narrow(commands: Commands) -> Commands:
    """Returns the commands with only those of the user's options that concern the runtime."""
    defines = [f"-D{name}" for name in commands.options.defines]
    copts = [*runtime_options.select([*defines, *commands.options.copts]), *runtime_options.OWN]
    options = dataclasses.replace(commands.options, copts=copts)
    return dataclasses.replace(commands, options=options)


def identify(commands: Commands) -> str:
    """Returns a digest of all that decides the archive. The options name the headers by theirs."""
    machine, options = commands.machine, _narrow(commands).list_shared_options("c++")
    texts = [(path.name, path.read_bytes()) for path in sorted(_SOURCES.glob("[!.]*"))]
    key = [texts, machine.compiler, machine.tensorflow.fingerprint, options]
    return hashlib.sha256(repr(key).encode()).hexdigest()[:16]


def _list_compiles(commands: Commands, folder: Path) -> list[list[str]]:
    """Returns a command for each source. The largest come first, since they take longest."""
    more = compile_flags.list_noting_flags(commands.headers_home)
    more += [f"-ffile-prefix-map={_SOURCES}=tfop/runtime"]  # Wherever tfop is installed.
    sources = sorted(_SOURCES.glob("[!.]*.cc"), key=lambda path: -path.stat().st_size)
    arguments = _narrow(commands).list_wrapper_arguments
    return [
        parallel.wrap(arguments("c++", str(path), f"{folder}/{path.stem}.o", more))
        for path in sources
    ]


def _archive(commands: Commands, folder: Path) -> bytes:
    command = commands.archive(sorted(map(str, folder.glob("*.o"))), str(folder / ARCHIVE))
    result = process.run(command, fix=_NO_ARCHIVER)
    if result.code:
        raise TfopError(f"{command[0]} cannot archive.{result.format_tail()}", _NO_ARCHIVER)
    return (folder / ARCHIVE).read_bytes()


def compile_beside(
    commands: Commands, others: Sequence[list[str]], jobs: int, output: Path
) -> tuple[list[str], TfopError | None]:
    """Runs the commands `others`, and meanwhile compiles the runtime unless the cache has it.

    It copies the archive to `output`, where no other build can remove it. It returns what the
    others printed, and why the runtime does not compile. An option that breaks the runtime
    usually breaks the user's source too, which is the better place to report it.
    """
    store = Store(user_cache.open_compiled(), identify(commands))
    key = [ARCHIVE, *_narrow(commands).options.copts]
    if store.copy(key, output):
        return parallel.run_all(others, jobs), None
    # Of two builds at once, the second waits here, and then finds the archive.
    with locks.lock_folder(Path(commands.headers_home)), tempfile.TemporaryDirectory() as scratch:
        if not store.copy(key, output):
            # A step would be printed among the flags that `tfop flags` writes.
            events.report("log", "Compiling the stable ABI's runtime, once for these options")
            compiles = _list_compiles(commands, Path(scratch))
            printed = parallel.run_all([*compiles, *others], jobs)
            outcomes = map(parallel.read_outcome, printed[: len(compiles)])
            if failed := [outcome for outcome in outcomes if outcome.code]:
                what, target = "tfop's runtime does not compile.", commands.machine.tensorflow
                return printed[len(compiles) :], compile_failure.make_error(target, what, failed)
            output.write_bytes(_archive(commands, Path(scratch)))
            read = [name for rule in Path(scratch).glob("*.d") for name in depfile.read(str(rule))]
            store.keep(key, output, read)
            return printed[len(compiles) :], None
    return parallel.run_all(others, jobs), None


def provide(commands: Commands, output: Path) -> None:
    """Writes the archive to `output`, for another tool's link."""
    with tempfile.TemporaryDirectory() as scratch:
        if error := compile_beside(commands, [], cores.count_cores(), Path(scratch, ARCHIVE))[1]:
            raise error
        write.replace_file(output, Path(scratch, ARCHIVE).read_bytes())
