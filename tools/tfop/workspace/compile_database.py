"""Writes compile_commands.json, from which clangd learns how Bazel compiles each source."""

from __future__ import annotations

import json
import re
from pathlib import Path

from tfop.cc_wrapper import agreement
from tfop.errors import InputError
from tfop.plan import compile_flags
from tfop.probe import repository
from tfop.util import marks
from tfop.util.files import read_if_present
from tfop.workspace import bazel_runner, state, write

# Marks the file as tfop's: the format allows no comment and no other key.
_MARK = "-DTFOP_COMPILE_COMMANDS"
_GCC_ONLY: tuple[str, ...] = (
    "-fno-canonical-system-headers",
    "-frandom-seed",
    "-nvcc_options",
    "-MD",
    "--param",
)
_GCC_ONLY += (compile_flags.OWN_STATICS,)
_BAZEL_ONLY = (*_GCC_ONLY, "-DTFOP_PCH")


def _adapt_command(action: list[str], places: dict[str, str]) -> list[str]:
    """Returns the command for a run from the workspace: the execution root changes by build."""
    result = ["c++"]
    words = iter(action[1:])
    for word in words:
        if word in ("-MF", "-o"):
            next(words)
        elif not word.startswith(_BAZEL_ONLY):
            path = re.fullmatch(r"(-I)?(external|bazel-out)(/.*)", word)
            result.append(f"{path[1] or ''}{places[path[2]]}{path[3]}" if path else word)
    return result


def write_compile_commands(named: str | None, targets: list[str]) -> tuple[Path, int]:
    """Writes compile_commands.json into a workspace. Returns it, and how many commands it has."""
    root = repository.find_root(named)
    # clangd has builtin headers and a version of its own.
    skipped = ("-resource-dir", "--no-default-config", "-fclang-abi-compat")
    stored = state.load(root / marks.FOLDER)
    hidden = [flag for flag in stored.compiler_flags if not flag.startswith(skipped)]
    target = stored.tensorflow
    output = root / "compile_commands.json"
    existing = read_if_present(output).strip()
    if existing not in ("", "[]") and _MARK not in existing:
        raise InputError(f"{output} was not written by tfop.", "Move it away.")
    query = f"mnemonic(CppCompile, deps({' + '.join(targets)}))"
    options = ["--output=jsonproto", "--noinclude_artifacts"]
    actions = json.loads(bazel_runner.run(root, "aquery", *options, query)).get("actions", [])
    lines = bazel_runner.run(root, "info", "output_base", "output_path").splitlines()
    info = dict(line.split(": ", 1) for line in lines)
    places = {"external": f"{info['output_base']}/external", "bazel-out": info["output_path"]}
    entries = {}
    for action in actions:
        command = action["arguments"]
        source = command[command.index("-c") + 1]
        if (root / source).is_file():
            command = agreement.adapt_options(
                command, target.cxx_standard, str(target.string_abi)
            ).options
            words = [*_adapt_command(command, places), *hidden, _MARK]
            entries[source] = {"directory": str(root), "file": source, "arguments": words}
    listing = [entries[source] for source in sorted(entries)]
    write.replace_file(output, json.dumps(listing, indent=1).encode() + b"\n")
    return output, len(listing)
