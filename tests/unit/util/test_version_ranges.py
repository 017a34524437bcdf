"""Ranges of versions, against trying every version."""

import random

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfop.util import version_ranges

VERSIONS = [
    Version(f"{major}.{minor}.{patch}{more}")
    for major in range(4)
    for minor in range(4)
    for patch in range(4)
    for more in ("", ".1")
]


def draw(chance):
    clauses = []
    for _ in range(chance.randrange(1, 4)):
        operator = chance.choice(["<", "<=", ">", ">=", "==", "!=", "~="])
        numbers = [chance.randrange(1, 3), chance.randrange(3), chance.randrange(3)]
        version = ".".join(map(str, numbers[: chance.randrange(2, 4)]))
        wildcard = ".*" if operator in ("==", "!=") and chance.random() < 0.5 else ""
        clauses.append(operator + version + wildcard)
    return SpecifierSet(",".join(clauses))


def test_an_intersection_admits_what_both_do():
    chance = random.Random(1)
    for _ in range(200):
        first, second = draw(chance), draw(chance)
        both = list(second.filter(first.filter(VERSIONS)))
        assert list(version_ranges.intersect(first, second).filter(VERSIONS)) == both
        assert version_ranges.is_empty(first & second) == (not both)
