"""How `make` comes by its Python packages and by Bazel."""

import hashlib
import shutil
import sys

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import bootstrap
import build_farm
import lock_python
import provide
import testbed
from helpers import ROOT, run, write


@pytest.mark.parametrize("python", bootstrap.read_pythons())
def test_the_lock_meets_pyproject(python):
    lines = [line for line in bootstrap.LOCK.read_text().splitlines() if line[0] != "#"]
    assert not [line for line in lines if "://" in line]
    for system, machine in (("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64")):
        place = {"python_version": python, "sys_platform": system, "platform_machine": machine}

        def select(texts, place=place):
            listed = map(Requirement, texts)
            return [one for one in listed if not one.marker or one.marker.evaluate(place)]

        locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in select(lines)}
        assert len(locked) == len(select(lines))
        for wanted in select([bootstrap.TENSORFLOW, *lock_python.list_requirements()]):
            version = locked.get(canonicalize_name(wanted.name))
            assert version and version in wanted.specifier, f"Run `make lock` for {wanted}"


def test_a_python_without_wheels_is_refused_before_anything_is_made(tmp_path):
    script = tmp_path / "tools/dev/bootstrap.py"
    write(tmp_path, {script: (ROOT / "tools/dev/bootstrap.py").read_text()})
    shutil.copy(bootstrap.LOCK, tmp_path)
    message = run(testbed.python("3.9"), script, code=1).stderr
    assert "This is Python 3.9" in message and "make PYTHON=" in message
    assert not (tmp_path / ".venv").exists()


def test_a_machine_without_user_namespaces_gets_the_fix():
    sandbox = [build_farm.fetch_programs()[1] / "bwrap", "--dev-bind", "/", "/"]
    sandbox += ["--unshare-user", "--uid", "1000", "--disable-userns"]
    message = run(*sandbox, sys.executable, build_farm.__file__, code=1).stderr
    assert "bwrap: " in message
    (command,) = [line.strip() for line in message.splitlines() if "sysctl" in line]
    assert f"- run: {command}\n" in (ROOT / ".github/workflows/test.yml").read_text()


def test_a_working_bazel_on_path_wins_and_a_broken_one_does_not(tmp_path, monkeypatch):
    real = provide.conda_bazel(provide.PINNED_BAZEL)
    write(tmp_path, {"bazelisk": "#!/bin/sh\nexit 1", "bazel": f'#!/bin/sh\nexec {real} "$@"'})
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    assert provide.bazel(avoid=tmp_path / "elsewhere") == tmp_path / "bazel"
    write(tmp_path, {"bazel": "#!/bin/sh\necho bazel 4.2.3"})
    assert provide.bazel(avoid=tmp_path / "elsewhere") == real


def test_a_download_is_kept_only_with_the_right_checksum(tmp_path):
    url = (write(tmp_path, {"source": "content"}) / "source").as_uri()
    with pytest.raises(SystemExit, match="wrong checksum"):
        provide.download(url, "0" * 64, tmp_path / "kept")
    assert not (tmp_path / "kept").exists()
    provide.download(url, hashlib.sha256(b"content").hexdigest(), tmp_path / "kept")
    assert (tmp_path / "kept").read_text() == "content"
