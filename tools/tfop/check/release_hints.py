"""Guesses which TensorFlow releases a library was built for, from the names that it imports."""

from __future__ import annotations

import re
from typing import NamedTuple

from tfop import releases
from tfop.binary import mangling
from tfop.releases import Release

_UNBOUNDED: Release = (99, 0)


class ReleaseRange(NamedTuple):
    first: Release
    last: Release

    def includes(self, version: str) -> bool:
        return self.first <= releases.parse_release(version) <= self.last

    def choose_release(self) -> str:
        """Returns the newest release that is known to be in the range."""
        return releases.format_release(self.first if self.last == _UNBOUNDED else self.last)

    def __str__(self) -> str:
        first, last = releases.format_release(self.first), releases.format_release(self.last)
        if self.last == _UNBOUNDED:
            return f"{first} or newer"
        if self.first < releases.OLDEST_TENSORFLOW:
            return f"{last} or older"
        return first if first == last else f"{first} to {last}"


STABLE = ReleaseRange(releases.STABLE_SINCE, _UNBOUNDED)


def guess(symbols: list[str], needed: list[str]) -> ReleaseRange | None:
    # Status and Abseil tell the release, and lie in these namespaces. A symbol of protobuf's, say,
    # may come from the library's own copy, and so tells nothing of TensorFlow.
    names = "\n".join(name for name in symbols if re.search("10tensorflow|3tsl|[4@]absl", name))
    ranges = [span for mark, span in releases.STATUS_HOMES.items() if re.search(mark, names, re.M)]
    if abseil := mangling.find_abseil_release(names):
        newest = max(releases.ABSEIL.values())[1]
        if abseil in releases.ABSEIL:
            ranges.insert(0, releases.ABSEIL[abseil])
        elif abseil > max(releases.ABSEIL, key=lambda name: releases.ABSEIL[name]):
            ranges.insert(0, ((newest[0], newest[1] + 1), _UNBOUNDED))
    if "libtensorflow_framework.so.1" in needed:
        ranges.append(((1, 14), (1, 15)))
    if "libtensorflow_framework.so.2" in needed:
        ranges.append(((2, 0), _UNBOUNDED))
    major, minor = releases.CXX11_ABI_SINCE
    if "St3__1" in names:
        # On macOS every release has libc++. On Linux, it tells 2.23 from 2.22, whose Abseil is
        # the same.
        is_recent = abseil and abseil >= max(releases.ABSEIL, key=releases.ABSEIL.__getitem__)
        if is_recent and "libtensorflow_framework.so.2" in needed:
            ranges.insert(0, (releases.LIBCXX_SINCE, _UNBOUNDED))
    elif "cxx11" in names:
        ranges.append(((major, minor), _UNBOUNDED))
    elif re.search(r"(E|RK)Ss", names):
        ranges.append(((1, 0), (major, minor - 1)))
    if not ranges:
        return None
    # The strongest evidence comes first. What contradicts it is left out.
    first, last = ranges[0]
    for low, high in ranges[1:]:
        if low <= last and high >= first:
            first, last = max(first, low), min(last, high)
    return ReleaseRange(first, last)
