"""Starts TensorFlow once, and runs each load test in a fork of this process.

Usage: fork_server.py JSON, with the arguments of `start` in run_load_test.py. Each line of input
names, in JSON, a folder that holds the work of one test. After the test's own output come `ENDED`
and the fork's wait status. tfop/probe/standby.py is the client.
"""

from __future__ import annotations

import json
import os
import runpy
import sys

ENDED = "@tfop-fork-ended@"


def _fork_for_each_test() -> None:
    """Forks for each folder that the input names, and returns there in the child alone."""
    for line in sys.stdin:
        child = os.fork()
        if not child:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.chdir(json.loads(line))
            return
        print(f"\n{ENDED}{os.waitpid(child, 0)[1]}", flush=True)
    os._exit(0)


def main() -> None:
    # The target Python cannot import tfop's modules, so this one is run by its path.
    load_test = runpy.run_path(os.path.join(os.path.dirname(__file__), "run_load_test.py"))
    do_work = load_test["start"](**json.loads(sys.argv[1]))
    _fork_for_each_test()
    do_work()


if __name__ == "__main__":
    main()
