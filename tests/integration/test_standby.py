"""A TensorFlow that was started ahead of a check gives the verdict that a new process would."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import helpers
import testbed
from helpers import make_wheel, run, tfop
from tfop.errors import TfopError
from tfop.probe import load_test, standby
from tfop.settings import Settings
from tfop.wheel import packager
from tfop.wheel.payload import WheelOptions
from tfop.wheel.repair import manylinux

RELEASE = "2.16"
# It registers an op through the C API, which spares the test TensorFlow's headers. With NOTE set,
# it writes there the program that loads it.
OP = """
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
extern "C" void *TF_NewStatus(), *TF_NewOpDefinitionBuilder(const char*);
extern "C" void TF_RegisterOpDefinition(void*, void*);
__asm__(".ident \\"tfop-kernels-elsewhere\\"");
__attribute__((constructor)) static void Register() {
  TF_RegisterOpDefinition(TF_NewOpDefinitionBuilder(NAME), TF_NewStatus());
  if (FILE* note = getenv("NOTE") ? fopen(getenv("NOTE"), "w") : nullptr) {
    fputs(program_invocation_name, note);
    fclose(note);
  }
}
"""


def build_op(path, name="Probe", more=""):
    framework = helpers.facts(RELEASE).framework
    return helpers.shared_library(path, OP + more, f'-DNAME="{name}"', "-fuse-ld=bfd", framework)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_op(tmp_path_factory.mktemp("op") / "op.so")


@pytest.fixture
def starts(monkeypatch):
    """Gets an entry for each process of a load test."""
    entries, start = [], subprocess.Popen

    def record(command, **options):
        if any(str(word).endswith(("run_load_test.py", "fork_server.py")) for word in command):
            entries.append("start")
        return start(command, **options)

    monkeypatch.setattr(subprocess, "Popen", record)
    return entries


def load(forker, path):
    with load_test.start(helpers.facts(RELEASE), {"op": path}, quick=True, ready=forker) as finish:
        return finish()


def test_a_library_folder_that_appears_after_the_start_is_searched(tmp_path, monkeypatch):
    needed = helpers.shared_library(tmp_path / "away/libneeded.so", "int needed = 1;")
    framework = helpers.facts(RELEASE).framework
    flags = ['-DNAME="Late"', "-fuse-ld=bfd", framework, "-Wl,--no-as-needed", needed]
    library = helpers.shared_library(tmp_path / "op.so", OP, *flags)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "late"))
    with contextlib.closing(standby.Forker()) as forker:
        assert "libneeded.so" in load(forker, library).load_failure.message
        needed.parent.rename(tmp_path / "late")
        assert not load(forker, library).load_failure


def test_forks_share_one_start_and_nothing_else(tmp_path, library, starts):
    taken = build_op(tmp_path / "taken.so", "Relu")
    aborts = build_op(tmp_path / "aborts.so", more="int never = (abort(), 0);")
    with contextlib.closing(standby.Forker()) as forker:
        assert load(forker, library).libraries[0].dropped == ""
        assert "Op with name Relu" in load(forker, taken).libraries[0].dropped
        assert load(forker, library).libraries[0].dropped == ""  # Its own op is not there yet.
        assert "Aborted" in load(forker, aborts).load_failure.message
        assert starts == ["start"]
        assert not load(forker, library).load_failure


def test_a_library_that_was_replaced_under_it_makes_it_start_anew(
    tmp_path, library, starts, monkeypatch
):
    mapped, other = (helpers.shared_library(tmp_path / name, "") for name in ("a.so", "b.so"))
    monkeypatch.setenv("LD_PRELOAD", str(mapped))
    with contextlib.closing(standby.Forker()) as forker:
        load(forker, library)
        other.replace(mapped)
        assert not load(forker, library).load_failure
    assert starts == ["start", "start"]


def test_the_worker_follows_a_configure_that_bazel_does_not_see(tmp_path, library):
    tfop("new", root := tmp_path / "ops")
    first = testbed.tensorflow(RELEASE)
    second = helpers.overlay(tmp_path / "env", first)
    script, note = root / ".tfop/current/local_config_tf/tfop", tmp_path / "note"
    tfop("configure", "--python", first, cwd=root)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    command, variables = [script, "_step", "--persistent_worker"], os.environ | {"NOTE": str(note)}
    with subprocess.Popen(command, env=variables, **pipes) as worker:

        def check(path):
            words = ["check", str(path), str(tmp_path / "checked.so")]
            worker.stdin.write(json.dumps({"arguments": words}).encode())
            return json.loads(worker.stdout.readline())

        assert check(library) == {"exitCode": 0, "output": ""} and note.read_text() == str(first)
        refusal = check(build_op(tmp_path / "taken.so", "Relu"))
        assert refusal["exitCode"] == 1 and "[op-name-taken]" in refusal["output"]
        tfop("configure", "--python", second, cwd=root)
        assert check(library)["exitCode"] == 0 and note.read_text() == str(second)
    assert worker.returncode == 0


RULES = """load("@tfop//:defs.bzl", "custom_op_library", "op_wheel")
COPTS = ["-DNAME='\\"Probe\\"'"]
[custom_op_library(name = name, srcs = ["op.cc"], copts = COPTS) for name in ["op.so", "größe.so"]]
op_wheel(name = "build_pip_pkg", deps = [":op.so"], pyproject = "pyproject.toml")
"""
PROJECT = '[project]\nname = "ops"\nversion = "1"\ndependencies = ["tensorflow<2.20"]\n'


def test_the_packager_names_a_tensorflow_that_is_gone_before_it_imports_it(tmp_path):
    tfop("new", root := tmp_path / "ops")
    python = helpers.fake_tensorflow(tmp_path / "env")
    tfop("configure", "--python", python, cwd=root)
    shutil.rmtree(helpers.site_of(python) / "tensorflow-2.16.2.dist-info")
    with pytest.raises(TfopError, match="changed since this workspace was configured"):
        packager.pack(root / ".tfop", tmp_path, "manifest", tmp_path, WheelOptions())


def test_bazel_checks_in_the_worker_or_without_and_an_excluded_release_is_not_built(newest):
    python = testbed.tensorflow(RELEASE)
    with helpers.warm_workspace({"BUILD": RULES, "op.cc": OP, "pyproject.toml": PROJECT}) as space:
        space.configure(python)
        assert "3 worker" in space.bazel("build", "build_pip_pkg", "größe.so").stderr
        helpers.replace(space.root / "op.cc", "(NAME)", '("Relu")')
        log = space.bazel("build", "--spawn_strategy=local", "build_pip_pkg", code=1).stderr
        assert "op.so would not" in log and "[op-name-taken]" in log
        refusal = space.tfop("wheel", "--python", python, "--python", newest, code=2)
        assert "`dependencies` exclude" in refusal.stderr and "Building" not in refusal.stdout


@pytest.mark.parametrize(
    ("files", "later_starts"),
    [
        ({"other/__init__.py": "import importlib.metadata as m; m.version('other')"}, 0),
        # Python runs this as it starts, and TensorFlow imports pandas if there is one.
        ({"other.pth": "import sys; sys.ran = 1", "other/__init__.py": "from sys import ran"}, 1),
        ({"pandas.py": "", "other/__init__.py": "import sys; sys.modules['pandas']"}, 1),
    ],
    ids=["plain", "pth", "optional"],
)
def test_a_wheel_joins_an_earlier_import_unless_that_would_have_noticed_it(
    tmp_path, library, starts, monkeypatch, files, later_starts
):
    repair = manylinux.repair
    monkeypatch.setattr(manylinux, "repair", lambda *words: starts.append("") or repair(*words))
    wheel = make_wheel(tmp_path, {**files, "other/op.so": library}, "tensorflow")
    settings = Settings(python=str(testbed.tensorflow(RELEASE)))
    monkeypatch.chdir(tmp_path)
    repaired = packager.repair_wheel(wheel, Path("out"), settings, WheelOptions())
    assert list(repaired.ops.values()) == [["Probe"]]
    assert starts == ["start", "", *["start"] * later_starts]


@pytest.mark.parametrize("module", ["commands.develop", "actions.editable"])
def test_bazel_waits_for_no_large_import(module):
    source = f"import sys, tfop.cli, tfop.{module}; print(*sys.modules)"
    loaded = run(sys.executable, "-c", source).stdout.split()
    assert not {"elftools", "jinja2", "packaging", "tfop.formats"}.intersection(loaded)
