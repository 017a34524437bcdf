"""Has TensorFlow read a SavedModel or a frozen graph, and load it without running it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfop.errors import InputError
from tfop.facts import TensorFlow
from tfop.probe import python

_MAX_BYTES = 2 << 30  # The most that a protocol buffer holds.
_PYTHON_OPS = ["EagerPyFunc", "PyFunc", "PyFuncStateless"]
_FILES = ["saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"]
_OTHER_MODELS = dict.fromkeys([".h5", ".hdf5", ".keras"], "a Keras file")
_OTHER_MODELS |= {".onnx": "an ONNX model", ".tflite": "a TensorFlow Lite model"}


@dataclass(frozen=True)
class Model:
    """The ops that a model uses, and what is wrong with its uses of the libraries' ops."""

    ops: list[str]
    custom_ops: list[str]  # Those that TensorFlow itself lacks.
    changed: list[str]  # The attributes that would silently get another value.
    refused: list[str]  # TensorFlow's words on a graph that it does not load.
    unserved: list[str]  # The nodes for which no device has a kernel.


def select_python_ops(ops: Collection[str]) -> list[str]:
    """Returns those of the ops that call back into Python."""
    return [op for op in _PYTHON_OPS if op in ops]


def find_file(path: Path) -> Path | None:
    """Returns the file that holds a model's graph, or None if `path` is not named like a model."""
    if path.is_dir():
        # TensorFlow Serving keeps a model's versions in numbered folders, and takes the highest.
        versions = {int(entry.name): entry for entry in path.iterdir() if entry.name.isdecimal()}
        folders = [path, *([versions[max(versions)]] if versions else [])]
        files = (folder / name for folder in folders for name in _FILES)
        return next(filter(Path.is_file, files), None)
    kind = _OTHER_MODELS.get(path.suffix.lower())
    if kind and path.is_file():
        raise InputError(
            f"{path} is {kind}, which holds no TensorFlow graph.",
            "Export it as a SavedModel, in Keras with model.export(FOLDER), and name that folder.",
        )
    return path if path.is_file() and path.suffix.lower() in (".pb", ".pbtxt", ".cpb") else None


def _ask(target: TensorFlow, question: str, path: Path, *arguments: str) -> dict[str, Any]:
    if path.suffix.lower() == ".cpb":
        answer: dict[str, Any] = {"error": "it is saved in chunks, as models over 2 GiB are"}
    elif not 0 < path.stat().st_size <= _MAX_BYTES:
        answer = {"error": "it is empty, or larger than 2 GiB"}
    else:
        answer = python.ask(target.python, question, str(path), *arguments)
    if "error" in answer:
        fix = "Name a SavedModel's folder or a frozen graph. If this is one, copy or save it again."
        raise InputError(f"{path} cannot be read as a model: {answer['error'][:300]}.", fix)
    return answer


def list_ops(path: Path, target: TensorFlow) -> list[str]:
    """Returns the ops that the model in a file uses. That takes no import of TensorFlow."""
    ops: list[str] = _ask(target, "model-ops", path, target.package_folder)["ops"]
    return ops


def read(path: Path, target: TensorFlow, libraries: Iterable[Path], in_python: bool) -> Model:
    """Describes the model in a file, as the target's TensorFlow sees it with these op libraries."""
    host = "python" if in_python else "other"
    return Model(**_ask(target, "model", path, host, *map(str, libraries)))
