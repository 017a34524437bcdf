"""Intersects ranges of versions, which `packaging` can only test one version at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version


def _list_samples(clauses: SpecifierSet) -> Iterator[Version]:
    """Yields a version from each stretch in which none of the clauses changes its answer."""
    yield Version("0")
    for clause in clauses:
        with contextlib.suppress(InvalidVersion):  # The operator === takes any text.
            named = Version(clause.version.removesuffix(".*"))
            yield named
            yield Version(named.base_version)
            yield Version(f"{named.base_version}.0.0.0.1")
            # `==2.16.*` and `~=2.16.1` end at 2.17, which they do not name.
            for length, number in enumerate(named.release):
                yield Version(".".join(map(str, [*named.release[:length], number + 1])))


def _select(clauses: SpecifierSet, samples: list[Version]) -> list[Version]:
    return [version for version in samples if clauses.contains(version, prereleases=True)]


def is_empty(clauses: SpecifierSet) -> bool:
    return not _select(clauses, list(_list_samples(clauses)))


def intersect(first: SpecifierSet, second: SpecifierSet) -> SpecifierSet:
    """Returns what both admit, without needless clauses. Of two equal ones, the first's stays."""
    samples = list(_list_samples(first & second))
    admitted = _select(first & second, samples)
    if not admitted:
        return first & second
    kept = [*sorted(map(str, second)), *sorted(map(str, first))]
    for clause in list(kept):
        others = list(kept)
        others.remove(clause)
        if _select(SpecifierSet(",".join(others)), samples) == admitted:
            kept = others
    return SpecifierSet(",".join(kept))
