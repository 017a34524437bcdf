"""docs/guides/migration.md, from its old repository to a tested wheel."""

import os
import re
import shlex
import sys

import pytest

import guides
import helpers
import provide
import testbed
from helpers import call, run, write
from tfop import releases

BLOCKS = [text for _, text in guides.read_blocks("docs/guides/migration.md")]
(COMMAND,) = [block for block in BLOCKS if block.startswith("tfop migrate")]
(REPORT,) = [block for block in BLOCKS if block.startswith("Left for you:")]
FILES = [match.groups() for block in BLOCKS if (match := re.match(r"(?s)# (\S+)\n(.*)", block))]
BEFORE, AFTER, EDITED = dict(FILES[:6]), dict(FILES[6:9]), dict(FILES[9:])
ZERO_OUT = "".join(path.read_text() for path in helpers.ROOT.glob("tensorflow_zero_out/*.cc"))
GIT = ["git", "-c", "user.name=Tests", "-c", "user.email=tests@example.com"]


def test_a_bazel_that_ignores_the_pin_is_named_as_the_cause(tmp_path, oldest):
    space = helpers.Workspace(write(tmp_path, BEFORE), provide.PINNED_BAZEL)
    error = space.tfop("migrate", "--write", "--python", oldest, code=1).stderr
    assert f"is Bazel {provide.PINNED_BAZEL} itself" in error and "--adopt" not in error


@pytest.mark.matrix
@pytest.mark.shipping
def test_the_guide_takes_its_repository_to_a_wheel(tmp_path, newest):
    old = write(tmp_path / "old", BEFORE | {"zero_out/zero_out.cc": ZERO_OUT})
    run("git", "init", "-q", old)
    with helpers.workspace(old, releases.WORKSPACE_BAZEL) as space:
        # As for a reader, tfop is on PATH. Otherwise it would suggest `python -m tfop`.
        space.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        report = space.tfop(*shlex.split(COMMAND)[1:], "--python", newest).stderr
    assert report.endswith(REPORT)
    assert {name: (old / name).read_text() for name in AFTER} == AFTER
    run(*GIT, "add", "-A", cwd=old)
    run(*GIT, "commit", "-qm", "Migrate", cwd=old)
    run("git", "clone", "-q", old, tmp_path / "clone")

    python = helpers.overlay(tmp_path / "environment", newest)
    with helpers.workspace(tmp_path / "clone", releases.WORKSPACE_BAZEL) as space:
        space.tfop("wheel", "--python", python)
        (wheel,) = space.root.glob("dist/zero_out-1.2.0-*.whl")
        assert "1 passed" in space.tfop("test", wheel).text
        assert "1 test passes" in space.bazel("test", "//...").stdout
        space.tfop("develop", "--python", python)
        source = "import zero_out; print(zero_out.zero_out([5, 4]).numpy())"
        assert call(python, source, cwd=tmp_path, env=space.env).stdout == "[5 0]\n"
        assert not run("git", "status", "--short", cwd=space.root).stdout

        several = ["wheel", "--tensorflow", "2.16,2.22", "-o", tmp_path / "several"]
        refusal = space.tfop(*several, code=1).text
        assert "zero_out/__init__.py:4" in refusal and "Compiling" not in refusal
        write(space.root, EDITED)
        space.tfop(*several)

        generate = ["generate-ci", "github", "--tensorflow", "2.16,2.22"]
        assert "Before you push" not in space.tfop(*generate).text
        write(space.root, {"old/BUILD": 'cc_test(name = "t", deps = ["@googletest//:gtest"])'})
        write(space.root, {"py/BUILD": 'py_test(name = "t", srcs = ["t.py"])', "py/t.py": ""})
        report = space.tfop(*generate).text
        assert 'test-targets = ["//...", "-//old:t"]' in report and "TensorFlow: //py:t." in report
    (wheel,) = tmp_path.glob("several/*.whl")
    installed = helpers.install(wheel, testbed.tensorflow("2.16"), tmp_path / "installed")
    assert call(installed, source, cwd=tmp_path).stdout == "[5 0]\n"
