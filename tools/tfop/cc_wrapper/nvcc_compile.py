"""Compiles with nvcc what Bazel wrote as a gcc command line."""

from __future__ import annotations

import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import child

# TensorFlow's crosstool spelled nvcc's options like this.
_NVCC_OPTIONS = {"relaxed-constexpr": "expt-relaxed-constexpr"}


def read_own_options(word: str, following: Iterator[str]) -> list[str]:
    """Returns the options for nvcc in a -nvcc_options, whose value may be the next word."""
    options = (word.partition("=")[2] or next(following)).split()
    return [name if name[0] == "-" else f"--{_NVCC_OPTIONS.get(name, name)}" for name in options]


def split(options: list[str]) -> tuple[list[str], list[str]]:
    """Returns the options that nvcc must see itself, and those for the host compiler alone."""
    own, host, standard = ["-x", "cu"], [], []
    words = iter(options)
    for word in words:
        if word == "-x":
            next(words)
        elif word in ("-o", "-MF", "-MT", "-c", "-include"):
            own += [word, next(words)]
        elif word == "-MD":
            own.append(word)
        elif word.startswith("-nvcc_options"):
            own += read_own_options(word, words)
        elif word.startswith(("-std=", "--std=")):
            standard = ["-std=" + word.partition("=")[2].replace("gnu", "c")]
        elif word != "-xcuda":
            host.append(word)
    return own + standard, host


def write_host_wrapper(folder: str, host: list[str], options: list[str]) -> str:
    """Writes a script that runs the host compiler with `options`, and returns its path.

    nvcc would split those at commas, and pass them through a shell. The host compiler does all of
    nvcc's preprocessing, so nvcc need not see them.
    """
    wrapper = Path(folder, "clang++" if "clang" in Path(host[-1]).name else "g++")
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(host + options)} "$@"\n')
    wrapper.chmod(0o755)
    return str(wrapper)


def compile_source(nvcc: str, flags: list[str], host: list[str], options: list[str]) -> int:
    if not nvcc:
        print("error: A source is compiled with `-x cuda`, but CUDA is off.", file=sys.stderr)
        print("fix: Configure with --cuda, or put the option in if_cuda().", file=sys.stderr)
        return 1
    own, host_options = split(options)
    with tempfile.TemporaryDirectory() as scratch:
        wrapper = write_host_wrapper(scratch, host, host_options)
        # nvcc names its temporary files after its process, and those names reach the object.
        own += ["-ccbin", wrapper, "--keep", "--keep-dir", scratch]
        return child.run([nvcc, *flags, *own])
