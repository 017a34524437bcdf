"""Builds ops for the running TensorFlow and loads them, with a cache."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

from tfop import settings
from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.facts import TensorFlow
from tfop.library import option_files, protos
from tfop.loader import loader, loader_jit
from tfop.toolchain import user_cache
from tfop.util import edition, events, locks, stored_json
from tfop.util.files import hash_path, make_absolute
from tfop.workspace import choices

Paths = Union[Sequence[Union[str, Path]], str, Path]
_HAS_INCLUDE = re.compile(rb'__has_include\s*\(\s*["<]([^">\n\0]+)')
_VARIABLES = ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH"]
_ATTEMPTS = 3  # For sources that change while they are compiled.


@dataclass(frozen=True)
class _Entry:
    """A library in the cache."""

    library: str  # Its digest, which is also its name.
    ops: list[str]
    inputs: dict[str, str]  # The digest of each file that decides it, or "" where there is none.


_lock = threading.Lock()
_modules: dict[str, Any] = {}  # By library.
_served: set[str] = set()  # The ops that those define, or have kernels for.
_protos: set[str] = set()  # The import paths of their .proto files.


def _hash_input(name: str) -> str:
    if os.path.isfile(name):
        return hash_path(Path(name))
    return "folder" if os.path.isdir(name) else ""


def _read_stamp(path: str | Path | None) -> object:
    if not path or not os.path.exists(path):
        return path, None
    status = os.stat(path)
    return path, (status.st_size, status.st_mtime_ns)


def _make_key(
    sources: list[str], options: dict[str, Any], resolved: settings.Settings, tf: Any
) -> str:
    """Hashes all that decides a build but the content of its inputs. It starts no program."""
    programs = [
        *(resolved.compiler or "gcc clang cc").split(),
        *(["nvcc"] if resolved.cuda else []),
    ]
    theirs = Path(tf.sysconfig.get_lib()).glob("libtensorflow_framework*")
    parts = [sources, options, resolved, os.getcwd(), tf.__version__, tf.__git_version__]
    parts += [edition.identify()]
    parts += map(_read_stamp, [*sorted(theirs), *map(shutil.which, programs)])
    parts += map(os.environ.get, _VARIABLES)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _shorten(folder: str, name: str) -> str:
    """Returns the path of `name` in `folder`, up to its first part that does not exist."""
    for part in name.split("/"):
        folder = os.path.join(folder, part)
        if not os.path.exists(folder):
            break
    return folder


def _list_deciding(
    read: list[str], searched: list[str], options: dict[str, Any], theirs: tuple[str, ...]
) -> list[str]:
    """Returns the files that were read, and those that would be read instead if they existed.

    Args:
      read: what the compiler and the linker say that they read.
      searched: the folders where the compiler says that it looks.
      options: those of `load`.
      theirs: the folders of TensorFlow and of tfop's tools, for which the key stands.
    """

    def is_own(path: str) -> bool:
        return not f"{os.path.realpath(path)}/".startswith(theirs)

    files = list(filter(is_own, read))
    own = [name for name in files if not name.startswith("/usr/")]
    names = {name.removeprefix(f"{folder}/") for name in read for folder in searched}
    # Only a header that is asked for and absent leaves no trace in the compiler's list.
    asked = (header for name in own for header in _HAS_INCLUDE.findall(Path(name).read_bytes()))
    names = {name for name in names if not os.path.isabs(name)} | set(map(os.fsdecode, asked))
    folders = {*filter(is_own, searched), *map(os.path.dirname, own)}
    places = {_shorten(folder, name) for folder in folders for name in names}
    files += sorted(filter(is_own, places))

    words = option_files.list_named(options["linkopts"])
    libraries = [path for path in map(Path, read) if path.suffix in (".a", ".so")]
    for folder in [*options["library_dirs"], *filter(os.path.isdir, words)]:
        files += [f"{folder}/{path.stem}{end}" for path in libraries for end in (".a", ".so")]
    return list(dict.fromkeys(files))


def _find_entry(home: Path) -> _Entry | None:
    with contextlib.suppress(OSError, TfopError):  # A damaged entry is built again.
        entry = stored_json.parse(_Entry, (home / user_cache.COMPLETE).read_text(), "", "")
        is_whole = _hash_input(f"{home}/{entry.library}.so") == entry.library
        if is_whole and all(_hash_input(name) == known for name, known in entry.inputs.items()):
            return entry
    return None


def _require_running(target: TensorFlow) -> None:
    running = sys.modules["tensorflow"].sysconfig.get_include()
    if not os.path.samefile(running, target.include_dir):
        raise TfopError(
            f"This process imported the TensorFlow of {running}, but a new {sys.executable} "
            f"finds that of {target.include_dir}.",
            "Choose TensorFlow with PYTHONPATH rather than sys.path, and unset TF_HEADER_DIR.",
        )


def _list_changed(names: list[str], since: int) -> list[str]:
    return [name for name in names if os.path.isfile(name) and os.stat(name).st_ctime_ns > since]


def _build_entry(
    home: Path, sources: list[str], options: dict[str, Any], resolved: settings.Settings
) -> _Entry:
    from tfop.library import direct_build
    from tfop.plan.direct_commands import BuildOptions
    from tfop.workspace import write

    changed: list[str] = []
    for _ in range(_ATTEMPTS):
        start, output = time.time_ns(), home / "ops.so"
        built, commands = direct_build.build(sources, output, resolved, BuildOptions(**options))
        _require_running(built.tensorflow)
        # The key stands for TensorFlow's headers and for the tools that tfop fetched.
        folders = [
            Path(built.tensorflow.include_dir),
            *(path for path in user_cache.list_own_paths() if path != home.parent),
        ]
        theirs = tuple(f"{os.path.realpath(folder)}/" for folder in folders)
        searched = direct_build.list_search_folders(commands)
        names = _list_deciding(built.inputs, searched, options, theirs)
        # An option may also name a file to write, such as a link map, which every build changes.
        named = option_files.list_named([*options["copts"], *options["linkopts"]])
        written = _list_changed([name for name in named if name in changed], start)
        names += [name for name in named if os.path.isfile(name) and name not in written]
        bridges = list(home.glob(loader_jit.name_bridge(built.tensorflow.version)))
        entry = _Entry(
            hash_path(output),
            list(built.ops),
            {name: _hash_input(name) for name in [*names, *map(str, bridges)]},
        )
        changed = _list_changed(names, start)
        if not changed:
            for old in set(home.glob("*.so")) - {output, *bridges}:
                old.unlink()
            output.rename(home / f"{entry.library}.so")
            write.replace_file(home / user_cache.COMPLETE, stored_json.serialize(entry).encode())
            return entry
    raise TfopError(
        f"{changed[0]} changes during every build.", "Load again once nothing writes to it."
    )


def _require_new(entry: _Entry, tf: Any) -> None:
    """Refuses an op that the process has: TensorFlow would run the old kernel, or none."""
    from tensorflow.python.framework import op_def_registry

    # An op of TensorFlow's own may gain kernels, once.
    defined = [op for op in entry.ops if op_def_registry.get(op) and not hasattr(tf.raw_ops, op)]
    if taken := sorted(_served.intersection(entry.ops).union(defined)):
        raise TfopError(
            f"This process has loaded other code for {', '.join(taken)}, and TensorFlow cannot "
            "unload it.",
            "Restart Python (in a notebook, the kernel), or give the op a new name.",
        )


def _list_import_paths(names: list[str], roots: list[str]) -> set[str]:
    return {protos.choose_import_path(name, roots) for name in names if name.endswith(".proto")}


def _require_new_protos(paths: set[str]) -> None:
    """Refuses a second copy of a .proto file's code, with which protobuf would end the process."""
    if taken := sorted(_protos & paths):
        raise TfopError(
            f"This process has loaded another library with {', '.join(taken)}, and protobuf takes "
            "each file only once.",
            "Restart Python (in a notebook, the kernel), and load all ops that use it in one call.",
        )


def _make_list(value: Iterable[Any] | str | Path) -> list[str]:
    return list(map(str, [value] if isinstance(value, (str, Path)) else value))


@translate_os_errors()
def load(
    sources: Paths,
    *,
    stable_abi: bool = False,
    hermetic: bool | None = None,
    cuda: bool | None = None,
    include_dirs: Paths = (),
    defines: Sequence[str] = (),
    library_dirs: Paths = (),
    libraries: Sequence[str] = (),
    copts: Sequence[str] = (),
    linkopts: Sequence[str] = (),
    jit: bool = False,
    jit_constants: Sequence[str] = (),
    jit_bounds: Mapping[str, str] | None = None,
    progress: events.Listener | None = None,
) -> Any:
    """Returns the module of the ops in `sources`. The options are those of `tfop build`."""
    with events.send_to(progress):
        try:
            import tensorflow as tf
        except ModuleNotFoundError as error:
            raise TfopError(
                f"TensorFlow cannot be imported: {error}.", "Install it for this Python."
            ) from None

        names = list(map(make_absolute, _make_list(sources)))
        options: dict[str, Any] = {
            "stable_abi": stable_abi,
            "include_dirs": list(map(make_absolute, _make_list(include_dirs))),
            "library_dirs": list(map(make_absolute, _make_list(library_dirs))),
            "defines": _make_list(defines),
            "libraries": _make_list(libraries),
            "copts": _make_list(copts),
            "linkopts": _make_list(linkopts),
            "jit": jit,
            "jit_constants": _make_list(jit_constants),
            "jit_bounds": jit_bounds or {},
        }
        flags = settings.Settings(sys.executable, hermetic=hermetic, cuda=cuda)
        resolved = choices.resolve_for_library(flags, stable_abi)
        home = user_cache.locate() / user_cache.OPS / _make_key(names, options, resolved, tf)
        home.mkdir(parents=True, exist_ok=True)
        (home.parent / user_cache.COMPLETE).touch()
        with _lock, locks.lock_folder(home):
            entry = _find_entry(home) or _build_entry(home, names, options, resolved)
            if entry.library not in _modules:
                paths = _list_import_paths(names, options["include_dirs"])
                _require_new(entry, tf)
                _require_new_protos(paths)
                _modules[entry.library] = loader.open_library(f"{home}/{entry.library}.so")
                _served.update(entry.ops)
                _protos.update(paths)
            return _modules[entry.library]


@translate_os_errors()
def load_inline(source: str, **options: Any) -> Any:
    """Returns the module of the ops in a text of C++. The options are those of `load`."""
    if not isinstance(source, str) or ("REGISTER_" not in source and "#" not in source):
        raise InputError("load_inline takes C++ source text.", "For files, call tfop.load.")
    from tfop.workspace import write

    data = source.encode(errors="surrogateescape")
    path = (
        user_cache.locate() / user_cache.OPS / hashlib.sha256(data).hexdigest()[:24] / "inline.cc"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with locks.lock_folder(path.parent):
        write.replace_file(path, data)
    return load(path, **options)


def load_op_library(path: str | Path) -> Any:
    """Does what `tf.load_op_library` does, and completes a stable or a bridged library."""
    return loader.open_library(make_absolute(path))
