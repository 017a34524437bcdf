"""The part of the loader that lets the ops of a library with `jit = True` run under XLA.

That takes the bridge, a small library for one release of TensorFlow, which lies beside the op
library. Without one the ops work as before, and a compiled function gets an error that says why.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import re
import sys
from typing import NamedTuple

SETTINGS = "tfop_jit_settings_1"  # The export by which a library asks for the bridge.
SINCE = (2, 13)
OLD_RELEASE = "the bridge needs TensorFlow {}.{} or newer".format(*SINCE)
# That of a kernel which only says why XLA cannot run its op. The bridge's own such kernels have the
# same, in jit/xla_kernel.cc. This part needs it just when there is no bridge to ask.
REFUSED_PRIORITY = -2
_BRIDGE = re.compile(r"_tfop_jit_tf(.+)\.so")
_INVALID_ARGUMENT, _UNIMPLEMENTED = 3, 12  # Two of TensorFlow's error codes.


class Bridging(NamedTuple):
    """What became of a library's wish for the bridge."""

    refusals: dict[str, str]  # For each op: why it is not bridged, or nothing if it is.
    fault: str = ""  # If none is bridged: "missing", "unusable" or "settings".
    cause: str = ""  # That fault in words.


def _name_release(version: str) -> str:
    """Returns what a bridge must share with TensorFlow: the release, and a nightly's date."""
    return ".".join(re.findall(r"\d+", version)[:2] + re.findall(r"dev\d+", version))


def name_bridge(version: str) -> str:
    return f"_tfop_jit_tf{_name_release(version)}.so"


def is_bridge(file_name: str) -> bool:
    return bool(_BRIDGE.fullmatch(file_name))


def _wants_bridge(path: str) -> bool:
    """Returns whether a loaded library has the export itself, and not through one that it links."""
    if not hasattr(ctypes.CDLL(path), SETTINGS):
        return False
    with open(path, "rb") as file:
        return SETTINGS.encode() in file.read()


def _open_bridge(path: str) -> ctypes.CDLL:
    """Opens a bridge. All copies of it share the first one, and so one pool of threads."""
    with open(path, "rb") as file:
        digest = hashlib.sha256(file.read()).digest()
    opened: dict[bytes, ctypes.CDLL] = vars(sys).setdefault("_tfop_jit_bridges", {})
    if digest not in opened:
        opened[digest] = ctypes.CDLL(path)
    return opened[digest]


def explain_missing(path: str, folder: str, version: str) -> str:
    """Returns why `folder` has no bridge by which the library runs on this TensorFlow."""
    release = _name_release(version)
    if tuple(map(int, release.split(".")[:2])) < SINCE:
        return f"{OLD_RELEASE}, and this is {version}"
    matches = filter(None, map(_BRIDGE.fullmatch, sorted(os.listdir(folder))))
    others = ", ".join(match[1] for match in matches)
    if others:
        return (
            f"{os.path.basename(path)} comes with a bridge only for TensorFlow {others}, and this "
            f"is {version}. Install one of those, or build the library for this release too"
        )
    return (
        f"{os.path.basename(path)} lacks its bridge, {name_bridge(version)}, which must lie beside "
        "it. Its build either wrote that file, or said why it could not"
    )


def connect(path: str, version: str, folder: str = "") -> Bridging | None:
    """Bridges the ops of a library that TensorFlow has loaded, if the library asks for that.

    Args:
        path: The library, spelt as TensorFlow got it.
        version: TensorFlow's.
        folder: Where the bridge lies, if not beside the library.
    """
    if not _wants_bridge(path):
        return None
    folder = folder or os.path.dirname(os.path.abspath(path))
    bridge = os.path.join(folder, name_bridge(version))
    if not os.path.exists(bridge):
        return Bridging({}, "missing", explain_missing(path, folder, version))
    try:
        add_ops = _open_bridge(bridge).tfop_jit_bridge_1
    except OSError as error:
        detail = str(error).replace(f"{bridge}: ", "")
        cause = f"this build of TensorFlow {version} lacks what the bridge needs ({detail})"
        return Bridging({}, "unusable", cause)
    answer = ctypes.c_char_p()
    code = add_ops(os.fsencode(path), ctypes.byref(answer))
    text = (answer.value or b"").decode(errors="replace")
    if code:
        return Bridging({}, "settings" if code == _INVALID_ARGUMENT else "unusable", text)
    rows = (line.partition("\t") for line in text.splitlines())
    return Bridging({op: reason for op, _, reason in rows})


def _list_ops(path: str) -> list[str]:
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework.load_library import py_tf

    listing = py_tf.TF_GetOpList(py_tf.TF_LoadLibrary(path))
    return [op.name for op in op_def_pb2.OpList.FromString(listing).op]


def _register_refusal(api: ctypes.CDLL, op: str, cause: str) -> None:
    """Gives an op a kernel for XLA whose constructor fails, through the C API of any release.

    With the code UNIMPLEMENTED, auto-clustering runs the ops without XLA.
    """
    pointer = ctypes.c_void_p
    api.TF_NewStatus.restype = api.TF_NewKernelBuilder.restype = pointer
    status = pointer(api.TF_NewStatus())

    def construct(construction: int) -> None:
        api.TF_OpKernelConstruction_Failure(pointer(construction), status)

    callback = ctypes.CFUNCTYPE(pointer, pointer)(construct)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))  # TensorFlow may call it at any time.
    builder = pointer(api.TF_NewKernelBuilder(op.encode(), b"XLA_CPU_JIT", callback, None, None))
    api.TF_KernelBuilder_Priority(builder, REFUSED_PRIORITY)
    api.TF_RegisterKernelBuilder(b"NoBridge", builder, status)
    message = f"{op} cannot run under jit_compile=True: {cause.rstrip('.')}."
    api.TF_SetStatus(status, _UNIMPLEMENTED, message.encode(errors="replace"))


def complete(path: str) -> Bridging | None:
    """Does what `connect` does in an imported TensorFlow, and has XLA repeat any fault."""
    import tensorflow as tf

    bridging, api = connect(path, tf.__version__), ctypes.CDLL(path)
    # The releases that lack this function lack jit_compile too.
    if bridging and bridging.fault and hasattr(api, "TF_KernelBuilder_Priority"):
        for op in _list_ops(path):
            _register_refusal(api, op, bridging.cause)
    return bridging
