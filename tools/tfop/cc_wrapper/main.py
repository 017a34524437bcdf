"""Runs one compile with nvcc or the host compiler, with options that suit TensorFlow."""

from __future__ import annotations

import json
import os
import re
import shlex
import signal
import sys
import tempfile
from typing import NamedTuple

from . import agreement, child, depfile, messages, stub_headers

# With these, glibc gives a compiler its memory in large pages and few steps. That saves a tenth of
# the time of a compile with a precompiled header.
_LARGE_PAGES = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864"


class _Tools(NamedTuple):
    family: str  # "gcc" or "clang".
    host: list[str]
    nvcc: str
    nvcc_flags: list[str]


class Outcome(NamedTuple):
    code: int
    output: str  # The compiler's, with the notes of messages.py.
    overridden: dict[str, str]  # The user's flags that TensorFlow's replaced.
    refusal: tuple[str, str] | None = None  # The cause and the fix, if tfop itself refuses.


def _is_cuda(options: list[str]) -> bool:
    return "-xcuda" in options or ("-x", "cuda") in zip(options, options[1:])


def _find_value(options: list[str], flag: str) -> str:
    return options[options.index(flag) + 1] if flag in options else ""


def _dispatch(tools: _Tools, options: list[str]) -> int:
    if _is_cuda(options) and tools.nvcc and "-stdlib=libc++" in options:
        from . import clang_cuda

        return clang_cuda.compile_source(tools.nvcc, tools.nvcc_flags, tools.host, options)
    if _is_cuda(options):
        from . import nvcc_compile

        return nvcc_compile.compile_source(tools.nvcc, tools.nvcc_flags, tools.host, options)
    if re.search("local_config_tf/(jit|runtime)/", _find_value(options, "-c")):
        from . import store

        return store.compile_once(tools.host + options, lambda: child.run(tools.host + options))
    if not any(word.startswith("-DTFOP_PCH_") for word in options):
        return child.run(tools.host + options)
    from . import pch

    os.environ["PWD"], is_clang = pch.CWD, tools.family == "clang"
    os.environ.setdefault("GLIBC_TUNABLES", _LARGE_PAGES)
    if pch.MAKE in options:
        from . import store

        command = tools.host + options
        return store.compile_once(command, lambda: pch.make(tools.host, options, is_clang))
    return pch.compile_source(tools.host, options, is_clang)


def _capture(tools: _Tools, options: list[str]) -> tuple[int, str]:
    """Runs a compile, and returns its exit code and what it wrote to standard error."""
    code, output = child.collect_errors(lambda: _dispatch(tools, options))
    return code, os.fsdecode(output)


def compile_source(arguments: list[str]) -> Outcome:
    try:
        return _compile_and_retry(arguments)
    except child.KilledError:
        cause = "The compiler was killed, as happens when a machine runs out of memory."
        return Outcome(1, "", {}, (cause, "Build again, with more memory or fewer jobs."))
    except OSError as error:  # Such as a full disk.
        cause = f"The compiler's files cannot be read or written: {error}."
        return Outcome(1, "", {}, (cause, "Check that the disk has room, and build again."))


def _compile_and_retry(arguments: list[str]) -> Outcome:
    family, compiler, nvcc, nvcc_flags, standard, abi, *words = arguments
    tools = _Tools(family, shlex.split(compiler), nvcc, nvcc_flags.split())
    options, overridden, newer = agreement.adapt_options(words, standard, abi)
    code, output = _capture(tools, options)
    stable_root = agreement.find_stable_root(options)
    if code and stable_root:
        with tempfile.TemporaryDirectory() as folder:
            with_stubs = [*options, "-isystem", folder]
            if stubbed := stub_headers.write(tools.host, options, stable_root, folder):
                code, output = _capture(tools, with_stubs)
                stub_headers.forget(options, folder)
            if code:
                from . import missing_includes

                output = missing_includes.diagnose(tools.host, with_stubs, stable_root, output)
                output = messages.add_stable_notes(output, stubbed)
    # The source may really need the newer standard that was overridden.
    if code and newer:
        newer_code, newer_output = _capture(tools, [*options, newer])
        if newer_code:
            return Outcome(code, output, overridden)
        read = depfile.read(_find_value(options, "-MF")) if "-MF" in options else []
        if agreement.changes_types(newer, standard) and any(map(messages.SHIPPED.search, read)):
            refusal = messages.explain_newer_standard(_find_value(options, "-c"), newer, standard)
            return Outcome(1, output, {}, refusal)
        code, output = newer_code, newer_output
        del overridden[newer]
    return Outcome(code, output, overridden)


def _ask_tfop(output: str) -> str:
    """Has tfop explain a failure. A build for a farm has no tfop, and says how to ask one."""
    if not (program := os.environ.get("TFOP_PROGRAM")):
        return "note: `tfop doctor -` reads this output, and names the cause if it knows one.\n"
    import subprocess

    answer = subprocess.run([program, "_explain"], input=os.fsencode(output), capture_output=True)
    return os.fsdecode(answer.stdout)


def main(arguments: list[str]) -> int:
    """Compiles for Bazel, and prints the outcome."""
    outcome, source = compile_source(arguments), _find_value(arguments, "-c")
    text = messages.shorten(outcome.output)
    if outcome.overridden and "local_config_tf/precompiled/" not in source:
        text = f"warning: {agreement.describe_overrides(source, outcome.overridden)}\n{text}"
    if outcome.code and "local_config_tf/jit/" in source:
        text += "error: {}\nfix: {}\n".format(*(outcome.refusal or messages.BRIDGE_FAILURE))
    elif outcome.refusal:
        text += "error: {}\nfix: {}\n".format(*outcome.refusal)
    elif outcome.code:
        note = messages.note_hidden_header(outcome.output)
        text += note + _ask_tfop(outcome.output + note)
    elif _is_cuda(arguments) and "-MF" in arguments:
        # nvcc finds its own headers by absolute path, which a cached result must not name. The
        # toolkit is part of every action's key instead.
        path = _find_value(arguments, "-MF")
        names = [re.sub(r"^(\./)+", "", name) for name in depfile.read(path)]
        relative = [name for name in names if not os.path.isabs(name)]
        depfile.write(path, _find_value(arguments, "-o"), relative)
    sys.stderr.buffer.write(os.fsencode(text))
    return outcome.code


def report(arguments: list[str]) -> None:
    """Compiles for `tfop build`, and prints the outcome as the last line, in JSON."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that its compilers are ended too.
    print("\n" + json.dumps(compile_source(arguments)))
