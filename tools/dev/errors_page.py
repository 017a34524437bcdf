"""Writes docs/errors.md from the catalogue of causes. Usage: errors_page.py"""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import provide
from tfop.catalogue import entries
from tfop.logs import patterns

PAGE = provide.ROOT / "docs/errors.md"
_HEAD = """# Errors and their codes

A build, the packager and `tfop doctor` report each fault with a code, a cause and a fix.
`tfop doctor - < build.log` also finds the errors of other tools in a log, and prints their fixes.
`tools/dev/errors_page.py` generates this page from `tools/tfop/catalogue/causes.toml`.
"""
_STAGES = {
    "harmless": "Harmless warnings in a log",
    "bazel": "Bazel's errors",
    "compile": "Compile errors",
    "link": "Link errors",
    "install": "Errors in packing and installing",
    "load": "Errors in loading",
    "run": "Errors in running and serving",
}


def _render_example(entry: entries.Entry) -> str:
    example = entry.example.replace("`", "'")
    names = [name for hit in patterns.find(example) for name in hit.names]
    cause = entry.cause.format(package="", name=f"`{''.join(names[:1])}`")
    if entry.look_up:
        cause = f"tfop [looks the {entry.look_up.rpartition('-')[2]} up](troubleshooting.md#logs)."
    example = " ".join(example.split()).replace("|", "\\|")
    return f"| {entry.code and f'`{entry.code}`'} | `{example}` | {cause} |\n"


def _render_code(entry: entries.Entry) -> str:
    fix = entry.fix.format(file="FILE", label="NAME")
    return f"| `{entry.code}` | {entry.summary} | {fix} |\n"


def _render_table(title: str, columns: str, rows: Iterable[str]) -> str:
    return f"\n## {title}\n\n| Code | {columns} |\n|---|---|---|\n" + "".join(rows)


def render() -> str:
    known = list(map(entries.look_up, entries.list_names()))
    codes = [entry for entry in known if entry.summary]
    tables = [_render_table("Codes", "Cause | Usual fix", map(_render_code, codes))]
    stages = itertools.groupby(entries.list_log_entries(), lambda entry: entry.stage)
    groups = {_STAGES[stage]: list(group) for stage, group in stages}
    groups["Undefined symbols in a log"] = [entry for entry in known if entry.example]
    for title, group in groups.items():
        tables.append(_render_table(title, "Example | Cause", map(_render_example, group)))
    return _HEAD + "".join(tables)


if __name__ == "__main__":
    PAGE.write_text(render())
