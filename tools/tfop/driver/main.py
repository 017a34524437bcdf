"""Sends one compile command to nvcc or the host compiler, with flags that suit TensorFlow."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile

from . import agreement, child, messages


def _dispatch(family: str, host: list[str], nvcc: list[str], options: list[str]) -> int:
    if "-xcuda" in options or ("-x", "cuda") in zip(options, options[1:]):
        from . import cuda

        return cuda.compile_source(nvcc[0], nvcc[1:], host, options)
    if not any(word.startswith("-DTFOP_PCH_") for word in options):
        return child.start(host + options).wait()
    from . import pch

    # clang records each header's absolute path. This one is right in every sandbox.
    os.environ["PWD"] = "/proc/self/cwd"
    if pch.MAKE in options or pch.DESCRIBE in options:
        return pch.make(host, options, family == "clang")
    return pch.compile_source(host, options, family == "clang")


def _captured(family: str, host: list[str], nvcc: list[str], words: list[str]) -> tuple[int, bytes]:
    with tempfile.TemporaryFile() as log:
        real = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            code = _dispatch(family, host, nvcc, words)
        finally:
            sys.stderr.flush()
            os.dup2(real, 2)
        log.seek(0)
        return code, log.read()


def main(arguments: list[str]) -> int:
    family, compiler, nvcc, nvcc_flags, standard, abi, *given = arguments
    tools = family, shlex.split(compiler), [nvcc, *nvcc_flags.split()]
    options, overridden, newer = agreement.agreed(given, standard, abi)
    code, output = _captured(*tools, options)
    if code and newer:  # The source may need that standard.
        kept_code, kept_output = _captured(*tools, [*options, newer])
        if not kept_code:
            code, output = kept_code, kept_output
            del overridden[newer]
    source = given[given.index("-c") + 1] if "-c" in given else ""
    if overridden and not source.endswith("local_config_tf/precompiled.cc"):
        print(f"warning: {agreement.notice(source, overridden)}", file=sys.stderr, flush=True)
    sys.stderr.buffer.write(messages.shortened(output))
    if code:
        is_provided = any(word.startswith("--sysroot=/proc/self/fd/") for word in options)
        text = os.fsdecode(output)
        found = messages.beyond_stable(text) if agreement.is_stable(options) else None
        if found := found or messages.absent_header(text, is_provided):
            sys.stderr.buffer.write(os.fsencode(f"error: {found.cause}\nfix: {found.fix}\n"))
    return code
