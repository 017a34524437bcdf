"""Reading a wheel's imports."""

import os

from helpers import write
from tfop.binary.contents import scan
from tfop.wheel import imports


def test_no_folder_is_listed_for_each_import(tmp_path, monkeypatch):
    """That made the packager quadratic in the number of modules."""
    files = {f"p/m{index}.py": f"from . import m{index // 2}" for index in range(200)}
    contents, listed, scandir = scan(write(tmp_path, files)), [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    assert imports.find_unpacked(contents, [tmp_path], None) == [] and len(listed) < 10
