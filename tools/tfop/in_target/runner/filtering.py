"""Chooses the tests that Bazel's --test_filter and `shard_count` leave to this process."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from typing import Iterable

_PREFIX = "TFOP_"
_FILTER, _SHARDS = "TESTBRIDGE_TEST_ONLY", "TEST_TOTAL_SHARDS"


def take_over() -> None:
    """Hides Bazel's requests from absltest and from pytest's plugins, which would choose again.

    The requests stay in the environment under other names, for the workers of pytest-xdist.
    """
    for name in (_FILTER, _SHARDS):
        os.environ[_PREFIX + name] = os.environ.pop(name, "")
    if os.environ.get("TEST_SHARD_STATUS_FILE"):
        open(os.environ["TEST_SHARD_STATUS_FILE"], "a").close()


def count_shards() -> int:
    return int(os.environ.get(_PREFIX + _SHARDS) or 1)


def is_narrowed() -> bool:
    return count_shards() > 1 or bool(os.environ.get(_PREFIX + _FILTER))


def choose(names: Iterable[str]) -> set[str]:
    """Returns those of the tests' dotted names that match the filter and belong to this shard."""
    words = os.environ.get(_PREFIX + _FILTER, "").replace("::", ".").replace("[", "[[]").split()
    patterns = [f"*{word}" if "*" in word else f"*{word}*" for word in words] or ["*"]
    matching = {name for name in names if any(fnmatchcase(name, one) for one in patterns)}
    index = int(os.environ.get("TEST_SHARD_INDEX") or 0) if count_shards() > 1 else 0
    return set(sorted(matching)[index :: count_shards()])
