"""Renders Jinja templates. A template quotes each value with the filter for its language."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2

from tfop.util import quoting

_ENVIRONMENT = jinja2.Environment(
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # Each template is rendered once, so the optimiser only costs time.
)
_ENVIRONMENT.filters.update(
    rc=quoting.quote_rc,
    shell=quoting.quote_shell,
    starlark=quoting.quote_starlark,
    string=quoting.quote_string,
)


def render_file(path: Path, **values: Any) -> str:
    """Returns a file's text, rendered if its name ends in .tmpl."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".tmpl" or ("{{" not in text and "{%" not in text):
        return text
    return _ENVIRONMENT.from_string(text).render(values)


def render_folder(source: Path, **values: Any) -> dict[str, str]:
    """Returns the text of every file below `source`, by its relative path without .tmpl."""
    return {
        path.relative_to(source).as_posix().removesuffix(".tmpl"): render_file(path, **values)
        for path in sorted(source.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
