"""Runs the files of an `op_py_test`, and fails unless each of their tests ran and passed.

Usage: run_tests.py JSON_LIST_OF_SOURCES MAIN [ARGUMENT...]
With an empty MAIN, pytest runs all the sources. The exit code is 5 if no test ran.
"""

import importlib
import json
import os
import sys

if __name__ == "__main__":
    # Imports start at the workspace's root, because the test's source folder holds no built file.
    sys.path[0] = os.getcwd()
    sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "for_tests"))
    launcher = sys.modules["__main__"]  # Kept alive, since the test takes its place.
    sources = json.loads(sys.argv[1])
    del sys.argv[:2]
    sys.exit(importlib.import_module("_tfop_runner.verdict").run(sources))
