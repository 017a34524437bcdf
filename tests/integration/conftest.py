import os

import pytest

import provide
import testbed

os.environ["TFOP_BAZEL"] = str(provide.conda_bazel(provide.PINNED_BAZEL))


@pytest.fixture(scope="session")
def newest():
    return testbed.tensorflow(testbed.NEWEST)


@pytest.fixture(scope="session")
def oldest():
    """Most tests of behaviour use this one: it compiles and imports in half the time."""
    return testbed.tensorflow(testbed.OLDEST)


@pytest.fixture(scope="session")
def caching_bazel(tmp_path_factory):
    """A Bazel whose workspaces share their compiles, so that each test can afford its own."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if os.environ.get("PYTEST_XDIST_WORKER") else folder
    (folder / "cache.bazelrc").write_text(f"build --disk_cache={shared}/disk-cache\n")
    real = provide.conda_bazel(provide.PINNED_BAZEL)
    return provide.write_script(
        folder / "caching/bazel",
        f'[ "$1" != --version ] || exec {real} "$1"\n'
        f'exec {real} --bazelrc={folder}/cache.bazelrc "$@"',
    )
