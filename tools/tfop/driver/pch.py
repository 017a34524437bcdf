"""Makes the precompiled header and its description, and compiles a source with them if it may.

Both are the outputs of ordinary compile actions, so Bazel gives them a source's options, tracks
their headers and caches them. private/precompiled.bzl declares those actions.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from . import child, depfile

USE = "-DTFOP_PCH_USE="  # Its value is the header's path, a comma, and the description's.
MAKE, DESCRIBE = "-DTFOP_PCH_MAKE", "-DTFOP_PCH_DESCRIBE"
_OFF, _EXPLAIN = "-DTFOP_NO_PCH", "-DTFOP_PCH_EXPLAIN"
# Unique names must not depend on what else was included.
_PREPROCESS = ["-E", "-dD", "-w", "-U__COUNTER__", "-D__COUNTER__=0"]
# Options that show in the preprocessed text if they matter, or that change no meaning.
_WITH_VALUE = ("-D", "-U", "-I", "-iquote", "-isystem", "-idirafter")
_FREE = (*_WITH_VALUE, "-O", "-g", "-W", "-w", "-frandom-seed", "-fdiagnostics", "-fcolor")


class _Command:
    def __init__(self, options: list[str]) -> None:
        self.files: dict[str, str] = {}
        self.options: list[str] = []
        words = iter(options)
        for word in words:
            if word in ("-c", "-o", "-MF"):
                self.files[word] = next(words)
            elif word != "-MD" and not word.startswith("-DTFOP_PCH"):
                self.options.append(word)

    def deciding(self) -> list[str]:
        """Returns the options that the header must share, sorted unless one overrides another."""
        words = iter(self.options)
        kept = [word for word in words if word not in _WITH_VALUE or not next(words, "")]
        kept = [word for word in kept if not word.startswith(_FREE)]
        kept = list(dict.fromkeys(reversed(kept)))[::-1]
        return sorted(kept, key=lambda word: word.partition("=")[0].replace("no-", ""))

    def listing(self) -> list[str]:
        return ["-MD", "-MF", self.files["-MF"]]


def _text(data: bytes) -> str:
    return "\n" + data.decode("latin-1")


def make(host: list[str], options: list[str], is_clang: bool) -> int:
    """Where the header does not compile, the output is empty, and sources do without it."""
    command = _Command(options)
    header, output = Path(command.files["-c"]).with_suffix(".h"), Path(command.files["-o"])
    start = [*host, *command.options, *command.listing()]
    if MAKE in options:
        own = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"] if is_clang else []
        steps = [*own, "-w", "-c", "-xc++-header", str(header), "-o", str(output)]
    else:
        steps = [*_PREPROCESS, "-xc++", str(header)]
    result = child.start(start + steps, subprocess.PIPE, subprocess.PIPE)
    printed, errors = result.communicate()
    if result.returncode:
        # Only a fault in the code, which has a line number, may be cached. A kill must not be.
        lines = (re.split(b": (?:fatal )?error: ", line)[0] for line in errors.splitlines())
        if result.returncode != 1 or not any(line[-1:].isdigit() for line in lines):
            sys.stderr.buffer.write(errors)
            print("error: The compiler stopped on TensorFlow's headers.", file=sys.stderr)
            print(f"fix: Build again, with more memory or --copt={_OFF}.", file=sys.stderr)
            return 1
        output.write_bytes(b"")
        depfile.write(command.files["-MF"], str(output), [str(header)])
    elif DESCRIBE in options:
        from . import translation

        output.write_text(translation.describe(_text(printed), command.deciding()), "latin-1")
    return 0


def _objection(host: list[str], command: _Command, stored: str, scratch: str) -> str | None:
    """Preprocesses the source as it is, which also writes its true dependency file."""
    start = [*host, *command.options, *command.listing(), *_PREPROCESS]
    steps = [command.files["-c"], "-o", f"{scratch}/plain.ii"]
    with child.start(start + steps, errors=subprocess.DEVNULL) as preprocessor:
        from . import sameness, translation

        header = translation.Description(Path(stored).read_bytes().decode("latin-1"))
    if header.options != command.deciding():
        odd = set(header.options) ^ set(command.deciding())
        return f"its options differ: {' '.join(sorted(odd)) or 'in their order'}"
    if preprocessor.returncode:
        return "it has an error"
    home = next(os.path.dirname(path) for path in header.files if path.endswith("/precompiled.h"))
    try:
        return sameness.objection(_text(Path(scratch, "plain.ii").read_bytes()), header, home + "/")
    except OSError as error:
        return f"a #line names {error.filename}"


def _attempt(host: list[str], command: _Command, inputs: list[str], is_clang: bool) -> str | None:
    """Compiles with the header while it judges the source. Returns why that is void, if it is."""
    if not all(map(os.path.getsize, inputs)):
        return "the header does not compile with this build's options"
    output = command.files["-o"]
    with tempfile.TemporaryDirectory() as scratch, open(f"{scratch}/log", "w+b") as log:
        os.symlink(os.path.abspath(inputs[0]), f"{scratch}/precompiled.h.gch")
        forced = ["-include-pch", inputs[0]] if is_clang else [f"-include{scratch}/precompiled.h"]
        steps = [*forced, *command.options, "-c", command.files["-c"], "-o", output]
        with child.stoppable(host + steps, log) as compiler:
            reason = _objection(host, command, inputs[1], scratch)
            if reason:
                return reason
            compiler.wait()
        if compiler.returncode:
            return "it does not compile with it"
        log.seek(0)
        sys.stderr.buffer.write(log.read())
    depfile.write(command.files["-MF"], output, depfile.read(command.files["-MF"]) + inputs)
    return None


def compile_source(host: list[str], options: list[str], is_clang: bool) -> int:
    command = _Command(options)
    source = command.files.get("-c", "")
    inputs = [
        each for word in options if word.startswith(USE) for each in word[len(USE) :].split(",")
    ]
    is_cxx = source.endswith((".cc", ".cpp", ".cxx", ".c++", ".C"))
    if inputs and is_cxx and {"-MF", "-o"} <= command.files.keys() and _OFF not in options:
        reason = _attempt(host, command, inputs, is_clang)
        if _EXPLAIN in options:
            verdict = f"without the precompiled header: {reason}" if reason else "with the header"
            print(f"tfop: {source} is compiled {verdict}", file=sys.stderr, flush=True)
        if not reason:
            return 0
    return child.start(host + [word for word in options if not word.startswith(USE)]).wait()
