"""Generated projects: the tutorial, the build backend, several TensorFlows and CI files."""

import os
import re
import shutil
import sys
import tarfile

import pytest

import helpers
import testbed
from helpers import call, refused, run, snapshot, tfop, write

CALL = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import my_ops
print(my_ops.scale([1.0]).numpy())
"""
TUTORIAL = (helpers.ROOT / "docs/tutorial.md").read_text()
STEPS = re.findall(r"```sh\n(.*?)```", TUTORIAL, re.S)


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory, newest, caching_bazel):
    """What the tutorial leaves, starting from an empty folder. Tests only read it."""
    folder = tmp_path_factory.mktemp("tutorial")
    source = helpers.copy_checkout(tmp_path_factory.mktemp("tfop"))
    python = helpers.overlay(tmp_path_factory.mktemp("env"), newest)
    script = "".join(STEPS[:-2])  # The matrix takes the rest.
    with helpers.workspace(folder, caching_bazel) as space:
        space.env["PATH"] = f"{python.parent}:{caching_bazel.parent}:{os.environ['PATH']}"
        space.env["TFOP_SOURCE"] = source
        space.root, space.python, space.source = folder / "my_ops", python, source
        space.printed = run("bash", "-euc", script, cwd=folder, env=space.env).stdout
    return space


@pytest.fixture
def project(tutorial, tmp_path_factory, caching_bazel):
    """A configured copy of the tutorial's project, with the one op that every release builds."""
    root = tmp_path_factory.mktemp("project") / "my_ops"
    ignored = shutil.ignore_patterns("bazel-*", ".tfop", "_tfop_*", "*.so", "gate_op")
    shutil.copytree(tutorial.root, root, ignore=ignored)
    write(root, {"my_ops/__init__.py": "from .scale_op import scale as scale\n"})
    helpers.replace(root / "pyproject.toml", '"tensorflow>=2.16"', "")
    with helpers.workspace(root, caching_bazel) as space:
        space.env, space.python = tutorial.env, tutorial.python
        run(space.python, "configure.py", "--hermetic", cwd=root, env=space.env)
        yield space


def test_the_tutorial(tutorial):
    assert "[2. 4.]\n" in tutorial.printed
    report = re.search(r"(?s)```text\n(.*?)```", TUTORIAL)[1]
    assert " ".join(report.split()) in " ".join(re.sub("(?m)^E ", "", tutorial.printed).split())
    assert "2 tests pass" in tutorial.printed
    assert tutorial.printed.splitlines()[-1] == "[2. 4.] [0.]"
    pyproject = (tutorial.root / "pyproject.toml").read_text()
    assert re.search(rf'"tfop @ git\+file://localhost{tutorial.source}@[0-9a-f]{{40}}"', pyproject)
    assert not list(tutorial.root.glob("my_ops/**/*.bzl"))


@pytest.mark.matrix
def test_a_new_subpackage_is_packed_and_new_tests_run(project, tmp_path):
    failing = "def test_it():\n    assert False\n"
    tests = ["my_ops/layers/dense_test", "my_ops/scale_op/test_more", "tests/test_whole"]
    modules = ["my_ops/layers/__init__.py", "my_ops/layers/dense.py", "my_ops/scale_op/a/b.py"]
    write(project.root, {f"{test}.py": failing for test in tests} | dict.fromkeys(modules, ""))
    log = project.bazel("test", "--test_filter=test_it", "//...", code=3).stdout
    assert log.count("assert False\n") >= 3
    failed = re.findall(r"^//(\S+) +FAILED", log, re.M)
    assert {*tests} <= {label.replace(":", "/").lstrip("/") for label in failed}
    packed = helpers.wheel_files(project.pack(tmp_path, "--no-verify", "--no-repair"))
    assert {*modules} <= {*packed} and not [name for name in packed if "test" in name]


@pytest.mark.parametrize("provider", ["github", "kokoro"])
def test_ci_files_pass_their_linters(project, provider):
    project.tfop(
        "generate-ci",
        provider,
        "--all-platforms",
        "--tfop-requirement",
        url := "git+https://example.com/a'$b",
    )
    printed = run(sys.executable, "ci/tfop_requirement.py", cwd=project.root).stdout
    assert printed.replace(" @", "@") == f"tfop[hermetic,uv]@ {url}\n"
    scripts = [*project.root.glob("ci/*.sh"), *project.root.glob("kokoro/*.sh")]
    run(testbed.find_tool("shellcheck"), *scripts, cwd=project.root)
    if provider == "github":
        run(testbed.linter("actionlint"), project.root / ".github/workflows/wheels.yml")
    assert "never overwrites" in refused("generate-ci", provider, cwd=project.root)


@pytest.mark.matrix
def test_the_tutorial_ends_at_a_published_wheel(project, tmp_path):
    with helpers.package_index(tmp_path / "index") as url:
        env = {
            "INDEX": url,
            "TWINE_USERNAME": "-",
            "TWINE_PASSWORD": "-",
            "CI_CACHE": tmp_path / "cache",
        }
        run("bash", "-euc", "".join(STEPS[-2:]), cwd=project.root, env=project.env | env)
        python = helpers.overlay(tmp_path / "env", testbed.tensorflow("2.20"))
        run(python, "-m", "pip", "install", "-q", "--index-url", f"{url}/simple/", "my-ops")
    assert call(python, CALL).stdout.strip() == "[2.]"


@pytest.mark.matrix
@pytest.mark.parametrize(("release", "made"), [(0, ["2.22"]), (1, ["release", "release"])])
def test_kokoro_s_script_runs_locally(project, tmp_path, release, made):
    project.tfop("generate-ci", "kokoro")
    env = {"CI_VENV": project.python.parent.parent, "CI_CACHE": tmp_path / "cache"}
    env |= {"KOKORO_ARTIFACTS_DIR": tmp_path, "TENSORFLOW_VERSIONS": testbed.NEWEST}
    log = run("kokoro/run.sh", cwd=project.root, env=project.env | env | {"RELEASE": release}).text
    assert "\x1b" not in log and len(list(tmp_path.glob("wheels/*/*manylinux*.whl"))) == 1
    assert [path.parent.name for path in tmp_path.glob("wheels/*/*")] == made


def test_this_repositorys_workflow_runs_the_tests():
    (workflow,) = helpers.ROOT.glob(".github/workflows/*.yml")
    run(testbed.linter("actionlint"), workflow)
    assert "- run: make test\n" in workflow.read_text()


def test_one_wheel_for_two_tensorflows(project, oldest, newest, tmp_path):
    before = (project.root / ".tfop/bazelrc").read_text()
    project.tfop("wheel", "-o", tmp_path / "out", "--python", newest, "--python", oldest)
    assert (project.root / ".tfop/bazelrc").read_text() == before
    (wheel,) = tmp_path.glob("out/*.whl")
    for index, python in enumerate([oldest, newest]):
        installed = helpers.install(wheel, python, tmp_path / str(index))
        assert call(installed, CALL).stdout.strip() == "[2.]"
        assert len(helpers.doctor(python, wheel, code=0)["libraries"]) == 1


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


def test_the_sdist_holds_the_sources_alone(project, tmp_path):
    run(project.python, "-m", "build", "-nxs", "-o", tmp_path, cwd=project.root)
    with tarfile.open(tmp_path / "my_ops-0.1.0.tar.gz") as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert {"PKG-INFO", ".bazelrc", "my_ops/scale_op/kernel.cc"} <= names
    assert not [name for name in names if re.match(r"\.tfop|bazel-|WORKSPACE|dist/", name)]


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
def test_add_op_takes_no_name_that_is_in_use(tmp_path, oldest, name, files, message):
    tfop("new", tmp_path / "ops", "--op", "Scale", "--python", oldest)
    root = write(tmp_path / "ops", {name: text or "" for name, text in files.items()})
    if None in files.values():
        (root / "ops/__init__.py").unlink()
    before = snapshot(root)
    assert message in refused("add-op", name, "--python", oldest, cwd=root)
    assert snapshot(root) == before


@pytest.mark.matrix
def test_one_wheel_runs_on_three_releases_and_is_refused_on_a_fourth(tmp_path):
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples")) as space:
        space.tfop("wheel", "--tensorflow", "2.16,2.20,2.22")
    (wheel,) = tmp_path.glob("samples/dist/*.whl")
    for version in ("2.16", "2.20", "2.22"):
        python = helpers.install(wheel, testbed.tensorflow(version), tmp_path / version)
        assert call(python, helpers.CALL_SAMPLES).stdout.strip() == helpers.SAMPLE_RESULTS
    python = helpers.overlay(tmp_path / "2.19", testbed.tensorflow("2.19"))
    pip = [python, "-m", "pip", "install", "--no-index", wheel]
    assert re.search("conflict|No matching", run(*pip, "tensorflow==2.19.*", code=1).text)
    run(*pip, "--no-deps")
    message = call(python, "import tensorflow_zero_out", code=1).stderr
    assert re.search(
        r"ImportError: .* 2\.16\.\d, 2\.20\.\d, 2\.22\.\d, but TensorFlow 2\.19", message
    )


@pytest.mark.matrix
@pytest.mark.parametrize(
    "frontend",
    [
        ["build", "--installer=uv"],
        ["uv", "build", "-Chermetic=true"],
        ["pip", "wheel", "--no-deps", "-wdist", "."],
    ],
)
def test_an_isolated_build_uses_the_pinned_tensorflow(tmp_path, frontend):
    tfop("new", tmp_path / "my_ops", "--op", "Scale", "--python", testbed.tensorflow("2.16"))
    with helpers.workspace(tmp_path / "my_ops") as space:
        run(sys.executable, "-m", *frontend, cwd=space.root, env=space.env)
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
def test_a_cuda_project_through_the_ci_script_from_nothing(tmp_path):
    tfop("new", tmp_path / "my_ops", "--cuda", "--op", "Conv2DScale")
    assert "from 2.15 on" in refused(
        "generate-ci", "github", "--tensorflow=2.8", cwd=tmp_path / "my_ops"
    )
    with helpers.workspace(tmp_path / "my_ops") as space:
        space.tfop("generate-ci", "github")
        env = {
            "TENSORFLOW": "2.16",
            "PYTHON": testbed.python("3.11"),
            "CI_CACHE": tmp_path / "cache",
        }
        env |= {"TF_CUDA_COMPUTE_CAPABILITIES": "8.0"}
        log = run("ci/build.sh", cwd=space.root, env=space.env | env).stdout
    assert "Conv2DScale (CPU, GPU)" in log
