import os
import sys

import pytest

from tfop.settings import OPTIONS

pytest.register_assert_rewrite("helpers")

# The machine's own settings must not reach the tests.
for option in OPTIONS.values():
    for variable in option.variables:
        os.environ.pop(variable, None)
for variable in ("USE_BAZEL_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTEST_ADDOPTS"):
    os.environ.pop(variable, None)

# Containers often set this. Each of the many runs of tfop and pip would then compile its modules.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
