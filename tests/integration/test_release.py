"""What leaves the machine: the metadata, the sdist, and a release through an index."""

import re
import shutil
import sys
import tarfile

import pytest

import guides
import helpers
import testbed
from helpers import call, replace, run, tfop, write
from tfop.probe import cores

pytestmark = pytest.mark.shipping

GIT = [
    "git",
    "-c",
    "user.name=t",
    "-c",
    "user.email=t@example.com",
    "-c",
    "protocol.file.allow=always",
]
NO_BAZEL = {"TFOP_BAZEL": "absent"}  # A project with only tracked files needs none.
PUBLISH = dict(guides.read_blocks("docs/guides/publish.md"))["sh"]
CALL = "import my_ops, tensorflow as tf; print(my_ops.scale([1.0]).numpy(), tf.__version__[:4])"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, newest):
    root = tmp_path_factory.mktemp("fresh") / "my_ops"
    tfop("new", root, "--op", "Scale", "--python", newest)
    return root


@pytest.fixture
def project(tmp_path, fresh):
    with helpers.workspace(shutil.copytree(fresh, tmp_path / "my_ops")) as space:
        yield space.root


def hook(root, name, *arguments, **options):
    code = f"import sys, tfop.backend as b; print(b.{name}(*sys.argv[1:]))"
    return run(sys.executable, "-c", code, *arguments, cwd=root, **options)


def read_sdist(path):
    """Returns the content of each file, and the target of each link."""
    with tarfile.open(path) as packed:
        return {
            entry.name.partition("/")[2]: entry.linkname.encode()
            or packed.extractfile(entry).read()
            for entry in packed
        }


def sdist(root, folder, **options):
    made = hook(root, "build_sdist", folder, **options)
    return read_sdist(folder / made.stdout.strip()), made.stderr


@pytest.mark.matrix
def test_pip_gets_the_requirements_that_tfop_wheel_gives(project, tmp_path):
    replace(project / "pyproject.toml", "dependencies = []", 'dependencies = ["numpy>=1"]')
    build = project / "my_ops/scale_op/BUILD"
    replace(build, "    srcs = [\n", "    stable_abi = True,\n    srcs = [\n")
    replace(project / "pyproject.toml", "# hermetic", "hermetic")
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    run(*pip, "-w", tmp_path / "pip", project)
    tfop("wheel", "--no-verify", "-o", tmp_path / "tfop", cwd=project)
    texts = [helpers.wheel_metadata(wheel) for wheel in tmp_path.glob("*/*.whl")]
    requirements = [re.findall("Requires-Dist: (.*)", text) for text in texts]
    assert requirements == [["numpy>=1", "tensorflow<3,>=2.9"]] * 2


def test_static_dependencies_get_the_lines_to_change(project, tmp_path):
    pyproject = project / "pyproject.toml"
    replace(pyproject, "dynamic = ", 'dependencies = ["numpy", "tensorflow"]\ndynamic = ')
    assert "Move them to [tool.tfop]" in hook(project, "build_sdist", tmp_path, code=1).stderr
    replace(pyproject, 'dynamic = ["dependencies"]', "")
    assert "they are not dynamic" in hook(project, "build_sdist", tmp_path, code=1).stderr
    replace(pyproject, "dependencies = []", "")
    run("sh", "-c", "git init -q && git add -A", cwd=project)
    warning = sdist(project, tmp_path, env=NO_BAZEL)[1]
    assert 'dynamic = ["dependencies"]\n  [tool.tfop]\n  dependencies = ["numpy"]' in warning


def test_an_sdist_has_submodules_and_tfop_and_no_path_of_this_machine(project, tmp_path):
    for name in ("inner", "outer"):
        folder = write(tmp_path / name, {f"{name}.h": "", "junk": "", ".gitignore": "junk"})
        run("git", "init", "-q", cwd=folder)
        if name == "outer":
            run(*GIT, "submodule", "add", "../inner", "inner", cwd=folder)
        run("git", "add", ".", cwd=folder)
        run(*GIT, "commit", "-qm.", cwd=folder)
    run("git", "init", "-q", cwd=project)
    run(*GIT, "submodule", "add", "../outer", "third party/outer", cwd=project)
    assert "git submodule update" in hook(project, "build_sdist", tmp_path, code=1).stderr
    run(*GIT, "submodule", "update", "--init", "--recursive", cwd=project)
    tfop("generate-ci", "github", cwd=project)
    url = helpers.ROOT.as_uri()
    assert [
        path.name
        for path in project.rglob("*.*")
        if path.is_file() and url.encode() in path.read_bytes()
    ] == ["pyproject.toml"]
    helpers.append(project / "pyproject.toml", f'python = "{sys.executable}"\n')
    run("git", "add", ".", cwd=project)

    files, warnings = sdist(project, tmp_path, env=NO_BAZEL)
    assert {"third party/outer/inner/inner.h", "_tfop/tfop/data/WORKSPACE.tmpl"} <= set(files)
    assert not [name for name in files if name.endswith(("junk", ".git"))]
    places = [bytes(helpers.ROOT), bytes(tmp_path)]
    assert [name for name, data in files.items() if any(place in data for place in places)] == []
    assert b'backend-path = ["_tfop"]' in files["pyproject.toml"] and "`python`" in warnings


def test_an_sdist_holds_what_git_tracks_and_the_version_file(project, tmp_path, oldest):
    pyproject = project / "pyproject.toml"
    replace(pyproject, 'version = "0.1.0"\n', "")
    replace(pyproject, "dynamic = [", 'dynamic = ["version", ')
    helpers.append(pyproject, 'version-file = "my_ops/version.py"\n')
    helpers.append(project / ".gitignore", "version.py\n")
    write(project, {"artifacts/table.csv": "", "docs/a.md": ""})
    (project / "manual").symlink_to("docs")
    (project / "key").symlink_to(write(tmp_path, {"key": "SECRET"}) / "key")
    run("sh", "-c", "git init -q && git add -f .", cwd=project)
    tracked = set(run("git", "ls-files", cwd=project).stdout.split())
    write(project, {".env": "SECRET", "env/pyvenv.cfg": "", "env/lib/a.py": "", "notes.txt": ""})
    write(project, {"my_ops/version.py": '__version__ = "1.4.0"'})
    tfop("configure", "--python", oldest, "--hermetic", cwd=project)
    (project / "bazel-bin").symlink_to(tmp_path / "outputs")

    log = run(sys.executable, "-m", "build", "-nxs", "-o", tmp_path, cwd=project).text
    files = read_sdist(tmp_path / "my_ops-1.4.0.tar.gz")
    expected = tracked - {"WORKSPACE", "MODULE.bazel", "key"} | {"PKG-INFO", "my_ops/version.py"}
    assert {name for name in files if not name.startswith("_tfop/")} == expected
    assert b"\nVersion: 1.4.0\n" in files["PKG-INFO"]
    assert files["manual"] == b"docs" and "leaves out key" in log
    assert (project / "bazel-bin").is_symlink()
    # With a second core, Bazel analyses the sdist while it analyses the project.
    assert ("what the sdist builds" in log) == (cores.count_cores() == 1)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A new project, released by its own script. Its tfop and its sources are then gone."""
    folder = tmp_path_factory.mktemp("release")
    source, root = helpers.copy_checkout(folder / "tfop"), folder / "tfop_release_test"
    flags = [
        "--tfop-requirement",
        f"git+file://localhost{source}",
        "--python",
        testbed.tensorflow("2.16"),
    ]
    tfop("new", root, "--op", "Scale", *flags)
    replace(root / "pyproject.toml", "# hermetic = true", "hermetic = true")
    replace(root / "pyproject.toml", "dependencies = []", 'dependencies = ["toolz"]')
    replace(root / "pyproject.toml", "test = []", 'test = ["iniconfig", "tabulate"]')
    replace(root / "tfop_release_test/__init__.py", "from .", "import toolz\nfrom .")
    replace(
        root / "tfop_release_test/scale_op/op_test.py", "import ten", "import tabulate\nimport ten"
    )
    write(root, {"LICENSE": "Ours.", "NOTICE": "Theirs."})
    with helpers.package_index(folder / "index") as url:
        with helpers.workspace(root) as space:
            space.tfop("generate-ci", "github", "--tensorflow", "2.13,2.16")
            env = space.env | {"CI_CACHE": folder / "cache", "PYTHON": sys.executable}
            env |= {"INDEX": url, "TWINE_USERNAME": "-", "TWINE_PASSWORD": "-"}
            script = {"cwd": root, "env": env | {"RELEASE_TAG": "v0.2"}, "code": 1}
            assert "The tag is v0.2" in run("bash", "-euc", PUBLISH, **script).stderr
            # The cache is kept, and the next run must still get this change of tfop.
            replace(source / "tools/tfop/commands/check_upload.py", "suit PyPI", "suit the index")
            run(*GIT, "commit", "-qam.", cwd=source)
            env |= {"RELEASE_TAG": "v0.1.0", "FOR_PYPI": 1}
            log = run("bash", "-euc", PUBLISH, cwd=root, env=env).text
            assert log.count("suit the index") == 2
            assert log.count("1 test passes") == 2
            assert "(cached)" not in log and not (folder / "cache/bazel").exists()
            assert "sources changed" not in log and not (root / ".tfop").exists()
            assert "would be published too" in run("ci/release.sh", **script).stderr
        for gone in (source, root, folder / "cache"):
            shutil.rmtree(gone)
        sdist_name, wheel = sorted((path.name for path in (folder / "index").iterdir()), key=len)
        assert sdist_name.endswith(".tar.gz") and "manylinux_2_24" in wheel
        packed = helpers.wheel_files(folder / "index" / wheel)
        assert [packed[name] for name in sorted(packed) if "/licenses/" in name] == [
            b"Ours.",
            b"Theirs.",
        ]
        yield url


@pytest.mark.matrix
@pytest.mark.parametrize(("installer", "kind"), [("uv", "--only-binary"), ("pip", "--no-binary")])
def test_a_stranger_installs_the_release(published, tmp_path, installer, kind):
    """Nothing else names TensorFlow, so without the pin the installer would take none."""
    python = helpers.empty_environment(tmp_path / "env")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", python]
    flags = ["-q", "--index-url", f"{published}/simple/", kind, "tfop-release-test"]
    run(*(pip if installer == "pip" else uv), *flags, "tfop-release-test==0.1.0", cwd=tmp_path)
    assert call(python, CALL.replace("my_ops", "tfop_release_test")).stdout == "[2.] 2.16\n"
    (wheel,) = helpers.site_of(python).glob("tfop_release_test-*/METADATA")
    assert ("tensorflow==2.16.*" in wheel.read_text()) == (kind == "--no-binary")
    shutil.rmtree(tmp_path / "env")


@pytest.mark.matrix
def test_a_python_for_the_oldest_tensorflow_is_fetched(project, tmp_path):
    env = {
        "TFOP_CACHE": tmp_path / "cache",
        "PATH": "/usr/bin:/bin",
        "UV_PYTHON_INSTALL_DIR": tmp_path,
    }
    nowhere = {"TFOP_CONDA_FORGE": "http://127.0.0.1:9", "UV_PYTHON_DOWNLOADS": "never"}
    arguments = ["configure", "--tensorflow", "1.15"]
    assert "needs Python 3.7" in tfop(*arguments, cwd=project, env=env | nowhere, code=1).stderr
    assert "tensorflow 1.15.5" in tfop(*arguments, cwd=project, env=env).stdout
