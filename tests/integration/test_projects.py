"""Generated projects: the build backend, several TensorFlows and CI files."""

import re
import shutil
import sys

import pytest

import helpers
import testbed
from helpers import call, refused, run, snapshot, tfop, write

pytestmark = pytest.mark.shipping

CALL = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import my_ops
print(my_ops.scale([1.0]).numpy())
"""
CASE = """
import unittest
class Case(unittest.TestCase):
    def test_it(self): assert {}
if __name__ == "__main__":
    unittest.main()
"""


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, oldest):
    root = tmp_path_factory.mktemp("fresh") / "ops"
    tfop("new", root, "--op", "Scale", "--python", oldest)
    return root


@pytest.fixture
def root(fresh, tmp_path):
    """A new project, for a test that starts no Bazel."""
    return shutil.copytree(fresh, tmp_path / "ops")


@pytest.mark.matrix
def test_a_new_subpackage_is_packed_and_new_tests_run(fresh, oldest, tmp_path):
    failing = "def test_it():\n    assert False\n"
    tests = ["ops/layers/dense_test", "ops/scale_op/test_more", "tests/test_whole"]
    modules = ["ops/layers/__init__.py", "ops/layers/dense.py", "ops/scale_op/a/b.py"]
    files = {f"{test}.py": failing for test in tests} | dict.fromkeys(modules, "")
    with helpers.warm_workspace(files) as space:
        shutil.copytree(fresh, space.root, dirs_exist_ok=True)
        space.configure(oldest, "--hermetic")
        log = space.bazel("test", "//...", code=3).stdout
        packed = helpers.wheel_files(space.pack(tmp_path, "--no-verify", "--no-repair"))
    assert log.count("assert False\n") >= 3 and "op_test " in log
    failed = re.findall(r"^//(\S+) +FAILED", log, re.M)
    assert {*tests} == {label.replace(":", "/").lstrip("/") for label in failed}
    assert {*modules} <= {*packed} and not [name for name in packed if "test" in name]


@pytest.mark.parametrize("provider", ["github", "kokoro"])
def test_ci_files_pass_their_linters(root, provider):
    url = "git+https://example.com/a'$b"
    tfop("generate-ci", provider, "--all-platforms", "--tfop-requirement", url, cwd=root)
    printed = run(sys.executable, "ci/tfop_requirement.py", cwd=root).stdout
    assert printed.replace(" @", "@") == f"tfop[hermetic,upload,uv]@ {url}\n"
    scripts = [*root.glob("ci/*.sh"), *root.glob("kokoro/*.sh")]
    run(testbed.find_tool("shellcheck"), *scripts, cwd=root)
    if provider == "github":
        run(testbed.linter("actionlint"), root / ".github/workflows/wheels.yml")
    assert "never overwrites" in refused("generate-ci", provider, cwd=root)


def test_a_separate_state_neither_reads_nor_changes_the_workspaces(root, tmp_path, oldest):
    env = {"TFOP_STATE": tmp_path / "state"}
    tfop("configure", "--python", oldest, cwd=root, env=env)
    assert not (root / ".tfop").exists()
    tfop("configure", "--python", oldest, "--cuda-archs=8.0", cwd=root)
    before = snapshot(root)
    remembered = re.search("Remembered: .*", tfop("configure", cwd=root, env=env).text)[0]
    assert "--python" in remembered and "--cuda-archs" not in remembered
    assert snapshot(root) == before


def test_kokoro_releases_into_an_empty_folder_among_its_artifacts(root, tmp_path):
    tfop("generate-ci", "kokoro", cwd=root)
    write(tmp_path, {"wheels/release/old.whl": ""})
    env = {"KOKORO_ARTIFACTS_DIR": tmp_path, "TENSORFLOW_VERSIONS": "2.16", "RELEASE": 1}
    refusal = run("kokoro/run.sh", cwd=root, env=env, code=1).stderr
    assert f"{tmp_path}/wheels/release holds files" in refusal


@pytest.mark.matrix
def test_the_ci_script_takes_an_environment_as_it_is(tmp_path, oldest):
    tfop("new", tmp_path / "my_ops", "--op", "Scale")
    env = {"CI_VENV": sys.prefix, "CI_CACHE": tmp_path / "cache"}
    with helpers.workspace(tmp_path / "my_ops") as space:
        space.tfop("generate-ci", "github")
        space.configure(oldest)
        space.bazel("build", "//:pyproject.toml")  # `//...` must stay out of the links it leaves.
        write(space.root, {"slow/BUILD": 'genrule(name = "x", outs = ["y"], cmd = "false")\n'})
        helpers.append(space.root / "pyproject.toml", 'test-targets = ["//...", "-//slow/..."]\n')
        before = snapshot(space.root / ".tfop")
        run("ci/build.sh", cwd=space.root, env=space.env | env | {"TENSORFLOW": "own"})
        assert snapshot(space.root / ".tfop") == before
    (wheel,) = space.root.glob("dist/own/*manylinux*.whl")
    assert f"tensorflow=={testbed.NEWEST}.*" in helpers.wheel_metadata(wheel)
    assert not list(tmp_path.glob("cache/venv-*"))


@pytest.mark.matrix
@pytest.mark.parametrize("bazel", ["7.7.1", "8.7.0"])
def test_bazel_runs_the_targets_that_the_project_chose(tmp_path, oldest, newest, bazel):
    rules = 'load("@tfop//:defs.bzl", "op_py_test")\n'
    files = {"BUILD": 'filegroup(name = "files")\n', "pyproject.toml": ""}
    for name in ("good", "bad"):
        files[f"{name}/BUILD"] = f'{rules}op_py_test(name = "a_test", srcs = ["a_test.py"])\n'
        files[f"{name}/a_test.py"] = CASE.format(name == "good")
    with helpers.workspace(write(tmp_path / "ops", files), bazel) as space:
        space.configure(newest, "--cuda", "--cuda-path", testbed.cuda())  # Its packages are others.
        space.bazel("build", "//:files")
        write(space.root, {".venv/pyvenv.cfg": "", ".venv/lib/BUILD": "broken("})
        space.env |= {"TFOP_STATE": tmp_path / "state", "PYTHON_BIN_PATH": oldest}

        def attempt(targets, code=0):
            write(space.root, {"pyproject.toml": f"[tool.tfop]\ntest-targets = {targets}\n"})
            return space.tfop("bazel-test", code=code).text

        log = space.tfop("bazel-test", code=1).text
        assert "AssertionError" in log and "Some of Bazel's tests fail" in log
        assert "1 test passes" in attempt(["//...", "-//bad/..."])
        assert "names no test" in attempt(["//:files"], code=1)
        assert "runs no test" in attempt([])
        for name in ("pyproject.toml", "good/BUILD", "bad/BUILD"):
            (space.root / name).unlink()
        assert "has no Bazel test" in space.tfop("bazel-test").text


def test_this_repositorys_workflow_runs_the_tests():
    (workflow,) = helpers.ROOT.glob(".github/workflows/*.yml")
    run(testbed.linter("actionlint"), workflow)
    assert " run: make test\n" in workflow.read_text()


@pytest.mark.parametrize("requirement", ["", '"tensorflow>=2.1",'])
def test_an_isolated_build_does_not_guess_its_tensorflow(tmp_path, requirement):
    backend = "backend-path = ['.']\nbuild-backend = 'tfop.backend'\n"
    needs = '"packaging", "jinja2", "pyelftools", "pyproject-metadata", "tomli"'
    # The listed TensorFlow is an empty one: only its being unpinned matters here.
    write(
        tmp_path,
        {"app/pyproject.toml": f"[build-system]\nrequires = [{needs}, {requirement}]\n{backend}"},
    )
    shutil.copytree(helpers.ROOT / "tools/tfop", tmp_path / "app/tfop")
    helpers.make_wheel(tmp_path / "links", {}, "packaging", "tensorflow", "99")
    command = [sys.executable, "-m", "pip", "wheel", "-f", tmp_path / "links", tmp_path / "app"]
    assert "--no-build-isolation" in run(*command, cwd=tmp_path, code=1).text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["class"], "keyword"),
        (["2fast"], "cannot be the name"),
        (["tensorflow"], "would hide"),
        (["ok", "--op", "Lambda"], "keyword"),
        (["ok", "--op", 'A");'], "cannot be the name"),
        (["ok", "--op", "mat_mul"], "already registers an op named MatMul"),
        (["ok", "--tfop-requirement", "tfop"], "stranger"),
        (["ok", "--template=resource", "--cuda"], "cannot be combined with --cuda"),
        (["ok", "--template=differentiable"], "needs TensorFlow 2.16"),
        (["full"], "not an empty folder"),
    ],
)
def test_names_are_checked(tmp_path, oldest, arguments, message):
    before = snapshot(write(tmp_path, {"full/file": ""}))
    assert message in refused("new", *arguments, "--python", oldest, cwd=tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("scale", {}, "exists"),
        ("Shift", {"old/ops.cc": 'REGISTER_OP(\n"Shift");'}, "old/ops.cc already registers"),
        ("ScaleOp", {}, "would hide"),
        ("Util", {"ops/util.py": ""}, "would hide"),
        ("Shift", {"ops/__init__.py": "def shift(): pass"}, "would hide"),
        ("Shift", {"ops/__init__.py": None}, "__init__.py is missing"),
    ],
)
def test_add_op_takes_no_name_that_is_in_use(root, oldest, name, files, message):
    write(root, {name: text or "" for name, text in files.items()})
    if None in files.values():
        (root / "ops/__init__.py").unlink()
    before = snapshot(root)
    assert message in refused("add-op", name, "--python", oldest, cwd=root)
    assert snapshot(root) == before


@pytest.mark.matrix
def test_one_wheel_runs_on_three_releases_and_is_refused_on_a_fourth(tmp_path, oldest):
    """The oldest release has another Python, string ABI and soname than the others."""
    versions = [testbed.OLDEST, "2.16", testbed.NEWEST]
    tfop("new", tmp_path / "my_ops", "--op", "Scale", "--python", oldest)
    with helpers.workspace(tmp_path / "my_ops") as space:
        pythons = [f"--python={testbed.tensorflow(version)}" for version in versions]
        space.tfop("wheel", "--hermetic", *pythons)
    (wheel,) = space.root.glob("dist/*.whl")
    for version in versions:
        python = helpers.install(wheel, testbed.tensorflow(version), tmp_path / version)
        assert call(python, CALL).stdout.strip() == "[2.]"
        assert len(helpers.doctor(python, wheel, code=0)["libraries"]) == 1
    python = helpers.overlay(tmp_path / "2.20", testbed.tensorflow("2.20"))
    pip = [python, "-m", "pip", "install", "--no-index", wheel]
    assert re.search("conflict|No matching", run(*pip, "tensorflow==2.20.*", code=1).text)
    run(*pip, "--no-deps")
    message = call(python, "import my_ops", code=1).stderr
    expected = r"ImportError: .* 1\.15\.\d, 2\.16\.\d, 2\.22\.\d, but TensorFlow 2\.20"
    assert re.search(expected, message)


@pytest.mark.matrix
def test_an_isolated_build_of_an_sdist_and_its_wheel_uses_the_pinned_tensorflow(tmp_path):
    tfop("new", tmp_path / "my_ops", "--op", "Scale", "--python", testbed.tensorflow("2.16"))
    with helpers.workspace(tmp_path / "my_ops") as space:
        run(sys.executable, "-m", "uv", "build", "-Chermetic=true", cwd=space.root, env=space.env)
    (wheel,) = tmp_path.glob("my_ops/dist/*.whl")
    python = helpers.install(wheel, testbed.tensorflow("2.16"), tmp_path / "env")
    assert call(python, CALL).stdout.strip() == "[2.]"


@pytest.mark.matrix
def test_an_isolated_editable_install_of_a_namespace_package_below_src(tmp_path):
    tfop("new", tmp_path / "my_ops", "--op", "Scale", "--python", testbed.tensorflow("2.16"))
    root = tmp_path / "my_ops"
    (root / "src/acme").mkdir(parents=True)
    (root / "my_ops").rename(root / "src/acme/my_ops")
    for build in root.rglob("BUILD"):
        helpers.replace(build, '"//my_ops', '"//src/acme/my_ops')
    helpers.replace(root / "BUILD", "pyproject = ", 'strip_prefix = "src", pyproject = ')
    helpers.replace(root / "pyproject.toml", "# hermetic", "hermetic")
    helpers.replace(root / "pyproject.toml", '">=3.7"', '"==3.11.*"')
    with helpers.workspace(root) as space:
        uv = [sys.executable, "-m", "uv", "sync", "--python", testbed.python("3.11")]
        run(*uv, cwd=root, env=space.env)
        helpers.replace(root / "src/acme/my_ops/scale_op/kernel.cc", "2.0f", "3.0f")
        source = CALL.replace("import my_ops", "from acme import my_ops")
        assert call(root / ".venv/bin/python", source).stdout.strip() == "[3.]"


@pytest.mark.matrix
def test_a_cuda_project_through_kokoro_s_script_from_nothing(tmp_path):
    root = tmp_path / "my_ops"
    tfop("new", root, "--cuda", "--op", "Conv2DScale")
    assert "from 2.15 on" in refused("generate-ci", "github", "--tensorflow=2.8", cwd=root)
    env = {"TENSORFLOW_VERSIONS": "2.16", "TF_CUDA_COMPUTE_CAPABILITIES": "8.0"}
    env |= {"PYTHON": testbed.python("3.11"), "CI_CACHE": tmp_path / "cache"}
    env |= {"KOKORO_ARTIFACTS_DIR": tmp_path}
    with helpers.workspace(root) as space:
        space.tfop("generate-ci", "kokoro")
        log = run("kokoro/run.sh", cwd=root, env=space.env | env).text
    assert "Conv2DScale (CPU, GPU)" in log and "\x1b" not in log
    (wheel,) = tmp_path.glob("wheels/*/*")
    assert wheel.parent.name == "2.16" and "manylinux" in wheel.name
