"""What PyPI would refuse."""

import zipfile

import pytest

from helpers import refused, tfop

SOUND = "Version: 1.0\nClassifier: Programming Language :: C++\nRequires-Dist: numpy>=1\n"


def make_wheel(folder, headers, platform="manylinux_2_24_x86_64"):
    path = folder / f"ops-1.0-py3-none-{platform}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("ops-1.0.dist-info/METADATA", headers)
    return path


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        (f"{SOUND}Classifier: Framework :: TensorFlo", "'Framework :: TensorFlo', which PyPI"),
        (f"{SOUND}Requires-Dist: x @ git+https://example.com/x ; extra == 'a'", "x by a URL"),
        (f"{SOUND}Summary: {'a' * 513}", "a summary of over"),
        ("Version: 1.0+debug", "the local version"),
    ],
)
def test_metadata(tmp_path, headers, cause):
    assert cause in refused("check-upload", make_wheel(tmp_path, headers))


def test_tags_and_sizes(tmp_path):
    assert "`linux` tag" in refused("check-upload", make_wheel(tmp_path, SOUND, "linux_x86_64"))
    wheel = make_wheel(tmp_path, SOUND)
    tfop("check-upload", wheel)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("large", bytes(100 << 20))
    assert "the limit is 100" in refused("check-upload", wheel)
    tfop("check-upload", wheel, "--size-limit=200")
    wheel.write_text("cut")
    assert "is not a wheel" in refused("check-upload", wheel)
