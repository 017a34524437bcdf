"""Times tfop and its baselines in one run. docs/reference/performance.md has the method."""

from __future__ import annotations

import argparse
import compileall

import provide
import testbed
from benchmark import (
    context,
    direct,
    edits,
    farm,
    in_place,
    jit,
    monorepos,
    report,
    samples,
    stable,
    targets,
    wheels,
)
from benchmark.report import Row

# Each part starts from a new folder, and needs nothing that another one built.
PARTS = {
    "samples": samples.measure,
    "edits": edits.measure,
    "develop": in_place.measure,
    "wheels": wheels.measure,
    "direct": direct.measure,
    "stable": stable.measure,
    "jit": jit.measure,
    "monorepos": monorepos.measure,
    "farm": farm.measure,
    "targets": targets.measure,
}


def measure_part(name: str, version: str, runs: int) -> list[Row]:
    rows = []
    with context.open_bench(version, runs) as bench:
        for row in PARTS[name](bench):
            figure = row.format_figure() + row.format_verdict()
            print(f"{version:6}{row.work:60}{figure}", flush=True)
            rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)"
    )
    parser.add_argument("--tensorflow", nargs="+", default=["2.16", testbed.NEWEST])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--write", action="store_true", help="put the tables of those parts into docs/"
    )
    arguments = parser.parse_args()
    for name in set(arguments.parts) - set(PARTS):
        parser.error(f"There is no part {name}. Name any of {', '.join(PARTS)}.")
    compileall.compile_dir(provide.ROOT / "tools/tfop", quiet=1)  # As an install would.
    for name in arguments.parts or PARTS:
        runs = 1 if name == "farm" else arguments.runs  # Each of its builds needs an empty farm.
        results = {version: measure_part(name, version, runs) for version in arguments.tensorflow}
        if arguments.write:
            report.write(name, results, runs, provide.ROOT / "docs/reference/performance.md")


if __name__ == "__main__":
    main()
