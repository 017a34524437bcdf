import pytest

from tfop import platforms
from tfop.errors import InputError
from tfop.settings import Settings, choose


@pytest.mark.parametrize("text", ["windows-x86_64", " Windows_X86-64 "])
def test_a_target_implies_the_hermetic_compiler_and_does_not_remember_that(tmp_path, text):
    settings, remembered = choose(Settings(target=text), tmp_path, {})
    assert (settings.target, settings.hermetic) == ("windows-x86_64", True)
    assert remembered.values == {"target": "windows-x86_64"}
    assert choose(Settings(target=""), tmp_path, {}, remembered)[0] == Settings()


def test_a_project_cannot_fix_its_target(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.tfop]\ntarget = "macos-arm64"')
    with pytest.raises(InputError, match="pass --target"):
        choose(Settings(), tmp_path, {})


@pytest.mark.parametrize(
    ("tag", "name"),
    [
        ("manylinux2014_aarch64", "linux-aarch64"),
        ("linux_aarch64", "linux-aarch64"),
        ("macosx_10_9_universal2", "macos-arm64"),
        ("win_amd64", "windows-x86_64"),
        ("manylinux_2_24_x86_64", None),
        ("macosx_10_14_x86_64", None),
        ("win_arm64", None),
    ],
)
def test_a_wheels_tag_names_its_platform(tag, name):
    assert platforms.find_foreign([tag]) == platforms.PLATFORMS.get(name)
