"""The record of a wheel's sources."""

from types import SimpleNamespace

import pytest

from helpers import append, replace, write
from tfop.errors import TfopError
from tfop.formats import Sources
from tfop.wheel import provenance
from tfop.workspace.render import IMPORT_LINE

FILES = {
    "op.cc": "a" * (2**20 - 1) + "\nb\n",  # With CRLF, the first block ends between the two.
    "table/rows.txt": "1\n",
    "pyproject.toml": '[project]\nname = "ops"\nversion = "1"\n',
    "BUILD.bazel": 'load(\n    "//tools:a.bzl", "a")\nload("@other//:c.bzl", "c")\n',
    "tools/a.bzl": 'load(":b.bzl", "b")\n',
    "tools/b.bzl": "",
    ".bazelrc": "build --copt=-DA\n",
}


def describe(root):
    names = ["op.cc", "table", "pyproject.toml"]
    digests = {name: provenance.hash_source(root / name) for name in names}
    return SimpleNamespace(built_from=digests, packages=[""])


def test_only_content_counts(tmp_path):
    source = write(tmp_path / "sdist", FILES)
    append(source / "pyproject.toml", '[build-system]\nrequires = ["tensorflow==2.16.*"]\n')
    provenance.write(tmp_path, source, [describe(source)])
    sources = provenance.read(tmp_path)
    root = write(tmp_path / "windows", {k: v.replace("\n", "\r\n") for k, v in FILES.items()})
    replace(root / ".bazelrc", "-DA", "-DA --remote_cache=grpc://team")
    assert provenance.list_changed(sources, root) == []
    write(root, {"tools/a.bzl": "", "tools/b.bzl": "b = 1", ".bazelrc": "build --copt=-DB"})
    replace(root / "pyproject.toml", '"1"', '"2"')
    write(root, {"table/more.txt": "", "BUILD.bazel": ""})
    (root / "op.cc").unlink()
    assert provenance.list_changed(sources, root) == sorted(sources.digests)
    assert len(sources.digests) == 7


def test_an_edit_between_two_builds_is_refused(tmp_path):
    first = describe(write(tmp_path, FILES))
    append(tmp_path / "op.cc", "int edited;")
    with pytest.raises(TfopError, match=r"op\.cc changed between the builds"):
        provenance.write(tmp_path, tmp_path, [first, describe(tmp_path)])


def test_a_record_may_be_absent_and_names_nothing_outside(tmp_path):
    assert provenance.read(tmp_path) is None
    outside = write(tmp_path, {"other": "", "ops/BUILD": ""}) / "other"
    digests = dict.fromkeys(["../other", str(outside)], provenance.hash_source(outside))
    assert provenance.list_changed(Sources(digests), tmp_path / "ops") == list(digests)


@pytest.mark.parametrize(("more", "changed"), [("", []), ("build --copt=-DA\n", [".bazelrc"])])
def test_a_clone_need_not_have_the_bazelrc_that_configure_writes(tmp_path, more, changed):
    write(tmp_path, FILES | {".bazelrc": IMPORT_LINE + more})
    provenance.write(tmp_path, tmp_path, [describe(tmp_path)])
    (tmp_path / ".bazelrc").unlink()
    assert provenance.list_changed(provenance.read(tmp_path), tmp_path) == changed


@pytest.mark.parametrize(
    ("more", "changed"),
    [
        ("\nbuild --disk_cache=/ci/my\\ cache/bazel\n", []),
        ('build:ci --disk_cache "/my cache"  # Shared.\r\ntest \\\n  --disk_cache=\n', []),
        ("build --remote_cache=grpc://team --disk_cache=/cache\n", []),
        ("build --disk_cache=/cache --copt=-DB\n", [".bazelrc"]),
    ],
)
def test_a_disk_cache_is_no_change(tmp_path, more, changed):
    provenance.write(tmp_path, tmp_path, [describe(write(tmp_path, FILES))])
    append(tmp_path / ".bazelrc", more)
    assert provenance.list_changed(provenance.read(tmp_path), tmp_path) == changed
