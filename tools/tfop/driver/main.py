"""Sends one compile command to nvcc, or to the host compiler with the precompiled header."""

from __future__ import annotations

import os
import shlex


def main(arguments: list[str]) -> int:
    family, compiler, nvcc, nvcc_flags, *options = arguments
    host = shlex.split(compiler)
    if "-xcuda" in options or ("-x", "cuda") in zip(options, options[1:]):
        from . import cuda

        return cuda.compile_source(nvcc, nvcc_flags.split(), host, options)
    from . import pch

    # clang records each header's absolute path. This one is right in every sandbox.
    os.environ["PWD"] = "/proc/self/cwd"
    if pch.MAKE in options or pch.DESCRIBE in options:
        return pch.make(host, options, family == "clang")
    if any(word.startswith(pch.USE) for word in options):
        return pch.compile_source(host, options, family == "clang")
    os.execvp(host[0], host + options)
