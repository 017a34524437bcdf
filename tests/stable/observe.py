"""Calls the ops of this folder on seeded inputs, and prints what happened as JSON.

Usage: observe.py LIBRARY[:LIBRARY] [--stress]. It runs in the Python of each TensorFlow.
"""

import ctypes
import gc
import json
import random
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

ops = types.SimpleNamespace()
for path in sys.argv[1].split(":"):
    vars(ops).update(vars(tf.load_op_library(path)))
TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 half bfloat16 float32 float64"
TYPES = [*TYPES.split(), "complex64", "complex128", "string"]
chance = random.Random(13)


def sizes(choices=(0, 1, 2, 2, 3, 5), ranks=(0, 1, 1, 2, 2, 2, 3, 3)):
    return chance.choices(choices, k=chance.choice(ranks))


def text():
    """The lengths lie around the 22 bytes that a tstring holds in itself."""
    length = chance.choice([0, 1, 7, 10, 11, 21, 22, 23, 24, 64, 5000])
    return bytes(chance.choices(range(256), k=length))


def tensor(kind, shape=None):
    shape = sizes() if shape is None else shape
    count = int(np.prod(shape))
    if kind == "string":
        return tf.reshape(tf.constant([text() for _ in range(count)], tf.string), shape)
    values = np.array([chance.randint(-9, 60) for _ in range(count)], np.int64).reshape(shape)
    return tf.constant(values.astype(tf.as_dtype(kind).as_numpy_dtype))


def cases():
    """Yields each op's name with its arguments."""
    for kind in TYPES:
        for shape in ([], [0, 2], [3, 5], [2, 1, 1, 2, 1, 1, 2], None):
            yield "Backwards", {"x": tensor(kind, shape)}
            yield "Sharing", {"x": tensor(kind, shape)}
    for _ in range(40):
        inner = chance.choice([1, 3, 70])
        yield "Product", {"a": tensor("float64"), "b": tensor("float64")}
        yield (
            "Product",
            {"a": tensor("float64", [70, inner]), "b": tensor("float64", [inner, 2, 3])},
        )
        yield (
            "Squares",
            {"x": tensor("int64", sizes((0, 1, 17, 30), (0, 1, 2))) * chance.choice([1, 1, 9])},
        )
        yield "Strings", {"x": tensor("string")}
        yield "Cube", {"x": tensor("float32", sizes(ranks=(2, 3, 3, 3)))}
        yield "Sizes", {"sizes": tf.constant(sizes((-2, 0, 1, 4, 5, 5, 2**40)), tf.int64)}
        many = [tensor("float32") for _ in range(chance.randrange(3))]
        mixed = [tensor(kind) for kind in chance.choices(TYPES, k=chance.randint(1, 3))]
        yield "Lists", {"first": 1, "many": many, "mixed": mixed, "last": tensor("int32", [])}
        attributes = {
            "i": chance.choice([0, -5, 2**40]),
            "f": chance.uniform(-1e9, 1e9),
            "b": chance.random() < 0.5,
            "s": text(),
            "t": tf.as_dtype(chance.choice(TYPES)),
            "ints": sizes((-1, 3, 2**33)),
            "fs": sizes((0.1, float("inf"), 2.0)),
            "bs": sizes((True, False)),
            "ss": [text() for _ in sizes()],
            "ts": sizes((tf.int8, tf.string)),
        }
        given = dict(chance.sample(sorted(attributes.items()), 6))
        yield "Attributes", {**given, "table": tf.make_tensor_proto(tensor("int32", [2, 2]))}
    for layout in ("NHWC", "NCHW", "CHWN"):
        yield "Image", {"x": tensor("float32", [2, 3, 4, 5]), "format": layout}
    for way in sorted({*range(27)} - {14}):  # Old releases turn UNAVAILABLE into INTERNAL.
        yield "Failing", {"way": way, "pair": [tensor("float32", [2])] * 2}


def plain(value):
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    kind = {tf.string: object, tf.bfloat16: float}.get(value.dtype)
    elements = np.asarray(value.numpy(), kind).ravel().tolist()
    return [value.dtype.name, value.shape.as_list(), repr(elements)]


def outcome(make, describe=plain):
    try:
        return {"value": describe(make())}
    except (tf.errors.OpError, ValueError) as error:
        return {"error": type(error).__name__, "message": getattr(error, "message", str(error))}


def call(name, given):
    def op():
        return getattr(ops, name)(**given)

    # An attribute can be a tensor only in a graph.
    return tf.function(op, autograph=False)() if name == "Attributes" else op()


def called(case):
    return {"op": case[0], **outcome(lambda: call(*case))}


def passed_on():
    """Variants and resources pass through, and only a tensor that nobody holds is forwarded."""
    items = tf.raw_ops.TensorListFromTensor(tensor=[1.0, 2.0], element_shape=-1)
    variable = tf.Variable(3)
    results = [
        tf.raw_ops.TensorListLength(input_handle=ops.PassOn(x=items)),
        tf.raw_ops.ReadVariableOp(resource=ops.PassOn(x=variable.handle), dtype=tf.int32),
    ]
    x = tensor("float32", [3, 2])
    for keep in (False, True):
        results.append(
            tf.function(lambda x, keep=keep: ops.Increment(x=x * x, keep=keep), autograph=False)(x)
        )
    return [{"op": "PassOn", "value": plain([*results, ops.Increment(x=x), x])}]


def inferred():
    def partial():
        shape = None if chance.random() < 0.15 else sizes((None, None, 0, 1, 2, 2, 3, 6))
        return tf.compat.v1.placeholder(tf.float32, shape)

    def shapes(outputs):
        return [
            None if each.shape.rank is None else each.shape.as_list()
            for each in tf.nest.flatten(outputs)
        ]

    calls = {
        name: lambda name=name: getattr(ops, name)(x=partial(), y=partial())
        for name in dir(ops)
        if name.startswith("Shape")
    }
    calls["ListShapes"] = lambda: ops.ListShapes(
        first=partial(), rest=[partial() for _ in range(chance.randint(1, 3))]
    )
    calls["HiddenAttribute"] = lambda: ops.HiddenAttribute(x=partial(), size=chance.randint(1, 5))
    calls["HiddenConstant"] = lambda: ops.HiddenConstant(sizes=sizes(ranks=(1, 2)))
    with tf.Graph().as_default():
        return [
            {"op": name, **outcome(make, shapes)} for name, make in calls.items() for _ in range(60)
        ]


def allocated():
    class Counts(ctypes.Structure):
        _fields_ = [(f"_{index}", ctypes.c_size_t) for index in range(10)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Counts
    counts = mallinfo()
    return counts._4 + counts._7  # In blocks of their own, and in the heaps.


def stress(listed, results):
    """Returns by how many bytes a call of each op grows the heap, one that fails included."""
    last = {case[0]: case for case, result in zip(listed, results) if "value" in result}
    last["error"] = next(
        case for case in listed if case[0] == "Cube" and case[1]["x"].shape.rank < 3
    )
    del last["Attributes"]

    def after(case, times):
        for _ in range(times):
            outcome(lambda: call(*case), id)
        gc.collect()
        return allocated()

    return {name: (-after(case, 300) + after(case, 3000)) / 3000 for name, case in last.items()}


def main():
    listed = list(cases())
    results = list(map(called, listed))
    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(called, listed))
    report = {
        "calls": results + passed_on(),
        "differing_in_threads": [
            one["op"] for one, other in zip(results, threaded) if one != other
        ],
        "shapes": inferred(),
        "stress": stress(listed, results) if "--stress" in sys.argv else None,
    }
    print(json.dumps(report))


main()
