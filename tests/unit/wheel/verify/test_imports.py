"""Reading a wheel's imports."""

import json
import os
import sys
import types

from helpers import write
from tfop import platforms
from tfop.binary.contents import scan
from tfop.facts import Failure
from tfop.in_target import import_wheel
from tfop.wheel.verify import imports
from tfop.wheel.verify.required_packages import Requirements


def test_no_folder_is_listed_for_each_import(tmp_path, monkeypatch):
    """That made the packager quadratic in the number of modules."""
    files = {f"p/m{index}.py": f"from . import m{index // 2}" for index in range(200)}
    contents, listed, scandir = scan(write(tmp_path, files)), [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    assert imports.find_unpacked(contents, [tmp_path], None) == [] and len(listed) < 10


def test_a_module_of_the_workspace_may_come_from_an_editable_requirement(tmp_path):
    wheel = write(tmp_path / "wheel", {"p/__init__.py": "import sibling, p.util"})
    sources = write(tmp_path / "sources", {"p/util.py": "", "sibling.py": ""})
    origin = json.dumps({"url": sources.as_uri(), "dir_info": {"editable": True}})
    files = {
        "site/tensorflow-2.16.dist-info/METADATA": "Version: 2.16",
        "site/sibling-1.dist-info/METADATA": "Version: 1",
        "site/sibling-1.dist-info/direct_url.json": origin,
        "wheel/p-1.dist-info/METADATA": "Requires-Dist: sibling",
    }
    target = types.SimpleNamespace(
        platform=platforms.LINUX_AARCH64,
        python_version="3.11",
        distribution="tensorflow",
        site_folders=[write(tmp_path, files) / "site"],
    )
    requirements = Requirements(wheel / "p-1.dist-info", target)
    (finding,) = imports.find_unpacked(scan(wheel), [sources], requirements)
    assert list(finding.examples) == ["p.util, imported by p/__init__.py"]


def test_a_command_that_fails_is_not_worded_as_an_import(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    events = []
    commands = [("zo", "zo_cli", "main"), ("zp", "json", "absent")]
    folder = str(tmp_path)
    import_wheel.main(lambda _, **event: events.append(event), folder, {}, [], [], folder, commands)
    failures = [Failure(**event) for event in events if "message" in event]
    absent, broken = (imports.explain_failure(failure, "") for failure in failures)
    assert absent.cause.startswith("The command zo fails. It needs zo_cli, which")
    assert "[project.scripts]" in absent.fix
    assert broken.cause.startswith("The command zp fails.\n")
