"""The page of errors reads well."""

import re

import errors_page
from tfop.catalogue import entries

LINES = errors_page.render().splitlines()
ROWS = [re.split(r"(?<!\\)\|", line)[1:-1] for line in LINES if re.match(r"\| (`| )", line)]


def test_every_example_has_a_real_cause():
    causes = {example.strip(" `"): cause.strip() for _, example, cause in ROWS}
    for entry in entries.list_log_entries():
        example = " ".join(entry.example.replace("`", "'").split()).replace("|", "\\|")
        assert causes[example].endswith("."), entry
        assert not re.search(r"tfop \[?looks|\{\w+\}|``|\[[a-z-]+\] ", causes[example]), entry
    assert "registers the op `Addons>ImageProjectiveTransformV2`" in "".join(causes.values())


def test_no_backtick_stands_in_the_middle_of_a_name():
    assert len(ROWS) > 150
    for cell in (cell for row in ROWS for cell in row):
        assert cell.count("`") % 2 == 0, cell
        for code in re.finditer("`[^`]*`", cell):
            assert cell[code.start() - 1] in " (", cell
            assert re.match(r"\)?[.,:;]? ", cell[code.end() :]), cell
