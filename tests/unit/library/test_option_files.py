"""Which files a command's options name."""

import random
import re
from pathlib import Path

import pytest

from helpers import run, write
from tfop.errors import InputError
from tfop.library import option_files

PIECES = ["a", "=", "'b c'", '"d e"', "\\ ", "\\'", "'\\''", '"\\""', "'\"'", "\\\\", "''", "#"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_a_response_file_is_split_as_gcc_splits_it(seed):
    chance = random.Random(seed)
    words = ["-DX" + "".join(chance.choices(PIECES, k=chance.randrange(5))) for _ in range(30)]
    write(".", {"inner": "".join(word + chance.choice([" ", "\n", "\t\r\n"]) for word in words)})
    write(".", {"outer": "-DFIRST @inner -DLAST"})

    def ask(*options):
        answer = run("gcc", "-###", "-E", "-xc", "/dev/null", *options).stderr
        return re.search("COLLECT_GCC_OPTIONS=.*", answer)[0]

    expanded = option_files.expand(["@outer"])
    assert len(expanded) == 32 and ask(*expanded) == ask("@outer")


def test_a_response_file_that_includes_itself_is_refused():
    write(".", {"a": "@b", "b": "@a"})
    with pytest.raises(InputError, match="a includes itself"):
        option_files.expand(["@a"])


def test_any_part_of_an_option_names_a_file():
    names = ["a,b.specs", "script", "versions", "profile", "link", "for as"]
    write(".", dict.fromkeys([*names, "unnamed"], "") | {"link": "--version-script versions @link"})
    options = ["-specs=a,b.specs", "-Tscript", "-Wl,-z,now,@link", "-fprofile-use=profile"]
    options += ["-Wa,@for as", "-DLONG=" + "x" * 5000, "@absent"]
    assert sorted(option_files.list_named(options)) == sorted(names)


def test_archives_are_found_by_path_and_by_name_unless_a_shared_library_wins():
    archive = "!<arch>\n"
    files = dict.fromkeys(["one.a", "lib/libtwo.a", "lib/three.a", "lib/libboth.a"], archive)
    write(".", files | {"lib/libboth.so": "", "lib/libunused.a": archive, "op.o": ""})
    found = option_files.list_archives(
        ["op.o", "one.a", "-Llib", "-l", "two", "-l:three.a", "-lboth"]
    )
    assert found == list(map(Path, ["one.a", "lib/libtwo.a", "lib/three.a"]))
