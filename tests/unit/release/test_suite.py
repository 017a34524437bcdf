"""What tests can and cannot import when they run against an installed package."""

import sys
from pathlib import Path

import pytest

import helpers
from helpers import write
from tfop.errors import InputError
from tfop.release import installed_tests, suite
from tfop.release.installation import Installed
from tfop.release.installed_tests import Counts

STARTER = """import ops, pytest
def test_it(): pass
if __name__ == "__main__":
    raise SystemExit(pytest.main([__file__]))
"""
WHEEL = {
    "ops/__init__.py": "import importlib\nWHERE = 'wheel'\n"
    "def borrow(name): return importlib.import_module(name)\n",
    "ops/scale/__init__.py": "FACTOR = 2\n",
    "ops/scale/table.txt": "packed",
    "ops/scale/shipped_test.py": "def test_it(): assert False\n",
    "ops/scale/starter_test.py": STARTER,
    "space/inner/__init__.py": "FACTOR = 3\n",
}
INSIDE = """import pathlib, subprocess, sys
from .. import WHERE
from . import FACTOR
from ..tests.util import ANSWER
HERE = pathlib.Path(__file__).parent
def test_it(given):
    assert (WHERE, FACTOR, ANSWER, given) == ("wheel", 2, 42, "wheel")
    assert [(HERE / name).read_text() for name in ("table.txt", "testdata/a")] == ["packed", "a"]
    subprocess.run([sys.executable, "-c", "import ops; assert ops.WHERE == 'wheel'"], check=True)
"""
SCRIPT = """import unittest
from . import FACTOR
class Case(unittest.TestCase):
    def test_it(self): self.assertEqual(FACTOR, 2)
    def test_later(self): self.skipTest("later")
if __name__ == "__main__":
    unittest.main()
"""
LACKING = """import pkgutil, pytest, ops
@pytest.mark.parametrize("name", ["ops.test_utils", "ops.left_out", "left_out"])
def test_nothing_else_is_supplied(name):
    pytest.raises(ModuleNotFoundError, __import__, name)
@pytest.mark.parametrize("name", ["ops.tests.util", "tests.helper"])
def test_the_wheel_gets_no_helper(name):
    pytest.raises(ModuleNotFoundError, ops.borrow, name)
    __import__(name)
def test_the_wheel_gets_no_data():
    pytest.raises(OSError, pkgutil.get_data, "ops.scale", "testdata/a")
"""
SOURCES = dict.fromkeys(WHEEL, "raise SystemExit('a source was imported')\n") | {
    "ops/conftest.py": "import pytest\nfrom . import WHERE\n"
    "@pytest.fixture\ndef given(): return WHERE\n",
    "ops/left_out.py": "",
    "ops/test_utils.py": "def close(a, b): return a == b\n",
    "ops/tests/__init__.py": "",
    "ops/tests/util.py": "ANSWER = 42\n",
    "ops/tests/test_below.py": "from .util import ANSWER\nfrom .. import WHERE\n"
    "def test_it(): assert (ANSWER, WHERE) == (42, 'wheel')\n",
    "ops/scale/inside_test.py": INSIDE,
    "ops/scale/script_test.py": SCRIPT,
    "ops/scale/shipped_test.py": "def test_it(): pass\n",
    "ops/scale/starter_test.py": STARTER,
    "ops/scale/testdata/a": "a",
    "space/inner/inner_test.py": "from . import FACTOR\ndef test_it(): assert FACTOR == 3\n",
    "left_out.py": "",
}
OUTSIDE = {
    "artifacts/test_lacking.py": LACKING,
    "dist/test_fails.py": "def test_one(): pass\ndef test_two(): assert 1 + 1 == 3\n",
    "dist/test_skips.py": "import pytest\npytest.importorskip('absent')\ndef test_it(): pass\n",
    "dist/test_script.py": "if __name__ == '__main__':\n    assert 1 + 1 == 2\n",
    "other/conftest.py": "",
    "tests/helper.py": "",
    "env/pyvenv.cfg": "",
    "env/test_theirs.py": "",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    python = helpers.overlay(tmp_path_factory.mktemp("env"), sys.executable)
    return Installed(python, write(helpers.site_of(python), WHEEL))


def run(root, installed, *paths, words=()):
    tests = suite.find(root, paths)
    return installed_tests.run_suite(tests, set(map(Path, WHEEL)), installed, words)


def test_tests_anywhere_meet_only_the_wheel(tmp_path, installed):
    before = helpers.snapshot(installed.site)
    assert run(write(tmp_path, SOURCES | OUTSIDE), installed) == {
        "artifacts/test_lacking.py": Counts(passed=6),
        "dist/test_fails.py": Counts(passed=1, failed=1),
        "dist/test_script.py": Counts(passed=1),
        "dist/test_skips.py": Counts(skipped=1),
        "ops/test_utils.py": Counts(),
        "ops/scale/inside_test.py": Counts(passed=1),
        "ops/scale/script_test.py": Counts(passed=1, skipped=1),
        "ops/scale/shipped_test.py": Counts(passed=1),
        "ops/scale/starter_test.py": Counts(passed=1),
        "ops/tests/test_below.py": Counts(passed=1),
        "space/inner/inner_test.py": Counts(passed=1),
    }
    untouched = {path: stamp for path, stamp in before.items() if path.is_file()}
    assert untouched.items() <= helpers.snapshot(installed.site).items()
    assert not list(installed.site.rglob("conftest.py"))


def test_paths_and_options_in_a_src_layout(tmp_path, installed, capfd):
    write(write(tmp_path, OUTSIDE) / "src", SOURCES)
    node = "src/ops/scale/script_test.py::Case::test_it"
    counts = run(tmp_path, installed, "src/ops/scale/inside_test.py", "src/space", node)
    assert list(counts.values()) == [Counts(passed=1)] * 3
    write(tmp_path, {"src/ops/sum_test.py": "def test_two(): assert sum([1, 1]) == 3\n"})
    paths = ["src/ops/sum_test.py", "src/ops/tests"]
    counts = run(tmp_path, installed, *paths, words=["-k", "two"])
    assert list(counts.values()) == [Counts(failed=1), Counts()]
    assert "assert 2 == 3" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent", "does not exist"),
        ("/", "not in the project"),
        ("other", "names no test file"),
        ("dist::test_one", "names no test file"),
    ],
)
def test_a_path_that_chooses_nothing_is_refused(tmp_path, path, cause):
    with pytest.raises(InputError, match=cause):
        suite.find(write(tmp_path, OUTSIDE), [path])
