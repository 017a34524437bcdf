"""Sends one compile command to nvcc, or to the host compiler with a precompiled header."""

from __future__ import annotations

import os
import shlex


def main(arguments: list[str]) -> int:
    compiler, nvcc, nvcc_flags, folder, *options = arguments
    host = shlex.split(compiler)
    if "-xcuda" in options or ("-x", "cuda") in zip(options, options[1:]):
        from . import cuda

        return cuda.compile_source(nvcc, nvcc_flags.split(), host, options)
    if folder and "-c" in options:
        from . import pch

        return pch.compile_source(host, options, os.path.join(folder, "pch"))
    os.execvp(host[0], host + options)
