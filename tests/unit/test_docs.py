"""The manual keeps up with the code."""

import ast
import re
import shlex

import pytest

import commands_page
import errors_page
import guides
import helpers
from tfop import __version__, cli

OF_EVERY_RULE = ("name", "visibility")
INDEXES = ["README.md", "docs/contributing/architecture.md"]


@pytest.mark.parametrize("generator", [commands_page, errors_page])
def test_a_generated_page_is_current(generator):
    assert generator.PAGE.read_text() == generator.render(), f"Run {generator.__file__}"


def test_the_table_of_settings_is_current():
    assert commands_page.render_settings() in commands_page.SETTINGS_PAGE.read_text()


def test_each_page_is_linked_from_the_readme_or_from_the_architecture():
    text = "".join((helpers.ROOT / name).read_text() for name in INDEXES)
    assert [page.name for page in guides.PAGES[1:] if f"{page.name})" not in text] == []


def test_each_page_that_the_source_names_exists():
    listing = helpers.run("git", "grep", "-ohE", r"docs/[a-z/-]+\.md", "tools", cwd=helpers.ROOT)
    assert [name for name in listing.stdout.split() if not (helpers.ROOT / name).is_file()] == []


def test_each_command_in_a_block_parses():
    """This also reaches the blocks that no test can run."""
    text = "".join(text for page in guides.PAGES for _, text in guides.read_blocks(page))
    lines = re.findall(r"(?m)^(?:\$ )?tfop (.*?)(?: -- .*| [<>] .*)?$", text)
    assert len(lines) > 50
    for line in lines:
        name, *words = shlex.split(line, comments=True)
        cli.load_command(name)[1].parse_intermixed_args(words)


def test_a_line_on_a_page_must_be_printed_whole_and_in_order():
    printed = "one  two\n== 3 passed in 1s ==\n"
    assert guides.find_missing_line(["one two", "3 passed ..."], printed) is None
    assert guides.find_missing_line(["one"], printed) == "one"
    assert guides.find_missing_line(["3 passed ...", "one ..."], printed) == "one ..."


def test_every_link_leads_to_a_page_and_a_heading():
    for page in [*guides.PAGES, helpers.ROOT / "CHANGELOG.md"]:
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (name or page.name)).read_text())
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in ["", *anchors], (page.name, name, anchor)


def test_the_reference_has_every_rule_with_every_attribute():
    rules = helpers.ROOT / "third_party/tf/rules"
    text = (helpers.ROOT / "docs/reference/rules.md").read_text()
    sections = dict(re.findall(r"(?ms)^## (\S+)\n(.*?)(?=^## )", text))
    public = set(re.findall(r"(?m)^([a-z]\w+) = ", (rules / "defs.bzl").read_text()))
    attributes = {}
    for node in (
        node for path in rules.rglob("*.bzl") for node in ast.parse(path.read_text()).body
    ):
        if isinstance(node, ast.FunctionDef):
            attributes[node.name] = [argument.arg for argument in node.args.args]
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            for keyword in node.value.keywords:
                if keyword.arg == "attrs" and isinstance(keyword.value, ast.Dict):
                    attributes[node.targets[0].id] = [key.value for key in keyword.value.keys]
    assert len(public) >= 7
    for rule in public:
        wanted = [name for name in attributes[rule] if name[0] != "_" and name not in OF_EVERY_RULE]
        assert [name for name in wanted if f"`{name}`" not in sections[rule]] == [], rule


def test_the_changelog_starts_with_this_version():
    changelog = (helpers.ROOT / "CHANGELOG.md").read_text()
    assert re.findall(r"(?m)^## (\S+)", changelog)[0] == __version__
