"""When the analysis of the likely sdist may stand for that of the real one."""

import pytest

from helpers import write
from tfop.errors import TfopError
from tfop.sdist.analysis import Build
from tfop.sdist.checked_sdist import _Forecast

OWN = Build({"options"}, {}, {"a.cc": "digest"}, [], [])


def fail():
    raise TfopError("Bazel failed.", "")


@pytest.mark.parametrize(
    ("content", "wait", "confirms"),
    [
        ("same", lambda: OWN, True),
        ("else", lambda: OWN, False),
        ("same", lambda: OWN._replace(digests={}), False),
        ("same", fail, False),
    ],
)
def test_only_the_same_bytes_with_the_same_build_count(tmp_path, content, wait, confirms):
    write(tmp_path, {"likely": content, "real": "same"})
    assert _Forecast(tmp_path / "likely", wait).confirms(tmp_path / "real", OWN) is confirms
