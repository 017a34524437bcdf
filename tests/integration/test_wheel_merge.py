"""Which stable libraries a wheel for several TensorFlows stores once."""

import json

import pytest
from pyproject_metadata import StandardMetadata

import testbed
from helpers import facts, shared_library, write
from tfop.binary.contents import list_files, scan
from tfop.wheel import merge
from tfop.wheel.payload import Payload
from tfop.wheel.stability import Stability

PROJECT = StandardMetadata.from_pyproject({"project": {"name": "p", "version": "1"}})
ROLES = {"p/stable.so": "op", "p/plain.so": "op", "p/helper.so": "dependency"}


def make_payload(root, release, helper_source, plain_links):
    target = facts(release)
    build = {"tensorflow": target.version, "distribution": "tensorflow", "requirement": ""}
    build |= {"cxx11_abi": 1, "folder": ".", "cuda": None}
    write(root, {"p/_tfop_build.json": json.dumps({"format": 1, "builds": [build]})})
    helper = shared_library(root / "p/helper.so", helper_source)
    shared_library(
        root / "p/stable.so", f"double release = {release};", "-Wl,--no-as-needed", helper
    )
    shared_library(root / "p/plain.so", "", "-Wl,--no-as-needed", *(root / "p").glob(plain_links))
    verdict = Stability({"p/stable.so", "p/helper.so"}, {"p/plain.so": "is not stable"})
    return Payload(target, scan(root, ROLES), PROJECT, None, root, set(), verdict, [])


@pytest.mark.parametrize(
    ("plain_links", "helper_differs", "common", "per_release"),
    [
        ("nothing", True, "helper stable", "plain"),
        ("helper.so", False, "helper stable", "helper plain"),
        ("helper.so", True, "", "helper plain stable"),
        ("stable.so", False, "", "helper plain stable"),
    ],
)
def test_no_process_gets_two_builds(tmp_path, plain_links, helper_differs, common, per_release):
    payloads = [
        make_payload(tmp_path / release, release, f"int n = {index * helper_differs};", plain_links)
        for index, release in enumerate([testbed.SECOND_STABLE, testbed.NEWEST])
    ]
    roles = merge.merge(payloads, merged := tmp_path / "merged")
    libraries = [path for path in list_files(merged) if path.suffix == ".so"]
    assert sorted(roles) == sorted(str(path.relative_to(merged)) for path in libraries)
    for folder in [merged, *merged.glob("p.tfop/*")]:
        names = sorted(path.stem for path in folder.glob("p/*.so"))
        assert names == (common if folder == merged else per_release).split()
    contents = scan(merged)
    assert contents.list_remaining(facts(testbed.NEWEST)) == []
    assert contents.stable_libraries == ({merged / "p/stable.so"} if common else set())
