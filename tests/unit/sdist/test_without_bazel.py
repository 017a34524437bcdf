"""Sdists, where no Bazel runs."""

import os
import tarfile
import tracemalloc

import pytest

from helpers import make_wheel, run, write
from tfop import backend
from tfop.wheel import archive

PROJECT = {
    "pyproject.toml": '[project]\nname = "p"\nversion = "1"\n',
    ".gitignore": "ignored.*\n__pycache__/\n",
    "sub/op.cc": "",
}
LARGE = 64 << 20


@pytest.fixture(autouse=True)
def _hide_bazel(monkeypatch):
    monkeypatch.setenv("TFOP_BAZEL", "absent")


def sdist_names(root, monkeypatch):
    monkeypatch.chdir(root)
    with tarfile.open(root / "dist" / backend.build_sdist("dist")) as sdist:
        return {name.partition("/")[2] for name in sdist.getnames()}


def pack_clone(root, monkeypatch, files):
    """Returns the files in the sdist of a repository that tracks these."""
    run("git", "init", "-q", write(root, PROJECT | files))
    run("git", "add", ".", cwd=root)
    monkeypatch.chdir(root)
    with tarfile.open(root / "dist" / backend.build_sdist("dist")) as sdist:
        return {entry.name[4:]: sdist.extractfile(entry).read() for entry in sdist}


def test_without_bazel_an_sdist_is_made_only_if_it_lacks_no_file(tmp_path, monkeypatch):
    with pytest.raises(SystemExit, match="track the project with git"):
        sdist_names(write(tmp_path, PROJECT), monkeypatch)
    run("git", "init", "-q", tmp_path)
    with pytest.raises(SystemExit, match=r"would lack \.gitignore, pyproject"):
        sdist_names(tmp_path, monkeypatch)
    run("git", "add", ".", cwd=write(tmp_path, {"ignored.h": "", "sub/__pycache__/a.pyc": ""}))
    with pytest.raises(SystemExit, match=r"would lack ignored\.h, which"):
        sdist_names(tmp_path, monkeypatch)
    (tmp_path / "ignored.h").unlink()
    assert sdist_names(tmp_path, monkeypatch) == {"PKG-INFO", *PROJECT}


def test_an_sdist_keeps_labels_and_loses_the_farm_and_local_paths(tmp_path, monkeypatch):
    kept = '[tool.tfop]\nwheel-target = "//:release"\nhermetic = true\n'
    system = '[build-system]\nrequires = ["tfop @ git+https://example.com/tfop"]\n'
    text = system + PROJECT["pyproject.toml"] + kept
    local = 'remote-execution = true\ncuda-path = "/opt/cuda"\n'
    files = pack_clone(tmp_path, monkeypatch, {"pyproject.toml": text + local})
    assert files["pyproject.toml"] == text.encode()
    assert not any(name.startswith("_tfop") for name in files)


@pytest.mark.parametrize("field", ["scripts", "readme", "optional-dependencies"])
def test_a_dynamic_field_that_tfop_cannot_fill_is_refused(tmp_path, monkeypatch, field):
    write(tmp_path, {"pyproject.toml": PROJECT["pyproject.toml"] + f'dynamic = ["{field}"]'})
    with pytest.raises(SystemExit, match=f"lists `{field}` as dynamic"):
        sdist_names(tmp_path, monkeypatch)


def test_an_sdist_stops_where_git_fails(tmp_path, monkeypatch):
    run("git", "init", "-q", tmp_path)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(SystemExit, match="dubious ownership"):
        sdist_names(write(tmp_path, PROJECT), monkeypatch)
    assert not list(tmp_path.glob("dist/*"))


def test_large_files_are_streamed(tmp_path, monkeypatch):
    archive.unpack(make_wheel(tmp_path, {"data": ""}), tmp_path / "tree")
    os.truncate(write(tmp_path / "tree", PROJECT) / "data", LARGE)
    run("git", "init", "-q", tmp_path / "tree")
    run("git", "add", ".", cwd=tmp_path / "tree")
    tracemalloc.start()
    try:
        wheel = archive.pack({"data": tmp_path / "tree/data"}, "a.dist-info", tmp_path / "a.whl")
        archive.unpack(wheel, tmp_path / "again")
        assert "data" in sdist_names(tmp_path / "tree", monkeypatch)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < LARGE / 4 and (tmp_path / "again/data").stat().st_size == LARGE


def test_an_imported_file_of_any_name_loses_its_servers(tmp_path, monkeypatch):
    files = {
        ".bazelrc": "try-import %workspace%/tools/team.txt\n",
        "tools/team.txt": "import tools/farm\nbuild --remote_cache=grpc://one.example\n",
        "tools/farm": "build --remote_executor=grpc://two.example --keep_going\n",
    }
    text = b"".join(pack_clone(tmp_path, monkeypatch, files).values())
    assert b".example" not in text and b"--keep_going" in text
