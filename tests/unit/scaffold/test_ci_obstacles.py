"""What `tfop generate-ci` writes, and what it says would stop the scripts in a clone."""

import pytest

from helpers import append, replace, run, write
from tfop import cli
from tfop.workspace.render import IMPORT_LINE

PROJECT = {
    "pyproject.toml": """[build-system]
requires = ["tfop @ git+https://example.org/tfop"]
build-backend = "tfop.backend"
[project]
name = "ops"
version = "1"
dynamic = ["dependencies"]
[tool.tfop]
dependencies = ["tensorflow>=2.16"]
""",
    "WORKSPACE": 'load("@tfop//:repositories.bzl", "tfop_repositories")\n',
    ".bazelrc": IMPORT_LINE,
    ".gitignore": ".bazelrc\njunk\n",
    "BUILD": 'op_wheel(name = "build_pip_pkg", deps = ["//ops"])\n',
    "ops/BUILD": 'custom_op_library(name = "_op.so", srcs = ["op.cc"])\n',
    "ops/op.cc": "",
    "ops/__init__.py": "",
    "ops/op_test.py": "tf.load_op_library('other.so')\n",
    "junk/BUILD": "",
    "junk/old.py": "tf.load_op_library('_op.so')\n",
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    run("git", "init", "-q", cwd=write(tmp_path, PROJECT))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def generate(capsys):
    def generate(*flags):
        assert cli.main(["generate-ci", "github", *flags]) == 0
        return capsys.readouterr().out.partition("Before you push")[2]

    return generate


def test_a_sound_project_has_no_obstacle_and_gets_only_what_it_asks_for(root, generate):
    assert generate() == ""
    assert not (root / "ci/cibuildwheel.toml").exists() and not (root / "ci/cross.sh").exists()
    generate("--cibuildwheel")
    assert (root / "ci/cibuildwheel.toml").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("pyproject.toml", "[project]", "[tool.other]", "no [project]"),
        ("pyproject.toml", "tfop.backend", "setuptools.build_meta", "backend is not tfop's"),
        ("pyproject.toml", ">=2.16", "<2.21", "excludes TensorFlow 2.22."),
        ("pyproject.toml", '"1"', '"1+mine"', "PyPI would refuse"),
        ("pyproject.toml", "git+https://example.org", "file://", "cannot reach a tfop"),
        ("pyproject.toml", "[tool.tfop]", "[tool.tfop]\ntest-paths = ['gone']", "does not exist"),
        ("pyproject.toml", "[tool.tfop]", "[tool.tfop]\ntest-targets = '//...'", "not a list"),
        ("BUILD", "op_wheel", "sh_binary", "//:build_pip_pkg is not an op_wheel"),
        ("BUILD", "build_pip_pkg", "wheel", "//:build_pip_pkg is not an op_wheel"),
        ("WORKSPACE", "@tfop", "@other", "would not find tfop"),
        (".bazelrc", "\n", "\nbuild --copt=-DA\n", "without the options in it"),
        (".gitignore", "junk", "junk\nsetup.sh", "git ignores ci/setup.sh"),
        (".gitignore", "junk", "junk\n*.cc", "git ignores ops/op.cc"),
        (".gitignore", "junk", "junk\nops/BUILD", "git ignores ops/BUILD"),
        (".gitignore", "junk", "junk\nWORKSPACE", "git ignores WORKSPACE"),
        (".gitignore", "junk", "junk\n*_test.py", "git ignores all tests"),
    ],
)
def test_an_obstacle_is_named_alone(root, generate, name, old, new, cause):
    replace(root / name, old, new)
    said = generate()
    assert cause in said and said.count("fix:") == 1


def test_a_project_without_tests(root, generate):
    (root / "ops/op_test.py").unlink()
    assert "no file named NAME_test.py" in generate()


@pytest.mark.parametrize(("releases", "is_named"), [("2.20,2.22", True), ("2.22,nightly", False)])
def test_a_load_by_path_stops_only_a_wheel_for_several(root, generate, releases, is_named):
    append(root / "ops/__init__.py", "import tensorflow as tf\ntf.load_op_library('_op.so')\n")
    assert ("ops/__init__.py:2" in generate("--tensorflow", releases)) == is_named


def test_windows_needs_the_stable_abi(root, generate):
    assert "only ops on the stable ABI" in generate("--target=windows-x86_64")
