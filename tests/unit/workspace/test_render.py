"""What is generated for machines that are not here."""

import json
import os
from dataclasses import replace

import pytest

from helpers import ROOT
from tfop.facts import Compiler, Machine, TensorFlow, Tool, Workspace
from tfop.plan import configuration
from tfop.settings import Choices, Settings
from tfop.workspace import render

GOLDEN = ROOT / "tests/fixtures/golden"
SHOWN = ["BUILD", "build_defs.bzl", "toolchain/BUILD"]


def make_plan(name):
    facts = json.loads((GOLDEN / f"{name}.json").read_text())
    machine = Machine(
        Workspace("/src/ops", {}),
        Tool("/env/bin/python", ["/env/lib"], "0"),
        TensorFlow(**facts["tensorflow"]),
        Compiler(**facts["compiler"]),
        [],
        [],
    )
    return configuration.make(Settings(offline=False), machine)


@pytest.mark.parametrize("name", ["linux-aarch64", "macos-arm64"])
def test_golden(name):
    """TensorFlow's facts were probed from its unpacked 2.19.1 wheels, on x86-64.

    The compilers' facts, and the string ABI on macOS, are typical values.
    """
    tree = render.render_generated_folder(make_plan(name), Choices({}, {}))
    parts = [f"== {path}\n{tree['local_config_tf/' + path]}" for path in SHOWN]
    links = [
        f"{path} -> {link.destination}\n" for path, link in tree.items() if isinstance(link, tuple)
    ]
    text = "".join([*parts, "== links\n", *links])
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / f"{name}.txt").write_text(text)
    assert text == (GOLDEN / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("name", "abi_flag", "is_forced"),
    [("linux-aarch64", "-DABI=1", False), ("linux-aarch64", "", True), ("macos-arm64", "", False)],
)
def test_a_linux_tensorflow_without_a_string_abi_needs_tfops_toolchain(name, abi_flag, is_forced):
    plan = replace(make_plan(name), abi_flag=abi_flag)
    bazelrc = render.render_generated_folder(plan, Choices({}, {}))["bazelrc"]
    assert ("--extra_toolchains" in bazelrc) == is_forced
    assert bazelrc.count("build --cxxopt=") == (2 if abi_flag else 1)
