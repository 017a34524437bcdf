"""The pin and the licences in a wheel's metadata."""

import pytest

from helpers import write
from tfop.project import metadata


def read(folder, lines):
    write(folder, {"pyproject.toml": f'[project]\nname = "ops"\nversion = "1"\n{lines}'})
    return metadata.read(folder / "pyproject.toml")


@pytest.mark.parametrize(
    ("listed", "systems"),
    [
        (["tensorflow; sys_platform == 'linux'"], ["linux"]),
        (
            ["tensorflow; sys_platform == 'linux'", "tf-nightly; os_name == 'nt'"],
            ["linux", "win32"],
        ),
        (["tensorflow; sys_platform == 'linux'", "tensorflow"], ["linux", "win32", "darwin"]),
    ],
)
def test_the_pin_keeps_a_marker(tmp_path, listed, systems):
    pin = metadata.add_pin(read(tmp_path, f"dependencies = {listed}"), "tensorflow==2.22.*", "")
    names = {"linux": "posix", "win32": "nt", "darwin": "posix"}
    assert str(pin.specifier) == "==2.22.*" and systems == [
        system
        for system, name in names.items()
        if not pin.marker or pin.marker.evaluate({"sys_platform": system, "os_name": name})
    ]


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("", ["LICENSE.txt", "NOTICE"]),
        ('license-files = ["NOTICE"]', ["NOTICE"]),
        ("license-files = []", []),
    ],
)
def test_the_usual_licences_count_unless_some_are_listed(tmp_path, line, names):
    write(tmp_path, {"LICENSE.txt": "", "NOTICE": "", "README": ""})
    assert list(map(str, metadata.list_licences(read(tmp_path, line), tmp_path, tmp_path))) == names
