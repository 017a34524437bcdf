"""What tfop says, and leaves, when a disk is full."""

import errno
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from helpers import make_wheel
from tfop.errors import CompileError, TfopError, translate_os_errors
from tfop.wheel import archive
from tfop.workspace import write


def fill(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_failed_copy_names_what_it_could_not_write():
    with pytest.raises(TfopError, match="Cannot write copy: No space"), translate_os_errors():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "source", None, "copy")


def test_a_compiler_without_room_does_not_blame_the_source():
    with pytest.raises(TfopError) as caught, translate_os_errors():
        raise CompileError("op.cc does not compile.\nNo space left on device", "Correct it.")
    assert f"temporary folder {tempfile.gettempdir()} has" in caught.value.cause
    assert "TMPDIR" in caught.value.fix and "Correct" not in caught.value.fix


def test_a_wheel_names_the_folder_that_is_full_and_is_not_blamed(tmp_path, monkeypatch):
    wheel = make_wheel(tmp_path, {"a.py": ""})
    monkeypatch.setattr(shutil, "copyfile", lambda _, copy: fill(copy.touch()))
    with pytest.raises(TfopError, match=f"into {tmp_path}/dist: No space.*\nfix: Free"):
        archive.deliver(wheel, tmp_path / "dist")
    assert os.listdir(tmp_path / "dist") == []
    monkeypatch.setattr(zipfile.ZipFile, "extract", fill)
    with pytest.raises(TfopError, match="fix: Free"), translate_os_errors():
        archive.unpack(wheel, tmp_path / "unpacked")


def test_new_files_leave_no_folder_behind(tmp_path, monkeypatch):
    (tmp_path / "kept").mkdir()
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(TfopError, match=r"new_op/deep/op.cc: No space.*\nfix: Free"):
        write.create_files(tmp_path, {"kept/new_op/deep/op.cc": "text"})
    assert list(tmp_path.rglob("*")) == [tmp_path / "kept"]
