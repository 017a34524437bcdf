"""Edits the Bazel pin, and the labels that newer Bazels no longer have."""

from __future__ import annotations

import re

from tfop import releases

_CPUS = "aarch64 arm arm64 cpu ppc s390x x86_32 x86_64"
_SYSTEMS = "android freebsd ios linux openbsd os osx windows"
_PLATFORMS = {name: f"@platforms//cpu:{name}" for name in _CPUS.split()}
_PLATFORMS |= {name: f"@platforms//os:{name}" for name in _SYSTEMS.split()}
_PLATFORMS |= dict.fromkeys(["host_platform", "target_platform"], "@local_config_platform//:host")


def raise_bazel_version(data: bytes) -> bytes:
    """Raises the version in .bazelversion or .bazeliskrc, if tfop cannot use it."""

    def raise_if_old(match: re.Match[bytes]) -> bytes:
        version = re.sub(r"^(\d+)(\.[x*])?$", r"\1.99", match[2].decode())  # 6.x is the last of 6.
        is_old = releases.parse_release(version) < releases.OLDEST_BAZEL
        return match[1] + releases.WORKSPACE_BAZEL.encode() if is_old else match[0]

    start = rb"(?m)^([ \t]*(?:USE_BAZEL_VERSION[ \t]*=[ \t]*)?)"
    return re.sub(start + rb"(\d[\w.*-]*)", raise_if_old, data)


def edit_labels(data: bytes) -> bytes:
    """Moves each string that is a label of @bazel_tools//platforms, and no text that holds one."""

    def move(match: re.Match[bytes]) -> bytes:
        new = _PLATFORMS.get((match[2] or b"").decode())
        return match[1] + new.encode() + match[1] if new else match[0]

    return re.sub(rb"""(?m)^[ \t]*#.*|(["'])@bazel_tools//platforms:(\w+)\1""", move, data)
