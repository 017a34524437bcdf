"""Which lines of a bazelrc reach a stranger."""

import random
import shlex

import pytest

from helpers import write
from tfop.errors import InputError
from tfop.sdist import bazel_options
from tfop.util import quoting
from tfop.workspace import rc_servers


def collect(root, *published):
    shared = bazel_options.collect(
        root, root / "elsewhere", {root / n for n in published}.__contains__
    )
    return [line for line in shared.text.splitlines() if line]


@pytest.mark.parametrize("seed", range(3))
def test_servers_go_however_they_are_written_and_all_else_stays(seed):
    choose = random.Random(seed)
    for _ in range(200):
        kept, words = [], []
        for _ in range(choose.randint(1, 4)):
            value = "SECRET" + "".join(choose.choices("a =#'\"\\", k=choose.randint(0, 4)))
            name = choose.choice(["--remote_header", "--bes_header", "--remote_cache", "--copt"])
            if name == "--copt":
                kept.append(f"--copt=-D{value[6:]}")
                words.append(quoting.quote_rc(kept[-1]))
            else:
                glued = [f"{name}={quoting.quote_rc(value)}"], [quoting.quote_rc(f"{name}={value}")]
                words += choose.choice([*glued, [name, quoting.quote_rc(value)]])
        line = "build:team" + "".join(choose.choice([" ", "\t", " \\\n "]) + one for one in words)
        result = rc_servers.drop_servers(f"{line}\n".encode()).decode()
        assert shlex.split(result.replace("\\\n", "")) == [
            "build:team",
            *(kept or ["--color=auto"]),
        ]


def test_a_file_without_servers_stays_as_it_is():
    data = b"# caf\xe9\r\nbuild:a \\\r\n  --copt=-DA\r\n\r\nbuild:empty\n"
    assert rc_servers.drop_servers(data) == data


def test_personal_files_count_only_for_starting_and_downloading(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    files = {
        "home/.bazelrc": "startup --batch\nbuild --copt=-DHOME --registry=file:///mirror # why\n",
        ".bazelrc": "try-import %workspace%/.tfop/bazelrc\nimport '%workspace%/a b.rc'\n"
        "try-import %workspace%/user.rc\ntry-import team.rc\n",
        "a b.rc": "build --copt=-DA",
        "user.rc": "build --copt=-DUSER\ntry-import user.rc\n",
        "team.rc": "build --copt=-DTEAM",
    }
    assert collect(write(tmp_path, files), "team.rc")[-5:] == [
        f"import {tmp_path}/elsewhere/bazelrc",
        "build --copt=-DA",
        "build --copt=-DTEAM",
        "startup --batch",
        "common --registry=file:///mirror",
    ]


def test_an_import_from_outside_the_project_is_refused(tmp_path):
    write(tmp_path, {"p/.bazelrc": "import %workspace%/../common.rc\n", "common.rc": ""})
    with pytest.raises(InputError, match=r"common\.rc, which lies outside"):
        collect(tmp_path / "p")
