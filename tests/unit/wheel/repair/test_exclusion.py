"""The libraries that a wheel leaves out."""

import pytest

from helpers import shared_library, write
from tfop import settings
from tfop.binary.contents import scan
from tfop.errors import TfopError
from tfop.wheel.repair import exclusion


def test_an_exclusion_may_match_nothing_but_not_just_miss(tmp_path):
    bundled = shared_library(tmp_path / "a.libs/libfoo-0123abcd.so.1", "int x;")
    shared_library(tmp_path / "a/op.so", "int y;", "-Wl,--no-as-needed", bundled)
    exclusion.require_effect(scan(tmp_path), ["libcublas.so.12"])
    for pattern in ("libfoo.so", "foo", "LIBFOO.so.1", "vendor/libfoo.so.1"):
        with pytest.raises(TfopError, match=r"the library is libfoo\.so\.1,"):
            exclusion.require_effect(scan(tmp_path), [pattern])


@pytest.mark.parametrize("value", ['["a.so", " b.so*"]', '"a.so, b.so*"'])
def test_exclude_is_a_list_or_a_text(tmp_path, value):
    write(tmp_path, {"p.toml": f"[tool.tfop]\nExclude = {value}"})
    assert settings.read_excluded(tmp_path / "p.toml") == ["a.so", "b.so*"]
