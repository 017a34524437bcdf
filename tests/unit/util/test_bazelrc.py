"""The grammar of a bazelrc."""

import random
from pathlib import Path

import pytest

from tfop.util import bazelrc, quoting


def spell(word, chance):
    """Writes a word in one of the ways that Bazel reads."""
    protected = "".join(f"\\{letter}" for letter in word)
    return chance.choice([quoting.quote_rc(word), protected, f"'{protected}'"])


@pytest.mark.parametrize("seed", range(3))
def test_words_come_back_however_they_are_quoted(seed):
    chance = random.Random(seed)
    for _ in range(300):
        words = ["".join(chance.choices("aé =#'\"\\", k=chance.randint(1, 5))) for _ in range(3)]
        line = chance.choice([" ", "\t "]).join(spell(word, chance) for word in words)
        comment = chance.choice(["", "\r", "# it's", ' # "a" b'])
        assert bazelrc.split_words(line + comment) == words


def test_an_import_may_have_a_quote_in_its_path_and_a_comment_after_it():
    found = bazelrc.parse_import('try-import "%workspace%/Bo\'s.rc" # mine', Path("/w"))
    assert found == (Path("/w/Bo's.rc"), True)
    assert bazelrc.parse_import("# import a.rc", Path("/w")) is None


def test_only_a_hash_outside_quotes_starts_a_comment():
    text = "build --copt='#a' # --noenable_bzlmod\n# all\nbuild -k"
    assert bazelrc.strip_comments(text) == "build --copt='#a' \n\nbuild -k"
