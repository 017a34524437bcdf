"""The part of the loader that checks whether this CPU has the instructions that a library uses."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import platform
import sys
import sysconfig
from typing import Iterator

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


@contextlib.contextmanager
def _make_executable(code: bytes) -> Iterator[int]:
    """Yields the address of a copy of machine code that may be run."""
    if sys.platform == "win32":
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
        # Windows on ARM runs an x64 Python in an emulator, which answers cpuid. platform.machine()
        # says ARM64 there.
        if platform.machine() == "x86_64" or sysconfig.get_platform() == "win-amd64":
            words = [(_ask_cpuid(*place), names) for place, names in X86_FEATURES.items()]
        else:
            words = [(ctypes.CDLL(None).getauxval(key), ARM_FEATURES[key]) for key in ARM_FEATURES]
    except PermissionError:  # SELinux may forbid code in writable memory.
        return []
    absent = {name for word, names in words for bit, name in names.items() if not word >> bit & 1}
    return [name for name in wanted if name in absent]


def require_features(wanted: list[str], path: str, override: str) -> None:
    """Raises ImportError if this CPU lacks instructions that the library at `path` uses."""
    missing = list_missing_cpu_features(wanted)
    if missing:
        raise ImportError(
            f"{path} was compiled for a CPU with {', '.join(missing)}, which this one lacks.\n"
            "Rebuild the package without -march and such options, or run it on a newer CPU. "
            f"To load it anyway, set {override}=1."
        )
