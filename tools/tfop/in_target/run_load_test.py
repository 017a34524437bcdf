"""Runs a load test: loads op libraries into TensorFlow, and imports a wheel's modules.

Usage: run_load_test.py JSON, with the arguments of `start`. It starts TensorFlow, waits for the end
of its input, and then finds the arguments of `run_test` in the file `WORK`.
Any step may crash the process, so each is reported before it starts, as a line of JSON after
`MARKER`. tfop/probe/load_test.py reads those lines.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import hashlib
import importlib
import json
import os
import re
import runpy
import signal
import sys
import types
from collections import Counter
from typing import Any, Callable, NoReturn, Sequence, Union

MARKER = "@tfop-load-test@"
WORK = "work.json"
_INVALID_ARGUMENT = 3  # One of TensorFlow's error codes.
_IS_POSIX = os.name == "posix"  # Windows has no alarm, no core files and no fork.


def _run_sibling(name: str) -> dict[str, Any]:
    """Runs a file of this folder and returns its names. The target Python cannot import it."""
    return runpy.run_path(os.path.join(os.path.dirname(__file__), name))


_op_functions = _run_sibling("op_functions.py")


def _report(kind: str, **values: Any) -> None:
    """Prints an event for the process that started this one."""
    sys.stderr.flush()
    print("\n" + MARKER + json.dumps(dict(values, kind=kind)), flush=True)


def _set_alarm(seconds: float) -> None:
    """Has the process killed after that time. 0 takes that back."""
    if _IS_POSIX:
        signal.setitimer(signal.ITIMER_REAL, seconds)


def _refuse(name: str, code: int | None, message: str) -> NoReturn:
    """Ends the test at a library that does not load.

    `code` is TensorFlow's error code, or None if the ops' Python functions could not be made.
    """
    ending = {_INVALID_ARGUMENT: "invalid", None: "unwrapped"}.get(code, "error")
    _report("refused", name=name, ending=ending, message=message)
    os._exit(0)


def _open_lazily(path: str) -> ctypes.CDLL:
    """Opens a library without binding all its functions, which would double the time."""
    dlopen = ctypes.CDLL(None).dlopen
    dlopen.restype = ctypes.c_void_p
    return ctypes.CDLL(path, handle=dlopen(os.fsencode(path), os.RTLD_LAZY))


class _Buffer(ctypes.Structure):
    """The C API's TF_Buffer."""

    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("free", ctypes.c_void_p))

    def read(self) -> bytes:
        return ctypes.string_at(self.data, self.size)


class _NativeTensorFlow:
    """TensorFlow through its C API, which starts ten times faster than an import."""

    def __init__(self, paths: list[str], folder: str, lists: bool) -> None:
        handles = [_open_lazily(path) for path in paths]
        self._lists, self._folder = lists, folder
        self._api = next(handle for handle in handles if hasattr(handle, "TF_LoadLibrary"))
        self._api.TF_NewStatus.restype = ctypes.c_void_p
        self._api.TF_Message.restype = ctypes.c_char_p
        self._api.TF_LoadLibrary.restype = ctypes.c_void_p
        self._api.TF_GetOpList.restype = _Buffer
        self._status = ctypes.c_void_p(self._api.TF_NewStatus())
        # TensorFlow registers its own ops only on first use. They must not count as a library's.
        self._api.TF_LoadLibrary(os.fsencode(paths[0]), self._status)
        # An empty package lets TensorFlow's _pb2 modules be imported without its slow __init__.py.
        sys.modules["tensorflow"] = types.ModuleType("tensorflow")
        sys.modules["tensorflow"].__path__ = [folder]
        with contextlib.suppress(Exception):  # `load` tries again, and deals with a failure.
            _op_functions["open_generator"](folder)

    def load(self, name: str, path: str) -> None:
        """Loads a library and makes its ops' Python functions, or ends the process."""
        library = ctypes.c_void_p(self._api.TF_LoadLibrary(os.fsencode(path), self._status))
        code = self._api.TF_GetCode(self._status)
        if code:
            _refuse(name, code, self._api.TF_Message(self._status).decode(errors="replace"))
        _set_alarm(0)  # The time limit is for the library's own code.
        _report("wrapping", name=name)
        try:
            ops = self._api.TF_GetOpList(library).read()
            self.definitions = hashlib.sha256(ops).hexdigest()
            _op_functions["run_without_tensorflow"](self._folder, ops)
        except Exception:  # The stubs may be at fault, so only a real import can tell.
            _report("unsure")
            os._exit(0)

    def bridge(self, path: str, version: str, folder: str) -> Any:
        """Connects the XLA bridge as the loader would, and returns what came of that."""
        return _run_sibling("../loader/loader_jit.py")["connect"](path, version, folder)

    def _read_registry(self, function: Any) -> bytes:
        """Calls a C function that lists ops or kernels, unless the lists were not asked for."""
        function.restype = ctypes.POINTER(_Buffer)
        return function(self._status).contents.read() if self._lists else b""

    def serialize_ops(self) -> bytes:
        return self._read_registry(self._api.TF_GetAllOpList)

    def serialize_kernels(self) -> bytes:
        return self._read_registry(self._api.TF_GetAllRegisteredKernels)

    def describe_functions(self, ops: list[Any]) -> list[dict[str, Any]]:
        """Returns nothing, because functions that were made with stubs are not the real ones."""
        return []


class _Watcher:
    """Finds nothing, and notes the names of the modules and distributions that are looked for."""

    def __init__(self) -> None:
        self._names = {"sitecustomize", "usercustomize"}  # Python looked for these as it started.
        self._saw_all = False

    def find_spec(self, name: str, *arguments: object, **keywords: object) -> None:
        self._names.add(name.lower())

    def find_distributions(self, context: Any = None) -> list[Any]:
        name = getattr(context, "name", None)
        self._saw_all |= not name
        self._names.add(re.sub("[-_.]+", "_", name or "").lower())
        return []

    def would_have_seen(self, names: Sequence[str]) -> bool:
        saw_all = self._saw_all or "pkg_resources" in sys.modules  # It lists all at its import.
        return any(saw_all or name.lower() in self._names for name in names)


class _ImportedTensorFlow:
    """TensorFlow as users have it, after `import tensorflow`."""

    definitions = ""  # Only the C API hands out the serialised ops of a library.

    def __init__(self) -> None:
        self._tf = importlib.import_module("tensorflow")

    def load(self, name: str, path: str) -> None:
        """Loads a library as a wheel's loader does, or ends the process."""
        try:
            self._module = _run_sibling("../loader/loader.py")["open_unchecked"](path)
        except self._tf.errors.OpError as error:
            _refuse(name, error.error_code, error.message)
        except Exception as error:
            _refuse(name, None, _op_functions["explain"](path, error))

    def bridge(self, path: str, version: str, folder: str) -> Any:
        """Returns what came of the XLA bridge. The loader has looked for one beside the library."""
        if folder:
            return _run_sibling("../loader/loader_jit.py")["connect"](path, version, folder)
        return self._module._tfop_bridging

    def serialize_ops(self) -> bytes:
        api = importlib.import_module("tensorflow.python.framework.c_api_util").c_api
        return bytes(api.TF_GetBuffer(api.TF_GetAllOpList()))

    def serialize_kernels(self) -> bytes:
        from tensorflow.python.framework import kernels

        return bytes(kernels.get_all_registered_kernels().SerializeToString())

    def describe_functions(self, ops: list[Any]) -> list[dict[str, Any]]:
        """Describes the Python functions that the last load made for these OpDefs."""
        names = [name for name, value in vars(self._module).items() if callable(value)]
        by_letters = {name.replace("_", ""): name for name in names if name.islower()}
        pairs = [(op, by_letters.get(re.sub("[_>]", "", op.name).lower())) for op in ops]
        return [_describe_function(op, name, self._module) for op, name in pairs if name]


_TensorFlow = Union[_NativeTensorFlow, _ImportedTensorFlow]


def _describe_function(op: Any, name: str, module: Any) -> dict[str, Any]:
    """Returns the fields of a `facts.Function`, for the function `name` that calls an op."""
    import inspect  # Not at the top, because a quick test does without it.

    parameters = inspect.signature(getattr(module, name)).parameters
    kinds = {attribute.name: attribute.type for attribute in op.attr}
    kinds.update({argument.name: "input" for argument in op.input_arg})
    return {
        "op": op.name.replace(">", ""),  # This also names the op's keyword-only function.
        "name": name,
        "doc": inspect.getdoc(getattr(module, name)) or "",
        # TensorFlow adds an underscore to a name that is a Python keyword.
        "parameters": {key: kinds.get(key) or kinds.get(key[:-1], key) for key in parameters},
        "optional": [key for key, value in parameters.items() if value.default is not value.empty],
        "outputs": {arg.name: bool(arg.number_attr or arg.type_list_attr) for arg in op.output_arg},
    }


def _describe_kernel(kernel: Any) -> dict[str, Any]:
    """Returns the fields of a `facts.Kernel`, for a KernelDef."""
    rules = sorted((rule.name, sorted(rule.allowed_values.list.type)) for rule in kernel.constraint)
    return {
        "op": kernel.op,
        "device": kernel.device_type,
        "signature": repr([kernel.op, kernel.device_type, kernel.label, kernel.priority, rules]),
        "names": [name for name, _ in rules] + list(kernel.host_memory_arg),
    }


def _list_registered(tensorflow: _TensorFlow) -> tuple[dict[str, Any], list[Any]]:
    """Returns the OpDefs by name, and the KernelDefs, that TensorFlow has now."""
    ops = tensorflow.serialize_ops()
    if not ops:  # No lists were asked for, which saves the import of protobuf.
        return {}, []
    from tensorflow.core.framework import kernel_def_pb2, op_def_pb2

    kernels = kernel_def_pb2.KernelList.FromString(tensorflow.serialize_kernels()).kernel
    # The bridge gives every op a kernel, which would hide that the op has none of its own.
    own = [one for one in kernels if one.device_type != "XLA_CPU_JIT" or one.priority >= 0]
    return {op.name: op for op in op_def_pb2.OpList.FromString(ops).op}, own


def _list_added_kernels(before: list[Any], after: list[Any]) -> list[Any]:
    """Returns the KernelDefs that are new. One that is registered a second time counts as new."""
    counts = Counter(kernel.SerializeToString() for kernel in after)
    counts.subtract(kernel.SerializeToString() for kernel in before)
    return [after[0].FromString(data) for data in sorted(counts.elements())]


def _compile_with_xla() -> None:
    """Compiles a tiny function, because only then does XLA compare its kernels with their ops.

    TensorFlow aborts if they disagree.
    """
    import tensorflow as tf

    _report("compiling")
    with contextlib.suppress(Exception):  # An old or partial TensorFlow may be unable to.
        tf.function(lambda x: x + x, jit_compile=True)(tf.constant(1.0))
    _report("compiled")


def _prepare_plain_load(path: str, limit: float) -> Callable[[], str]:
    """Forks, and returns a function that makes the child open `path` with a plain dlopen.

    That function returns what the child printed if it crashed. When TensorFlow loads an op library,
    it silently drops an op whose name it already has. Under a plain dlopen it aborts instead, and
    names the op. The fork comes first because the child must not have the library yet.
    """
    start_reader, start_writer = os.pipe()
    output_reader, output_writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(start_writer)
            os.dup2(output_writer, 1)
            os.dup2(output_writer, 2)
            if os.read(start_reader, 1):
                _set_alarm(limit)
                ctypes.CDLL(path)
        finally:
            os._exit(0)
    os.close(start_reader)
    os.close(output_writer)

    def load_plainly() -> str:
        os.write(start_writer, b".")
        os.close(start_writer)
        with open(output_reader, errors="replace") as file:
            text = file.read()
        return text if os.waitpid(child, 0)[1] else ""

    return load_plainly


def _load_library(tensorflow: _TensorFlow, name: str, path: str, limit: float) -> str:
    """Loads a library within `limit` seconds, and returns the output of a plain load that crashes.

    A library that fails or hangs ends the process.
    """
    load_plainly = _prepare_plain_load(path, limit) if _IS_POSIX else None
    _report("loading", name=name)
    _set_alarm(limit)
    tensorflow.load(name, path)
    _set_alarm(0)
    return load_plainly() if load_plainly else ""


def _list_declared_ops(path: str) -> set[str]:
    """Returns the ops that a stable library says it has, where no plain load can tell."""
    if _IS_POSIX:
        return set()
    return set(_run_sibling("../loader/loader_stable.py")["read_docs"](ctypes.CDLL(path)))


def _load_libraries(
    tensorflow: _TensorFlow,
    libraries: dict[str, str],
    limit: float,
    ops: dict[str, Any],
    kernels: list[Any],
    bridge: dict[str, str],
) -> tuple[dict[str, Any], list[Any], set[str]]:
    """Loads the libraries in turn, and reports what each adds to `ops` and `kernels`.

    Returns all OpDefs by name, all KernelDefs, and the names of the ops that got kernels.
    """
    served_ops = set()
    for name, path in libraries.items():
        plain_output = _load_library(tensorflow, name, path, limit)
        bridging = tensorflow.bridge(path, **bridge) if sys.platform == "linux" else None
        old_ops, old_kernels = ops, kernels
        ops, kernels = _list_registered(tensorflow)
        new_ops = sorted(ops.keys() - old_ops.keys())
        new_kernels = _list_added_kernels(old_kernels, kernels)
        served_ops |= {kernel.op for kernel in new_kernels}
        _report(
            "loaded",
            name=name,
            plain_output=plain_output,
            taken=sorted(_list_declared_ops(path).intersection(old_ops)),
            ops=new_ops,
            definitions=tensorflow.definitions,
            kernels=[_describe_kernel(kernel) for kernel in new_kernels],
            bridging=bridging,
            functions=tensorflow.describe_functions([ops[op] for op in new_ops]),
        )
    return ops, kernels, served_ops


def run_test(
    tensorflow: _TensorFlow,
    own_ops: dict[str, Any],
    own_kernels: list[Any],
    libraries: dict[str, str],
    packages: dict[str, Any] | None,
    limit: float,
    xla: bool,
    bridge: dict[str, str],
) -> None:
    """Runs the load test.

    Args:
        tensorflow: One that has started.
        own_ops: The OpDefs that it has, by name.
        own_kernels: Its KernelDefs.
        libraries: The op libraries' paths, by the names to report them under.
        packages: The arguments for import_wheel.py, if modules are to be imported.
        limit: The seconds that one library may take to load.
        xla: Whether to check the XLA kernels.
        bridge: The `version` and the `folder` of the XLA bridge, as loader_jit.py takes them.
    """
    libraries = {name: os.path.abspath(path) for name, path in libraries.items()}
    ops, kernels, served_ops = _load_libraries(
        tensorflow, libraries, limit, own_ops, own_kernels, bridge
    )
    new_ops = ops.keys() - own_ops.keys()
    if packages:
        _run_sibling("import_wheel.py")["main"](_report, **packages)
        ops, kernels = _list_registered(tensorflow)  # An import may have loaded more libraries.
    part_names = {
        name: [part.name for part in (*op.attr, *op.input_arg, *op.output_arg)]
        for name, op in ops.items()
        if name in served_ops
    }
    rivals = [kernel for kernel in own_kernels if kernel.op in served_ops]
    _report(
        "done",
        op_names=part_names,
        own_kernels=[_describe_kernel(kernel)["signature"] for kernel in rivals],
        ops_without_kernel=sorted(new_ops - {kernel.op for kernel in kernels}),
    )
    if xla:
        _compile_with_xla()
    # The process now ends as a user's would, so that the destructors of the libraries' globals run.
    _report("ending")
    _set_alarm(limit)


def start(native: list[str], folder: str, lists: bool) -> Callable[[], None]:
    """Starts TensorFlow. Returns a function that runs the test which the file `WORK` describes.

    Args:
        native: TensorFlow's own libraries, to open through the C API. With none, it is imported.
        folder: TensorFlow's package.
        lists: Whether to list ops and kernels through the C API. An import always lists them.
    """
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]  # Or the files in this folder would hide modules of the same names.
    if _IS_POSIX:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    # TensorFlow's start makes much that lasts and little garbage. The collector would search all
    # of that again and again, also as the process ends.
    gc.disable()
    watcher = _Watcher()
    sys.meta_path.insert(0, watcher)
    tensorflow = _NativeTensorFlow(native, folder, lists) if native else _ImportedTensorFlow()
    own_ops, own_kernels = _list_registered(tensorflow)
    sys.meta_path.remove(watcher)
    gc.freeze()
    gc.enable()

    def do_work() -> None:
        with open(WORK) as file:
            work = json.load(file)
        # These were installed after this process started. See tfop/wheel/verify/early_import.py.
        if watcher.would_have_seen(work.pop("latecomers", [])):
            os._exit(0)
        importlib.invalidate_caches()
        run_test(tensorflow, own_ops, own_kernels, **work)

    return do_work


def main() -> None:
    do_work = start(**json.loads(sys.argv[1]))
    sys.stdin.read()
    do_work()


if __name__ == "__main__":
    main()
