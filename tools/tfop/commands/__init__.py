"""What users type. A command only parses and prints: its work is done in another folder.

To add the command `tfop my-command`:

1. Write `my_command.py` here, with `add_arguments(parser)` and `run(arguments)`. `check_upload.py`
   is a short example. `run` may return an exit code, and fails by raising a `TfopError`.
2. Give it a row in `COMMANDS`, below.
3. Run `tools/dev/commands_page.py`, which writes the manual's page of commands.

`--help` shows first the options that are added to the parser itself. Keep those to the few that
most users need, and put the others into `parser.add_argument_group("a title")`.
"""

from typing import NamedTuple


class Command(NamedTuple):
    summary: str
    example: str
    is_for_ci: bool = False  # Only the generated CI scripts call it, so `tfop --help` omits it.


# The texts stand here and not in the modules, so that tfop imports only the command that runs.
COMMANDS = {
    "new": Command("start a project with one op", "tfop new my_ops --op Scale"),
    "add-op": Command("add an op to a project that `tfop new` made", "tfop add-op Shift --cuda"),
    "configure": Command(
        "set a workspace up for the installed TensorFlow", "tfop configure --cuda"
    ),
    "migrate": Command(
        "move a custom-op or addons-style repository to tfop", "tfop migrate --write"
    ),
    "develop": Command("install the project in place, so that an import builds it", "tfop develop"),
    "test": Command(
        "run a project's tests against its wheel", "tfop test dist/ops.whl --tensorflow 2.22"
    ),
    "wheel": Command(
        "configure, build, repair and verify a wheel", "tfop wheel --tensorflow 2.20,2.22"
    ),
    "build": Command(
        "compile sources into one op library, without Bazel", "tfop build op.cc -o op.so"
    ),
    "repair": Command("make any op wheel a manylinux wheel", "tfop repair ops.whl -w wheelhouse"),
    "doctor": Command("say whether an op will load, and why not", "tfop doctor dist/ops.whl"),
    "bundle": Command(
        "write a model's op libraries for a server without Python",
        "tfop bundle my_model dist/ops.whl -o ops",
    ),
    "flags": Command(
        "print the flags for Make, CMake or g++",
        "g++ -shared op.cc -o op.so $(tfop flags --cflags --ldflags)",
    ),
    "compile-commands": Command(
        "write compile_commands.json for clangd", "tfop compile-commands //..."
    ),
    "generate-ci": Command("write GitHub Actions or Kokoro files", "tfop generate-ci github"),
    "cache": Command("list or remove the tools and headers in tfop's cache", "tfop cache clean"),
    "requirements": Command(
        "print what the project and its tests need", "tfop requirements > needs.txt", is_for_ci=True
    ),
    "bazel-test": Command(
        "run `bazel test` on the project's `test-targets`", "tfop bazel-test", is_for_ci=True
    ),
    "check-upload": Command(
        "name what PyPI would refuse", "tfop check-upload dist/*", is_for_ci=True
    ),
}
