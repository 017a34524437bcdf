"""Checks that TensorFlow can make a Python function for each op of a library.

`tf.load_op_library` generates the functions' source and runs it. A name such as `lambda` or a Doc
text with three quotes makes that source invalid, and TensorFlow's error does not say which.
"""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import os
import sys
import types
from typing import Any, Callable, Iterator

# Where the generator lies below TensorFlow's package, from the newest release to the oldest.
_GENERATORS = [
    "python/framework/_pywrap_python_op_gen.so",
    "python/_pywrap_python_op_gen.so",
    "python/_pywrap_tensorflow_internal.so",
]


class _Stub:
    """Takes the place of any TensorFlow module, and of anything in such a module."""

    def __getattr__(self, name: str) -> _Stub:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> _Stub:
        return self

    def __call__(self, *arguments: object, **keywords: object) -> _Stub:
        return self


class _StubFinder:
    """Gives an empty package for TensorFlow and what comes with it. Any name in it is a stub."""

    @staticmethod
    def covers(name: str) -> bool:
        return name.partition(".")[0] in ("tensorflow", "typing_extensions", "six")

    def find_spec(self, name: str, *arguments: object, **keywords: object) -> Any:
        loader: Any = self
        is_covered = self.covers(name)
        return importlib.machinery.ModuleSpec(name, loader, is_package=True) if is_covered else None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = _Stub().__getattr__


def _run_with_stubs(source: bytes) -> None:
    """Runs generated Python without importing TensorFlow."""

    def take_modules() -> dict[str, types.ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if finder.covers(name)}

    finder = _StubFinder()
    real_modules = take_modules()
    sys.meta_path.insert(0, finder)
    try:
        exec(source, {})
    finally:
        sys.meta_path.remove(finder)
        take_modules()
        sys.modules.update(real_modules)


@functools.lru_cache(None)
def open_generator(package: str) -> Callable[[bytes], bytes]:
    """Returns TensorFlow's generator, which turns a serialised OpList into Python source."""
    path = next(filter(os.path.exists, (os.path.join(package, name) for name in _GENERATORS)))
    name = os.path.basename(path)[: -len(".so")]
    sys.setdlopenflags(os.RTLD_LAZY)
    loader = importlib.machinery.ExtensionFileLoader(name, path)
    module = loader.create_module(importlib.machinery.ModuleSpec(name, loader, origin=path))
    loader.exec_module(module)
    generate: Callable[[bytes], bytes] = module.GetPythonWrappers
    return generate


def run_without_tensorflow(package: str, ops: bytes) -> None:
    """Generates and defines the functions of an OpList, ten times faster than an import would."""
    _run_with_stubs(open_generator(package)(ops))


def _label_parts(op: Any) -> dict[str, Any]:
    """Returns an op's inputs, outputs and attributes, by the words that name them in a message."""
    groups = {"input": op.input_arg, "output": op.output_arg, "attribute": op.attr}
    return {f"the {kind} `{part.name}`": part for kind, parts in groups.items() for part in parts}


def _isolate_part(op: Any, suspect: str) -> Any:
    """Returns a copy of an OpDef in which only `suspect` can still be at fault.

    Every other name becomes a plain one, and every other Doc text and default is removed.
    """
    copy = type(op).FromString(op.SerializeToString())
    arguments = [*copy.input_arg, *copy.output_arg]
    for index, (label, part) in enumerate(_label_parts(copy).items()):
        if suspect != f"the Doc text of {label}":
            part.description = ""
        if suspect != f"the default of {label}" and label.startswith("the attribute"):
            part.ClearField("default_value")
        if suspect != label:
            for argument in arguments if label.startswith("the attribute") else []:
                for field in ("type_attr", "number_attr", "type_list_attr"):
                    if getattr(argument, field) == part.name:
                        setattr(argument, field, f"plain{index}")
            part.name = f"plain{index}"
    if suspect != "the Doc text":
        copy.summary = copy.description = ""
    copy.name = op.name if suspect == "the name" else "Plain"
    return copy


def _list_faults(path: str) -> Iterator[str]:
    """Yields a line for each op that gets no function, with the parts that are at fault."""
    from google.protobuf.message import DecodeError
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework import load_library

    api = getattr(load_library, "py_tf")  # noqa: B009 (not a public name)
    generator = getattr(load_library, "_pywrap_python_op_gen", api)

    def is_broken(op: Any) -> bool:
        try:
            _run_with_stubs(
                generator.GetPythonWrappers(op_def_pb2.OpList(op=[op]).SerializeToString())
            )
        except Exception:
            return True
        return False

    try:
        ops = op_def_pb2.OpList.FromString(api.TF_GetOpList(api.TF_LoadLibrary(path))).op
    except (DecodeError, UnicodeDecodeError):
        yield "A Doc text is not UTF-8. Save the op's source file as UTF-8."
        return
    for op in filter(is_broken, ops):
        suspects = ["the name", "the Doc text"]
        for label in _label_parts(op):
            suspects += [label, f"the Doc text of {label}", f"the default of {label}"]
        faulty = [suspect for suspect in suspects if is_broken(_isolate_part(op, suspect))]
        yield f"In the op {op.name}: {', '.join(faulty) or 'two names that clash in Python'}."


def explain(path: str, error: Exception) -> str:
    """Explains what in a library's ops made `tf.load_op_library` raise `error`."""
    return "\n".join([*_list_faults(path), f"{type(error).__name__}: {error}"])
