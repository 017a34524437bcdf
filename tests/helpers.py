"""Runs the real tools, and makes the environments that cannot be installed."""

import contextlib
import functools
import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import venv
import zipfile
from pathlib import Path

import bazel_servers
import provide
import testbed
from tfop import platforms
from tfop.probe import tensorflow
from tfop.settings import Settings
from tfop.toolchain import emulators, foreign_tensorflow

ROOT = provide.ROOT
SAMPLES = ["BUILD", "LICENSE", "samples.toml", "tensorflow_time_two", "tensorflow_zero_out"]
CALL_SAMPLES = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
import tensorflow_zero_out as z, tensorflow_time_two as t
print(z.zero_out([[1, 2], [3, 4]]).numpy().tolist(), t.time_two([1.5, -2]).numpy().tolist())
"""
SAMPLE_RESULTS = "[[1, 0], [0, 0]] [3.0, -4.0]"
# The integration tests' conftest sets these: a folder of this worker, and one of the whole run.
worker_folder = run_folder = None
# The folders whose servers stay until the run ends, each with whether a test is using it.
warm_folders = {}


def run(*command, code=0, cwd=None, env=None, stdin=None):
    """Runs a command and checks its exit code; None stands for any failure."""
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        input=stdin or "",
        capture_output=True,
        text=True,
        errors="replace",
    )
    result.text = result.stdout + result.stderr
    expected = result.returncode != 0 if code is None else result.returncode == code
    assert expected, f"{command} exited {result.returncode}:\n{result.text[-6000:]}"
    return result


def tfop(*arguments, **options):
    result = run(sys.executable, "-m", "tfop", *arguments, **options)
    assert "Traceback" not in result.stderr
    return result


def refused(*arguments, code=None, **options):
    """Returns tfop's one error message, which has a fix."""
    message = tfop(*arguments, code=code, **options).stderr
    assert message.count("error: ") == 1 and "\nfix: " in message, message
    return message


def doctor(python, *paths, code=1, **options):
    answer = tfop("doctor", "--json", "--python", python, *paths, code=code, **options)
    return json.loads(answer.stdout)["reports"][0]


def findings(report):
    listed = report["findings"] + [item for one in report["libraries"] for item in one["findings"]]
    return {item["code"]: item for item in listed}


def write(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)
    return Path(root)


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def snapshot(root):
    """Returns what would show that anything below `root` was touched."""
    paths = [Path(top, name) for top, folders, names in os.walk(root) for name in folders + names]
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_ino) for path in paths}


def copy_samples(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in SAMPLES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    return folder


def copy_checkout(folder):
    """Copies the working tree into a git repository of its own."""
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout
    for name in filter(lambda name: (ROOT / name).is_file(), listing.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", "-A", cwd=folder)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qmt", cwd=folder)
    return folder


@functools.cache
def caching_bazel(version=provide.PINNED_BAZEL):
    """Returns a Bazel whose workspaces share one disk cache for the whole run."""
    folder, real = worker_folder / f"caching-bazel-{version}", testbed.bazel(version)
    write(folder, {"bazelrc": f"build --disk_cache={run_folder}/disk-cache\n"})
    return provide.write_script(
        folder / "bin/bazel",
        f'[ "$1" != --version ] || exec {real} "$1"\nexec {real} --bazelrc={folder}/bazelrc "$@"',
    )


class Workspace:
    """`bazel` is a version, or a program to use as it is."""

    def __init__(self, root, bazel=provide.PINNED_BAZEL, cache=True):
        self.root = root
        if isinstance(bazel, Path):
            self.program, self.version = bazel, provide.bazel_version(bazel)
        else:
            self.program, self.version = (caching_bazel if cache else testbed.bazel)(bazel), bazel
        self.major = int(self.version[0])
        self.env = {"TFOP_BAZEL": self.program}

    def tfop(self, *arguments, **options):
        return tfop(*arguments, cwd=self.root, env=self.env, **options)

    def configure(self, python, *flags):
        return self.tfop("configure", "--python", python, "--bazel-version", self.version, *flags)

    def add_repository(self, name, path):
        """Declares a local repository, in the set-up file that this Bazel reads."""
        line = f'local_repository(name = "{name}", path = "{path}")\n'
        if self.major < 8:
            append(self.root / "WORKSPACE", line)
        else:
            rules = "@bazel_tools//tools/build_defs/repo:local.bzl"
            load = f'local_repository = use_repo_rule("{rules}", "local_repository")\n'
            append(self.root / "MODULE.bazel", load + line)

    def bazel(self, command, *arguments, **options):
        flags = [f"--{'experimental_' if self.major < 8 else ''}repository_disable_download"]
        flags += ["--test_output=errors"] if command == "test" else []
        return run(self.program, command, *flags, *arguments, cwd=self.root, **options)

    def compiled(self, *arguments):
        """Builds, and returns the names of the sources that were compiled."""
        log = self.bazel("build", "--subcommands", *arguments).stderr
        actions = [line for line in log.splitlines() if line.startswith("SUBCOMMAND")]
        sources = [line.split("Compiling ")[1] for line in actions if "Compiling " in line]
        return sorted(Path(source.split("'")[0]).name for source in sources)

    def pack(self, folder, *flags, target="build_pip_pkg"):
        self.packed = run(self.root / "bazel-bin" / target, folder, *flags).stdout
        (wheel,) = Path(folder).glob("*.whl")
        return wheel


@contextlib.contextmanager
def workspace(root, bazel=provide.PINNED_BAZEL, cache=True):
    """A workspace with a server and outputs of its own. Prefer `warm_workspace`, which is cheaper.

    With `cache=False` it runs every action itself, and gets none from another test's build.
    """
    try:
        yield Workspace(root, bazel, cache)
    finally:
        bazel_servers.expunge(root.resolve())


@contextlib.contextmanager
def warm_workspace(files=None, bazel=provide.PINNED_BAZEL):
    """A workspace with only `files`, in a folder whose server an earlier test has started.

    Bazel still has the repositories, the analysis and the digests of that test, but no output of
    its targets. A test of what Bazel fetches, compiles or keeps needs `workspace`.
    """
    folders = (worker_folder / f"warm-{bazel}-{number}/ops" for number in itertools.count())
    root = next(folder for folder in folders if not warm_folders.get(folder))
    root.mkdir(parents=True, exist_ok=True)
    warm_folders[root] = True
    try:
        yield Workspace(write(root, files or {}), bazel)
    finally:
        # The folder itself stays, since it is the server's working directory.
        leftovers = [*root.iterdir(), *(path for path in root.parent.iterdir() if path != root)]
        for base in bazel_servers.find_output_bases(root):
            leftovers += base.glob("execroot/*/bazel-out/_coverage")
            for kind in ("bin", "testlogs"):
                outputs = base.glob(f"execroot/*/bazel-out/*/{kind}/*")
                leftovers += [path for path in outputs if path.name != "external"]
        bazel_servers.remove(*leftovers)
        warm_folders[root] = False


@functools.cache
def facts(version):
    return tensorflow.probe(Settings(python=testbed.tensorflow(version)))


def emulate(target, release):
    """Returns a Python of another platform that runs under an emulator, and has this TensorFlow."""
    platform = platforms.PLATFORMS[target]
    testbed.find_tool(platform.emulator.programs[0])
    return emulators.add_python(foreign_tensorflow.fetch(platform, release)).python


def site_of(python):
    code = "import sysconfig; print(sysconfig.get_path('purelib'))"
    return Path(run(python, "-c", code).stdout.strip())


def empty_environment(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin/python"


def overlay(folder, python):
    """Returns a new environment that also sees the packages of `python`."""
    run(python, "-m", "venv", "--without-pip", folder)
    (site_of(folder / "bin/python") / "base.pth").write_text(f"{site_of(python)}\n")
    pip = 'exec "$(dirname "$0")/python" -m pip "$@"'
    provide.write_script(folder / "bin/pip", pip)
    return folder / "bin/python"


def install(wheel, python, folder):
    """Installs a wheel outside the checkout. pip must find its requirements already met."""
    new = overlay(folder, python)
    command = [new, "-m", "pip", "install", "--no-index", "--no-compile", wheel]
    # `make` installs the samples into the environment underneath, and pip would leave it at that.
    if "Successfully installed" not in run(*command).stdout:
        run(*command, "--no-deps", "--ignore-installed")
    return new


def call(python, source, **options):
    # The garbage collector would take a third of the time of a process that imports TensorFlow.
    start = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n"
    return run(python, "-I", "-c", start + source, **options)


def copy_of_oldest(folder):
    """Returns an environment with the files of TensorFlow 1.15 that a build reads."""
    run(testbed.tensorflow(testbed.OLDEST), "-m", "venv", "--without-pip", folder)
    python = folder / "bin/python"
    source, site = site_of(testbed.tensorflow(testbed.OLDEST)), site_of(python)
    for name in ("tensorflow", "tensorflow-1.15.5.dist-info", "tensorflow_core/include"):
        shutil.copytree(source / name, site / name)
    (site / "tensorflow_core/python/platform").mkdir(parents=True)
    for name in ("libtensorflow_framework.so.1", "python/platform/build_info.py"):
        shutil.copy(source / "tensorflow_core" / name, site / "tensorflow_core" / name)
    pywrap = "tensorflow_core/python/_pywrap_tensorflow_internal.so"
    (site / pywrap).symlink_to(source / pywrap)
    return python


def fake_tensorflow(folder, version="2.16.2", name="tensorflow", library=".so.2", files=None):
    """Returns an environment with a TensorFlow that is wrong in a way that no real one is."""
    python = folder / "bin/python" if folder.exists() else empty_environment(folder)
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    site = write(
        site_of(python),
        {
            f"{info}/METADATA": f"Name: {name}\nVersion: {version}\n",
            f"{info}/RECORD": "tensorflow/__init__.py,,\n",
            "tensorflow/__init__.py": "raise SystemExit('imported')",
            "tensorflow/include/tensorflow/core/framework/op.h": "",
            **(files or {}),
        },
    )
    if library:
        source = (
            "#include <string>\n"
            "namespace tensorflow { struct Tensor { std::string DebugString(int) const; };\n"
            "std::string Tensor::DebugString(int) const { return {}; } }"
        )
        shared_library(site / f"tensorflow/libtensorflow_framework{library}", source)
    return python


def shared_library(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["g++", "-shared", "-fPIC", "-fuse-ld=gold", "-xc++", "-", "-xnone", "-o", path]
    run(*command, f"-Wl,-soname,{path.name}", *flags, stdin=source)
    return path


def build_fake_driver(folder):
    """Returns a folder with a libcuda.so.1 that reports the GPUs in FAKE_GPUS."""
    source = (ROOT / "tests/fixtures/fake_driver.cc").read_text()
    return shared_library(folder / "libcuda.so.1", source).parent


def make_wheel(path, files, requires="tensorflow==1.15.*", name="other", version="1.0"):
    """Writes a wheel as another tool would."""
    path.mkdir(parents=True, exist_ok=True)
    wheel, info = (
        path / f"{name}-{version}-py3-none-linux_x86_64.whl",
        f"{name}-{version}.dist-info",
    )
    files = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        f"Requires-Dist: {requires}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{entry},,\n" for entry in files)
    with zipfile.ZipFile(wheel, "w") as archive:
        for entry, content in files.items():
            archive.writestr(entry, content.read_bytes() if isinstance(content, Path) else content)
    return wheel


def wheel_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}


def wheel_metadata(wheel):
    return next(data for name, data in wheel_files(wheel).items() if "METADATA" in name).decode()


@contextlib.contextmanager
def package_index(folder, *options):
    """A real package index on loopback, which takes uploads from anyone. For other names it
    sends the installer on to PyPI.
    """
    port = provide.find_free_port()
    folder.mkdir()
    command = [sys.executable, "-m", "pypiserver", "run", "-i127.0.0.1", f"-p{port}", "-a.", "-P."]
    with subprocess.Popen([*command, *options, folder]) as server:
        try:
            for _ in range(300):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
