"""Says which bundled libraries ask more of a system than the wheel's own do."""

from __future__ import annotations

import re

from tfop.binary import elf

_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+)")
# What every system of manylinux_2_24 has. TensorFlow's string ABI needs that policy anyway.
_BASELINE = {"GLIBC": (2, 24), "GLIBCXX": (3, 4, 22), "CXXABI": (1, 3, 10), "GCC": (4, 8, 0)}
ADVICE = (
    "Build that library from source as a cc_library, take a build of it for an older system, or "
    "leave it to your users with --exclude."
)


def _find_newest_versions(libraries: list[elf.Library]) -> dict[str, tuple[int, ...]]:
    newest: dict[str, tuple[int, ...]] = dict(_BASELINE)
    for library in libraries:
        for _, version in library.needed_versions.values():
            if match := _VERSION.fullmatch(version):
                number = tuple(map(int, filter(None, match[2].split("."))))
                newest[match[1]] = max(newest[match[1]], number)
    return newest


def describe_demands(own: list[elf.Library], bundled: list[elf.Library]) -> str:
    """Names each of `bundled` that needs newer symbols than `own`, with those versions."""
    base, demands = _find_newest_versions(own), []
    for library in sorted(bundled, key=lambda library: library.label):
        newer = [
            f"{name}_{'.'.join(map(str, number))}"
            for name, number in _find_newest_versions([library]).items()
            if number > base[name]
        ]
        if newer:
            demands.append(f"{library.label} needs {' and '.join(newer)}")
    return "; ".join(demands)
