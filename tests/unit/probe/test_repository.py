"""Which folder a command takes for the workspace."""

import pytest

from helpers import write
from tfop.probe import repository


@pytest.mark.parametrize(
    ("files", "start", "expected"),
    [
        (".bazelversion ops/op.cc", "ops", "ops"),
        (".bazelversion .git/HEAD ops/pyproject.toml", "ops", "ops"),
        # What a configure left in the home folder.
        ("WORKSPACE .tfop/bazelrc ops/pyproject.toml", "ops", "ops"),
        ("code/.bazelversion code/ops/BUILD", "code/ops", "code/ops"),
        ("code/.bazelversion code/BUILD code/ops/.git/HEAD", "code/ops", "code/ops"),
        ("ops/.bazelversion ops/src/op.cc", "ops/src", "ops"),
        ("ops/.bazelversion ops/.git/HEAD ops/a/pyproject.toml", "ops/a", "ops"),
        ("ops/MODULE.bazel ops/a/.git ops/a/pyproject.toml", "ops/a", "ops"),
        # In a container, the project may be the home folder.
        ("WORKSPACE BUILD", ".", "."),
        ("WORKSPACE pyproject.toml ops/BUILD", "ops", "."),
    ],
)
def test_the_search_stops_at_the_project(tmp_path, monkeypatch, files, start, expected):
    home = write(tmp_path, dict.fromkeys(files.split(), ""))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / start)
    assert repository.find_root() == home / expected
