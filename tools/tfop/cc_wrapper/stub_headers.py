"""Makes it no error to include a header of TensorFlow's that the stable ABI leaves out.

TensorFlow has thousands, so a stub header is written only for each that a source asks for.
"""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from . import depfile

TENSORFLOW = "tfop/tensorflow"  # On the stable ABI's include path: TensorFlow's include folder.
MOVES = "tfop/moved_headers.txt"  # Beside it. Each line has an old path, " -> " and the new one.
_STUB = '#include "tensorflow/core/framework/op_kernel.h"\n'


def drop_outputs(options: list[str]) -> list[str]:
    """Returns the options without those for the object and for its dependency file."""
    words, with_value = iter(options), ("-o", "-MF", "-MQ", "-MT")
    kept = (word for word in words if word not in with_value or not next(words, ""))
    return [word for word in kept if word not in ("-c", "-MD", "-MMD", "-MP")]


def _is_tensorflows(name: str, root: str) -> bool:
    """Returns whether TensorFlow has a header, under this path or under a later one."""
    paths = [name]
    for old, new in re.findall(r"(\S+) -> (\S+)", Path(root, MOVES).read_text()):
        paths += [new + path[len(old) :] for path in paths if f"{path}/".startswith(f"{old}/")]
    return any(Path(root, TENSORFLOW, path).is_file() for path in paths)


def write(compiler: list[str], options: list[str], root: str, folder: str) -> list[str]:
    """Writes a stub for each header that the compiler misses and TensorFlow has, and lists them.

    Args:
      compiler: its command.
      options: those of the compile that failed.
      root: the first folder of the stable ABI's include path.
      folder: an empty one for the stubs.
    """
    rule = os.path.join(folder, "missing.d")
    command = [*compiler, *drop_outputs(options), "-M", "-MG", "-MF", rule]
    subprocess.run(command, capture_output=True, close_fds=False)
    named = depfile.read(rule) if os.path.exists(rule) else []
    missing = [name for name in named if not os.path.exists(name)]
    shipped = [name for name in missing if _is_tensorflows(name, root)]
    for name in shipped:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(_STUB)
    return shipped


def forget(options: list[str], folder: str) -> None:
    """Removes the stubs from a compile's dependency file, since they do not outlive it."""
    if "-MF" not in options:
        return
    rule = options[options.index("-MF") + 1]
    if os.path.exists(rule):
        read = [name for name in depfile.read(rule) if not name.startswith(folder)]
        depfile.write(rule, options[options.index("-o") + 1], read)
