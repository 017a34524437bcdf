"""The part of the loader that keeps a second copy, or another build, of a library out."""

from __future__ import annotations

import collections
import ctypes
import filecmp
import functools
import inspect
import itertools
import os
import re
import sys
from typing import Any, Callable, Iterator, NoReturn

_RTLD_DI_LINKMAP = 2


def name_exclusively(path: str) -> str:
    """Returns a library's file name, of which a process can hold only one build.

    auditwheel adds a hash to the name of each library that it bundles, so two builds can be loaded
    side by side. That does not help an op_proto_library (NAME_pb.so), because protobuf aborts when
    a second build registers the same messages. So its hash is left out.
    """
    return re.sub(r"_pb-[0-9a-f]{8}\.so$", "_pb.so", os.path.basename(path))


def _list_mapped_files() -> list[str]:
    """Returns the files that this process has in its memory, where the system tells."""
    if not os.path.exists("/proc/self/maps"):
        return []
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return sorted(filter(os.path.isfile, {line.rstrip().split(None, 5)[-1] for line in maps}))


def require_no_other_build(paths: list[str], package: str | None) -> None:
    """Raises ImportError if this process has loaded a different build of one of `paths`."""
    for path, other in itertools.product(paths, _list_mapped_files()):
        name = name_exclusively(path)
        has_same_hash = name != os.path.basename(path) == os.path.basename(other)
        if name_exclusively(other) == name and not has_same_hash and not filecmp.cmp(path, other):
            raise ImportError(
                f"{package} needs {path}, and this process has loaded another build of "
                f"{name}: {other}. A process can hold only one.\n"
                "Build both packages from the same sources with the same options, or put their "
                "ops into one wheel. If the libraries are unrelated, rename one."
            )


def _find_loaded_name(path: str) -> str | None:
    """Returns the name under which this process first opened a file, if it has, on Linux."""
    if sys.platform != "linux":
        return None
    try:
        handle = ctypes.CDLL(path, mode=os.RTLD_NOLOAD)._handle
    except OSError:
        return None
    record = ctypes.POINTER(ctypes.c_char_p)()  # A link_map, whose second field is the name.
    ctypes.CDLL(None).dlinfo(ctypes.c_void_p(handle), _RTLD_DI_LINKMAP, ctypes.byref(record))
    return os.fsdecode(record[1]) if record else None


def _list_ops(module: Any) -> list[str]:
    """Returns the ops in a module of TensorFlow's making, without the `>` of a namespace."""
    return [
        name
        for name, value in vars(module).items()
        if name[0].isupper() and inspect.isfunction(value)
    ]


def _list_op_modules() -> Iterator[tuple[str, Any]]:
    """Yields each op library of this process with its module, whichever loader opened it."""
    for name, module in list(sys.modules.items()):
        if re.fullmatch("[0-9a-f]{32,64}", name):  # TensorFlow names it by a hash of its code.
            path = vars(module).get("_tfop_loaded")
            yield path if isinstance(path, str) else "a library from tf.load_op_library", module


def _explain_second_copy(path: str, first: str, ops: list[str]) -> str:
    return (
        f"{path} registers {', '.join(ops) or 'kernels'}, which this process already has from "
        f"{first}. TensorFlow takes each op only once, and cannot unload it.\n"
        "Load only one of the two. To use the other, restart Python (in a notebook, the kernel)."
    )


def _require_no_copy(path: str, load: Callable[[str], Any]) -> None:
    """Raises ImportError if this process has loaded another file with the same content.

    This is asked before the load, after which the first copy's kernels would each have a twin, and
    TensorFlow would choose neither.
    """
    size = os.path.getsize(path)
    for other in _list_mapped_files():
        if os.path.getsize(other) == size and filecmp.cmp(path, other, shallow=False):
            name = _find_loaded_name(other)
            if name:
                ops = _list_ops(load(name))
                raise ImportError(_explain_second_copy(path, other, ops))


def _require_no_twin_kernels(path: str) -> None:
    """Raises ImportError if a library that gave no op has repeated an earlier library's kernels.

    TensorFlow drops in silence the ops that it already has. Only the kernels show whether this is
    another build of an earlier library, or one that adds kernels to its ops.
    """
    from tensorflow.python.framework import kernels

    owners = {op: first for first, module in _list_op_modules() for op in _list_ops(module)}
    listed = kernels.get_all_registered_kernels().kernel if owners else []
    theirs = [kernel for kernel in listed if kernel.op.replace(">", "") in owners]
    counts = collections.Counter((kernel.op, kernel.SerializeToString()) for kernel in theirs)
    twins = {op for (op, _), count in counts.items() if count > 1}
    with open(path, "rb") as file:
        content = file.read() if twins else b""
    ops = sorted(op for op in twins if op.encode() in content)
    if ops:
        raise ImportError(_explain_second_copy(path, owners[ops[0].replace(">", "")], ops))


def _explain_absent(module: Any, name: str) -> NoReturn:
    """Serves as a module's `__getattr__`, and names the library that has a function which it lacks.

    Nothing shows at the load that only some of a library's ops were dropped.
    """
    message = f"module '{module.__name__}' has no attribute '{name}'"
    for first, other in [] if name.startswith("_") else _list_op_modules():
        if inspect.isfunction(vars(other).get(name)):
            message += (
                f". This process has that op from {first}, and TensorFlow takes it only once."
            )
    raise AttributeError(message)


def open_only_copy(path: str, load: Callable[[str], Any]) -> Any:
    """Returns what `load` gives for a library, unless the process has another copy of it."""
    # TensorFlow knows a library by its name. Under another, such as a link's, it would find no op.
    loaded_name = _find_loaded_name(path)
    if not loaded_name and os.path.isfile(path):
        _require_no_copy(path, load)
    module = load(loaded_name or path)
    if not _list_ops(module) and os.path.isfile(path):
        _require_no_twin_kernels(path)
    module.__getattr__ = functools.partial(_explain_absent, module)
    return module
