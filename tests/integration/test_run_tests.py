"""How `op_py_test` runs a test file, so that a pass means that its tests ran."""

import functools
import json
import re
import sys
from xml.etree import ElementTree

import pytest

import testbed
from helpers import run, write
from tfop.workspace import render

CASE = "import unittest\nclass T(unittest.TestCase):\n    def {}(self): {}\n"
PASSING, FAILING = CASE.format("test_a", "print('ran')"), CASE.format("test_a", "self.fail('ran')")
BOTH = f"""{PASSING}import pytest
@pytest.mark.parametrize("n", [1, 2])
def test_b(n): assert n
class TestC:
    def test_c(self): pass
"""
FOUR = f"""{PASSING}for n in 1, 2: setattr(T, f"test_b[{{n}}]", lambda self: None)
class TestC(unittest.TestCase):
    def test_c(self): pass
"""
MAIN = "if __name__ == '__main__': "
PYTEST_MAIN = f"{MAIN}raise SystemExit(pytest.main([__file__]))"
GUARDED = f"{MAIN}unittest.main()"
FLAG = "from absl import flags\nflags.DEFINE_bool('once', True, '')\n"
SET_UP = f"""{CASE.format("test_a", "assert state == ['open']")}if __name__ == "__main__":
    state = ["open"]
    try:
        unittest.main()
    finally:
        state.clear()
"""
FAIL = "raise ValueError('it' + ' ran')"
FAILING_CLASS = CASE.format("test_b", FAIL).replace("class T", "class U")
LOAD_TESTS = f"def check(): {FAIL}\ndef load_tests(*_): return unittest.FunctionTestCase(check)"
FIXTURE = "import pytest\n@pytest.fixture(autouse=True)\ndef _around():\n  T.n = 1\n  yield\n  {}\n"
HIDDEN_TESTS = {
    "base class": f"class Base:\n    def test_a(self): {FAIL}\nclass TestOne(Base): pass",
    "subclass": f"class TestA:\n    def test_a(self): {FAIL}\nclass TestB(TestA): pass",
    "names itself": f"class TestA:\n    def test_a(self):\n        TestA.n = 0\n        {FAIL}",
    "under if": f"if True:\n    def test_a(): {FAIL}",
    "under try": f"try:\n    def test_a(): {FAIL}\nfinally: pass",
    "star import": "from checks import *",
    "imported class": "from checks import U",
    "generated": f"def check(): {FAIL}\nglobals()['test_a'] = check",
    "in a list": f"def test_a(): {FAIL}\nALL = [test_a]",
    "load_tests": f"{PASSING}def test_c(): pass\n{LOAD_TESTS}",
    "swallowed": f"def test_a(): {FAIL}\ntry: test_a()\nexcept ValueError: pass",
}
XFAIL = "import pytest\n" + PASSING.replace(
    "    def", "    @pytest.mark.xfail(strict=True)\n    def"
)
WARNINGS = "import pytest\npytestmark = pytest.mark.filterwarnings('{}')\n"
TEARDOWN = f"{PASSING}def teardown_module(): {FAIL}\n"
SKIPPED_CLASS = f"{FAILING}    @classmethod\n    def setUpClass(cls): raise unittest.SkipTest\n"
PYTEST_PAIR = f"import pytest\ndef test_a(): pass\ndef test_b(): {FAIL}\n{MAIN}"
# Each file leaves a test out, and the error must name it.
LEFT_OUT = {
    "below main": (f"{PASSING}{GUARDED}\n{FAILING_CLASS}", "test_b"),
    "method below main": (f"{PASSING}{GUARDED}\ndef b(self): {FAIL}\nT.test_b = b", "line 5"),
    "function": (f"{PASSING}def test_b(): {FAIL}\n{GUARDED}", "test_b"),
    "imported function": (f"{PASSING}from checks import test_b\n{GUARDED}", "test_b"),
    "plain class": (f"{PASSING}class TestB:\n  def test_b(self): {FAIL}\n{GUARDED}", "TestB"),
    "default test": (f"{PASSING}{FAILING_CLASS}unittest.main(defaultTest='T')", "U.test_b"),
    "own -k": (f"{PASSING}{FAILING_CLASS}unittest.main(argv=['x', '-k', 'test_a'])", "U.test_b"),
    "no call of main": (f"{FAILING_CLASS}{MAIN}pass", "U.test_b"),
    "early exit": (f"raise SystemExit\n{FAILING_CLASS}", "test_b"),
    "pytest's -k": (PYTEST_PAIR + "pytest.main([__file__, '-k', 'test_a'])", "test_b"),
    "pytest's node": (PYTEST_PAIR + "pytest.main([__file__ + '::test_a'])", "test_b"),
    "pytest.exit": (
        f"import pytest\ndef test_a(): pytest.exit('x', 0)\ndef test_b(): {FAIL}",
        "test_b",
    ),
}


@pytest.fixture(scope="module")
def run_file(tmp_path_factory):
    runner = write(tmp_path_factory.mktemp("runner"), render.render_test_runner()) / "run_tests.py"

    def run_file(folder, main="a_test.py", *arguments, python=sys.executable, env=(), **options):
        sources = json.dumps(sorted(path.name for path in folder.glob("*.py")))
        # Other plugins of this environment would only slow each run down.
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, **dict(env)}
        return run(python, runner, sources, main, *arguments, cwd=folder, env=env, **options)

    return run_file


@pytest.mark.parametrize(
    ("source", "passes", "text"),
    [
        (PASSING, True, "1 passed"),
        (FAILING, False, "AssertionError: ran"),
        (PASSING + "unittest.main()", True, "Ran 1 test"),
        (FAILING + "unittest.main(exit=False)", False, "exits with 0"),
        (PYTEST_PAIR + "pytest.main([__file__])", False, "exits with 0"),
        (PASSING + "if __name__ == '__mian__': unittest.main()", True, "1 passed"),
        ("if True: raise SystemExit\n" + PASSING, False, "while pytest imported it|SystemExit"),
        ("class OpTest:\n    def test_a(self): pass", False, "ran no test case"),
        (f"def test_size(n): assert n\n{MAIN}test_size(1); print('done')", True, "done"),
        ("class OpTest:\n    def check_a(self): pass", False, "ran no test case"),
        ("def test_a(cache): cache.set('a/b', 1)", True, "1 passed"),
        ("def test_size(absent): pass", False, "fixture 'absent' not found"),
        ("def test_a():\n    n = 2\n    assert n == 3", False, "assert 2 == 3"),
        (f"{FLAG}{PASSING}{GUARDED}", True, "Ran 1 test"),
        (SET_UP, True, "Ran 1 test"),
        (XFAIL, False, "1 failed"),
        (XFAIL + GUARDED, False, "T.test_a in a_test.py has xfail"),
        (f"{PASSING}request = 1\n{WARNINGS.format('ignore')}{GUARDED}", True, "Ran 1 test"),
        (f"{PASSING}{WARNINGS.format('error')}{GUARDED}", False, "has filterwarnings"),
        (TEARDOWN, False, "it ran"),
        (TEARDOWN + GUARDED, False, "has teardown_module"),
        (PASSING + FIXTURE.format(FAIL), False, "it ran"),
        (PASSING + FIXTURE.format(FAIL) + GUARDED, False, "has _around"),
        (
            f"{PASSING}def tearDownModule(): {FAIL}\nunittest.main(exit=False)",
            False,
            "exits with 0",
        ),
        (f"import os\nos.chdir('/')\n{PASSING}{GUARDED}", True, "Ran 1 test"),
        ("import pytest\npytest.importorskip('absent')\ndef test_a(): 1 / 0", True, "skipped"),
        (f"import pytest\npytest.importorskip('absent')\n{FAILING}{GUARDED}", True, "skipped"),
        (f"{FAILING}raise unittest.SkipTest('no GPU')\n{GUARDED}", True, "skipped: no GPU"),
        (f"{FAILING}unittest.main(exit=False)\nraise unittest.SkipTest", False, "exits with 0"),
        (SKIPPED_CLASS + GUARDED, True, "skipped=1"),
        ("raise SystemExit(3)", False, ""),
        (CASE.format("check_a", "pass"), False, "ran no test case"),
        (CASE.format("check_a", "pass") + GUARDED, False, "ran no test case"),
        ("print('a plain script')", True, "no tests ran"),
        ("\ufeff" + PASSING.replace("\n", "\r\n"), True, "1 passed"),
    ],
)
def test_a_pass_means_that_tests_ran(run_file, tmp_path, source, passes, text):
    result = run_file(write(tmp_path, {"a_test.py": source}), code=0 if passes else None)
    assert re.search(text, result.text)


@pytest.mark.parametrize("name", HIDDEN_TESTS)
def test_what_a_framework_would_fail_fails(run_file, tmp_path, name):
    checks = f"{FAILING_CLASS}" if "class" in name else f"def test_a(): {FAIL}"
    write(tmp_path, {"a_test.py": HIDDEN_TESTS[name], "checks.py": checks})
    assert "it ran" in run_file(tmp_path, code=1).text
    without_pytest = testbed.tensorflow(testbed.OLDEST)
    assert re.search("it ran|pytest", run_file(tmp_path, python=without_pytest, code=1).text)


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_test_that_did_not_run_is_named_and_not_run(run_file, tmp_path, name):
    source, missed = LEFT_OUT[name]
    write(tmp_path, {"a_test.py": source, "checks.py": f"def test_b(): {FAIL}"})
    for python in [
        sys.executable,
        *([] if "pytest" in name else [testbed.tensorflow(testbed.OLDEST)]),
    ]:
        log = run_file(tmp_path, python=python, code=1).text
        assert re.search(f"error: .*{missed}.*\nfix: ", log) and "it ran" not in log


@pytest.mark.parametrize("ending", ["", f"{GUARDED}; print('late')\n{MAIN}print('late')"])
def test_a_file_runs_once_and_only_up_to_its_exit(run_file, tmp_path, ending):
    write(tmp_path, {"a_test.py": f"open('runs', 'a').write('x')\n{PASSING}{ending}"})
    assert "late" not in run_file(tmp_path).stdout
    assert (tmp_path / "runs").read_text() == "x"


@pytest.mark.parametrize("has_pytest", [True, False])
def test_a_mixin_and_a_model_are_no_tests_that_were_left_out(run_file, tmp_path, has_pytest):
    source = f"""import unittest
class TestMixin:
    def test_a(self): pass
class T(TestMixin, unittest.TestCase): pass
class TestModel:
    def __init__(self): pass
    def test_step(self): pass
{GUARDED}"""
    python = sys.executable if has_pytest else testbed.tensorflow(testbed.OLDEST)
    assert "Ran 1 test" in run_file(write(tmp_path, {"a_test.py": source}), python=python).text


def test_a_fixture_of_a_conftest_that_unittest_would_skip_is_named(run_file, tmp_path):
    write(tmp_path, {"a_test.py": PASSING + GUARDED, "conftest.py": FIXTURE.format(FAIL)})
    assert "has _around" in run_file(tmp_path, code=1).text


def test_a_plain_script_gets_its_arguments(run_file, tmp_path):
    write(tmp_path, {"check.py": "import sys\nprint(sys.argv)"})
    assert run_file(tmp_path, "check.py", "--size=1").stdout == "['check.py', '--size=1']\n"


def test_a_run_of_pytest_within_a_test_may_fail(run_file, tmp_path):
    inner = "import pytest; assert pytest.main(['inner.py']) == 1"
    for ending in ["", GUARDED]:
        files = {"a_test.py": CASE.format("test_a", inner) + ending}
        run_file(write(tmp_path, files | {"inner.py": "def test_b(): assert False"}))


@pytest.mark.parametrize("source", ["print('ran')", "def test_a(): print('ran')", PASSING])
def test_scripts_and_plain_tests_pass_without_pytest(run_file, tmp_path, source):
    python = testbed.tensorflow(testbed.OLDEST)
    assert "ran" in run_file(write(tmp_path, {"a_test.py": source}), python=python).stdout


def test_a_test_imports_what_lies_beside_it(run_file, tmp_path):
    source = "from . import VALUE\nfrom beside import value\ndef test_a(): assert value == VALUE"
    files = {"p/__init__.py": "VALUE = 1", "p/beside.py": "value = 1", "p/a_test.py": source}
    assert "1 passed" in run_file(write(tmp_path, files), "p/a_test.py").stdout


@pytest.mark.parametrize("body", ["pass", "__import__('os')._exit(0)"])
@pytest.mark.parametrize("form", [CASE + GUARDED, "def {}(): {}"])
def test_an_exit_within_a_test_leaves_bazels_premature_exit_file(run_file, tmp_path, form, body):
    write(tmp_path, {"a_test.py": form.format("test_a", body)})
    run_file(tmp_path, env={"TEST_PREMATURE_EXIT_FILE": tmp_path / "sign"})
    assert (tmp_path / "sign").exists() == (body != "pass")


def test_only_the_test_that_the_command_line_names_runs(run_file, tmp_path):
    write(tmp_path, {"a_test.py": f"{PASSING}{FAILING_CLASS}{GUARDED}"})
    assert "Ran 1 test" in run_file(tmp_path, "a_test.py", "T.test_a").text


@pytest.mark.parametrize("call", ["", "test_a()"])
def test_a_crash_prints_the_signal_the_stack_and_the_last_words(run_file, tmp_path, call):
    source = (
        "import ctypes, os\ndef test_a():\n  os.write(2, b'last words')\n  ctypes.string_at(0)\n"
    )
    log = run_file(write(tmp_path, {"a_test.py": source + call}), code=-11).text
    assert "Segmentation fault" in log and "line 4 in test_a" in log and "last words" in log


def list_reported_tests(run_file, folder, main="a_test.py", **variables):
    (folder / "report.xml").unlink(missing_ok=True)
    run_file(folder, main, env={"XML_OUTPUT_FILE": folder / "report.xml", **variables})
    cases = ElementTree.parse(folder / "report.xml").iter("testcase")
    return sorted(case.get("name") for case in cases)


@pytest.mark.parametrize(
    "source",
    [
        BOTH,
        BOTH + PYTEST_MAIN,
        BOTH + PYTEST_MAIN.replace("__file__", "__file__, '-pxdist', '-n1'"),
        FOUR + GUARDED,
        f"{FOUR}from absl.testing import absltest\n{MAIN}absltest.main()",
    ],
    ids=["pytest", "pytest.main", "xdist", "unittest", "absltest"],
)
def test_each_runner_filters_shards_and_reports(run_file, tmp_path, source):
    write(tmp_path, {"a_test.py": source})
    report = functools.partial(list_reported_tests, run_file, tmp_path)
    everything = ["test_a", "test_b[1]", "test_b[2]", "test_c"]
    assert (
        report(TESTBRIDGE_TEST_ONLY="T.test_a test_b[2] TestC::*")
        == everything[:1] + everything[2:]
    )
    shards = [report(TEST_TOTAL_SHARDS=2, TEST_SHARD_INDEX=n) for n in range(2)]
    assert all(shards) and sorted(shards[0] + shards[1]) == everything
    assert "ran no test" in run_file(tmp_path, env={"TESTBRIDGE_TEST_ONLY": "x_y"}, code=5).stderr


@pytest.mark.parametrize("ending", ["", GUARDED])
def test_the_report_tells_how_each_test_ended(run_file, tmp_path, ending):
    source = f"""{PASSING}    def test_b(self): self.fail("a\\0<b")
    def test_c(self): self.skipTest("no GPU")
    def test_d(self):
        for n in range(2):
            with self.subTest(n): assert n
"""
    write(tmp_path, {"a_test.py": source + ending})
    run_file(tmp_path, env={"XML_OUTPUT_FILE": tmp_path / "report.xml"}, code=1)
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    ends = [[part.tag for part in case] for case in cases]
    assert ends == [[], ["failure"], ["skipped"], ["failure"]]


def test_with_no_main_pytest_runs_every_source(run_file, tmp_path):
    files = {"a_test.py": "def test_a(one): assert one == 1", "b.py": "def test_b(): pass"}
    files["conftest.py"] = "import pytest\n@pytest.fixture\ndef one(): return 1"
    assert list_reported_tests(run_file, write(tmp_path, files), main="") == ["test_a", "test_b"]
