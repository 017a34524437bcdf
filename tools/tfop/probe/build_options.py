"""Finds how a TensorFlow was compiled, since an op must be compiled in the same way.

The C++ library and the string ABI show in the framework's symbols. For a release that tfop knows,
that is enough. Any other is imported once, and all that `tf.sysconfig` reports is taken.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop import releases
from tfop.binary import elf
from tfop.probe import python
from tfop.util import remembered
from tfop.util.files import read_if_present

# Tensor::DebugString returns a std::string, so its name shows libstdc++'s string ABI.
_NEW_STRING = "_ZNK10tensorflow6Tensor11DebugStringB5cxx11Ei"
_OLD_STRING = "_ZNK10tensorflow6Tensor11DebugStringEi"
_LIBCXX_STRING = "NSt3__112basic_string"
# What tfop gives every build by itself, from the other facts.
_IMPLIED = re.compile(r"-D_GLIBCXX_USE_CXX11_ABI=\d|-stdlib=.*|-l:?(lib)?tensorflow_framework\b.*")
_JOINED = ("-D", "-I", "-L", "-l", "-isystem")  # Their value may also be the next word.


class HowBuilt(NamedTuple):
    """These become the fields of `facts.TensorFlow` with the same names."""

    cxx_library: str | None
    cxx11_abi: int
    cxx_standard: str
    defines: list[str]
    is_known: bool
    compile_options: list[str]
    link_options: list[str]
    more_include_dirs: list[str]


def _read_symbols(framework: elf.Library | None) -> tuple[str | None, int | None]:
    """Returns the C++ library and the string ABI, as far as the framework's symbols tell."""
    if not framework:
        return None, None
    if framework.defines(_NEW_STRING):
        return releases.LIBSTDCXX_NAME, 1
    if framework.find_exports(_LIBCXX_STRING, 1):
        return releases.LIBCXX_NAME, 0
    return releases.LIBSTDCXX_NAME, 0 if framework.defines(_OLD_STRING) else None


def _list_others(flags: Sequence[str]) -> Iterator[str]:
    """Yields the flags that no other fact implies, each with its value in the same word."""
    words = iter(flags)
    for word in words:
        whole = word + next(words, "") if word in _JOINED else word
        if not _IMPLIED.fullmatch(whole):
            yield whole


def parse_flags(
    start: HowBuilt, compile_flags: Sequence[str], link_flags: Sequence[str], package: Path
) -> HowBuilt:
    """Sorts what `tf.sysconfig` reports. It leaves out only what tfop gives a build anyway."""
    standard, defines, folders, others = start.cxx_standard, [], [], []
    for word in _list_others(compile_flags):
        if match := re.fullmatch(r"--?std=(.+)", word):
            standard = match[1]
        elif match := re.fullmatch(r"(?:-I|-isystem)(.+)", word):
            folders.append(match[1])
        elif word.startswith("-D"):
            defines.append(word[2:])
        else:
            others.append(word)
    linking = list(_list_others(link_flags))
    if not any(word.startswith("-l") for word in linking):
        linking = [word for word in linking if not word.startswith("-L")]
    own = os.path.realpath(package / "include")
    return start._replace(
        cxx_standard=standard,
        defines=defines,
        compile_options=others,
        link_options=linking,
        more_include_dirs=[folder for folder in folders if os.path.realpath(folder) != own],
    )


def detect(
    interpreter: str, version: str, fingerprint: str, package: Path, framework: elf.Library | None
) -> HowBuilt:
    """Describes the TensorFlow in `package`. One for another platform has no `interpreter`."""
    library, abi = _read_symbols(framework)
    standard = releases.look_up_cxx_standard(version)
    sysconfig = read_if_present(package / "python/platform/sysconfig.py")
    unasked = HowBuilt(
        cxx_library=library,
        cxx11_abi=abi or 0,
        cxx_standard=standard or releases.CXX_STANDARDS[-1][2],
        defines=["EIGEN_MAX_ALIGN_BYTES=64"] if "EIGEN_MAX_ALIGN_BYTES" in sysconfig else [],
        is_known=bool(standard) and library != releases.LIBCXX_NAME,
        compile_options=[],
        link_options=[],
        more_include_dirs=[],
    )
    if not interpreter or (unasked.is_known and abi is not None):
        return unasked
    answer = remembered.recall(
        "sysconfig",
        [fingerprint, str(package), sysconfig],
        lambda: python.ask(interpreter, "sysconfig"),
    )
    asked = unasked._replace(cxx11_abi=answer["cxx11_abi"] if abi is None else abi)
    return parse_flags(asked, answer["compile_flags"], answer["link_flags"], package)
