"""Decides which of a user's compile options the stable ABI's runtime is compiled with.

An option that tfop does not know may change the ABI, so it reaches the runtime. That costs at most
one more compile. private/runtime.bzl applies the same tables to the options of a Bazel rule.
"""

from __future__ import annotations

from collections.abc import Sequence

# The runtime is tfop's code, so its warnings are not the user's. Each library keeps it to itself.
OWN = ["-w", "-fvisibility=hidden"]
# Of these options, the next word is a value. None of them concerns the runtime.
WITH_VALUE = [
    *("-I", "-idirafter", "-imacros", "-include", "-include-pch", "-iquote", "-isystem"),
    *("-MF", "-MQ", "-MT", "-Xclang", "-Xpreprocessor", "-c", "-o", "-x"),
    *("-Xarch_arm64", "-Xarch_host", "-Xarch_x86_64", "-mllvm"),
]
# How the options start that concern only the user's own code.
DROPPED = [
    *("-I", "-idirafter", "-imacros", "-include", "-iquote", "-isystem", "-D", "-U"),
    *("-W", "-w", "-pedantic", "-fdiagnostics", "-fcolor", "-M", "-save-temps", "-ftime-"),
    *("--coverage", "-fcoverage", "-fprofile", "-ftest-coverage"),
    *("-O", "-g", "-flto", "-fopenmp", "-ffast-math", "-fvisibility"),
    *("-fsanitize=cfi", "-fvirtual-function-elimination", "-fwhole-program-vtables"),  # For -flto.
    *("-fdebug-prefix-map", "-ffile-prefix-map", "-fmacro-prefix-map"),
    # Like TensorFlow's own library, the runtime must run before an op has checked the CPU.
    *("-march", "-mcpu", "-mtune", "-mavx", "-mbmi", "-mf16c", "-mfma", "-msse", "-mssse"),
]
# The exceptions: the macros of the C and C++ libraries, Eigen and Abseil.
KEPT = [
    *(flag + name for flag in ("-D", "-U") for name in ("_", "ABSL_", "EIGEN_", "NDEBUG")),
    *("-Wp,-D_", "-Wp,-U_", "-DTFOP_KEEP_FLAGS"),
]
# But Eigen's plugins and back ends need the user's headers, and serve only what the runtime lacks.
UNUSED = ["_PLUGIN=", "EIGEN_USE_BLAS", "EIGEN_USE_LAPACKE", "EIGEN_USE_MKL"]


def select(options: Sequence[str]) -> list[str]:
    """Returns the options that must reach the runtime."""
    selected, words = [], iter(options)
    for word in words:
        if word in ("-D", "-U"):
            word += next(words, "")
        if word in WITH_VALUE:
            next(words, "")
        elif any(part in word for part in UNUSED):
            continue
        elif word.startswith(tuple(KEPT)) or not word.startswith(tuple(DROPPED)):
            selected.append(word)
    return selected
