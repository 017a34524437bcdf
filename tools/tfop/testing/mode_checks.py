"""Checks that each way of running an op gives the result of a plain call on the CPU."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import time
from typing import Any, Callable, Iterator

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import kernel_def_pb2
from tensorflow.python.framework import kernels

from . import arrays, derived_inputs, type_checks
from .arrays import Array
from .derived_inputs import Inputs
from .faults import Fault, Refusal
from .subject import Subject, make_specs

_THREADS = 4
_THREAD_SECONDS = 0.5
_MOST_REPEATS = 1000
_MOST_CALLS = 20_000
_MOST_ELEMENTS = 2**22
_BRIDGE_PRIORITY = -1  # That of the XLA bridge's kernels. A lower one only refuses its op.
# How the report names each mode, and the likely fix.
_MODES = {
    "eager": (
        "An eager call",
        "Make the Python around the op do the same with and without tf.function.",
    ),
    "graph": (
        "An optimised graph",
        "TensorFlow's optimiser trusts the shape function, and the flags in REGISTER_OP such as "
        "SetIsCommutative(). Correct those.",
    ),
    "saved_model": (
        "A SavedModel that another process loads",
        "Keep all state in tf.Variables, or in a TrackableResource that saves and restores it.",
    ),
    "vectorized_map": (
        "tf.vectorized_map",
        "Correct the op's RegisterPFor converter. It must treat each row as a call of its own.",
    ),
    "threads": (
        "A call beside other threads",
        "TensorFlow calls one kernel object from many threads. Keep scratch memory in local "
        "variables or allocate_temp(), and guard changing members with a mutex.",
    ),
    "xla": ("XLA (jit_compile=True)", "Make the XlaOpKernel compute what the CPU kernel does."),
    "bridge": (
        "XLA (jit_compile=True), through the bridge,",
        "Do what the bridge's error says. If only the result differs, make the kernel depend on "
        "nothing but its inputs and attributes.",
    ),
    "dynamic": (
        "XLA (jit_compile=True), on inputs of dynamic size,",
        "Use tf.shape(x) and not x.shape in the Python around the op. Let the shape function give "
        "a size only where its inputs decide it.",
    ),
    "gpu": ("The GPU", "Make the GPU kernel compute what the CPU kernel does."),
}


@contextlib.contextmanager
def _expect_success(mode: str) -> Iterator[None]:
    """Turns a refusal into a fault, for inputs that a plain call has accepted."""
    title, fix = _MODES[mode]
    try:
        yield
    except Refusal as refusal:
        raise Fault(f"{title} fails with {refusal}", fix) from None


@contextlib.contextmanager
def _refuse_on_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Refusal(type(error).__name__, str(error)) from error


def _compare(
    mode: str, subject: Subject, inputs: Inputs, expected: list[Array], actual: list[Array]
) -> None:
    """Raises a fault if two results differ. The values of a random op are not compared."""
    title, fix = _MODES[mode]
    if subject.is_repeatable:
        difference = arrays.find_difference(expected, actual, inputs=inputs)
        if difference:
            raise Fault(f"{title} gives another result: {difference}.", fix)


def _compute_eagerly(subject: Subject, inputs: Inputs) -> list[Array]:
    """Calls the op in this process, which is safe once the worker has survived the same call."""
    with _expect_success("eager"), _refuse_on_errors(), tf.device("CPU"):
        outputs = subject.call(*[tf.constant(array.copy()) for array in inputs])
    return list(map(arrays.convert_to_array, outputs))


def check_eager(subject: Subject, inputs: Inputs) -> None:
    expected = subject.compute(inputs)
    actual = _compute_eagerly(subject, inputs)
    if not subject.compile(inputs).state:  # Or `check_saved_model` makes this comparison.
        _compare("eager", subject, inputs, expected, actual)


def check_graph(subject: Subject, inputs: Inputs) -> None:
    expected = subject.compute(inputs)
    with _expect_success("graph"):
        actual = subject.run(subject.compile(inputs), inputs, optimises=True).outputs
    _compare("graph", subject, inputs, expected, actual)


def check_saved_model(subject: Subject, inputs: Inputs) -> None:
    expected = subject.compute(inputs)
    if subject.compile(inputs).state:  # The worker's variables and tables are restored ones too.
        expected = _compute_eagerly(subject, inputs)
    subject.worker.restart()
    with _expect_success("saved_model"):
        function = subject.tracer.trace(subject.call, make_specs(inputs))
        with _refuse_on_errors():
            path = subject.tracer.save("model", call=function)
        actual = subject.worker.ask("run_saved_model", path, inputs, seconds=subject.seconds)
    _compare("saved_model", subject, inputs, expected, actual)


def _compute_two_rows(subject: Subject, inputs: Inputs) -> list[tuple[Inputs, list[Array]]]:
    """Returns two sets of inputs whose outputs have the same shapes, each with those outputs."""
    first = (inputs, subject.compute(inputs))
    varied = derived_inputs.vary_values(inputs)[0]
    with contextlib.suppress(Refusal):
        outputs = subject.compute(varied)
        if not arrays.find_difference(first[1], outputs, compares_values=False):
            return [first, (varied, outputs)]
    return [first, first]


def check_vectorized_map(subject: Subject, inputs: Inputs) -> None:
    rows = _compute_two_rows(subject, inputs)
    rows.append(rows[1])  # Three rows are less likely than two to match a size by chance.
    batched = derived_inputs.vary_values(inputs)[1]
    has_fallback = "fallback_to_while_loop" in inspect.signature(tf.vectorized_map).parameters
    if subject.is_stateful or not (batched and rows[0][1] and has_fallback):
        return

    def call_row(tensors: Any) -> list[Any]:
        replaced = dict(zip(batched, tensors))
        return subject.call(*[replaced.get(i, tf.constant(a)) for i, a in enumerate(inputs)])

    stacks = [np.stack([row[index] for row, _ in rows]) for index in batched]
    with _expect_success("vectorized_map"):
        function = subject.tracer.trace(
            lambda *tensors: tf.vectorized_map(call_row, tensors), make_specs(stacks)
        )
        actual = subject.run(subject.tracer.pack(function), stacks).outputs
    expected = [np.stack(parts) for parts in zip(*(outputs for _, outputs in rows))]
    _compare("vectorized_map", subject, inputs, expected, actual)


def check_threads(subject: Subject, inputs: Inputs) -> None:
    """Runs the op in a loop in each of several threads, so that their calls overlap."""
    rows = _compute_two_rows(subject, inputs) * (_THREADS // 2)
    elements = derived_inputs.count_elements(rows[0][1]) + 1
    limits = (_MOST_REPEATS, _MOST_ELEMENTS // elements, _THREAD_SECONDS / subject.call_seconds)
    repeats = max(2, int(min(limits)))

    def repeat(*tensors: Any) -> list[Any]:
        def step(index: Any, *stacks: Any) -> list[Any]:
            outputs = subject.call(*tensors)
            readable = [tf.zeros(tf.shape(t), bool) if arrays.is_handle(t) else t for t in outputs]
            return [index + 1, *(stack.write(index, t) for stack, t in zip(stacks, readable))]

        kept = rows[0][1] if subject.is_repeatable else []
        start = [0, *(tf.TensorArray(tf.as_dtype(array.dtype), repeats) for array in kept)]
        end = tf.while_loop(lambda index, *_: index < repeats, step, start, parallel_iterations=1)
        return [stack.stack() for stack in tf.nest.flatten(end)[1:]]

    with _expect_success("threads"):
        program = subject.tracer.pack(subject.tracer.trace(repeat, make_specs(inputs)))
        request = ("run_in_threads", program, [row for row, _ in rows])
        call_in_threads = functools.partial(subject.worker.ask, *request, seconds=subject.seconds)
        results = call_in_threads()
        # A race needs many calls to show, and the first round also had to make the kernels.
        deadline = time.monotonic() + _THREAD_SECONDS
        while time.monotonic() < deadline and len(results) * repeats < _MOST_CALLS:
            results += call_in_threads()
    for (row, expected), stacks in zip(itertools.cycle(rows), results):
        for actual in zip(*stacks):
            actual_arrays = [np.asarray(a, stack.dtype) for a, stack in zip(actual, stacks)]
            if any(a.tobytes() != b.tobytes() for a, b in zip(expected, actual_arrays)):
                _compare("threads", subject, row, expected, actual_arrays)


def _has_kernel(node: Any, registered: Any, device: str) -> bool:
    return any(
        (kernel.op, kernel.device_type) == (node.op, device)
        and type_checks.accepts(kernel, type_checks.read_types(node))
        for kernel in registered
    )


def _run_compiled(subject: Subject, function: Callable[..., Any], inputs: Inputs) -> list[Array]:
    compiled = tf.function(function, jit_compile=True, autograph=subject.tracer.uses_autograph)
    traced = subject.tracer.trace(lambda *tensors: compiled(*tensors), make_specs(inputs))
    return subject.run(subject.tracer.pack(traced), inputs, fill=None).outputs


def _find_xla_support(subject: Subject) -> str | None:
    """Returns the mode in which all the ops claim to run under XLA, once it has compiled."""
    ops = sorted({node.op for node in subject.nodes} & subject.worker.custom_ops)
    listing = subject.worker.ask("list_kernels", ops, seconds=subject.seconds)
    registered = list(map(kernel_def_pb2.KernelDef.FromString, listing))
    for mode, lowest in (("xla", 0), ("bridge", _BRIDGE_PRIORITY)):
        counted = [kernel for kernel in registered if kernel.priority >= lowest]
        if all(_has_kernel(node, counted, "XLA_CPU_JIT") for node in subject.nodes):
            return mode
    return None


def _check_dynamic_sizes(subject: Subject, inputs: Inputs, expected: list[Array]) -> None:
    """Runs the ops on inputs whose size XLA learns only as it runs, as after tf.boolean_mask."""
    first = next((array for array in inputs if array.ndim), None)
    if first is None:
        return
    rows = len(first)
    chosen = [i for i, array in enumerate(inputs) if array.shape[:1] == (rows,)]
    padded = [np.concatenate([a, a]) if i in chosen else a for i, a in enumerate(inputs)]

    def call_on_selection(mask: Any, *tensors: Any) -> list[Any]:
        selected = [tf.boolean_mask(t, mask) if i in chosen else t for i, t in enumerate(tensors)]
        return subject.call(*selected)

    # XLA and the bridge may refuse dynamic sizes, which harms nobody. A wrong result would.
    with contextlib.suppress(Refusal):
        actual = _run_compiled(subject, call_on_selection, [np.arange(2 * rows) < rows, *padded])
        _compare("dynamic", subject, inputs, expected, actual)


def check_xla(subject: Subject, inputs: Inputs) -> None:
    expected = subject.compute(inputs)
    if subject.is_stateful or "jit_compile" not in inspect.signature(tf.function).parameters:
        return
    try:
        actual = _run_compiled(subject, subject.call, inputs)
    except Refusal as refusal:
        mode = _find_xla_support(subject)
        if mode:  # Otherwise it is no fault, since the op does not claim to support XLA.
            with _expect_success(mode):
                raise refusal
        return
    mode = _find_xla_support(subject) or "xla"
    _compare(mode, subject, inputs, expected, actual)
    if mode == "bridge":
        _check_dynamic_sizes(subject, inputs, expected)


def check_gpu(subject: Subject, inputs: Inputs) -> None:
    has_kernel = any(
        _has_kernel(node, kernels.get_registered_kernels_for_op(node.op).kernel, "GPU")
        for node in subject.nodes
    )
    if has_kernel and tf.config.experimental.get_visible_devices("GPU"):
        expected = subject.compute(inputs)
        subject.worker.restart(uses_gpu=True)
        with _expect_success("gpu"):
            actual = subject.run(subject.compile(inputs), inputs, None, "GPU").outputs
        _compare("gpu", subject, inputs, expected, actual)
