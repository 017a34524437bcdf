"""`--help` starts with what most users need, and the manual's page of commands follows it."""

import re
import shlex

import pytest

import commands_page
from helpers import ROOT
from tfop import cli, settings
from tfop.commands import COMMANDS

NAMES = [*COMMANDS, "_pack"]
MOST_FIRST_OPTIONS = 5


@pytest.fixture
def show_help(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def show(*words):
        with pytest.raises(SystemExit, match="0"):
            cli._run([*words, "--help"])
        return capsys.readouterr().out

    return show


def list_options(text):
    """Returns the first spelling of each option in a help page."""
    return re.findall(r"(?m)^  (--?[\w-]+)", text)


def test_the_overview_fits_a_screen_and_leaves_out_what_only_ci_calls(show_help):
    page = show_help()
    lines = page.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "generate-ci" in page and "check-upload" not in page and "requirements" not in page


@pytest.mark.parametrize("name", NAMES)
def test_the_example_comes_first_then_a_few_options_then_groups(show_help, name):
    page, parser = show_help(name), cli.load_command(name)[1]
    lines = page.splitlines()
    assert lines[0].startswith(f"usage: {parser.prog} [options]") and lines[1] == ""
    assert lines[4] == "example:" and parser.prog in lines[5]

    sections = re.findall(r"(?m)^(\S.*):\n((?:  .*\n)+)", page)
    titles = [title for title, _ in sections]
    assert len(set(titles)) == len(titles)
    assert len(list_options(dict(sections).get("options", ""))) <= MOST_FIRST_OPTIONS
    documented = [action for action in parser._actions if action.help != "==SUPPRESS=="]
    flags = [action.option_strings[0] for action in documented if action.option_strings]
    assert sorted(list_options(page)) == sorted(flags)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_parses(name):
    words = re.search(rf"tfop {name}([^)>]*)", COMMANDS[name].example)[1]
    assert cli.load_command(name)[1].parse_known_args(shlex.split(words))[1] == []


def test_develop_starts_with_one_option_and_still_takes_every_setting(show_help):
    assert list_options(show_help("develop").partition("project and environment:")[0]) == [
        "--config"
    ]
    parser = cli.load_command("develop")[1]
    for name in settings.OPTIONS.keys() - {"target"}:
        flag, is_switch = "--" + name.replace("_", "-"), settings.OPTIONS[name].kind == "SWITCH"
        given = parser.parse_args([flag] if is_switch else [flag, "text"])
        assert getattr(settings.read_flags(vars(given)), name) == (True if is_switch else "text")


def test_each_module_with_a_run_function_is_a_command():
    sources = (ROOT / "tools/tfop/commands").glob("*.py")
    runnable = {path.stem.replace("_", "-") for path in sources if "\ndef run(" in path.read_text()}
    assert runnable == set(COMMANDS)


def test_the_page_follows_the_help_and_only_names_the_settings(show_help):
    page = commands_page.render()
    for name, section in zip(NAMES, page.split("\n## ")[1:], strict=True):
        own = re.findall(r"(?m)^\| `(--?[\w-]+)", section)
        named = re.findall(r"`(--[\w-]+)`", section.partition("(settings.md#settings)")[2])
        in_help = list_options(show_help(name))
        assert own == [flag for flag in in_help if flag not in named]
        assert named == [flag for flag in in_help if flag not in own]
    assert [option.help for option in settings.OPTIONS.values() if option.help in page] == []


def test_the_table_of_settings_replaces_what_stood_between_the_marks(tmp_path, monkeypatch):
    page = tmp_path / "settings.md"
    monkeypatch.setattr(commands_page, "SETTINGS_PAGE", page)
    monkeypatch.setattr(commands_page, "PAGE", tmp_path / "commands.md")
    page.write_text("Before\n<!-- settings -->\nold\n<!-- end -->\nAfter\n")
    commands_page.main()
    table = commands_page.render_settings()
    assert page.read_text() == f"Before\n<!-- settings -->\n{table}<!-- end -->\nAfter\n"
    assert "| `--cuda` | `TF_NEED_CUDA` | `cuda` | build GPU kernels" in table
    assert (tmp_path / "commands.md").read_text() == commands_page.render()
