"""Reads a model's graphs. Of TensorFlow, it needs only the protocol buffers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from google.protobuf import text_format
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2


def read_graphs(path: str) -> list[Any]:
    """Returns the MetaGraphDefs of a SavedModel or a frozen graph, saved as binary or as text."""
    with open(path, "rb") as file:
        data = file.read()
    # tf.io.write_graph writes text by default, whatever the file's name. Text starts with a field.
    field = re.match(rb"(?:\xef\xbb\xbf)?(?:\s|#.*\n)*([a-z_]{4,})\s*[:{<]", data)
    # In binary, a SavedModel starts with its schema version, whose tag is the byte 8.
    start = field[1] if field else data[:1]
    is_saved_model = start in (b"\x08", b"saved_model_schema_version", b"meta_graphs")
    model, frozen = saved_model_pb2.SavedModel(), meta_graph_pb2.MetaGraphDef()
    message = model if is_saved_model else frozen.graph_def
    if field:
        text_format.Parse(data.decode("utf-8-sig"), message, allow_unknown_field=True)
    else:
        message.ParseFromString(data)
    return list(model.meta_graphs) if is_saved_model else [frozen]


def list_nodes(graph: Any) -> Iterator[tuple[Any, Any]]:
    """Yields each node of a GraphDef that is an op, with the function that holds it, or None."""
    # A node that calls one of the graph's functions has that function's name as its op.
    calls = {function.signature.name for function in graph.library.function}
    for function in [None, *graph.library.function]:
        nodes = graph.node if function is None else function.node_def
        yield from ((node, function) for node in nodes if node.op not in calls)


def list_used_ops(graphs: list[Any]) -> set[str]:
    return {node.op for meta in graphs for node, _ in list_nodes(meta.graph_def)}
