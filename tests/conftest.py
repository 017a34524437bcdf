import os

import pytest

from tfop.settings import OPTIONS

pytest.register_assert_rewrite("helpers")

# The machine's own settings must not reach the tests.
for option in OPTIONS.values():
    for variable in option.variables:
        os.environ.pop(variable, None)
for variable in ("USE_BAZEL_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTEST_ADDOPTS"):
    os.environ.pop(variable, None)
