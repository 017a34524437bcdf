"""How `make` comes by Bazel."""

import hashlib

import pytest

import provide
from helpers import write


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
