"""Lists the ops in a SavedModel or a frozen graph, without TensorFlow and without running it."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from tfop.errors import InputError

_MAX_BYTES = 2 << 30  # The most that a protocol buffer holds.
_MAX_FIELDS = 5_000_000
_FILES = ["saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"]
_OTHER_MODELS = dict.fromkeys([".h5", ".hdf5", ".keras"], "a Keras file")
_OTHER_MODELS |= {".onnx": "an ONNX model", ".tflite": "a TensorFlow Lite model"}
_OP = re.compile(rb"[A-Za-z_][\w>./-]{0,300}")
Span = tuple[int, int]


def file_of(path: Path) -> Path | None:
    """Returns the file with the graph, if `path` is a model by its name."""
    if path.is_dir():
        # TensorFlow Serving keeps a model's versions in numbered folders, and takes the highest.
        versions = {int(each.name): each for each in path.iterdir() if each.name.isdecimal()}
        folders = [path, *([versions[max(versions)]] if versions else [])]
        files = (folder / name for folder in folders for name in _FILES)
        return next(filter(Path.is_file, files), None)
    if path.is_file() and (kind := _OTHER_MODELS.get(path.suffix.lower())):
        raise InputError(
            f"{path} is {kind}, which holds no TensorFlow graph.",
            "Name a SavedModel of it, as Keras's model.export(FOLDER) writes one.",
        )
    return path if path.is_file() and path.suffix.lower() in (".pb", ".pbtxt", ".cpb") else None


class _Reader:
    """Walks the wire format by offsets, so that the weights in a frozen graph are never copied."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data, self._left = data, _MAX_FIELDS

    def _number(self, position: int) -> tuple[int, int]:
        value = 0
        for index, byte in enumerate(self._data[position : position + 10]):
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return value, position + index + 1
        raise ValueError("a number does not end")

    def within(self, span: Span, *path: int) -> Iterator[Span]:
        """Yields the parts that a path of field numbers leads to."""
        position, end = span
        while position < end:
            self._left -= 1
            if not self._left:
                raise ValueError(f"it has more than {_MAX_FIELDS} fields")
            key, position = self._number(position)
            if key < 8 or key & 7 not in (0, 2):
                raise ValueError("it is no protocol buffer of a graph")
            size, position = self._number(position)
            start, position = position, position + (size if key & 7 else 0)
            if position > end:
                raise ValueError("it is cut short")
            if key == path[0] << 3 | 2:
                yield from (
                    self.within((start, position), *path[1:]) if path[1:] else [(start, position)]
                )

    def names(self, span: Span, *path: int) -> set[bytes]:
        return {
            self._data[start : min(end, start + 400)] for start, end in self.within(span, *path)
        }


def _binary(data: mmap.mmap) -> tuple[set[bytes], set[bytes]]:
    """The numbers are those of saved_model.proto, graph.proto and function.proto."""
    reader, whole = _Reader(data), (0, len(data))
    is_saved_model = data[:1] == b"\x08"  # It starts with the number of its schema.
    ops: set[bytes] = set()
    functions: set[bytes] = set()
    for graph in reader.within(whole, 2, 2) if is_saved_model else [whole]:
        ops |= reader.names(graph, 1, 2) | reader.names(graph, 2, 1, 3, 2)
        functions |= reader.names(graph, 2, 1, 1, 1)
    return ops, functions


def _text(data: mmap.mmap) -> tuple[set[bytes], set[bytes]]:
    ops = re.findall(rb'\bop: ?"([^"\n]{1,400})"', data)
    return set(ops), set(re.findall(rb'\bsignature:? ?\{\s{0,99}name: ?"([^"\n]{1,400})"', data))


def ops(path: Path) -> list[str]:
    """Returns the ops of the graph in a file, those in its functions too."""
    try:
        if path.suffix.lower() == ".cpb":
            raise ValueError("it is saved in chunks, as one over 2 GiB is")
        if not 0 < path.stat().st_size <= _MAX_BYTES:
            raise ValueError("it is empty, or larger than 2 GiB")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            used, functions = (_text if path.suffix.lower() == ".pbtxt" else _binary)(data)
        names = used - functions  # A node may call a function by its name.
        if not names or not all(map(_OP.fullmatch, names)):
            raise ValueError("it holds no graph")
    except ValueError as error:
        fix = "Name a SavedModel's folder or a frozen graph. If this is one, copy or save it again."
        raise InputError(f"{path} cannot be read as a model: {error}.", fix) from None
    return sorted(name.decode() for name in names)
