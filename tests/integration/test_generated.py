"""The linters, on the checkout and on generated text."""

import os
import sys
from pathlib import Path

import pytest
import yaml

import testbed
from helpers import ROOT, run, tfop, write


def lint(*paths):
    run(testbed.linter("buildifier"), "-mode=diff", "-diff_command=diff -u", "-lint=warn", *paths)


def formatted(paths):
    style = f"--style=file:{ROOT}/.clang-format"
    sources = [path for path in paths if path.suffix in (".c", ".cc", ".h")]
    assert sources
    run(testbed.linter("clang-format"), style, "--dry-run", "--Werror", *sources)


def test_buildifier_and_clang_format_on_the_checkout():
    names = run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines()
    lint(*(ROOT / name for name in names if name.endswith(("BUILD", ".bzl"))))
    formatted(ROOT / name for name in names)


@pytest.mark.parametrize("flags", [[], ["--bzlmod", "--cuda"], ["--hermetic"]])
def test_buildifier_and_ruff_on_generated_files(tmp_path, flags):
    tfop("new", tmp_path / "ops", "--cuda", "--python", testbed.tensorflow(testbed.OLDEST))
    tfop("configure", "--no-cuda", "--cuda-path", testbed.cuda(), *flags, cwd=tmp_path / "ops")
    paths = [Path(top, name) for top, _, names in os.walk(tmp_path) for name in names]
    starlark = ("BUILD", "WORKSPACE", ".bzl", "MODULE.bazel")
    lint(*(path for path in paths if path.name.endswith(starlark)))
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache"]
    run(*ruff, "configure.py", "ops", cwd=tmp_path / "ops")


@pytest.mark.parametrize("flags", [[], ["--hermetic", "--cuda"]])
def test_shellcheck_on_the_launchers(tmp_path, flags):
    tfop("configure", *flags, cwd=tmp_path)
    folder = tmp_path / ".tfop/current/local_config_tf"
    # They read their variables from machine.sh, and hold Python in single quotes.
    ignored = "--exclude=SC1091,SC2016,SC2154"
    run(
        testbed.find_tool("shellcheck"),
        ignored,
        "tfop",
        "python",
        "asan",
        "lcov",
        "toolchain/cc",
        cwd=folder,
    )


@pytest.mark.parametrize(("listed", "released"), [("2.22,nightly", "2.22"), ("nightly", "nightly")])
def test_the_nightly_blocks_no_release(tmp_path, listed, released):
    write(tmp_path, {"WORKSPACE": ""})
    tfop("generate-ci", "github", "--tensorflow", listed, "--target=linux-aarch64", cwd=tmp_path)
    workflow = tmp_path / ".github/workflows/wheels.yml"
    run(testbed.linter("actionlint"), workflow)
    jobs = yaml.safe_load(workflow.read_text())["jobs"]
    assert jobs["release"]["env"]["TENSORFLOW_VERSIONS"] == released
    assert "nightly" in jobs["test"]["strategy"]["matrix"]["tensorflow"]
    assert ("continue-on-error" in jobs["test"]) == (listed != released)
    # Every other job waits for `test`, so the schedule starts none of them.
    first = {name: job["if"] for name, job in jobs.items() if "needs" not in job}
    assert first.pop("nightly") == "github.event_name == 'schedule'"
    assert first.pop("test").startswith("github.event_name != 'schedule' && (") and not first
    assert not [job for job in jobs.values() if "nightly" in job.get("needs", "")]
