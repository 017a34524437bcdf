import os

import pytest

import provide
import testbed
from tfop.settings import OPTIONS

pytest.register_assert_rewrite("helpers")

# The machine's own settings must not reach the tests.
for option in OPTIONS.values():
    for variable in option.variables:
        os.environ.pop(variable, None)
os.environ.pop("USE_BAZEL_VERSION", None)
os.environ["TFOP_BAZEL"] = str(provide.conda_bazel(provide.PINNED_BAZEL))


@pytest.fixture(scope="session")
def newest():
    return testbed.tensorflow(testbed.NEWEST)


@pytest.fixture(scope="session")
def oldest():
    """Most tests of behaviour use this one: it compiles and imports in half the time."""
    return testbed.tensorflow(testbed.OLDEST)
