"""Bazel's sandboxed actions share precompiled headers through tfop's cache, and can do without."""

import shutil

import pytest

import helpers
import provide
import testbed

FILES = {
    "op.cc": '#include "tensorflow/core/framework/tensor_types.h"\n'
    '#include "tensorflow/core/framework/op.h"\nREGISTER_OP("Shared");\n',
    "BUILD": 'cc_library(name = "op", srcs = ["op.cc"], '
    'deps = ["@local_config_tf//:tf_header_lib"])',
}
OTHER_BAZELS = [version for version in testbed.BAZELS if version != provide.PINNED_BAZEL]


@pytest.mark.tools
@pytest.mark.parametrize(
    "bazel",
    [
        provide.PINNED_BAZEL,
        *(pytest.param(version, marks=pytest.mark.matrix) for version in OTHER_BAZELS),
    ],
)
def test_a_cold_build_takes_the_stored_header_and_survives_the_stores_removal(
    tmp_path, oldest, bazel, monkeypatch
):
    def build_cold():
        space.bazel("clean")
        log = space.bazel("build", "-c", "fastbuild", "--copt=-DTFOP_PCH_EXPLAIN", "op").stderr
        assert "op.h fits" in log, log
        return next(space.root.glob("bazel-bin/_objs/op/op*.o")).read_bytes()

    def list_records():
        return {path.name: path.stat().st_ino for path in store.glob("*.json")}

    store = tmp_path / ("the störe" if bazel == provide.PINNED_BAZEL else "the store")
    monkeypatch.setenv("TFOP_COMPILED", str(store))
    with helpers.workspace(helpers.write(tmp_path / "ops", FILES), bazel, cache=False) as space:
        space.configure(oldest)
        first, records = build_cold(), list_records()
        assert len(records) == 2
        assert build_cold() == first and list_records() == records
        shutil.rmtree(store)
        assert build_cold() == first
        space.bazel("build", "-c", "fastbuild", "--fission=yes", "op")
        assert list(space.root.glob("bazel-bin/_objs/op/op*.dwo"))


def test_behind_a_launcher_gcc_uses_the_header_only_on_request(tmp_path, oldest):
    launcher = helpers.write(tmp_path, {"launcher": '#!/bin/sh\nexec "$@"\n'}) / "launcher"
    with helpers.warm_workspace(FILES) as space:
        space.configure(oldest, "--compiler", f"{launcher} gcc")
        for flags in ([], ["--config=pch"]):
            assert ("TFOP_PCH_USE" in space.bazel("aquery", *flags, "op").stdout) == bool(flags)
