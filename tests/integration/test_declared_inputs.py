"""A hermetic build declares few of TensorFlow's headers, and still follows all of them."""

import json
import re

import psutil
import pytest

import build_farm
import helpers
import provide
from helpers import append, run, write

FILES = {
    "BUILD": """
load("@local_config_tf//:cc.bzl", "cc")
cc.binary(name = "show", srcs = ["show.cc"], deps = ["@local_config_tf//:tf_c_header_lib"])
""",
    "show.cc": """#include <cstdio>
#include "tensorflow/core/platform/macros.h"
#include "tensorflow/core/platform/rare.h"
#ifndef COMMON
#define COMMON 0
#endif
int main() { std::printf("%d %d", COMMON, RARE); }
""",
}
pytestmark = pytest.mark.bazels
OTHERS = [
    pytest.param(version, marks=pytest.mark.matrix) for version in ("6.6.0", "7.7.1", "9.0.0")
]


def show(space, *flags):
    space.bazel("build", *flags, "show")
    return run(space.root / "bazel-bin/show").stdout


def count_inputs(space, mnemonic):
    query = f'mnemonic("{mnemonic}", //:show)'
    return len(json.loads(space.bazel("aquery", "--output=jsonproto", query).stdout)["artifacts"])


@pytest.mark.parametrize("bazel", [provide.PINNED_BAZEL, *OTHERS])
def test_edited_headers_reach_the_build_here_and_on_a_farm(tmp_path, bazel):
    python = helpers.copy_of_oldest(tmp_path / "env")
    headers = helpers.site_of(python) / "tensorflow_core/include/tensorflow/core/platform"
    write(headers, {"rare.h": "#define RARE 1\n"})
    cache = f"--disk_cache={tmp_path / 'cache'}"
    with helpers.workspace(write(tmp_path / "ops", FILES), bazel) as space:
        space.configure(python, "--hermetic")
        assert show(space, cache) == "0 1"
        inputs = space.bazel("aquery", 'mnemonic("CppCompile", //:show)').stdout
        (listed,) = re.findall(r"  Inputs: .*", inputs)
        assert not re.search(r"local_config_tf/include[],]", listed), inputs
        append(headers / "macros.h", "#define COMMON 1\n")
        assert show(space, cache) == "1 1"
        write(headers, {"rare.h": "#define RARE 2\n"})
        assert show(space, "--disk_cache=") == "1 2"
        space.bazel("clean")
        assert show(space, cache) == "1 2"

        server = psutil.Process(int(space.bazel("info", "server_pid").stdout))
        assert "-XX:Tier4InvocationThreshold=500000" in server.cmdline()

        space.configure(python, "--remote-execution")
        assert max(count_inputs(space, kind) for kind in ("CppCompile", "CppLink")) < 700
        with build_farm.serve(tmp_path / "farm") as farm:
            assert show(space, farm.flag, "--disk_cache=") == "1 2"
        append(headers / "macros.h", "// An edit that the workers' archive lacks.\n")
        assert "A header of TensorFlow changed" in space.bazel("build", "show", code=1).stderr
