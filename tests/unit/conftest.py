import pytest


@pytest.fixture(autouse=True)
def no_bazel(monkeypatch):
    monkeypatch.setenv("TFOP_BAZEL", "unit-tests-run-no-bazel")
