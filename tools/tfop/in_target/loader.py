"""Loads this package's op libraries, if they were built for the installed TensorFlow.

A variant is the package's libraries as built for one TensorFlow, and `_tfop_build.json` beside this
file lists the variants. A library that was built for another TensorFlow may crash the process, so
everything is checked before anything is loaded.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import filecmp
import functools
import importlib.util
import inspect
import itertools
import json
import mmap
import os
import platform
import re
import subprocess
import sys
import warnings
from typing import Any, Iterator, Mapping, NoReturn

OVERRIDE = "TFOP_SKIP_VERSION_CHECK"
CPU_OVERRIDE = "TFOP_SKIP_CPU_CHECK"
_VARIANT_FIELDS = {
    "tensorflow": str,
    "distribution": str,
    "requirement": str,
    "cxx11_abi": int,
    "folder": str,
}
_IS_WINDOWS = sys.platform == "win32"
_STABLE_SINCE = [2, 10] if _IS_WINDOWS else [2, 9]
_HERE = os.path.dirname(os.path.abspath(__file__))
_EAX, _EBX, _ECX, _EDX = range(4)
# The x86 features that a compiler may use beyond AVX, which TensorFlow itself needs. The cpuid
# instruction reports each at a (leaf, subleaf, register) and a bit.
X86_FEATURES = {
    (1, 0, _ECX): {1: "pclmul", 12: "fma", 22: "movbe", 25: "aes", 29: "f16c"},
    (7, 0, _EBX): {
        **{3: "bmi", 5: "avx2", 8: "bmi2", 16: "avx512f", 17: "avx512dq", 19: "adx"},
        **{21: "avx512ifma", 28: "avx512cd", 29: "sha", 30: "avx512bw", 31: "avx512vl"},
    },
    (7, 0, _ECX): {
        **{1: "avx512vbmi", 6: "avx512vbmi2", 8: "gfni", 9: "vaes", 10: "vpclmulqdq"},
        **{11: "avx512vnni", 12: "avx512bitalg", 14: "avx512vpopcntdq"},
    },
    (7, 0, _EDX): {22: "amx_bf16", 23: "avx512fp16", 24: "amx_tile", 25: "amx_int8"},
    (7, 1, _EAX): {4: "avxvnni", 5: "avx512bf16", 23: "avxifma"},
    (0x80000001, 0, _ECX): {5: "lzcnt", 6: "sse4a", 11: "xop", 16: "fma4", 21: "tbm"},
}
# The ARM features beyond ARMv8.0. Linux reports each as a bit of AT_HWCAP (16) or AT_HWCAP2 (26).
ARM_FEATURES = {
    16: {7: "crc32", 8: "atomics", 10: "fp16_vector_arithmetic", 20: "dotprod", 22: "sve"},
    26: {1: "sve2", 13: "matmul_int8", 14: "bf16"},
}
# Python cannot run the cpuid instruction, so this is the machine code of a C function that does.
# It takes no arguments, since Windows passes them in other registers.
_CPUID = (
    "53 b8{leaf} b9{subleaf}"  # push rbx; mov eax, LEAF; mov ecx, SUBLEAF
    "0fa2 89{register}"  # cpuid; mov eax, REGISTER
    "5b c3"  # pop rbx; ret
)
_REGISTER_CODES = {_EAX: "c0", _EBX: "d8", _ECX: "c8", _EDX: "d0"}
_PAGE_EXECUTE_READWRITE = 0x40
_RTLD_DI_LINKMAP = 2
# 75 and 76 are the attributes for the two digits of a compute capability.
_ASK_DRIVER = """
import ctypes
driver = ctypes.CDLL("libcuda.so.1")
def ask(function, *arguments):
    answer = ctypes.c_int()
    if function(ctypes.byref(answer), *arguments):
        raise SystemExit(1)
    return answer.value
driver.cuInit(0)
gpus = [ask(driver.cuDeviceGet, index) for index in range(ask(driver.cuDeviceGetCount))]
digits = [[ask(driver.cuDeviceGetAttribute, key, gpu) for key in (75, 76)] for gpu in gpus]
print(ask(driver.cuDriverGetVersion), *(10 * major + minor for major, minor in digits))
"""


def _is_set(variable: str) -> bool:
    """Returns whether an environment variable is switched on."""
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no", "off")


def _parse_release(version: str) -> list[int]:
    """Returns the major and minor number of a version."""
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def _parse_nightly_date(version: str) -> str | None:
    """Returns the date in the version of a nightly build, or None for a release."""
    match = re.search(r"dev(\d+)", version)
    return match.group(1) if match else None


def _describe_cxx(abi: int, library: str | None) -> str:
    """Names the kind of C++ strings that a TensorFlow has. Only libstdc++ has two ABIs."""
    return "libc++" if library == "libc++" else f"libstdc++, C++11 string ABI {abi}"


def _describe_variants_cxx(variant: dict[str, Any]) -> str:
    return _describe_cxx(variant["cxx11_abi"], variant.get("cxx_library"))


def fits(variant: dict[str, Any], version: str, abi: int, library: str | None = None) -> bool:
    """Returns whether a variant works with this TensorFlow version, string ABI and C++ library."""
    if variant.get("stable_abi"):
        return _STABLE_SINCE <= _parse_release(version) < [3]
    return bool(
        _parse_release(variant["tensorflow"]) == _parse_release(version)
        and _parse_nightly_date(variant["tensorflow"]) == _parse_nightly_date(version)
        and (
            _describe_variants_cxx(variant) == _describe_cxx(abi, library)
            or sys.platform != "linux"
        )
    )


def _quote(word: str) -> str:
    """Quotes a word for this system's shell."""
    return f'"{word}"' if _IS_WINDOWS else f"'{word}'"


def _explain_mismatch(variants: list[dict[str, Any]], version: str, cxx: str) -> str:
    """Returns the message for a TensorFlow that none of the variants fits."""
    is_cxx_relevant = any(
        _parse_release(variant["tensorflow"]) == _parse_release(version)
        and _describe_variants_cxx(variant) != cxx
        for variant in variants
    )

    def describe(number: str, its_cxx: str) -> str:
        return f"{number} ({its_cxx})" if is_cxx_relevant else number

    built_for = ", ".join(
        describe(variant["tensorflow"], _describe_variants_cxx(variant)) for variant in variants
    )
    if variants[-1].get("stable_abi"):
        built_for = "2, from {}.{} on".format(*_STABLE_SINCE)
    return (
        f"{__package__} was built for TensorFlow {built_for}, "
        f"but TensorFlow {describe(version, cxx)} is installed.\n"
        f"Install a matching TensorFlow:  pip install {_quote(variants[-1]['requirement'])}\n"
        f"or rebuild the package for your TensorFlow. To load it anyway, set {OVERRIDE}=1."
    )


def choose(
    variants: list[dict[str, Any]], version: str, abi: int, library: str | None = None
) -> dict[str, Any]:
    """Returns the variant to load. `variants` runs from the oldest TensorFlow to the newest."""
    for variant in variants:
        if fits(variant, version, abi, library):
            return variant
    if not _is_set(OVERRIDE):
        raise ImportError(_explain_mismatch(variants, version, _describe_cxx(abi, library)))
    older = [
        variant
        for variant in variants
        if _parse_release(variant["tensorflow"]) <= _parse_release(version)
    ]
    return older[-1] if older else variants[0]


def _choose_for_installed(variants: list[dict[str, Any]]) -> dict[str, Any]:
    import tensorflow as tf

    library = "libc++" if "-stdlib=libc++" in tf.sysconfig.get_compile_flags() else None
    return choose(variants, tf.__version__, int(tf.sysconfig.CXX11_ABI_FLAG), library)


def _read_variants(path: str) -> list[dict[str, Any]]:
    """Returns the variants that `_tfop_build.json` lists."""
    try:
        with open(path, encoding="utf-8") as file:
            record = json.load(file)
        variants: list[dict[str, Any]] = record["builds"]
        is_valid = all(
            type(variant[key]) is kind
            for variant in variants
            for key, kind in _VARIANT_FIELDS.items()
        )
        if record["format"] == 1 and variants and is_valid:
            return variants
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise ImportError(f"{path} is missing, damaged or of another format. Reinstall {__package__}.")


def ask_driver(variables: Mapping[str, str]) -> tuple[str, list[int]]:
    """Returns the driver's version of CUDA, and its GPUs' compute capabilities, such as 90.

    Only the driver knows which GPUs CUDA_VISIBLE_DEVICES means. Another process asks it, since
    this one could neither fork nor choose other GPUs once it has initialised CUDA.
    """
    if "python" not in os.path.basename(sys.executable or ""):  # Another program embeds Python.
        return "", []
    try:
        command = [sys.executable, "-I", "-S", "-c", _ASK_DRIVER]
        answer = subprocess.run(command, capture_output=True, timeout=10, env=variables).stdout
        version, *gpus = map(int, answer.split())
    except (OSError, subprocess.SubprocessError, ValueError):
        return "", []
    return f"{version // 1000}.{version % 1000 // 10}", sorted(set(gpus))


@functools.lru_cache(maxsize=None)
def _ask_driver_once() -> tuple[str, list[int]]:
    return ask_driver(os.environ)


def _can_run_on(architecture: str, gpu: int) -> bool:
    """Returns whether code for an architecture, such as sm_86, runs on a GPU, such as 89.

    Machine code (sm_) runs on later GPUs of the same major version, and PTX (compute_) on all later
    GPUs. The suffix `f` ties either to its major version, and `a` to exactly that GPU.
    """
    kind, _, suffix = architecture.partition("_")
    number = int(suffix.rstrip("af"))
    if suffix.endswith("a"):
        return number == gpu
    return number <= gpu and (number // 10 == gpu // 10 or (kind == "compute" and suffix.isdigit()))


def find_gpu_fault(architectures: list[str], cuda: str) -> tuple[str, str] | None:
    """Checks that every GPU of this machine can run code for `architectures`.

    `cuda` is the oldest version of CUDA whose driver can compile the code's PTX. If some GPU
    cannot run the code, this returns why, and a value for --cuda-archs that suits all the GPUs.
    """
    driver, gpus = _ask_driver_once()
    cuda_archs = ",".join(f"{gpu / 10:.1f}" for gpu in gpus)
    for gpu in gpus:
        usable = [name for name in architectures if _can_run_on(name, gpu)]
        start = f"The GPU code is for {', '.join(architectures)}, and a GPU here is sm_{gpu}"
        if not usable:
            return f"{start}, which cannot run it.", cuda_archs
        has_machine_code = any(name.startswith("sm_") for name in usable)
        if not has_machine_code and _parse_release(driver) < _parse_release(cuda):
            why = f"its driver, for CUDA {driver}, cannot compile the PTX of CUDA {cuda}"
            return f"{start}. That GPU can use only the PTX, and {why}.", cuda_archs
    return None


def _warn_about_gpus(cuda: dict[str, Any], path: str) -> None:
    """Warns if the library at `path` has GPU code that a GPU of this machine cannot run."""
    fault = find_gpu_fault(cuda["architectures"], cuda["toolkit"])
    if fault:
        with open(path, "rb") as file:
            has_gpu_code = b".nv_fatbin" in file.read()
        if has_gpu_code:
            fix = f"Rebuild the package with --cuda-archs {fault[1]}, or run its ops on the CPU."
            warnings.warn(f"{path}: {fault[0]} {fix}", RuntimeWarning, stacklevel=3)


@contextlib.contextmanager
def _make_executable(code: bytes) -> Iterator[int]:
    """Yields the address of a copy of machine code that may be run."""
    if _IS_WINDOWS:
        buffer, earlier = ctypes.create_string_buffer(code), ctypes.c_ulong()
        protect, size = ctypes.CDLL("kernel32").VirtualProtect, ctypes.c_size_t(len(code))
        if not protect(buffer, size, _PAGE_EXECUTE_READWRITE, ctypes.byref(earlier)):
            raise PermissionError
        yield ctypes.addressof(buffer)
        protect(buffer, size, earlier, ctypes.byref(earlier))
        return
    with mmap.mmap(-1, len(code), prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC) as memory:
        memory.write(code)
        yield ctypes.addressof(ctypes.c_char.from_buffer(memory))


def _ask_cpuid(leaf: int, subleaf: int, register: int) -> int:
    """Runs the cpuid instruction, and returns one of the registers that it fills."""
    code = bytes.fromhex(
        _CPUID.format(
            leaf=leaf.to_bytes(4, "little").hex(),
            subleaf=subleaf.to_bytes(4, "little").hex(),
            register=_REGISTER_CODES[register],
        )
    )
    with _make_executable(code) as address:
        return int(ctypes.CFUNCTYPE(ctypes.c_uint)(address)())


def list_missing_cpu_features(wanted: list[str]) -> list[str]:
    """Returns the features among `wanted` that this CPU lacks.

    It asks the CPU itself, because under an emulator /proc/cpuinfo describes the host.
    """
    if not wanted:
        return []
    try:
        if platform.machine() in ("x86_64", "AMD64"):
            words = [(_ask_cpuid(*place), names) for place, names in X86_FEATURES.items()]
        else:
            words = [(ctypes.CDLL(None).getauxval(key), ARM_FEATURES[key]) for key in ARM_FEATURES]
    except PermissionError:  # SELinux may forbid code in writable memory.
        return []
    absent = {name for word, names in words for bit, name in names.items() if not word >> bit & 1}
    return [name for name in wanted if name in absent]


def _require_cpu_features(wanted: list[str], path: str) -> None:
    """Raises ImportError if this CPU lacks instructions that the library at `path` uses."""
    missing = [] if _is_set(CPU_OVERRIDE) else list_missing_cpu_features(wanted)
    if missing:
        raise ImportError(
            f"{path} was compiled for a CPU with {', '.join(missing)}, which this one lacks.\n"
            "Rebuild the package without -march and such options, or run it on a newer CPU. "
            f"To load it anyway, set {CPU_OVERRIDE}=1."
        )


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


def _require_no_other_build(paths: list[str]) -> None:
    """Raises ImportError if this process has loaded a different build of one of `paths`."""
    if not paths or _is_set(OVERRIDE):
        return
    for path, other in itertools.product(paths, _list_mapped_files()):
        name = name_exclusively(path)
        has_same_hash = name != os.path.basename(path) == os.path.basename(other)
        if name_exclusively(other) == name and not has_same_hash and not filecmp.cmp(path, other):
            raise ImportError(
                f"{__package__} needs {path}, and this process has loaded another build of "
                f"{name}: {other}. A process can hold only one.\n"
                "Build both packages from the same sources with the same options, or put their "
                "ops into one wheel. If the libraries are unrelated, rename one."
            )


def read_docs(library: ctypes.CDLL) -> dict[str, str]:
    """Returns the docs of a stable library's ops, by the op's name."""
    docs: dict[str, str] = {}
    if hasattr(library, "tfop_stable_abi_1"):
        library.tfop_stable_abi_1.restype = ctypes.c_char_p
        doc = ctypes.c_char_p()
        for index in itertools.count():
            name = library.tfop_stable_abi_1(index, ctypes.byref(doc))
            if not name:
                break
            docs[name.decode()] = (doc.value or b"").decode(errors="replace")
    return docs


def _evaluate(tensor: Any) -> Any:
    """Returns the value of a tensor in a graph if TensorFlow can fold it, or else None."""
    from tensorflow.python.framework import smart_cond

    return smart_cond.smart_constant_value(tensor)


def _evaluate_as_shape(vector: Any) -> Any:
    """Returns what is known of the shape that a vector of sizes describes.

    It looks through the same ops as TensorFlow's own ShapeRefiner.
    """
    import tensorflow as tf

    op, inputs = vector.op, list(vector.op.inputs)
    if vector.shape.rank != 1 or not vector.shape.is_fully_defined():
        return tf.TensorShape(None)
    if op.type == "Cast":
        return _evaluate_as_shape(inputs[0])
    if op.type in ("Shape", "ShapeN"):
        return inputs[vector.value_index].shape
    if op.type == "VariableShape":
        from tensorflow.python.ops import handle_data_util

        handle_data = handle_data_util.get_resource_handle_data(inputs[0]).shape_and_type
        return tf.TensorShape(handle_data[0].shape if handle_data else None)
    if op.type in ("Concat", "ConcatV2"):
        parts = map(_evaluate_as_shape, inputs[1:] if op.type == "Concat" else inputs[:-1])
        return functools.reduce(tf.TensorShape.concatenate, parts)
    if op.type == "StridedSlice":
        whole, bounds = _evaluate_as_shape(inputs[0]), list(map(_evaluate, inputs[1:]))
        masks = [op.get_attr(f"{name}_mask") for name in ("ellipsis", "new_axis", "shrink_axis")]
        if whole.rank is None or any(masks) or any(bound is None for bound in bounds):
            return tf.TensorShape(None)
        begin, end, stride = (int(bound[0]) for bound in bounds)
        first = None if op.get_attr("begin_mask") else begin
        return whole[first : None if op.get_attr("end_mask") else end : stride]
    sizes = list(map(_evaluate, inputs)) if op.type == "Pack" else _evaluate(vector)
    if sizes is None:
        sizes = [None] * vector.shape.num_elements()
    return tf.TensorShape([None if size is None or size < 0 else int(size) for size in sizes])


def _store_constant(tensor: Any, kind: str, attribute: Any) -> None:
    """Stores what is known of a tensor's value in `attribute`, as a "tensor" or a "shape"."""
    import tensorflow as tf

    if kind == "shape":
        attribute.shape.CopyFrom(_evaluate_as_shape(tensor).as_proto())
        return
    value = _evaluate(tensor)
    if value is not None:
        attribute.tensor.CopyFrom(tf.make_tensor_proto(value, tensor.dtype))


class _StableShapes:
    """Gives a stable library's ops their output shapes as they are added to a graph.

    It takes the place of `_op_def_library` in the module that TensorFlow generates. The C API hides
    attributes and constant inputs from a shape function, so this runs the function again with them.
    The library's tfop/inference.h describes the question and the answer.
    """

    def __init__(self, helper: Any, infer: Any) -> None:
        self._helper, self._infer, self._decode = helper, infer, json.JSONDecoder().raw_decode
        infer.restype = ctypes.c_char_p
        infer.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._helper, name)

    def _apply_op_helper(self, *arguments: Any, **keywords: Any) -> Any:
        """Adds an op to the graph as TensorFlow does, and then sets its outputs' shapes."""
        result = self._helper._apply_op_helper(*arguments, **keywords)
        op = result[2]
        shapes, keeps_handle = self._infer_shapes(op)
        for output, shape in zip(op.outputs, shapes):
            output.set_shape(shape)
        if keeps_handle and not op.inputs[0].dtype.is_numpy_compatible:  # A resource or variant.
            from tensorflow.python.ops import handle_data_util

            handle_data_util.copy_handle_data(op.inputs[0], op.outputs[0])
        return result

    def _infer_shapes(self, op: Any) -> tuple[list[Any], bool]:
        """Returns the outputs' shapes, and whether output 0 keeps the handle data of input 0."""
        node = op.node_def  # A copy.
        shapes = node.attr["_input_shapes"].list.shape
        for tensor in op.inputs:  # TensorShape.as_proto would make adding the op 5% slower.
            sizes = tensor._shape_tuple()
            dimensions = shapes.add(unknown_rank=sizes is None).dim
            for size in sizes or ():
                dimensions.add().size = -1 if size is None else size
        while True:  # As TensorFlow does, evaluate only the inputs that the function asks for.
            question = node.SerializeToString()
            answer = self._infer(node.op.encode(), question, len(question))
            text = (answer or b"[[], 0, []]").decode(errors="replace")
            (outputs, keeps_handle, needed_inputs), end = self._decode(text)
            if outputs is None:
                input_shapes = ", ".join(str(tensor.shape) for tensor in op.inputs)
                raise ValueError(
                    f"{text[end + 1 :]} for '{op.name}' (op: '{op.type}') "
                    f"with input shapes: {input_shapes}."
                )
            if not needed_inputs:
                return outputs, keeps_handle
            for name in needed_inputs:
                _, kind, index = name.split("_")
                _store_constant(op.inputs[int(index)], kind, node.attr[name])


def _wrap_thread_count() -> Any:
    """Returns a C function that gives the thread count of `tf.config.threading`.

    It is never freed, because the library may call it at any time.
    """
    import tensorflow as tf

    callback = ctypes.CFUNCTYPE(ctypes.c_int)(tf.config.threading.get_intra_op_parallelism_threads)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))
    return callback


def open_unchecked(path: str) -> Any:
    """Loads an op library as `tf.load_op_library` does, and returns its module of ops.

    A stable library also gets what the C API cannot give it: the thread count, full shape
    inference and its docs.
    """
    import tensorflow as tf

    module = tf.load_op_library(path)
    library = ctypes.CDLL(path)
    if hasattr(library, "tfop_stable_abi_threads_1"):
        library.tfop_stable_abi_threads_1(_wrap_thread_count())
    if not hasattr(module, "_tfop_loaded"):  # TensorFlow gives a second load the same module.
        module._tfop_loaded = os.path.abspath(path)
        docs = {re.sub("[_>]", "", op).lower(): doc for op, doc in read_docs(library).items()}
        if hasattr(library, "tfop_stable_abi_shapes_1"):
            infer = library.tfop_stable_abi_shapes_1
            module._op_def_library = _StableShapes(module._op_def_library, infer)
        for name, function in inspect.getmembers(module, inspect.isfunction):
            doc = docs.get(name.replace("_", "").lower(), "").strip()
            if doc and function.__doc__:  # The C API cannot register docs, so they go in here.
                indented = doc.replace("\n", "\n  ")
                function.__doc__ = function.__doc__.replace("TODO: add doc.", indented, 1)
            if not name.startswith("_"):  # AutoGraph would warn that it finds no source.
                setattr(module, name, tf.autograph.experimental.do_not_convert(function))
    return module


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


def _require_no_copy(path: str) -> None:
    """Raises ImportError if this process has loaded another file with the same content.

    This is asked before the load, after which the first copy's kernels would each have a twin, and
    TensorFlow would choose neither.
    """
    import tensorflow as tf

    size = os.path.getsize(path)
    for other in _list_mapped_files():
        if os.path.getsize(other) == size and filecmp.cmp(path, other, shallow=False):
            name = _find_loaded_name(other)
            if name:
                ops = _list_ops(tf.load_op_library(name))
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


def open_library(path: str) -> Any:
    """Does what `open_unchecked` does, and refuses a second copy of a library."""
    # TensorFlow knows a library by its name. Under another, such as a link's, it would find no op.
    loaded_name = _find_loaded_name(path)
    if not loaded_name and os.path.isfile(path):
        _require_no_copy(path)
    module = open_unchecked(loaded_name or path)
    if not _list_ops(module) and os.path.isfile(path):
        _require_no_twin_kernels(path)
    module.__getattr__ = functools.partial(_explain_absent, module)
    return module


def become(variants: list[dict[str, Any]], file: str) -> None:
    """Replaces the running module with the variant of `file` that fits the installed TensorFlow."""
    variant = _choose_for_installed(variants)
    path = os.path.normpath(os.path.join(_HERE, variant["folder"], file))
    spec = importlib.util.spec_from_file_location(__name__, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _explain_failure(variant: dict[str, Any], version: str) -> str:
    """Returns the likely cause, and the fix, for a library of this variant that does not load."""
    here = f"{sys.platform} {platform.machine()}"
    if variant.get("platform", here) not in ("", here):
        return (
            f"{__package__} was built for {variant['platform']}, and this Python is for {here}.\n"
            "Install the package with this Python's own pip, which takes the wheel that fits."
        )
    if variant.get("stable_abi"):
        return (
            f"{__package__} fits this TensorFlow, so another library that it needs is missing or "
            "damaged.\nReinstall the package. `tfop doctor` on its wheel names that library."
        )
    return (
        f"{__package__} was built for {variant['distribution']} {variant['tensorflow']}, and "
        f"TensorFlow {version} is installed. Builds of one version from different sources, such as "
        "conda and PyPI, do not match.\nInstall the matching one:  pip install --force-reinstall "
        f"{_quote(variant['requirement'])}\n"
        "or rebuild the package for yours. `tfop doctor` on the library names the cause."
    )


def load(name: str) -> Any:
    """Returns the module of ops in the library `name`, a path relative to this package."""
    variants = _read_variants(os.path.join(_HERE, "_tfop_build.json"))

    import tensorflow as tf

    variant = _choose_for_installed(variants)
    folder = os.path.join(_HERE, variant["folder"])
    path = os.path.normpath(os.path.join(folder, name))
    if not os.path.exists(path):
        raise ImportError(f"{path} is missing. List it in the `ops` of this package's BUILD file.")
    for library in variant.get("libraries", []):
        if os.path.normpath(library["path"]) == os.path.normpath(name):
            _require_cpu_features(library["cpu_features"], path)
            paths = [os.path.normpath(os.path.join(folder, file)) for file in library["exclusive"]]
            _require_no_other_build(paths)
    if variant.get("cuda"):
        _warn_about_gpus(variant["cuda"], path)
    try:
        return open_library(path)
    except tf.errors.NotFoundError as error:
        raise ImportError(f"{error}\n{_explain_failure(variant, tf.__version__)}") from None
