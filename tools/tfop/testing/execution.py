"""What a child of the worker does: it runs traced functions, shape functions and SavedModels."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import function_pb2, node_def_pb2
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import kernels

from .arrays import Array, convert_to_array

_M_PERTURB = -6  # The option of glibc's mallopt that fills new memory.
_MARGIN = 4096  # The bytes before and after each input.
_ALIGNMENT = 64  # TensorFlow copies a buffer that is less aligned.


class Program(NamedTuple):
    """A traced function, as another process can run it."""

    library: bytes  # A FunctionDefLibrary, whose last function is the one to call.
    captures: list[Any]  # Its further arguments: an array, or the index of an owner in `state`.
    state: str  # A SavedModel whose `owners` are the variables and tables that it uses.


class Result(NamedTuple):
    outputs: list[Array]
    changed_inputs: list[int]


def start(uses_gpu: bool) -> None:
    """Prepares a fresh child, before TensorFlow looks at the machine."""
    if not uses_gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # Or a GPU would round float32 to ten bits.
    tf.compat.v1.enable_eager_execution()
    config = tf.compat.v1.ConfigProto()
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    context._set_context(context.Context(config=config))  # Now only Grappler changes a graph.


def add_op(node: bytes, inputs: list[tuple[int, Any, Array]]) -> None:
    """Runs an op's shape function, on inputs of which it knows the type, shape and maybe value."""
    definition = node_def_pb2.NodeDef.FromString(node)
    with tf.Graph().as_default() as graph:
        tensors = [
            tf.compat.v1.placeholder(dtype, shape) if value is None else tf.constant(value, dtype)
            for dtype, shape, value in inputs
        ]
        graph.create_op(definition.op, tensors, attrs=dict(definition.attr))


def _fill_new_memory(byte: int | None) -> None:
    """Makes malloc fill the memory that it returns with `byte`, or with None leave it as it is."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(_M_PERTURB, 0 if byte is None else 0x100 | byte ^ 0xFF)


def _surround(array: Array, byte: int) -> tuple[Any, Array]:
    """Returns a tensor of `array` that lies in a buffer of `byte`, and that buffer.

    An op that reads past the tensor's end then reads that byte.
    """
    buffer = np.full(array.nbytes + 2 * _MARGIN + _ALIGNMENT, byte, np.uint8)
    if array.dtype.char not in np.typecodes["AllInteger"] + "efd" or not array.size:
        return tf.constant(array.copy()), buffer
    start = _MARGIN + -buffer.ctypes.data % _ALIGNMENT
    view = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    view[...] = array
    if hasattr(view, "__dlpack__") and hasattr(tf.experimental, "dlpack"):
        return tf.experimental.dlpack.from_dlpack(view.__dlpack__()), buffer
    return tf.constant(view), buffer  # The releases without DLPack do not copy it.


@functools.lru_cache(maxsize=None)
def _load(path: str) -> Any:
    return tf.compat.v2.saved_model.load(path)


@functools.lru_cache(maxsize=None)
def _register(library: bytes) -> Any:
    """Adds a program's functions to TensorFlow, and returns the signature of the one to call."""
    functions = function_pb2.FunctionDefLibrary.FromString(library).function
    for function in functions:
        context.context().add_function_def(function)
    return functions[-1].signature


def _restore_capture(capture: Any, state: str) -> Any:
    if not isinstance(capture, int):
        return tf.constant(capture)
    owner = _load(state).owners[capture]
    return owner.handle if isinstance(owner, tf.Variable) else owner.resource_handle


def _call(program: Program, tensors: list[Any], device: str, optimises: bool) -> list[Array]:
    signature = _register(program.library)
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = not optimises
    captures = [_restore_capture(capture, program.state) for capture in program.captures]
    attributes = ("executor_type", "", "config_proto", config.SerializeToString())
    with tf.device(device):
        outputs = execute.execute(
            signature.name,
            len(signature.output_arg),
            tensors + captures,
            attributes,
            context.context(),
        )
    return [convert_to_array(output) for output in outputs or []]


def run(
    program: Program, inputs: list[Array], fill: int | None, device: str, optimises: bool
) -> Result:
    """Calls a program once, with the byte `fill` in new memory and around the inputs."""
    context.ensure_initialized()
    with tf.device("CPU"):
        pairs = [_surround(array, fill or 0) for array in inputs]

    def read_inputs() -> list[Any]:
        arrays = [convert_to_array(tensor) for tensor, _ in pairs]
        contents = [a.tolist() if a.dtype == object else a.tobytes() for a in arrays]
        return [(content, buffer.tobytes()) for content, (_, buffer) in zip(contents, pairs)]

    before = read_inputs()
    _fill_new_memory(fill)
    try:
        outputs = _call(program, [tensor for tensor, _ in pairs], device, optimises)
    finally:
        _fill_new_memory(None)
    return Result(outputs, [i for i, after in enumerate(read_inputs()) if after != before[i]])


def run_in_threads(program: Program, rows: list[list[Array]]) -> list[list[Array]]:
    """Calls a program on each row of inputs, all at the same time."""

    def call(row: list[Array]) -> list[Array]:
        return _call(program, [tf.constant(array) for array in row], "CPU", False)

    context.ensure_initialized()
    call(rows[0])  # The first call makes the kernels, which the threads then share.
    with ThreadPoolExecutor(len(rows)) as pool:
        return list(pool.map(call, rows))


def run_saved_model(path: str, inputs: list[Array]) -> list[Array]:
    outputs = _load(path).call(*[tf.constant(array) for array in inputs])
    return [convert_to_array(output) for output in outputs]


def limit_memory(extra_bytes: int) -> None:
    """Makes allocations fail once this process has grown by `extra_bytes`."""
    context.ensure_initialized()  # Its threads have stacks, which count too.
    if sys.platform == "linux":
        import resource

        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[5]) * resource.getpagesize()
        hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (used + extra_bytes, hard_limit))


def list_kernels(ops: list[str]) -> list[bytes]:
    """Returns the KernelDefs of these ops. Those of XLA appear only after it has compiled."""
    listings = [kernels.get_registered_kernels_for_op(op) for op in ops]
    return [kernel.SerializeToString() for listing in listings for kernel in listing.kernel]
