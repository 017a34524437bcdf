"""Machines for the unit tests of plans, from the facts that tools/dev/record_facts.py stored."""

import dataclasses
import json
from pathlib import Path

from tfop import facts
from tfop.plan import configuration
from tfop.settings import Choices, Settings
from tfop.workspace import render

FOLDER = Path(__file__).parent / "fixtures/facts"
RELEASES = ["1.15", "2.8", "2.16", "2.22", "conda", "nightly"]
PLATFORMS = ["linux-aarch64", "macos-arm64", "windows-x86_64"]


def _read(name, cache="/cache"):
    return json.loads((FOLDER / f"{name}.json").read_text().replace('"/cache/', f'"{cache}/'))


def tensorflow(name, cache="/cache", **changes):
    return facts.TensorFlow(**_read(name, cache)["tensorflow"] | changes)


def compiler(name, cache="/cache", **changes):
    return facts.Compiler(**_read(name, cache) | changes)


def toolkit(name, cache="/cache", **changes):
    return facts.Toolkit(**_read(name, cache) | changes)


def shipped(name):
    record = _read(name)
    stable = facts.StableSources(shipped=record["stable_shipped"])
    return facts.ShippedHeaders({}, record["present"], record["external"], stable)


def machine(release="2.16", host="gcc", cache="/cache", root="/src/ops", **changes):
    """Returns a machine with that TensorFlow, that compiler and CUDA 12, all below `cache`."""
    usual = facts.Machine(
        workspace=facts.Workspace(root, {}),
        tool=facts.Tool("/env/bin/python", ["/env/lib"], "0"),
        tensorflow=tensorflow(release, cache),
        compiler=compiler(host, cache),
        toolkits=[toolkit("cuda-12", cache)],
        native_architectures=[],
        shipped=shipped(release),
    )
    return dataclasses.replace(usual, **changes)


def plan(machine, **settings):
    return configuration.make(Settings(**settings), machine)


def generate(machine, **settings):
    """Returns what configure would write into .tfop/current, by path."""
    return render.render_generated_folder(plan(machine, **settings), Choices({}, {}))
