"""What `op_py_test` makes of a test file."""

import json
import re
import sys

import pytest

from helpers import ROOT, run, write

CASE = "import unittest\nclass T(unittest.TestCase):\n    def {}(self): {}\n"
PASSING, FAILING = CASE.format("test_a", "print('ran')"), CASE.format("test_a", "self.fail('ran')")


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
        ("def test_a(): pass", True, "1 passed"),
        ("def test_a(): print('ran')\ntest_a()", True, "ran"),
        ("print('a plain script')", True, "a plain script"),
        ("\ufeff" + PASSING.replace("\n", "\r\n"), True, "Ran 1 test"),
    ],
)
def test_a_pass_means_that_tests_ran(tmp_path, source, passes, text):
    runner = ROOT / "tools/tfop/target/run_tests.py"
    command = [sys.executable, runner, json.dumps(["a_test.py"]), "a_test.py"]
    result = run(*command, cwd=write(tmp_path, {"a_test.py": source}), code=0 if passes else None)
    assert re.search(text, result.text)
