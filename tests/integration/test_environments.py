"""Every TensorFlow that tfop installs works, and one that does not work gets its cause."""

import os
import shlex
import shutil
import sys
from importlib import metadata

import pytest

import helpers
import testbed
from helpers import call, refused, run, tfop, write
from tfop import platforms
from tfop.errors import TfopError
from tfop.toolchain import environments, nightly, user_cache
from tfop.util import events

pytestmark = pytest.mark.releases

SAVE = """import tensorflow as tf
inputs = tf.keras.Input((1,))
tf.keras.Model(inputs, tf.keras.layers.Dense(1)(inputs)).save("model.keras")
"""
# It passes tfop's trial with `helper` 1 and 2, and does not import with 3.
FAKE = """import helper, unittest.mock
assert helper.VERSION < 3, "helper is too new"
keras = unittest.mock.MagicMock()
"""


class Index:
    """A package index in a folder, for the faults and dates that PyPI cannot be made to have."""

    def __init__(self, folder):
        self.folder, self.has_times = folder, True

    def add(self, name, version, day, source="", requires="pip"):
        module = "tensorflow" if name == "tf_nightly" else name
        folder = self.folder / name.replace("_", "-")
        wheel = helpers.make_wheel(folder, {f"{module}.py": source}, requires, name, version)
        time = f'data-upload-time="{day}T00:00:00Z"' if self.has_times else ""
        helpers.append(folder / "index.html", f'<a href="{wheel.name}" {time}>{wheel.name}</a>\n')

    def fill(self):
        self.add("pip", "1", "2019-01-01")
        self.add("tensorflow", "2.99.0", "2020-06-01", FAKE, "helper")
        for version in (1, 2, 3):
            # The sizes differ, or Python would keep bytecode that is from the same second.
            source = f"VERSION = {version}" + "\n" * version
            self.add("helper", version, f"{2019 + version}-01-01", source)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TFOP_CACHE", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)


@pytest.fixture
def index(tmp_path, monkeypatch, cache):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "index").as_uri())
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    return Index(tmp_path / "index")


@pytest.fixture
def said():
    texts = []
    with events.send_to(lambda event: texts.append(event.text)):
        yield texts


def read_versions(site):
    return {found.name.lower(): found.version for found in metadata.distributions(path=[str(site)])}


def test_a_list_may_name_the_nightly():
    listed = environments.parse_versions("nightly,2.23.0.dev20261202 2.9,2.16")
    assert listed == ["2.9", "2.16", "2.23.0.dev20261202", "nightly"]


def test_only_the_dependency_that_a_requirement_needs_later_gets_a_later_date(index, said):
    index.fill()
    index.add("mine", "1", "2025-01-01", requires="helper>=2")
    python = environments.fetch("2.99", sys.executable, ["mine"])
    assert read_versions(helpers.site_of(python))["helper"] == "2"
    assert "does not import" in said[0] and "2020-06-01" in said[0]


@pytest.mark.matrix
def test_a_warm_cache_is_not_tried(index, cache):
    index.fill()
    site = helpers.site_of(python := environments.fetch("2.99", sys.executable))
    run(sys.executable, "-m", "pip", "--python", python, "install", "helper==3")
    assert environments.fetch("2.99") == python and read_versions(site)["helper"] == "3"


@pytest.mark.matrix
def test_an_index_without_upload_times_is_an_error_only_if_tensorflow_fails(index):
    index.has_times = False
    index.fill()
    for _ in range(2):  # The failed environment must not count as complete.
        with pytest.raises(TfopError, match=r"(?s)no upload times.*helper is too new"):
            environments.fetch("2.99", sys.executable)
    call(environments.fetch("2.99", sys.executable, ["helper<3"]), "import tensorflow")


@pytest.mark.matrix
def test_the_nightly_is_looked_up_once_a_day_and_kept_without_an_index(index, cache, said):
    old, new = "2.99.0.dev20300101", "2.99.0.dev20300102"
    with pytest.raises(TfopError, match="no tf-nightly"):
        nightly.resolve("nightly")
    index.add("tf_nightly", old, "2030-01-01")
    assert nightly.resolve("nightly") == old
    index.add("tf_nightly", new, "2030-01-02")
    assert nightly.resolve("nightly") == old
    os.utime(cache / "tensorflow-nightly/complete", (0, 0))
    assert nightly.resolve("nightly") == new and not said
    os.utime(cache / "tensorflow-nightly/complete", (0, 0))
    shutil.rmtree(index.folder)
    assert nightly.resolve("nightly") == new and f"keeps {new}" in said[0]
    assert [entry.path.name for entry in user_cache.clean()] == ["tensorflow-nightly"]


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("release", "python", "requirements"),
    [("2.8", "3.10", ["pytest>=9", "scipy"]), ("2.16", "3.11", []), ("2.22", "3.12", [])],
)
def test_a_real_release_imports_and_saves_a_model(cache, release, python, requirements):
    fetched = environments.fetch(release, testbed.python(python), requirements)
    call(
        fetched,
        SAVE + "".join(f"import {text.split('>')[0]}\n" for text in requirements),
        cwd=cache,
    )
    assert (cache / "model.keras").is_file()


@pytest.mark.matrix
def test_another_platform_gets_the_dependencies_of_its_day(cache, monkeypatch):
    site = environments.fetch_for(platforms.LINUX_AARCH64, "2.16")
    assert read_versions(site)["keras"] == "3.4.1"
    monkeypatch.setenv("PIP_INDEX_URL", (cache / "absent").as_uri())
    assert environments.choose_emulated_python(platforms.LINUX_AARCH64, "2.16.2") == "3.11"


@pytest.mark.matrix
def test_a_dependency_that_is_too_new_is_named_and_the_fix_works(cache, tmp_path):
    python = environments.fetch("2.13", testbed.python("3.11"))
    run(python, "-m", "pip", "install", "-q", "numpy==2.2.6", "typing-extensions>=4.12")
    command = ["new", tmp_path / "ops", "--op", "Scale", "--python", python]
    offline = {"UV_OFFLINE": 1, "UV_CACHE_DIR": tmp_path / "uv"}
    assert "2.13.1 requires numpy<=1.24.3" in tfop(*command, code=1, env=offline).stderr
    message = refused(*command)
    assert "because numpy 2.2.6 is too new" in message and "typing" not in message
    run(*shlex.split(message.split("`")[1]))
    tfop(*command)

    start = helpers.site_of(python) / "tensorflow/__init__.py"
    start.unlink()  # It may be a hard link into uv's cache, which other environments share.
    start.write_text("1 / 0\n")
    message = tfop("new", tmp_path / "other", "--python", python, code=1).stderr
    assert "ZeroDivisionError" in message and "too new" not in message


@pytest.fixture
def project(tmp_path, newest):
    tfop("new", tmp_path / "ops", "--op", "Scale", "--python", newest)
    with helpers.workspace(tmp_path / "ops") as space:
        yield space


def make_stable(project):
    build = project.root / "ops/scale_op/BUILD"
    helpers.replace(build, "    srcs = [\n", "    stable_abi = True,\n    srcs = [\n")


@pytest.mark.matrix
def test_tfop_test_mends_what_pip_adds(project):
    write(project.root, {"save_test.py": f"def test_it():\n    exec({SAVE!r})\n"})
    project.tfop("wheel", "--tensorflow", "2.16")
    (wheel,) = project.root.glob("dist/*.whl")
    log = project.tfop("test", wheel, "--with", "keras>=3.16,<3.17", code=1).text
    assert "cannot save a Keras model with the dependencies of" in log
    assert "save_test.py: 1 passed" in project.tfop("test", wheel, "--with", "keras>=3.8").text


@pytest.mark.matrix
@pytest.mark.nightly
def test_a_release_and_the_nightly_share_a_wheel_only_with_an_honest_pin(project):
    both = ["wheel", "--tensorflow", f"{testbed.NEWEST},nightly"]
    message = project.tfop(*both, code=2).text
    assert "tensorflow_extra" in message and "Building for" not in message
    make_stable(project)
    assert project.tfop(*both).text.count("Loading the wheel into") == 2
    (wheel,) = project.root.glob("dist/*.whl")
    assert "Requires-Dist: tensorflow<3,>=2.9" in helpers.wheel_metadata(wheel)


@pytest.mark.matrix
@pytest.mark.nightly
def test_a_stable_wheel_is_tested_on_the_very_nightly_that_built_it(project):
    """The wheel requires `tensorflow`, which pip must not install over the nightly."""
    make_stable(project)
    project.tfop("wheel", "--tensorflow", "nightly")
    build = nightly.resolve("nightly")
    check = f"assert tensorflow.__version__.endswith({build[-11:]!r})"
    write(project.root, {"version_test.py": f"import tensorflow\ndef test_it():\n    {check}\n"})
    (wheel,) = project.root.glob("dist/*.whl")
    assert f"on TensorFlow {build}: 4 passed" in project.tfop("test", wheel).text
