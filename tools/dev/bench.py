"""Measures tfop beside its baselines, in one run. See docs/performance.md for the method."""

from __future__ import annotations

import argparse
import compileall
import tempfile
from collections.abc import Iterator
from pathlib import Path

import provide
import testbed
from benchmark import direct, edits, monorepos, report, samples, stable, targets
from benchmark.context import Bench
from benchmark.report import Row
from tfop.probe import cuda_toolkits


def measure_all(bench: Bench, quick: bool) -> Iterator[Row]:
    """Takes the measurements in order, since some use what an earlier one built."""
    yield from samples.measure_fetch(bench)
    yield from samples.measure_configure(bench)
    yield from samples.measure_builds(bench)
    yield from samples.measure_wheel(bench)
    yield from samples.measure_packing(bench)
    yield from edits.measure_edits(bench)
    yield from direct.measure_direct_builds(bench)
    yield from stable.measure(bench, quick)
    if cuda_toolkits.list_native_architectures():
        yield from samples.measure_gpu(bench)
    if not quick:
        yield from targets.measure(bench)
        yield from monorepos.measure_monorepos(bench)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tensorflow", nargs="+", default=["2.16", testbed.NEWEST])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--quick", action="store_true", help="leave out other platforms and the monorepos"
    )
    parser.add_argument("--stable", action="store_true", help="measure only the stable ABI")
    parser.add_argument("--write", action="store_true", help="put the figures into docs/")
    arguments = parser.parse_args()
    if arguments.stable and arguments.write:
        parser.error("--write replaces the whole table, so it needs every row. Leave out --stable.")
    measure = stable.measure if arguments.stable else measure_all
    compileall.compile_dir(provide.ROOT / "tools/tfop", quiet=1)  # As an install would.
    results: dict[str, list[Row]] = {}
    for version in arguments.tensorflow:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(version, arguments.runs, Path(scratch).resolve())
            for row in measure(bench, arguments.quick):
                figure = row.format_figure() + row.format_verdict()
                print(f"{version:6}{row.work:52}{figure}", flush=True)
                results.setdefault(version, []).append(row)
    if arguments.write:
        report.write(results, arguments.runs, provide.ROOT / "docs")


if __name__ == "__main__":
    main()
