"""What tests can and cannot import when they run against an installed package."""

import contextlib
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

import helpers
from helpers import write
from tfop.errors import InputError, TfopError
from tfop.release import installation, installed_tests, pool, suite
from tfop.release.file_runs import Counts, Run
from tfop.release.installation import Installed
from tfop.util import events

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


def run(root, installed, *paths, words=(), jobs=2):
    tests, workers = suite.find(root, paths), pool.Pool(jobs)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return Run(
                tests, set(map(Path, WHEEL)), installed, words, workers, Path(scratch)
            ).finish()
        finally:
            workers.stop()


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
    counts = run(tmp_path, installed, *paths, words=["-k", "two"], jobs=1)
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


# Scripts that meet in a shared folder. None ends unless the one that it waits for is running.
MEETING = """import os, pathlib, signal, subprocess, sys, tempfile, time
PLACE = pathlib.Path(os.environ["MEETING_PLACE"])
def meet(own, other):
    (PLACE / own).touch()
    for _ in range(6000):
        if (PLACE / other).exists():
            return
        time.sleep(0.01)
    sys.exit(f"{other} did not run")
if __name__ == "__main__":
"""


@pytest.fixture
def place(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MEETING_PLACE", str(folder := tmp_path_factory.mktemp("place")))
    return folder


def write_scripts(root, **bodies):
    texts = {name: MEETING + textwrap.indent(body, "    ") for name, body in bodies.items()}
    return write(root, {f"{name}_test.py": text for name, text in texts.items()})


def test_files_run_together_in_their_own_folders_and_are_reported_whole(tmp_path, installed, place):
    body = """print("{0} starts", flush=True)
files = [pathlib.Path("out"), pathlib.Path(tempfile.gettempdir(), "out")]
for file in files:
    file.write_text("{0}")
meet("{0}", "{1}")
sys.exit("{0} reads " + "".join(file.read_text() for file in files))"""
    root, seen = write_scripts(tmp_path, a=body.format("a", "b"), b=body.format("b", "a")), []
    with events.send_to(lambda event: seen.append(event.text)):
        run(root, installed)
    assert seen == [
        *("a starts\na reads aa", "  a_test.py: 1 failed"),
        *("b starts\nb reads bb", "  b_test.py: 1 failed"),
    ]


def test_an_emulator_keeps_its_temporary_folder(tmp_path, installed, place, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(place))
    root = write_scripts(tmp_path, a='assert os.environ["TMPDIR"] == str(PLACE)')
    assert run(root, installed._replace(is_emulated=True)) == {"a_test.py": Counts(passed=1)}


def test_a_failed_file_gets_no_second_try_and_a_hint_only_if_it_may_lack_memory(
    tmp_path, installed, place
):
    once = 'if not (PLACE / "{0}").exists():\n    meet("{0}", "{0}")\n    {1}\n'
    root, seen = tmp_path, []
    write_scripts(
        root,
        a=once.format("a", "raise MemoryError"),
        b=once.format("b", "os.kill(os.getpid(), signal.SIGKILL)"),
        c=once.format("c", "assert False"),
    )
    with events.send_to(lambda event: seen.append(event.text)):
        assert [counts.failed for counts in run(root, installed).values()] == [1, 1, 1]
    assert [text.split()[1] for text in seen if "-j 1" in text] == ["a_test.py", "b_test.py"]


@pytest.fixture
def wheel(tmp_path_factory, installed, place, monkeypatch):
    """A wheel whose install only leaves a mark, and fails beside 2.22."""

    def open_environment(wheel, release, requirements):
        if release == "2.22":
            raise TfopError("It cannot be installed.", "")
        (place / release).touch()
        return contextlib.nullcontext(installed)

    monkeypatch.setattr(installation, "open_environment", open_environment)
    return helpers.make_wheel(tmp_path_factory.mktemp("wheel"), {"a.py": ""})


def test_the_next_release_is_installed_meanwhile_and_its_failure_hides_nothing(tmp_path, wheel):
    root, seen = write_scripts(tmp_path, a='meet("a", "2.20")'), []
    with events.send_to(lambda event: seen.append(event.text)), pytest.raises(TfopError):
        installed_tests.run_tests([wheel], str(root), "2.16,2.20,2.22", [], jobs=2)
    assert seen.count("  a_test.py: 1 passed") == 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupt_leaves_no_process_and_no_folder(tmp_path, wheel, place, monkeypatch, jobs):
    # The lock is free again only when this script and its child have both ended.
    holder = """import fcntl
lock = open(PLACE / "lock", "w")
fcntl.flock(lock, fcntl.LOCK_SH)
subprocess.Popen(["sleep", "600"], pass_fds=[lock.fileno()])
"""
    partner = "b" if jobs > 1 else "a"
    root = write_scripts(
        tmp_path / "project",
        a=holder + f'meet("a", "{partner}")\nos.kill(os.getppid(), signal.SIGINT)\ntime.sleep(600)',
        b=holder + 'meet("b", "b")\ntime.sleep(600)',
        c='meet("c", "c")',
    )
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    # A shell starts its background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            installed_tests.run_tests([wheel], str(root), "2.16", [], jobs=jobs)
    finally:
        signal.signal(signal.SIGINT, before)
    subprocess.run(["flock", "--timeout=60", place / "lock", "true"], check=True)
    assert not (place / "c").exists() and not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(("limit", "jobs"), [(1 << 30, 1), (5 << 30, 2), ("max", 3)])
def test_a_container_s_memory_limits_the_files_at_once(tmp_path, monkeypatch, limit, jobs):
    monkeypatch.setattr(pool.cores, "count_cores", lambda cgroup: 3)
    monkeypatch.setattr(pool.os, "sysconf", lambda name: 1 << 20)
    assert pool.count_jobs(write(tmp_path, {"memory.max": f"{limit}\n"})) == jobs


def test_no_jobs_are_refused():
    with pytest.raises(InputError, match="0 test files"):
        installed_tests.run_tests([], None, None, [], jobs=0)


def test_the_project_chooses_the_default_tests(tmp_path, monkeypatch):
    names = ["a/one_test.py", "b/two_test.py", "b/three_test.py", "b/a/four_test.py"]
    write(tmp_path, dict.fromkeys(names, ""))
    monkeypatch.chdir(tmp_path / "b")

    def choose(listed, *paths):
        write(tmp_path, {"pyproject.toml": f"[tool.tfop]\ntest-paths = {listed}\n"})
        return [f"{one.file}{one.node}" for one in suite.find(tmp_path, paths).chosen]

    assert choose(["a", "b/two_test.py::test_x"]) == ["a/one_test.py", "b/two_test.py::test_x"]
    assert choose(["a"], "three_test.py") == ["b/three_test.py"]
    for listed in (["gone"], [], "'a'"):
        with pytest.raises(InputError, match="test-paths"):
            choose(listed)
