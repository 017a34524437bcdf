"""A project with protos, an extension, an XLA kernel and third-party code, all at once."""

import re
import shutil
import sys
from xml.etree import ElementTree

import pytest

import helpers
import testbed
from helpers import call, run, write
from tfop.workspace import render

pytestmark = pytest.mark.shipping

NUMBERS = {"archive": 10, "shared": 100, "driver": 1000, "licence": 10000}
SONAMES = {"shared": "libshared.so.1", "driver": "libdriver.so.1", "licence": "liblicence.so.3"}
YAML = """
system = use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "new_local_repository")
system(name = "yaml", path = "/usr", build_file = "//third_party:yaml.BUILD")
"""
CALL = """
from tally import _native, factor_pb2, settings_pb2
import tally, tensorflow as tf
settings = settings_pb2.Settings(factor=factor_pb2.Factor.FromString(_native.factor(3)))
def triple(x):
    return tally.scale(x, settings=settings.SerializeToString())
compiled = tf.function(triple, jit_compile=True)
print(compiled(2.0).numpy(), int(tally.report().sum), tally.__version__)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libyaml" in line})
"""
TYPED = """import tally
reveal_type(tally.report().sum)
tally.scale(1.0, settings=b"", name="fine")
tally.scale(1.0, setings=b"")
tally.report(start="one")
"""


def project(folder):
    testbed.find_tool("/usr/include/yaml.h")
    shutil.copytree(helpers.ROOT / "tests/fixtures/production", folder)
    vendor = folder / "third_party"
    for name, number in NUMBERS.items():
        source = f'extern "C" int {name.title()}() {{ return {number}; }}'
        if name in SONAMES:
            helpers.shared_library(vendor / SONAMES[name], source)
        else:
            run("g++", "-fPIC", "-c", "-xc++", "-", "-o", folder / "archive.o", stdin=source)
            run("ar", "rc", vendor / "libarchive.a", folder / "archive.o")
    options = "build --per_file_copt=^//@-Wall,-Wextra,-Werror\n"
    return write(
        folder,
        {
            "MODULE.bazel": render.render_root_files()["MODULE.bazel"] + YAML,
            ".bazelrc": render.IMPORT_LINE + options,
        },
    )


def check_installed(wheel, python, folder, vendor):
    """The user supplies the two excluded libraries, and has none of the others."""
    installed = helpers.install(wheel, python, folder / "env")
    (folder / "lib").mkdir()
    for name in ("driver", "licence"):
        shutil.copy(vendor / SONAMES[name], folder / "lib")
    # As in a real installation, where the extension finds TensorFlow beside its own package.
    (helpers.site_of(installed) / "tensorflow").symlink_to(helpers.site_of(python) / "tensorflow")
    result = call(installed, CALL, env={"LD_LIBRARY_PATH": folder / "lib"})
    values, libraries = result.stdout.splitlines()
    assert values == "6.0 11111 1.4.0" and "AutoGraph" not in result.stderr
    assert "tally.libs/libyaml-0-" in libraries and "/usr/" not in libraries

    mypy = [sys.executable, "-m", "mypy", "--python-executable", installed, "-c", TYPED]
    settings = write(folder, {"mypy.ini": "[mypy]\n[mypy-tensorflow.*]\nfollow_imports = skip\n"})
    errors = re.findall(r":(\d): error", run(*mypy, cwd=settings, code=1).stdout)
    assert errors == ["4", "5"]


def check_contents(wheel):
    assert re.match(r"tally-1\.4\.0-(cp3\d+)-\1-manylinux", wheel.name)
    files = helpers.wheel_files(wheel)
    assert not [name for name in files if re.search("libdriver|liblicence", name)]
    assert "tally/py.typed" in files and b"Multiplies x by" in files["tally/_tfop_loader.pyi"]


@pytest.mark.matrix
def test_from_bazel_test_to_an_installed_wheel_with_gcc(tmp_path):
    python = testbed.tensorflow("2.16")
    with helpers.workspace(project(tmp_path / "tally")) as space:
        space.configure(python, "--offline", "--fetch=protoc")
        space.bazel("test", "//...")
        report = ElementTree.parse(space.root / "bazel-testlogs/tally/tally_test/test.xml")
        wheel = space.pack(tmp_path / "out")
    names = {case.get("name") for case in report.iter("testcase")}
    assert {"test_eagerly_and_under_xla", "test_the_extension"} <= names
    check_contents(wheel)
    check_installed(wheel, python, tmp_path, space.root / "third_party")


@pytest.mark.matrix
def test_one_hermetic_wheel_for_two_tensorflows(tmp_path):
    pythons = [testbed.tensorflow(version) for version in ("2.16", testbed.NEWEST)]
    with helpers.workspace(project(tmp_path / "tally")) as space:
        space.tfop(
            "wheel", "--offline", "--hermetic", *(f"--python={python}" for python in pythons)
        )
    (wheel,) = space.root.glob("dist/*.whl")
    check_contents(wheel)
    for index, python in enumerate(pythons):
        check_installed(wheel, python, tmp_path / str(index), space.root / "third_party")
