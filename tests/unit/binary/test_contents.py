"""A wheel's stored records."""

import json

import pytest

from helpers import write
from tfop.binary import contents
from tfop.errors import TfopError
from tfop.loader import loader

BUILD = {
    "tensorflow": "2.16.2",
    "distribution": "tensorflow",
    "requirement": "tensorflow==2.16.*",
    "cxx11_abi": 1,
    "folder": ".",
    "cuda": None,
}


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"format": 2, "builds": [BUILD]}, "has format 2"),
        ({"builds": [BUILD]}, "`format` is missing"),
        ({"format": 1, "builds": []}, "lists no build"),
        ({"format": 1, "builds": [BUILD | {"cxx11_abi": "1"}]}, "`cxx11_abi` cannot be"),
        ({"format": 1, "builds": [{"tensorflow": "2.16.2"}]}, "`distribution` is missing"),
        ([], "damaged"),
    ],
)
def test_a_build_record_is_checked_when_read(tmp_path, monkeypatch, record, cause):
    write(tmp_path, {contents.RECORD: json.dumps(record)})
    with pytest.raises(TfopError, match=cause):
        contents.scan(tmp_path)
    monkeypatch.setattr(loader, "_HERE", str(tmp_path))
    with pytest.raises(ImportError, match="damaged or of another format"):
        loader.load("op.so")


def test_a_build_record_may_gain_keys(tmp_path):
    write(tmp_path, {contents.RECORD: json.dumps({"format": 1, "builds": [BUILD | {"new": 1}]})})
    assert [variant.tensorflow for variant in contents.scan(tmp_path).variants] == ["2.16.2"]
