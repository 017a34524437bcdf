"""What `op_py_test` makes of a test file."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest

from helpers import ROOT, run, write

CASE = "import unittest\nclass T(unittest.TestCase):\n    def {}(self): {}\n"
PASSING, FAILING = CASE.format("test_a", "print('ran')"), CASE.format("test_a", "self.fail('ran')")
BOTH = f"""{PASSING}import pytest
@pytest.mark.parametrize("n", [1, 2])
def test_b(n): assert n
class TestC:
    def test_c(self): pass
"""
PYTEST_MAIN = "raise SystemExit(pytest.main([__file__]))"
GUARDED = "if __name__ == '__main__': unittest.main()"


def run_file(folder, main="a_test.py", **options):
    sources = json.dumps(sorted(path.name for path in folder.glob("*.py")))
    runner = ROOT / "tools/tfop/target/run_tests.py"
    return run(sys.executable, runner, sources, main, cwd=folder, **options)


@pytest.mark.parametrize(
    ("source", "passes", "text"),
    [
        (PASSING, True, "ran"),
        (FAILING, False, "AssertionError: ran"),
        (PASSING + "unittest.main()", True, "Ran 1 test"),
        (FAILING + "unittest.main(exit=False)", False, "exits with 0"),
        (PASSING + "if __name__ == '__mian__': unittest.main()", True, "Ran 1 test"),
        (PASSING + "raise SystemExit", False, "ran no test case"),
        ("import unittest\nunittest.main()\n" + PASSING, False, "ran no test case|NO TESTS RAN"),
        (CASE.format("check_a", "pass"), False, "ran no test case|NO TESTS RAN"),
        (CASE.format("test_a", "self.skipTest('no GPU')"), True, "skipped=1"),
        ("def test_a(): assert False", False, "1 failed"),
        (f"{PASSING}def test_b(): assert False\n{GUARDED}", False, "1 failed"),
        (f"{FAILING}def test_b(): pass\n{GUARDED}", False, "AssertionError: ran"),
        ("def test_a(): pass", True, "1 passed"),
        ("def test_a(): print('ran')\ntest_a()", True, "ran"),
        ("print('a plain script')", True, "a plain script"),
        ("\ufeff" + PASSING.replace("\n", "\r\n"), True, "Ran 1 test"),
    ],
)
def test_a_pass_means_that_tests_ran(tmp_path, source, passes, text):
    result = run_file(write(tmp_path, {"a_test.py": source}), code=0 if passes else None)
    assert re.search(text, result.text)


def reported(folder, main="a_test.py", **variables):
    (folder / "report.xml").unlink(missing_ok=True)
    run_file(folder, main, env={"XML_OUTPUT_FILE": folder / "report.xml", **variables})
    cases = ElementTree.parse(folder / "report.xml").iter("testcase")
    return sorted(case.get("name") for case in cases)


@pytest.mark.parametrize(
    "ending",
    ["", "unittest.main()", "from absl.testing import absltest; absltest.main()", PYTEST_MAIN],
)
def test_both_styles_are_filtered_sharded_and_reported(tmp_path, ending):
    write(tmp_path, {"a_test.py": f"{BOTH}if __name__ == '__main__': {ending or 'pass'}"})
    everything = ["test_a", "test_b[1]", "test_b[2]", "test_c"]
    assert reported(tmp_path) == everything
    assert reported(tmp_path, TESTBRIDGE_TEST_ONLY="T.test_a") == ["test_a"]
    assert reported(tmp_path, TESTBRIDGE_TEST_ONLY="test_b[2] TestC::*") == everything[2:]
    shards = [reported(tmp_path, TEST_TOTAL_SHARDS=2, TEST_SHARD_INDEX=n) for n in range(2)]
    assert all(shards) and sorted(shards[0] + shards[1]) == everything
    assert "ran no test" in run_file(tmp_path, env={"TESTBRIDGE_TEST_ONLY": "x_y"}, code=1).stderr


def test_with_no_main_pytest_runs_every_source(tmp_path):
    files = {"a_test.py": "def test_a(one): assert one == 1", "b.py": "def test_b(): pass"}
    files["conftest.py"] = "import pytest\n@pytest.fixture\ndef one(): return 1"
    assert reported(write(tmp_path, files), main="") == ["test_a", "test_b"]
