"""Writes the benchmark's figures into the manual, as one table for each part."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

import provide
from tfop import releases


@dataclass(frozen=True)
class Row:
    work: str
    value: float
    unit: str
    target: float | None  # The most that the ratio may be, or the value if there is no baseline.
    baseline: float | None = None
    baseline_name: str = ""

    @property
    def score(self) -> float:
        return self.value / self.baseline if self.baseline else self.value

    def format_figure(self) -> str:
        if self.baseline:
            return f"**{self.score:.2f}** ({self.value:.3g} / {self.baseline:.3g} {self.unit})"
        return f"{self.value:.0f} MB" if self.unit == "MB" else f"{self.value:.3g} {self.unit}"

    def format_verdict(self) -> str:
        """Compares the row with its target. This is for the terminal, and not for the manual."""
        if not self.target:
            return ""
        verdict = "missed" if self.score > self.target else "met"
        return f", {verdict} the target of {self.target:.4g}"


def _format_table(results: dict[str, list[Row]]) -> str:
    lines = [["Work", "Against", *(f"TensorFlow {version}" for version in results)]]
    lines.append(["---"] * len(lines[0]))
    for rows in zip(*results.values()):
        first = rows[0]
        lines.append([first.work, first.baseline_name, *(row.format_figure() for row in rows)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gcc = subprocess.check_output(["g++", "-dumpfullversion"], text=True).strip()
    return (
        f"The machine has {os.cpu_count()} cores ({cpu[1] if cpu else 'unknown CPU'}) "
        f"and {psutil.virtual_memory().total / 2**30:.0f} GiB, with gcc {gcc} and Bazel "
        f"{provide.PINNED_BAZEL}."
    )


def _replace_between_marks(text: str, name: str, new: str) -> str:
    before, mark, rest = text.partition(f"<!-- {name} -->\n")
    return f"{before}{mark}{new}\n{rest[rest.index('<!-- end -->') :]}"


def write(part: str, results: dict[str, list[Row]], runs: int, page: Path) -> None:
    """Rewrites a part's table, and the line on the machine."""
    results = {version: results[version] for version in sorted(results, key=releases.parse_release)}
    text = _replace_between_marks(page.read_text(), "machine", _describe_machine())
    caption = f"Medians of {runs} runs." if runs > 1 else "Single runs."
    page.write_text(_replace_between_marks(text, part, f"{_format_table(results)}\n\n{caption}"))
