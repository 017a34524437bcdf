"""Writes docs/reference/errors.md from the catalogue of causes. Usage: errors_page.py"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

import provide
from tfop.catalogue import entries
from tfop.logs import causes, patterns

PAGE = provide.ROOT / "docs/reference/errors.md"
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
_NAME = "\0"  # It holds the place of a name in a cause.
# A cause may build a longer name around it, as in @NAME, -lNAME, NAME.so, NAME() and NAME://.
_WORD_WITH_NAME = re.compile(rf"[\w@-]*{_NAME}(\.\w+|\(\)|://)?")
_OTHER_CODE = re.compile(r"\[[a-z-]+\] ")  # A message marks a second possible cause so.


def _render_cause(entry: entries.Entry) -> str:
    """Returns the cause of the entry's example, with the name from the example set as code."""
    example = entry.example.replace("`", "'")
    names = [name for hit in patterns.find(example) for name in hit.names]
    if not entry.cause:  # A look-up chooses the cause, so the page shows the doctor's answer.
        (finding,) = causes.explain(example, None).findings
        entry, values = finding.entry, finding.values
    else:
        values = {}
    cause = entry.cause.format_map({**values, "package": "", "name": _NAME})
    cause = _WORD_WITH_NAME.sub(lambda word: f"`{word[0].replace(_NAME, names[0])}`", cause)
    return _OTHER_CODE.sub("", cause)


def _render_example(entry: entries.Entry) -> str:
    code = f"`{entry.code}`" if entry.code else ""
    example = " ".join(entry.example.replace("`", "'").split()).replace("|", "\\|")
    return f"| {code} | `{example}` | {_render_cause(entry)} |\n"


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
