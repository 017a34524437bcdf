"""The environment in which a wheel is verified holds what the wheel requires, and nothing else."""

import json
from pathlib import Path

import pytest

import helpers
import testbed
from helpers import make_wheel, refused, tfop, write
from tfop.plan import compile_flags

OP = '#include "tensorflow/core/framework/op.h"\nREGISTER_OP("Probe").Input("x: float");'
OP += '\n__asm__(".ident \\"tfop-kernels-elsewhere\\"");'  # What -DTFOP_KERNELS_ELSEWHERE notes.


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    target = helpers.facts(testbed.OLDEST)
    flags = compile_flags.list_tensorflow_flags(target, [target.include_dir])
    flags += compile_flags.list_link_flags(target)
    return helpers.shared_library(tmp_path_factory.mktemp("op") / "op.so", OP, *flags)


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """The only place from which a requirement can be fetched."""
    (folder := tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


@pytest.fixture
def python(tmp_path, oldest):
    return helpers.overlay(tmp_path / "env", oldest)


@pytest.fixture
def repair(tmp_path, library, python):
    """Returns the arguments that repair a wheel with this __init__.py and these requirements."""

    def list_arguments(source, *requirements):
        files = {"other/__init__.py": source, "other/op.so": library}
        wheel = make_wheel(tmp_path / "given", files, "\nRequires-Dist: ".join(requirements))
        return ["repair", wheel, "-w", tmp_path / "out", "--python", python]

    return list_arguments


def install(python, name, files, *requirements):
    info = f"{name}-1.0.dist-info"
    lines = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {one}" for one in requirements)]
    files = {f"{info}/METADATA": "\n".join(lines), **files}
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
    write(helpers.site_of(python), files)


def test_only_what_is_required_can_be_found(tmp_path, python, repair, index):
    sources = write(tmp_path / "sources", {"edited.py": ""})
    origin = json.dumps({"url": sources.as_uri(), "dir_info": {"editable": True}})
    editable = {"edited.pth": f"{sources}\n", "edited-1.0.dist-info/direct_url.json": origin}
    install(python, "edited", editable, "wanted", "other")
    install(python, "wanted", {"space/wanted/__init__.py": ""})
    install(python, "unwanted", {"space/unwanted/__init__.py": ""})
    install(python, "linked", {"linked.py": ""})
    install(python, "other", {"other/__init__.py": "", "other/old.py": "", "other_helper.py": ""})
    make_wheel(index, {"fetched.py": "import linked"}, "linked", "fetched")
    source = """
import edited, fetched, importlib.util, space.wanted
strangers = ["space.unwanted", "other.old", "other_helper", "on_path", "pip"]
assert not list(filter(importlib.util.find_spec, strangers))
"""
    before = helpers.snapshot(tmp_path / "env")
    variables = {"PYTHONPATH": write(tmp_path / "path", {"on_path.py": ""})}
    tfop(*repair(source, "tensorflow>=2.8,<2.16", "edited", "fetched"), env=variables)
    assert helpers.snapshot(tmp_path / "env") == before
    (wheel,) = tmp_path.glob("out/*.whl")
    assert "Requires-Dist: tensorflow==1.15.*\n" in helpers.wheel_metadata(wheel)


def test_a_guard_hides_no_import_and_a_command_must_exist(tmp_path, library, python):
    files = {
        "other/__init__.py": "",
        "other/op.so": library,
        "other/guarded.py": "import sys\nif not sys.argv: raise OSError\nimport undeclared",
        "other/script.py": "import sys\nsys.path.append('x')\nimport own\nfrom .absent import a",
        "other-1.0.dist-info/entry_points.txt": "[console_scripts]\nblur = other:main",
    }
    message = refused("repair", make_wheel(tmp_path, files), "-w", tmp_path, "--python", python)
    assert all(name in message for name in ("undeclared", "other.absent", "] The command blur"))
    assert "imports own" not in message and "'own'" not in message


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_installed_package_survives_its_replacement(tmp_path, python, repair, index, installer):
    if installer == "uv":  # An environment without pip.
        (pth,) = helpers.site_of(python).glob("*.pth")
        base, copy = pth.read_text().strip(), tmp_path / "without-pip/site-packages"
        copy.mkdir(parents=True)
        for path in filter(lambda path: not path.name.startswith("pip"), Path(base).iterdir()):
            (copy / path.name).symlink_to(path)
        pth.write_text(f"{copy}\n")
    install(python, "thing", {"thing/__init__.py": "VERSION = 1"})
    make_wheel(index, {"thing/__init__.py": "VERSION = 2"}, "tensorflow", "thing", "2.0")
    tfop(*repair("import thing\nassert thing.VERSION == 2", "thing>1"))
    assert helpers.call(python, "import thing; print(thing.VERSION)").stdout == "1\n"


def test_a_conflict_with_tensorflow_is_the_wheels(repair, index):
    make_wheel(index, {}, "gast>9", "thing")
    make_wheel(index, {}, "six", "gast", "10.0")
    message = refused(*repair("", "thing"))
    assert "requires thing, which conflicts with TensorFlow 1.15.5" in message and "gast" in message


def test_a_requirement_that_breaks_tensorflow_is_named(repair, index):
    make_wheel(index, {"wrapt.py": "raise OSError('too new')"}, "six", "wrapt", "99.0")
    message = refused(*repair("", "wrapt>98"))
    assert "The wheel's wrapt>98 brings in wrapt 99.0, and that breaks" in message
    assert "too new" in message and "import tensorflow'" not in message


def test_a_wheel_without_a_library_blames_its_packer(tmp_path, oldest):
    wheel = make_wheel(tmp_path, {"other/__init__.py": ""})
    message = refused("repair", wheel, "--python", oldest, cwd=tmp_path)
    assert "the tool that packed it left the .so file out" in message and "`deps`" not in message


def test_the_doctor_names_a_requirement_that_excludes_the_fitting_release(repair, oldest):
    finding = helpers.findings(helpers.doctor(oldest, repair("", "tensorflow>=2.8,<2.16")[1]))
    assert "excludes TensorFlow 1.15" in finding["loose-pin"]["cause"]
    assert "tensorflow==1.15.*" in finding["loose-pin"]["fix"]
