"""Makes a compile command agree with TensorFlow on the C++ standard and the string ABI."""

from __future__ import annotations

import re
from typing import NamedTuple

KEEP = "-DTFOP_KEEP_FLAGS"
PLATFORM = "-DTFOP_PLATFORM="  # In a build for another platform, its name follows.
# Every source gets this macro, so that all read TensorFlow's headers alike and can share a
# precompiled one. It is empty, as `#define EIGEN_USE_THREADS` leaves it, so that line is no clash.
THREADS = "EIGEN_USE_THREADS="
_ABI = "-D_GLIBCXX_USE_CXX11_ABI"
_STANDARD = re.compile(r"--?std=(?:c|gnu)\+\+(\w+)")
_YEARS = {"98": "03", "0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23", "2c": "26"}
_ROOT = "local_config_tf/compat"
_STABLE_ROOT = "local_config_tf/stable"
STABLE_STANDARD = "-std=c++17"  # The oldest.


class Agreed(NamedTuple):
    options: list[str]
    overridden: dict[str, str]  # The flags that would have decided, and what replaced them.
    newer: str | None  # Among those, a standard that is newer than TensorFlow's.


def _read_year(word: str) -> str | None:
    match = _STANDARD.fullmatch(word)
    return _YEARS.get(match[1], match[1]) if match else None


def _join_defines(options: list[str]) -> list[str]:
    words = iter(options)
    return [word + next(words, "") if word == "-D" else word for word in words]


def changes_types(newer: str, standard: str) -> bool:
    """Returns whether the flag `newer` would turn absl::string_view and its like into std's."""
    return str(_read_year(f"-std={standard}")) < "17" <= str(_read_year(newer))


def find_stable_root(options: list[str]) -> str | None:
    """Returns the folder of the stable ABI's headers, if the command names it."""
    return next((word for word in options if word.endswith(_STABLE_ROOT)), None)


def adapt_options(options: list[str], standard: str, abi: str) -> Agreed:
    """Replaces the options that disagree with TensorFlow's C++ standard and string ABI.

    The ABI must agree wherever a string may cross. The standard matters only to a source that has
    TensorFlow's headers on its include path.
    """
    options = _join_defines(options)
    if any(word.startswith(f"-D{THREADS[:-1]}") and word != f"-D{THREADS}" for word in options):
        options = [word for word in options if word != f"-D{THREADS}"]  # The user's value stays.
    root = next((word for word in options if word.endswith(_ROOT)), None)
    options += ["-idirafter", f"{root}/tfop_external"] if root else []
    is_stable = not root and bool(find_stable_root(options))
    if KEEP in options:
        return Agreed(options, {}, None)
    overridden, newer = {}, None
    own_abi, own_standard = f"{_ABI}={abi}", f"-std={standard}"
    abis = [word for word in options if word.partition("=")[0] == _ABI]
    if abis and (abis[-1].partition("=")[2] or "1") != abi:
        overridden[abis[-1]] = own_abi
    options = [own_abi if word in abis else word for word in options]
    standards = list(filter(_read_year, options)) if root or is_stable else []
    if is_stable:
        own_standard = max(
            [STABLE_STANDARD, *standards[-1:]], key=lambda word: str(_read_year(word))
        )
    if standards and _read_year(standards[-1]) != _read_year(own_standard):
        overridden[standards[-1]] = own_standard
        newer = (
            standards[-1]
            if str(_read_year(standards[-1])) > str(_read_year(own_standard))
            else None
        )
        options = [own_standard if word in standards else word for word in options]
    return Agreed(options, overridden, newer)


def describe_overrides(source: str, overridden: dict[str, str]) -> str:
    return (
        f"{source} is compiled with TensorFlow's {' '.join(overridden.values())}, not "
        f"{' '.join(overridden)}. Remove that, or keep it with {KEEP}."
    )
