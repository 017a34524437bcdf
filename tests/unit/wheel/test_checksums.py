"""The last step of an op_wheel's build."""

import pytest

from tfop.errors import TfopError
from tfop.formats import Manifest
from tfop.util import stored_json
from tfop.wheel import checksums


def seal(folder, files, sources):
    draft = Manifest("id", files, sources, "pyproject.toml", "", "", "", {}, {}, True, [], [])
    (folder / "draft").write_text(stored_json.serialize(draft))
    checksums.seal(folder / "draft", {}, folder / "sealed")
    return checksums.read_manifest(folder / "sealed")


def test_a_source_may_not_have_the_path_of_a_built_file(tmp_path):
    sources = ["ops/__init__.py", "ops/a_pb2.py"]
    with pytest.raises(TfopError, match=r"^ops/a_pb2\.py lies among the sources"):
        seal(tmp_path, [*sources, "ops/a_pb2.py"], sources)
    assert not (tmp_path / "sealed").exists()
    assert seal(tmp_path, [*sources, "ops/b_pb2.py"], sources).sources == sources
