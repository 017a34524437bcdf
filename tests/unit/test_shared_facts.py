"""Facts that stand twice, because the two places cannot import each other, still agree."""

import re

from helpers import ROOT
from tfop import releases
from tfop.loader import loader, loader_jit


def read_number(path, name):
    return int(re.search(rf"{name} = (-?\d+)", (ROOT / path).read_text())[1])


def test_the_bridge_the_loader_and_opcheck_agree_on_the_priorities():
    source = "third_party/tf/jit/xla_kernel.cc"
    bridged = read_number(source, "kBridgedPriority")
    assert bridged == read_number("tools/tfop/testing/mode_checks.py", "_BRIDGE_PRIORITY")
    assert read_number(source, "kRefusedPriority") == loader_jit.REFUSED_PRIORITY < bridged < 0


def test_the_bridge_and_the_loader_look_for_one_export():
    assert loader.JIT_SETTINGS == loader_jit.SETTINGS
    assert f'"{loader_jit.SETTINGS}"' in (ROOT / "third_party/tf/jit/entry.cc").read_text()


def test_texts_name_the_stable_abis_first_release():
    promise = r"every (?:TensorFlow|release) from (\S+) on|the C API of TensorFlow (\d+\.\d+)"
    patterns = ["tools/tfop/commands/*.py", "tools/tfop/catalogue/*.toml", "third_party/**/*.bzl"]
    texts = (path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    named = {"".join(groups) for text in texts for groups in re.findall(promise, text)}
    numbers = {name for name in named if name[0].isdigit()}
    assert numbers == {releases.format_release(releases.STABLE_SINCE)}
