"""Decides a wheel's tags, which say where pip may install it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from packaging.tags import Tag

from tfop import platforms
from tfop.binary.contents import Contents
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow
from tfop.wheel import extensions

ANY_PYTHON = ("py3", "none")  # An op library does not use Python's C API.


def choose_python(contents: Contents, suffix: str) -> tuple[str, str]:
    """Returns the interpreter and the ABI. `suffix` ends the extensions of the target's Python."""
    paths = {library.path for library in filter(extensions.uses_python, contents.libraries)}
    paths |= {path for path in contents.files if extensions.SUFFIX.search(path.name)}
    if not paths:
        return ANY_PYTHON
    modules: dict[Path, list[Path]] = defaultdict(list)  # A module may come for several Pythons.
    for path in sorted(paths):
        modules[extensions.strip_suffix(path)].append(path)
    python = extensions.SUFFIX.search(suffix)
    if not python:
        raise TfopError(
            f"{min(paths).name} uses Python's C API, which tfop supports only for CPython.",
            "Name a CPython with --python.",
        )
    for files in modules.values():
        if not any(extensions.loads_into(path, suffix) for path in files):
            raise TfopError(
                f"{files[0].relative_to(contents.root)} is an extension for another Python than "
                f"TensorFlow's, whose extensions end in {suffix}.",
                "Build it for that interpreter, as op_py_extension does, or name its own with "
                "--python.",
            )
    # Python's abi3 grows with each release, so the tag names this Python as the oldest.
    interpreter = f"cp{python['version']}"
    with_abi3 = {extensions.strip_suffix(path) for path in paths if path.name.endswith(".abi3.so")}
    return interpreter, "abi3" if with_abi3 == modules.keys() else interpreter + python["flags"]


def name_plain_platform(target: TensorFlow) -> str:
    """Returns the platform of a wheel that is not repaired."""
    return target.operating_system.plain_tag.format(machine=target.machine)


def find_policy_cpu(policy: str) -> str:
    """Returns the CPU that a policy such as manylinux_2_28_x86_64 names, or nothing."""
    return re.sub(r"^(auto|[a-z]*linux(\d+|_\d+_\d+)?)_?", "", policy)


def require_fitting_policy(policy: str | None, target: TensorFlow) -> None:
    """Refuses a --plat for another platform than the build's, before anything is built."""
    if not policy:
        return
    other = platforms.find_foreign([policy])
    if other and other != target.platform:
        own = name_plain_platform(target)
        cause = f"--plat {policy} only names a tag, and this build is for {own}."
        raise InputError(cause, f"To build for that platform, pass --target {other.name}.")
    if not target.soname:
        system = target.operating_system.title
        raise InputError(f"--plat is for Linux, and this build is for {system}.", "Leave it out.")
    if "linux" in policy and find_policy_cpu(policy) not in ("", target.machine):
        cause = (
            f"--plat {policy} is for another CPU than this build, which is for {target.machine}."
        )
        raise InputError(cause, "Leave the CPU out, as in --plat manylinux_2_28.")


def find_oldest_glibc(tags: Collection[Tag]) -> tuple[int, ...]:
    """Returns the oldest glibc that the tags promise. Tags without a promise sort last."""
    matches = (re.match(r"manylinux_(\d+)_(\d+)", tag.platform) for tag in tags)
    return min((tuple(map(int, match.groups())) for match in matches if match), default=(99,))


def format_tags(tags: Collection[Tag]) -> str:
    """Returns the tags as they stand in the wheel's file name."""
    columns = zip(*((tag.interpreter, tag.abi, tag.platform) for tag in tags))
    return "-".join(".".join(sorted(set(column))) for column in columns)
