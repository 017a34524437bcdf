"""Gives a hermetic compile the headers of TensorFlow, which are no inputs of its action.

Bazel would scan and hash all 20,000 of them. private/fresh.bzl stands for them in the action's key
instead. A sandbox or a worker therefore lacks them, and its input folders may be read-only. So the
compiler runs in a temporary folder that links to all inputs and has the headers too. Every path in
the command, the output and the dependency file stays as it is, and Bazel tracks what was read.
"""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator

from . import child, depfile
from .main import main as compile_and_print

ARCHIVES = "header_archives"  # In the repository, if the build is for a farm.
_ROOTS = ("local_config_tf/compat", "local_config_tf/stable")


def link_missing(source: str, folder: str) -> None:
    """Gives `folder` a link to each entry of `source` that it lacks."""
    for name in set(os.listdir(source)) - set(os.listdir(folder)):
        os.symlink(os.path.join(source, name), os.path.join(folder, name))


def report_failure(error: OSError) -> int:
    print(f"error: The compiler's headers cannot be laid out: {error}.", file=sys.stderr)
    print("fix: Check that the temporary folder has room, and build again.", file=sys.stderr)
    return 1


@contextlib.contextmanager
def _enter_mirror(repository: str) -> Iterator[None]:
    """Moves into a mirror of the current folder, in which `repository` is empty and writable."""
    here, there = os.getcwd(), os.path.abspath(repository)
    top = os.path.commonpath([here, there])  # Bazel may put repositories beside this folder.
    with tempfile.TemporaryDirectory() as mirror:

        def reflect(path: str) -> str:
            return os.path.normpath(os.path.join(mirror, os.path.relpath(path, top)))

        for path in (here, there):
            os.makedirs(reflect(path), exist_ok=True)
        for path in {here, *_list_between(top, there)}:
            link_missing(path, reflect(path))
        os.environ["TFOP_ACTION_FOLDER"] = here  # For messages.py.
        os.chdir(reflect(here))
        try:
            yield
        finally:
            os.chdir(here)


def _list_between(top: str, path: str) -> Iterator[str]:
    """Yields the folders above `path`, up to `top`."""
    while path != top:
        path = os.path.dirname(path)
        yield path


def _compile_from_archives(arguments: list[str], inputs: str, repository: str) -> int:
    """Compiles with the common headers, and again with all unless that cannot make a difference."""
    from . import header_archives

    archives = f"{inputs}/{ARCHIVES}"
    header_archives.unpack_common(archives, repository)
    link_missing(inputs, repository)
    if "-MF" in arguments:
        code, messages = child.collect_errors(lambda: compile_and_print(arguments))
        rule = arguments[arguments.index("-MF") + 1]
        if code:
            is_final = b"The compiler was killed" in messages
        else:
            is_final = not header_archives.could_rare_matter(repository, depfile.read(rule))
        if is_final:
            sys.stderr.buffer.write(messages)
            return code
    header_archives.unpack_rare(archives, repository)
    return compile_and_print(arguments)


def main(arguments: list[str]) -> int:
    root = next((word for word in arguments if word.endswith(_ROOTS)), None)
    if not root:
        return compile_and_print(arguments)
    repository = os.path.dirname(root)
    inputs = os.path.abspath(repository)
    installed = os.environ.get("TFOP_REPOSITORY")  # From find_tools.sh, except for a farm.
    try:
        with _enter_mirror(repository):
            if not installed:
                return _compile_from_archives(arguments, inputs, repository)
            for source in (inputs, installed):
                link_missing(source, repository)
            return compile_and_print(arguments)
    except OSError as error:
        return report_failure(error)
