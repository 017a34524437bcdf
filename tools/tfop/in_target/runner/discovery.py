"""Says which of a project's files are tests, for pytest, Bazel, `tfop test` and the packager.

configure renders these patterns into Starlark. A new project's settings for pytest agree.
"""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import PurePath

TESTS = ["*_test.py", "test_*.py"]  # pytest's default.
HELPER_FILES = ["conftest.py"]
HELPER_FOLDERS = ["testdata", "tests"]
# Only at the top of the project, because `my_ops.test` may be as public as `tf.test` is.
TOP_HELPER_FOLDERS = ["test"]
# Nobody looks for tests in these, nor in a Python environment.
UNSEARCHED_PREFIXES = (".", "bazel-")


def is_unsearched(folder_name: str) -> bool:
    """Returns whether the search for tests stays out of a folder with this name."""
    return folder_name.startswith(UNSEARCHED_PREFIXES)


def is_test(path: PurePath) -> bool:
    """Returns whether a file is one to run as a test. The path starts at the project's folder."""
    has_the_name = any(fnmatchcase(path.name, pattern) for pattern in TESTS)
    return has_the_name and not any(map(is_unsearched, path.parts))


def is_test_helper(path: PurePath) -> bool:
    """Returns whether a file serves tests: a conftest.py, or any file in a folder of tests."""
    folders = path.parts[:-1]
    return (
        path.name in HELPER_FILES
        or any(name in HELPER_FOLDERS for name in folders)
        or any(name in TOP_HELPER_FOLDERS for name in folders[:1])
    )


def is_for_tests(path: PurePath) -> bool:
    """Returns whether a file is a test, or serves one."""
    return is_test(path) or is_test_helper(path)
