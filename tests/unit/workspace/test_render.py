"""What is generated for machines that are not here."""

import json
import os

import pytest

from helpers import ROOT
from tfop.facts import Compiler, Machine, TensorFlow, Tool, Workspace
from tfop.plan import configuration
from tfop.settings import Choices, Settings
from tfop.workspace import render

GOLDEN = ROOT / "tests/fixtures/golden"
SHOWN = ["BUILD", "build_defs.bzl", "toolchain/BUILD"]


def make_plan(name, **changes):
    facts = json.loads((GOLDEN / f"{name}.json").read_text())
    machine = Machine(
        Workspace("/src/ops", {}),
        Tool("/env/bin/python", ["/env/lib"], "0"),
        TensorFlow(**facts["tensorflow"] | changes),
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


@pytest.mark.parametrize("library", ["libstdc++", "libc++"])
def test_libcxx_reaches_the_options_the_build_id_and_the_record(library):
    plan = make_plan("linux-aarch64", cxx_library=library)
    bazelrc = render.render_generated_folder(plan, Choices({}, {}))["bazelrc"]
    for words in ("--extra_toolchains", "--cxxopt=-stdlib=libc++", "--linkopt=-stdlib=libc++"):
        assert (words in bazelrc) == (library == "libc++")
    assert plan.build_id != make_plan("linux-aarch64").build_id
    assert plan.variants.builds[0].cxx_library == library
