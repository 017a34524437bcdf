"""Which of the named wheels a bundle takes."""

from pathlib import Path

import pytest
from packaging import tags

from tfop.errors import InputError
from tfop.serving import model_libraries

ARM, X86, MAC = (
    Path(f"ops-1-py3-none-{platform}.whl")
    for platform in ("manylinux_2_24_aarch64", "manylinux_2_24_x86_64", "macosx_12_0_arm64")
)


def test_an_arm_server_takes_only_its_own_wheel(monkeypatch):
    monkeypatch.setattr(tags, "platform_tags", lambda: ["manylinux_2_24_aarch64", "linux_aarch64"])
    assert model_libraries._drop_foreign([X86, ARM, MAC]) == [ARM]
    with pytest.raises(InputError, match=r"x86_64\.whl is for another platform"):
        model_libraries._drop_foreign([X86])
