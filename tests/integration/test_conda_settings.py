"""A real conda and a real micromamba say where their settings lie."""

import os
import re

import pytest

import provide
from helpers import write
from tfop.errors import InputError
from tfop.toolchain import mirrors

pytestmark = [pytest.mark.matrix, pytest.mark.platforms]


@pytest.fixture(params=["conda", "micromamba"])
def installed(request, tmp_path, monkeypatch):
    """Gives a new home folder one of the two programs, as its `init` command would."""
    name = request.param
    home = provide.conda(name, name)
    for variable in [key for key in os.environ if re.search("CONDA|MAMBA", key)]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("CONDA_EXE" if name == "conda" else "MAMBA_EXE", f"{home}/bin/{name}")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.mark.parametrize("place", ["config/conda/condarc", ".conda/condarc.d/a b.yml"])
def test_a_mirror_is_found_with_its_login(installed, tmp_path, monkeypatch, place):
    monkeypatch.setenv("PASSWORD", "secret")
    write(tmp_path, {place: "channel_alias: https://me:${PASSWORD}@m.example/t/token"})
    assert mirrors.find_route().channel == "https://me:secret@m.example/t/token/conda-forge"


def test_the_file_that_wins_in_conda_wins_here(installed, tmp_path):
    files = {
        "config/conda/condarc": "channel_alias: https://loser.example\nssl_verify: false",
        ".condarc": "channel_alias: https://winner.example\njson: true",
    }
    write(tmp_path, files)
    route = mirrors.find_route()
    assert (route.channel, route.verifies) == ("https://winner.example/conda-forge", False)


@pytest.mark.parametrize("installed", ["micromamba"], indirect=True)
def test_a_file_that_mamba_passes_over_is_named(installed, tmp_path):
    write(tmp_path, {".conda/.condarc": "channel_alias: [https://m.example"})
    with pytest.raises(InputError, match="is not valid YAML"):
        mirrors.find_route()
