"""Generated text: golden files for machines that are not here, and the linters."""

import json
import os
import sys
from pathlib import Path

import pytest

import testbed
from helpers import ROOT, run, tfop
from tfop.facts import Compiler, Machine, TensorFlow, Tool, Workspace
from tfop.plan import configuration
from tfop.settings import Settings
from tfop.workspace import render

GOLDEN = Path(__file__).parent / "golden"
SHOWN = ["BUILD", "build_defs.bzl", "toolchain/BUILD"]


def lint(*paths):
    run(testbed.linter("buildifier"), "-mode=diff", "-diff_command=diff -u", "-lint=warn", *paths)


@pytest.mark.parametrize("name", ["linux-aarch64", "macos-arm64"])
def test_golden(name):
    """TensorFlow's facts were probed from its unpacked 2.19.1 wheels, on x86-64.

    The compilers' facts, and the string ABI on macOS, are typical values.
    """
    facts = json.loads((GOLDEN / f"{name}.json").read_text())
    machine = Machine(
        Workspace("/src/ops", {}, None, None, []),
        Tool("/env/bin/python", ["/env/lib"], "0"),
        TensorFlow(**facts["tensorflow"]),
        Compiler(**facts["compiler"]),
        [],
        [],
    )
    tree = render.generated_folder(configuration.make(Settings(offline=False), machine))
    parts = [f"== {path}\n{tree['local_config_tf/' + path]}" for path in SHOWN]
    links = [f"{path} -> {link.target}\n" for path, link in tree.items() if isinstance(link, tuple)]
    text = "".join([*parts, "== links\n", *links])
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / f"{name}.txt").write_text(text)
    assert text == (GOLDEN / f"{name}.txt").read_text()


def test_buildifier_on_the_checkout():
    names = run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines()
    lint(*(ROOT / name for name in names if name.endswith(("BUILD", ".bzl"))))


@pytest.mark.parametrize("flags", [[], ["--bzlmod", "--cuda"]])
def test_buildifier_and_ruff_on_generated_files(tmp_path, flags):
    tfop("new", tmp_path / "ops", "--cuda", "--python", testbed.tensorflow(testbed.OLDEST))
    tfop("configure", "--no-cuda", "--cuda-path", testbed.cuda(), *flags, cwd=tmp_path / "ops")
    paths = [Path(top, name) for top, _, names in os.walk(tmp_path) for name in names]
    starlark = ("BUILD", "WORKSPACE", ".bzl", "MODULE.bazel")
    lint(*(path for path in paths if path.name.endswith(starlark)))
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache"]
    run(*ruff, "configure.py", "ops", cwd=tmp_path / "ops")


def test_shellcheck_on_the_launchers(tmp_path):
    tfop("configure", cwd=tmp_path)
    folder = tmp_path / ".tfop/current/local_config_tf"
    # They read their variables from machine.sh, and hold Python in single quotes.
    ignored = "--exclude=SC1091,SC2016,SC2154"
    run(testbed.debian("shellcheck"), ignored, "tfop", "python", "toolchain/cc", cwd=folder)
