"""`tfop test`: runs a project's tests against its wheel, as installed in a clean environment."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfop import pins, platforms
from tfop.binary.contents import scan
from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.probe import repository
from tfop.probe.package_index import Index, anchor_path
from tfop.toolchain import emulators, environments, mending, nightly
from tfop.util import events, marks, process
from tfop.util.files import walk_project
from tfop.wheel import archive, metadata, project_requirements
from tfop.workspace import render, write

_TESTS = ["*_test.py", "test_*.py"]
_TEST_FOLDERS = {"test", "testdata", "tests"}
_OUTPUT_FOLDERS = {"__pycache__", "artifacts", "dist", "node_modules", "wheelhouse"}
_INSTALL_SECONDS = 86400


class Outcome(NamedTuple):
    release: str
    test: str  # Its path in the project.
    passed: bool


class _Wheel(NamedTuple):
    name: str
    files: set[Path]
    releases: list[str]  # Those that it was built for.
    tensorflows: list[str]  # The distributions of TensorFlow that it requires.
    extras: list[str]
    platform: platforms.Platform | None  # If it is for another than this machine.


class _Installed(NamedTuple):
    python: Path
    site: Path


def _read_wheel(path: Path) -> _Wheel:
    if not path.is_file():
        raise InputError(
            f"{path} is not a file.", "Name a wheel, such as one that `tfop wheel` wrote."
        )
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / "wheel"
        archive.unpack(path, root)
        contents = scan(root)
        info = archive.find_dist_info(root)
        headers = metadata.read_headers(info / "METADATA")
        versions = [environments.name_release(variant.tensorflow) for variant in contents.variants]
        required = (Requirement(text).name for text in headers.get_all("Requires-Dist", []))
        return _Wheel(
            headers["Name"],
            {file.relative_to(root) for file in contents.files},
            environments.parse_versions(",".join(versions)) if versions else [],
            [canonicalize_name(name) for name in required if pins.is_tensorflow(name)],
            list(map(canonicalize_name, headers.get_all("Provides-Extra", []))),
            platforms.find_foreign([tag.platform for tag in metadata.read_tags(info)]),
        )


def _list_project_files(root: Path) -> Iterator[Path]:
    """Yields the paths in a project, but not those of environments, outputs or other projects."""

    def is_output(folder: Path) -> bool:
        # On Windows, Bazel's links look like folders.
        is_bazels = folder.name.startswith("bazel-") and folder.parent == root
        return is_bazels or folder.name in _OUTPUT_FOLDERS

    for path in walk_project(root, is_output):
        if path.is_file() and not marks.is_develop_link(path):
            yield path.relative_to(root)


def _is_test(path: Path) -> bool:
    return any(map(path.match, _TESTS))


def _place_test_files(root: Path, packed: set[Path]) -> dict[Path, Path]:
    """Returns the tests and their files, each with its place beside the wheel's own files.

    No other file is copied, since it might hide that the wheel lacks it.
    """
    files = list(_list_project_files(root))
    # The packages may lie in a folder such as src/, which the wheel leaves out.
    modules = [path.parts for path in packed if path.suffix == ".py" and len(path.parts) > 1]
    prefixes = {
        Path(*file.parts[: -len(module)])
        for module in sorted(modules, key=len)[:1]
        for file in files
        if file.parts[-len(module) :] == module
    }
    prefix = min(prefixes, key=lambda path: len(path.parts), default=Path())
    return {
        file: file.relative_to(prefix) if file.is_relative_to(prefix) else file
        for file in files
        if _is_test(file) or file.name == "conftest.py" or _TEST_FOLDERS & set(file.parts[:-1])
    }


def _require_installed(result: process.Result, installer: str, release: str) -> None:
    if result.code:
        raise TfopError(
            f"{installer} cannot install the wheel beside TensorFlow {release}:"
            + result.format_tail(12),
            "Name the releases that the wheel was built for, or build it for this one with "
            f"`tfop wheel --tensorflow`. Otherwise correct what {installer} reports.",
        )


def _list_distributions(site: Path) -> set[str]:
    return {canonicalize_name(found.metadata["Name"]) for found in distributions(path=[str(site)])}


def _install(folder: Path, release: str, requirements: Sequence[str]) -> _Installed:
    """Makes an environment on top of one that has only TensorFlow."""
    base, python = environments.fetch(release), environments.locate_interpreter(folder)
    fix = "Run `tfop cache clean`, and try again."

    def locate_packages(python: str | Path) -> Path:
        question = "import sysconfig; print(sysconfig.get_path('purelib'))"
        command = [str(python), "-I", "-X", "utf8", "-c", question]
        return Path(process.run(command, fix=fix).output.strip())

    process.run([base, "-I", "-m", "venv", "--without-pip", str(folder)], fix=fix)
    site, base_site = locate_packages(python), locate_packages(base)
    (site / "tensorflow.pth").write_text(f"import sys; sys.path.append({str(base_site)!a})\n")
    tensorflow = environments.format_requirement(release)

    def install(versions: list[str]) -> None:
        wanted = [*requirements, tensorflow, *versions]
        command = [str(python), "-I", "-m", "pip", "install", "--quiet", *wanted]
        _require_installed(process.run(command, fix=fix, timeout=_INSTALL_SECONDS), "pip", release)

    install([])
    # The base is known to work. That holds no longer if pip put a newer version over a part of it.
    if _list_distributions(site) & _list_distributions(base_site):
        mending.mend(Index(str(python)), tensorflow, requirements, install)
    return _Installed(python, site)


def _install_for_emulator(
    platform: platforms.Platform, folder: Path, release: str, requirements: Sequence[str]
) -> _Installed:
    installed = _Installed(folder / "bin/python", folder / "site-packages")
    folder.mkdir()
    version = environments.choose_emulated_python(platform, release)
    if not emulators.write_launcher(platform, version, installed.site, installed.python):
        raise InputError(
            f"The wheel is for {platform.name}, and {emulators.explain_absence(platform)}.",
            "Run `tfop test` on a machine of that platform.",
        )
    result = environments.install_tensorflow_for(platform, release, installed.site, requirements)
    _require_installed(result, "uv", release)
    return installed


def _run_test(python: Path, runner: Path, site: Path, test: Path) -> bool:
    """Runs one file as an op_py_test does. Its output is reported if it fails."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        unfinished = Path(scratch, "unfinished")  # The runner leaves it if a test ends the process.
        variables |= {"TEST_TMPDIR": scratch, "TEST_PREMATURE_EXIT_FILE": str(unfinished)}
        code = subprocess.call(
            [python, "-B", runner, "[]", test],
            cwd=site,
            env={"TF_FORCE_GPU_ALLOW_GROWTH": "true", **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        if passed := not code and not unfinished.exists():
            return passed
        log.seek(0)
        events.report("log", log.read().decode(errors="replace").rstrip())
        return passed


@translate_os_errors()
def run_tests(
    wheel: Path, workspace: str | None, tensorflows: str | None, requirements: Sequence[str]
) -> list[Outcome]:
    """Runs every test file of the project on each release. By default those are the wheel's."""
    root, read = repository.find_root(workspace), _read_wheel(wheel)
    versions = environments.parse_versions(tensorflows) if tensorflows else read.releases
    if not versions:
        cause = f"{wheel.name} does not say which TensorFlow it was built for."
        raise InputError(cause, "Name the releases with --tensorflow.")
    places = _place_test_files(root, read.files)
    tests = list(filter(_is_test, places))
    if not tests:
        raise InputError(
            f"{root} has no file named NAME_test.py or test_NAME.py.",
            "Write a test, or name the project's folder with --workspace.",
        )
    extras = ",".join(sorted(project_requirements.TEST_NAMES.intersection(read.extras)))
    own = f"{read.name}{f'[{extras}]' if extras else ''} @ {wheel.absolute().as_uri()}"
    wanted = [own, "pytest", *map(anchor_path, requirements)]
    wanted += project_requirements.list_test_groups(root)
    replaced = sorted({"tensorflow", *read.tensorflows} - {nightly.DISTRIBUTION})
    outcomes = []
    for release in map(nightly.resolve, versions):
        events.report("step", f"Installing the wheel beside TensorFlow {release}")
        with tempfile.TemporaryDirectory() as name, nightly.stand_in(release, replaced) as empty:
            scratch, listed = Path(name).resolve(), [*wanted, *empty]
            if read.platform:
                python, site = _install_for_emulator(
                    read.platform, scratch / "env", release, listed
                )
            else:
                python, site = _install(scratch / "env", release, listed)
            write.create_files(scratch / "runner", render.render_test_runner())
            for file, place in places.items():
                (site / place).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(root / file, site / place)
            runner = scratch / "runner/run_tests.py"
            for test in tests:
                passed = _run_test(python, runner, site, places[test])
                events.report("detail", f"  {test}: {'passed' if passed else 'FAILED'}")
                outcomes.append(Outcome(release, str(test), passed))
    return outcomes
