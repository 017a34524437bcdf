"""Decides the pin: the requirement that admits just the TensorFlows that a wheel fits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfop import releases
from tfop.errors import InputError, TfopError
from tfop.facts import TensorFlow

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_DISTRIBUTIONS = re.compile(
    r"(intel-)?tensorflow(-(cpu|gpu|rocm|macos|aarch64|intel|cpu-aws))?|tf-nightly(-[a-z-]+)?"
)
# From these releases on, `pip install tensorflow` fetched the files under another name. Later ones
# have the files themselves, so a pin on that name would have pip write over a newer TensorFlow.
_BEHIND_TENSORFLOW = {
    "tensorflow-cpu-aws": (2, 10),
    "tensorflow-intel": (2, 10),
    "tensorflow-macos": (2, 13),
}
_RELEASES = [(1, 14), (1, 15), *((2, minor) for minor in range(60)), (3, 0)]


def is_nightly(version: str) -> bool:
    return "dev" in version.partition("+")[0]


def names_nightly(distribution: str) -> bool:
    return "nightly" in distribution.lower()


def name_distribution(target: TensorFlow) -> str:
    """Returns what users install. On some platforms, that only requires the one with the files."""
    since = _BEHIND_TENSORFLOW.get(target.distribution.replace("tf-nightly", "tensorflow"))
    is_behind = since and releases.parse_release(target.version) >= since
    if not (target.platform or is_behind):
        return target.distribution
    return "tf-nightly" if is_nightly(target.version) else "tensorflow"


def choose_pin(
    targets: Sequence[TensorFlow],
    is_stable: bool = False,
    requested: str | None = None,
    is_optional: bool = False,
) -> str:
    """Returns the requirement of a wheel that was built for these TensorFlows.

    Args:
      targets: the TensorFlows.
      is_stable: whether all of its libraries use the stable ABI.
      requested: the user's own requirement, which wins.
      is_optional: whether the pin goes into an extra.
    """
    if requested:
        return requested
    released = [target for target in targets if not is_nightly(target.version)]
    if released and is_optional:  # The extra gives a release. Users install a nightly themselves.
        targets = released
    elif released and len(released) < len(targets) and not is_stable:
        raise InputError(
            "No requirement admits both a release and a nightly, since pip knows them as two "
            "packages.",
            'Set `tensorflow_extra = "tensorflow"` on op_wheel, so that users choose their '
            "TensorFlow. Or build a wheel of its own for the nightly, with `--tensorflow nightly`.",
        )
    name, *others = dict.fromkeys(map(name_distribution, targets))
    if is_stable:
        major, minor = targets[0].operating_system.stable_since
        name = "tensorflow" if names_nightly(name) else name
        # tensorflow-gpu 2.12 is only a notice, which fails to install.
        return f"{name}>={major}.{minor},<{'2.12' if name == 'tensorflow-gpu' else major + 1}"
    if others:
        raise TfopError(
            f"One wheel cannot require both {' and '.join(sorted([name, *others]))}.",
            "Use one distribution in every environment, or set `tensorflow_requirement` on "
            "op_wheel.",
        )
    return name + format_specifier([target.version for target in targets])


def format_specifier(versions: Sequence[str]) -> str:
    """Returns the specifier that admits these versions' releases, and no others.

    A release keeps its ABI through its patches. A nightly promises nothing, so it is exact.
    """
    public = [version.partition("+")[0] for version in versions]
    if any(map(is_nightly, public)):
        if len(set(public)) > 1:
            raise InputError(
                "A nightly must be pinned exactly, so it cannot share a wheel with other releases.",
                "Build a wheel of its own for the nightly.",
            )
        return f"=={public[0]}"
    covered = sorted(set(map(releases.parse_release, public)))
    first, last = covered[0], covered[-1]
    oldest, newest = releases.format_release(first), releases.format_release(last)
    candidate = re.match(r"[\d.]+(a|b|rc)\d+", min(public, key=releases.parse_release))
    if first == last and not candidate:
        return f"=={oldest}.*"
    # 1.15 is the last of its line. No other major version's end is known, so none can be spanned.
    if first[0] != last[0] and (first != releases.OLDEST_TENSORFLOW or last[0] != 2):
        raise InputError(
            f"No requirement admits just {oldest} and {newest}.",
            "Build a wheel for each major version, or set `tensorflow_requirement` on op_wheel.",
        )
    between = [(last[0], minor) for minor in range(last[1])]
    gaps = [gap for gap in between if gap > first and gap not in covered]
    lower, upper = f">={candidate[0] if candidate else oldest}", f"<{last[0]}.{last[1] + 1}"
    return ",".join([lower, *(f"!={releases.format_release(gap)}.*" for gap in gaps), upper])


def is_tensorflow(distribution: str) -> bool:
    return bool(_DISTRIBUTIONS.fullmatch(re.sub(r"[-_.]+", "-", distribution).lower()))


def list_admitted_releases(requirement: Requirement) -> list[releases.Release]:
    """Returns the minor releases that a requirement admits. One with a URL names none."""
    return [
        (major, minor)
        for major, minor in ([] if requirement.url else _RELEASES)
        if any(f"{major}.{minor}.{patch}" in requirement.specifier for patch in range(8))
    ]


def list_unfit_releases(
    requirement: Requirement, versions: Sequence[str], is_stable: bool
) -> list[str]:
    """Returns what it admits and a wheel for `versions` does not fit, the nearest first."""
    covered = list(map(releases.parse_release, versions))
    unfit = [
        release
        for release in list_admitted_releases(requirement)
        if release not in covered and not (is_stable and releases.STABLE_SINCE <= release < (3, 0))
    ]
    major, minor = covered[0]
    unfit.sort(key=lambda release: (release[0] != major, abs(release[1] - minor)))
    return list(map(releases.format_release, unfit))
