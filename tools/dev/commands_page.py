"""Writes the manual's page of commands, and its table of settings. Usage: commands_page.py"""

from __future__ import annotations

import argparse

import provide
from tfop import cli, settings
from tfop.commands import COMMANDS

PAGE = provide.ROOT / "docs/reference/commands.md"
SETTINGS_PAGE = provide.ROOT / "docs/reference/settings.md"
_TABLE_START, _TABLE_END = "<!-- settings -->\n", "<!-- end -->\n"
_HEAD = """# Commands

`tools/dev/commands_page.py` generates this page from `tfop COMMAND --help`. The options that most
users need come first. The exit code is 0 for success, 1 for a failure, and 2 for input that cannot
be used.
"""


def _is_setting(action: argparse.Action) -> bool:
    """The name does not tell: `tfop new --cuda`, for one, is that command's own option."""
    return action.dest in settings.OPTIONS and action.help == settings.format_help(action.dest)


def _render_option(action: argparse.Action) -> str:
    value = action.metavar or " or ".join(action.choices or [])
    spellings = [f"{name} {value}".strip() for name in action.option_strings] or [str(value)]
    names = ", ".join(f"`{spelling}`" for spelling in spellings).replace("|", "\\|")
    text = (action.help or "") % {"default": action.default}
    return f"| {names} | {text} |\n"


def _render_command(name: str) -> str:
    parser = cli.load_command(name)[1]
    summary, _, example = (parser.description or "").partition("example:")
    paragraphs = [f"## {parser.prog}", summary.strip(), f"```sh\n{example.strip()}\n```"]
    if parser.epilog:
        paragraphs.append(parser.epilog)

    # argparse has no public list of a parser's groups or of their arguments.
    actions = [action for group in parser._action_groups for action in group._group_actions]
    shown = [action for action in actions if action.help != argparse.SUPPRESS]
    rows = "".join(_render_option(action) for action in shown if not _is_setting(action))
    paragraphs.append(f"| Argument | Meaning |\n|---|---|\n{rows.strip()}")
    if flags := [f"`{action.option_strings[0]}`" for action in shown if _is_setting(action)]:
        paragraphs.append(f"[Settings](settings.md#settings): {', '.join(flags)}.")
    return "".join(f"\n{paragraph}\n" for paragraph in paragraphs)


def render() -> str:
    return _HEAD + "".join(map(_render_command, [*COMMANDS, "_pack"]))


def _render_setting(name: str, option: settings.Option) -> str:
    key = name.replace("_", "-")
    flag = f"`--{key}`" if option.kind == "SWITCH" else f"`--{key} {option.kind}`"
    variables = ", ".join(f"`{variable}`" for variable in option.variables)
    in_file = "none" if name == "target" else f"`{key}`"  # `settings.choose` says why.
    return f"| {flag} | {variables} | {in_file} | {option.help} |\n"


def render_settings() -> str:
    """Returns the table that stands between the two marks in the page of settings."""
    head = "| Flag | Environment variable | Key in `[tool.tfop]` | Meaning |\n|---|---|---|---|\n"
    return head + "".join(
        _render_setting(name, option) for name, option in settings.OPTIONS.items()
    )


def main() -> None:
    before, start, rest = SETTINGS_PAGE.read_text().partition(_TABLE_START)
    _, end, after = rest.partition(_TABLE_END)
    if not end:
        raise SystemExit(f"{SETTINGS_PAGE} needs these two lines:\n{_TABLE_START}{_TABLE_END}")
    SETTINGS_PAGE.write_text(before + start + render_settings() + end + after)
    PAGE.write_text(render())


if __name__ == "__main__":
    main()
