"""The manual keeps up with the code."""

import re

import helpers
from tfop.audit.findings import FIXES


def test_every_code_is_explained():
    page = (helpers.ROOT / "docs/troubleshooting.md").read_text()
    assert set(re.findall(r"^\| `([a-z-]+)` \|", page, re.M)) == set(FIXES)
