"""Measures `tfop develop`, and imports through the editable install that it makes.

An import is timed after TensorFlow's, in a project as `tfop new` writes it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark.context import Bench, edit
from benchmark.measure import Command, run, time_commands
from benchmark.report import Row
from tfop.scaffold.op_kinds import NewOp

_PRINT_SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"
# TensorFlow comes first, so that the time of the second import is all that the project adds.
_TIME_IMPORT = """
import time, tensorflow
start = time.perf_counter()
import ops
print(time.perf_counter() - start)
"""


def _make_environment(bench: Bench) -> Path:
    """Returns a new Python that sees the bench's TensorFlow, which must stay as it is."""
    run([bench.python, "-m", "venv", "--without-pip", "environment"], bench.scratch)
    python = bench.scratch / "environment/bin/python"
    own, shared = (run([one, "-c", _PRINT_SITE], bench.scratch) for one in (python, bench.python))
    Path(own.strip(), "tensorflow.pth").write_text(shared)
    return python


def measure(bench: Bench) -> Iterator[Row]:
    folder, python = bench.make_project("in_place", NewOp("Scale")), _make_environment(bench)
    (kernel,) = folder.glob("ops/*/kernel.cc")
    develop: Command = [*bench.tfop, "develop", "--hermetic", "--python", python]

    def time_develop() -> float:
        edit(kernel)
        return time_commands([develop], folder)

    def time_import(is_edited: bool) -> float:
        if is_edited:
            edit(kernel)
        return float(run([python, "-c", _TIME_IMPORT], bench.scratch).split()[-1])

    run(develop, folder)
    developing, edited, compiling, unchanged, importing = bench.take_medians(
        time_develop,
        partial(time_import, is_edited=True),
        partial(bench.time_compiling, [kernel], folder),
        partial(time_import, is_edited=False),
        bench.time_import,
    )
    gxx = "g++ compiling that file"
    yield Row("tfop develop after an edit", developing, "s", 0.3, compiling, gxx)
    yield Row("importing the project after an edit", edited, "s", 0.3, compiling, gxx)
    yield Row(
        "importing it with nothing changed", unchanged, "s", 0.15, importing, "import tensorflow"
    )
