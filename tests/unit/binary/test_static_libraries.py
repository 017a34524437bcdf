"""Static archives, as the real `ar` writes them."""

import random

import pytest

from helpers import run, write
from tfop.binary import static_libraries


@pytest.mark.parametrize("mode", ["rc", "rcT"])
@pytest.mark.parametrize("seed", range(3))
def test_members_come_back_and_damage_raises_nothing(tmp_path, mode, seed):
    chance = random.Random(seed)
    members = {
        f"{'n' * chance.randrange(30)}{index}.o": chance.randbytes(chance.randrange(9))
        for index in range(8)
    }
    run("ar", mode, "lib.a", *members, cwd=write(tmp_path, members))
    path = tmp_path / "lib.a"
    assert (
        static_libraries.is_archive(path) and dict(static_libraries.read_members(path)) == members
    )
    whole = path.read_bytes()
    for _ in range(100):
        place = chance.randrange(8, len(whole))
        rest = whole[place + 1 :] if chance.random() < 0.5 else b""
        path.write_bytes(whole[:place] + chance.randbytes(1) + rest)
        assert len(list(static_libraries.read_members(path))) <= len(members) + 1
