"""The pin, together with the range that a wheel's author gave."""

import json
import sys
import types

import pytest
from packaging.requirements import Requirement

from helpers import write
from tfop import systems
from tfop.binary.contents import scan
from tfop.errors import InputError
from tfop.project import metadata
from tfop.scaffold import floors
from tfop.scaffold.op_kinds import NewOp
from tfop.wheel import dist_info, pinning
from tfop.wheel.payload import WheelOptions

NIGHTLY = "2.23.0.dev20261202"
MANIFEST = types.SimpleNamespace(tensorflow_requirement="", tensorflow_extra="")
TABLE = '[project]\nname = "ops"\nversion = "1"\n'


def describe(version):
    return types.SimpleNamespace(
        distribution="tf-nightly" if version == NIGHTLY else "tensorflow",
        version=version,
        platform=None,
        python=sys.executable,
        operating_system=systems.LINUX,
    )


def pin(folder, text, versions, is_stable=False, **options):
    project = metadata.read(write(folder, {"pyproject.toml": text}) / "pyproject.toml")
    targets = list(map(describe, versions.split()))
    pinning.pin_project(project, targets, is_stable, MANIFEST, WheelOptions(**options))
    return project.dependencies


@pytest.mark.parametrize(
    ("listed", "versions", "is_stable", "pins"),
    [
        (["tensorflow>=2.16,!=2.21.*"], "2.16.2", True, ["tensorflow>=2.16,!=2.21.*,<3"]),
        (["tensorflow>=2.16", "tensorflow<2.20"], "2.9.3", True, ["tensorflow>=2.16,<2.20"]),
        (["tensorflow>=2"], "2.16.2", True, ["tensorflow>=2.9,<3"]),
        (["tensorflow>=2.16"], "2.16.2", False, ["tensorflow==2.16.*"]),
        (["tensorflow-cpu>=2.16.2"], "2.16.2", False, ["tensorflow==2.16.*,>=2.16.2"]),
        (["tensorflow<2.23"], NIGHTLY, False, [f"tf-nightly=={NIGHTLY}"]),
        (
            ["tensorflow>=2.16; os_name == 'nt'", "tensorflow; os_name != 'nt'"],
            "2.16.2",
            True,
            ["tensorflow>=2.16,<3; os_name == 'nt'", "tensorflow>=2.9,<3; os_name != 'nt'"],
        ),
    ],
)
def test_the_authors_range_narrows_the_pin(tmp_path, listed, versions, is_stable, pins):
    written = pin(tmp_path, f"{TABLE}dependencies = {listed}", versions, is_stable)
    assert list(map(str, written)) == [str(Requirement(text)) for text in pins]


@pytest.mark.parametrize(
    ("listed", "versions", "is_stable"),
    [("<2.9", "2.16.2", True), (">=2.20", "2.16.2", False), (">=2.20", "2.16.2 2.22.1", False)],
)
def test_a_build_outside_that_range_is_refused(tmp_path, listed, versions, is_stable):
    text = f'{TABLE}dependencies = ["tensorflow{listed}"]'
    with pytest.raises(InputError, match="`dependencies`"):
        pin(tmp_path, text, versions, is_stable)
    (written,) = pin(tmp_path, text, versions, is_stable, tensorflow_requirement="tensorflow")
    assert str(written) == "tensorflow"


def test_the_range_that_counts_is_the_one_whose_marker_holds(tmp_path):
    listed = ["tensorflow>=2.17; python_version >= '3'", "tensorflow; python_version < '3'"]
    with pytest.raises(InputError, match="`dependencies` exclude"):
        pin(tmp_path, f"{TABLE}dependencies = {json.dumps(listed)}", "2.16.2")


@pytest.mark.parametrize(
    "rest",
    [
        "",
        'dependencies = ["tensorflow"]',
        'dynamic = ["dependencies"]\n',
        'dynamic = ["dependencies"]\n[tool.tfop]\n# Mine.\ndependencies = []\n',
    ],
)
def test_a_template_states_its_floor_once(tmp_path, rest):
    before, op = (TABLE + rest).encode(), NewOp("Swish", "differentiable", stable_abi=True)
    after = floors.add(before, op)
    assert floors.add(after, op) == after and floors.add(before, NewOp("Scale")) == before
    assert after.count(b"# Mine.") == before.count(b"# Mine.")
    assert pin(tmp_path, after, "2.22.1", True) == [Requirement("tensorflow>=2.16,<3")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["tensorflow>=2.8,<2.16", "six"], ["tensorflow==2.22.*", "six"]),
        (["tensorflow-cpu (>=2.8) ; extra == 'cpu'"], ["tensorflow-cpu==2.22.*; extra == 'cpu'"]),
        (["tensorflow==2.22.1"], ["tensorflow==2.22.1"]),
        (["tf-nightly"], ["tensorflow==2.22.*"]),
        ([], ["tensorflow==2.22.*"]),
    ],
)
def test_a_repair_pins_another_tools_wheel(tmp_path, before, after):
    description = "\nRequires-Dist: tensorflow\n"
    text = "Name: a\n" + "".join(f"Requires-Dist: {line}\n" for line in before) + description
    info = write(tmp_path / "a-1.dist-info", {"METADATA": text})
    pinning.pin_repaired(info, scan(tmp_path), describe("2.22.1"), False)
    written = dist_info.read_headers(info / "METADATA").get_all("Requires-Dist")
    assert list(map(Requirement, written)) == list(map(Requirement, after))
    assert (info / "METADATA").read_text().endswith(f"\n{description}")
