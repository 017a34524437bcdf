"""Writes the benchmark's figures into the manual, as a table and a chart."""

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


def _draw_chart(version: str, rows: list[Row]) -> str:
    shown = [row for row in rows if row.baseline and row.target and row.target <= 1]
    left, scale, height = 420, 290, 60 + 26 * len(shown)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-weight="bold">tfop (blue) as a share of its baseline (grey), '
        f"TensorFlow {version}</text>",
    ]
    for index, row in enumerate(shown):
        y = 40 + 26 * index
        label, width = f"{row.work} / {row.baseline_name}", round(scale * row.score)
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{label}</text>',
            f'<rect x="{left}" y="{y}" width="{scale}" height="18" fill="#ddd"/>',
            f'<rect x="{left}" y="{y}" width="{width}" height="18" fill="#1f6fb5"/>',
            f'<text x="{left + max(width, scale) + 6}" y="{y + 14}">{row.score:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def _describe_machine(runs: int) -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gcc = subprocess.check_output(["g++", "-dumpfullversion"], text=True).strip()
    return (
        f"Medians of {runs} runs on {os.cpu_count()} cores ({cpu[1] if cpu else 'unknown CPU'}) "
        f"and {psutil.virtual_memory().total / 2**30:.0f} GiB, with gcc {gcc} and Bazel "
        f"{provide.PINNED_BAZEL}."
    )


def write(results: dict[str, list[Row]], runs: int, docs: Path) -> None:
    """Rewrites the chart, and the part of performance.md between its two marks."""
    results = {version: results[version] for version in sorted(results, key=releases.parse_release)}
    newest = list(results)[-1]
    (docs / "performance.svg").write_text(_draw_chart(newest, results[newest]))
    page = docs / "performance.md"
    before, mark, rest = page.read_text().partition("<!-- figures -->\n")
    after = rest[rest.index("<!-- end -->") :]
    page.write_text(f"{before}{mark}{_describe_machine(runs)}\n\n{_format_table(results)}\n{after}")
