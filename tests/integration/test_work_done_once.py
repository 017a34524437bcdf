"""Commands that could import TensorFlow, or ask Bazel, more often than they need to."""

import pytest

import helpers
from helpers import write
from tfop.errors import InputError
from tfop.migrate import readiness
from tfop.probe import python, saved_models
from tfop.scaffold import projects
from tfop.scaffold.op_kinds import NewOp
from tfop.settings import Settings
from tfop.workspace import bazel_runner, render

GRAPH = """node { name: "a" op: "Scale" } node { name: "b" op: "inner" }
library { function { signature { name: "inner" } node_def { name: "c" op: "Shift" } } }
"""


@pytest.mark.parametrize("version", ["1.15", "2.22"])
def test_a_model_s_ops_are_listed_without_an_import(tmp_path, monkeypatch, version):
    target = helpers.facts(version)
    write(tmp_path, {"graph.pbtxt": GRAPH, "path/numpy.py": "raise SystemExit('imported')"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "path"))  # TensorFlow's import needs NumPy.
    assert saved_models.list_ops(tmp_path / "graph.pbtxt", target) == ["Scale", "Shift"]


def test_a_second_new_op_needs_no_import_to_be_refused(tmp_path, monkeypatch, oldest):
    settings, ask, questions = Settings(python=str(oldest)), python.ask, []
    projects.create_project(str(tmp_path / "first"), NewOp("Scale"), None, settings)
    monkeypatch.setattr(python, "ask", lambda *words: questions.append(words[1]) or ask(*words))
    with pytest.raises(InputError, match="already registers an op named MatMul"):
        projects.create_project(str(tmp_path / "second"), NewOp("MatMul"), None, settings)
    assert set(questions) == {"locate"}


def test_migrate_builds_once_if_all_libraries_are_ready(monkeypatch):
    rules = 'load("@tfop//:defs.bzl", "custom_op_library")\n'
    rule = 'custom_op_library(name = "{}.so", srcs = ["a.cc"], allow_empty = True)\n'
    files = {"BUILD": rules + "".join(map(rule.format, "ab")), "a.cc": ""}
    attempt, commands = bazel_runner.attempt, []

    def record(root, command, *words):
        commands.append(command)
        return attempt(root, command, *words)

    monkeypatch.setattr(bazel_runner, "attempt", record)
    with helpers.warm_workspace(files) as space:
        space.configure(helpers.facts("1.15").python, "--hermetic", "--offline")
        monkeypatch.setenv("TFOP_BAZEL", str(space.env["TFOP_BAZEL"]))
        verdicts = readiness.analyse(space.root, helpers.facts("1.15"), packaging=False)
    assert verdicts.libraries == (["//:a.so", "//:b.so"], [])
    assert commands == ["query", "query", "build"]


COLLECTS = """import gc, sys, weakref
assert "tensorflow" not in sys.modules
searches = []
gc.callbacks.append(lambda *_: searches.append("tensorflow" in sys.modules))
import tensorflow as tf
assert sum(searches) < 10 and gc.isenabled() and gc.get_freeze_count() > 100_000
class Cycle: pass
if __name__ == "__main__":
    cycle = Cycle()
    cycle.own, watcher = cycle, weakref.ref(cycle)
    del cycle
    gc.collect()
    assert watcher() is None
"""


def test_a_test_s_garbage_is_collected_and_tensorflow_s_objects_are_not_searched(tmp_path, oldest):
    write(tmp_path, render.render_test_runner() | {"script.py": COLLECTS})
    helpers.run(oldest, "run_tests.py", "[]", "script.py", cwd=tmp_path)
