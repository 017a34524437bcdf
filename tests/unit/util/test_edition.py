"""An upgrade that keeps the version number."""

import shutil
import sys

import pytest

from helpers import ROOT, append, run, write

ASK = """
from tfop.util import edition, remembered
print(edition.identify(), remembered.recall("question", "key", edition.identify))
"""


@pytest.fixture
def installed(tmp_path):
    """A copy of tfop, laid out as its wheel is."""
    package = tmp_path / "site/tfop"
    shutil.copytree(ROOT / "tools/tfop", package)
    shutil.copytree(ROOT / "third_party/tf", package / "data/third_party/tf")
    for template in ROOT.glob("*.tmpl"):
        shutil.copy(template, package / "data")
    return package


def ask(package, cache):
    env = {"PYTHONPATH": package.parent, "TFOP_CACHE": cache}
    return run(sys.executable, "-c", ASK, env=env).stdout.split()


def test_only_content_counts_and_no_answer_outlives_an_upgrade(installed, tmp_path):
    seen = [ask(ROOT / "tools/tfop", tmp_path)[0]]
    write(installed, {"util/.files.py.swp": "", "cli.py~": "", "__pycache__/old.pyc": ""})
    assert ask(installed, tmp_path) == [seen[0], seen[0]]
    for name in ("cli.py", "data/third_party/tf/rules/defs.bzl", "data/WORKSPACE.tmpl"):
        append(installed / name, "\n")
        now, answer = ask(installed, tmp_path)
        assert now not in seen and answer == now
        seen.append(now)
