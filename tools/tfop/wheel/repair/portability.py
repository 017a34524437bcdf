"""Says which bundled libraries ask more of a system than the wheel's own do."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tfop.binary import elf, manylinux_policy

_FAMILIES = ["GLIBC", "GLIBCXX", "CXXABI", "GCC"]
_VERSION = re.compile(rf"({'|'.join(_FAMILIES)})_([\d.]+)")
ADVICE = (
    "Build that library from source as a cc_library, take a build of it for an older system, or "
    "leave it to your users with --exclude."
)


def _find_newest(versions: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """Returns the highest number of each family, from versions such as GLIBC_2.17."""
    newest: dict[str, tuple[int, ...]] = dict.fromkeys(_FAMILIES, ())
    for version in versions:
        if match := _VERSION.fullmatch(version):
            number = tuple(map(int, filter(None, match[2].split("."))))
            newest[match[1]] = max(newest[match[1]], number)
    return newest


def _list_needed(libraries: list[elf.Library]) -> list[str]:
    return [version for library in libraries for _, version in library.needed_versions.values()]


def describe_demands(own: list[elf.Library], bundled: list[elf.Library]) -> str:
    """Names each of `bundled` that needs newer symbols than `own`, with those versions."""
    if not bundled:
        return ""
    baseline = manylinux_policy.list_baseline_versions(bundled[0].machine)
    base, demands = _find_newest([*baseline, *_list_needed(own)]), []
    for library in sorted(bundled, key=lambda library: library.label):
        newer = [
            f"{name}_{'.'.join(map(str, number))}"
            for name, number in _find_newest(_list_needed([library])).items()
            if number > base[name]
        ]
        if newer:
            demands.append(f"{library.label} needs {' and '.join(newer)}")
    return "; ".join(demands)
