"""Chooses a project's tests, and copies them to where only the installed wheel can be imported."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop import settings
from tfop.errors import InputError
from tfop.in_target import step_aside
from tfop.in_target.runner import discovery
from tfop.util.files import walk_project

# pytest takes its settings from one of these, in a test's folder or above it.
_SETTINGS = ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml"]
_SETTINGS += ["tox.ini", "setup.cfg"]
_STEP_ASIDE = "_tfop_step_aside"
_STAND_IN = f"import {_STEP_ASIDE}\n\n{_STEP_ASIDE}.load_installed(__name__)\n"


class Choice(NamedTuple):
    file: Path  # From the project's folder on.
    node: str = ""  # One of its tests or classes, as in `::OpTest::test_values`.


class Suite(NamedTuple):
    root: Path
    files: list[Path]  # All of the project's.
    chosen: list[Choice]


def _choose(root: Path, tests: list[Path], word: str) -> list[Choice]:
    """Returns the tests that a path names. It starts at the current folder, or else at `root`."""
    name, colons, node = word.partition("::")
    existing = next(filter(os.path.exists, [Path(name), root / name]), None)
    fix = "Name a wheel, or a test file or folder of the project. Put pytest's options after `--`."
    if not existing:
        raise InputError(f"{name} does not exist.", fix)
    # A file that is a link counts where it lies.
    path = existing.resolve() if existing.is_dir() else existing.parent.resolve() / existing.name
    if not path.is_relative_to(root):
        raise InputError(f"{name} is not in the project {root}.", fix)
    inside = path.relative_to(root)
    if path.is_file() and path.suffix == ".py":
        return [Choice(inside, colons + node)]
    below = [Choice(test) for test in tests if test.is_relative_to(inside)]
    if colons or not below:
        raise InputError(f"{word} names no test file.", fix)
    return below


def _choose_listed(root: Path, tests: list[Path]) -> list[Choice]:
    """Returns the tests that `test-paths` names. Its paths start at `root`, wherever tfop runs."""
    listed = settings.read_test_paths(root / "pyproject.toml")
    try:
        return [choice for word in listed for choice in _choose(root, tests, str(root / word))]
    except InputError as error:
        fix = "Correct `test-paths` in [tool.tfop] of pyproject.toml."
        raise InputError(error.cause, fix) from None


def find(root: Path, paths: Sequence[str]) -> Suite:
    """Returns the tests at `paths`. Without any, those of `test-paths`, or else all."""
    walk = walk_project(root, lambda folder: discovery.is_unsearched(folder.name))
    files = [path.relative_to(root) for path in walk if path.is_file()]
    tests = list(filter(discovery.is_test, files))
    chosen = [choice for word in paths for choice in _choose(root, tests, word)]
    chosen = chosen or _choose_listed(root, tests)
    if not (chosen or tests):
        raise InputError(
            f"{root} has no file named NAME_test.py or test_NAME.py.",
            "Write a test, or name the project's folder with --workspace.",
        )
    return Suite(root, files, list(dict.fromkeys(chosen or map(Choice, tests))))


def name_module(place: Path) -> str:
    return ".".join(place.with_suffix("").parts)


def _find_prefix(files: list[Path], packed: Collection[Path]) -> Path:
    """Returns the folder, such as src/, that the packages lie in and that the wheel leaves out."""
    modules = sorted(path.parts for path in packed if path.suffix == ".py" and path.parent.name)
    tails = {
        file.parts[start:]: file.parts[:start]
        for file in sorted(files, key=lambda file: -len(file.parts))  # The shortest prefix wins.
        for start in range(len(file.parts))
    }
    return Path(*next((tails[module] for module in modules if module in tails), ()))


def _mirror_wheel(packed: Collection[Path], site: Path, folder: Path) -> None:
    """Makes the wheel's packages appear in `folder`, but with none of their modules.

    A test may open the wheel's data by a path from its own file, as it does under Bazel.
    """
    inside = [
        path
        for path in packed
        if path.parent.name and not path.parts[0].endswith((".data", ".dist-info"))
    ]
    for path in inside:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix != ".py" and not (folder / path).exists():
            # Windows lets few users make links.
            (shutil.copy if os.name == "nt" else os.symlink)(site / path, folder / path)
    packages = {up for path in inside if path.suffix == ".py" for up in path.parents if up.name}
    for package in packages:
        (folder / package / "__init__.py").write_text(_STAND_IN)


def lay_out(suite: Suite, packed: Collection[Path], site: Path, folder: Path) -> dict[Path, Path]:
    """Copies the tests, their helpers and pytest's settings into `folder`. Returns their places.

    No other file of the project is copied, since it might hide that the wheel lacks it.

    Args:
      suite: the project's tests.
      packed: the files of the wheel.
      site: where those are installed.
      folder: a new folder, in which the tests will run.
    """
    helpers = list(filter(discovery.is_test_helper, suite.files))
    files = {*helpers, *filter(discovery.is_test, suite.files), *(one.file for one in suite.chosen)}
    above = {up for one in suite.chosen for up in one.file.parents}
    packages = {path.parent for path in packed if path.parent.name}
    files |= {
        file for file in suite.files if file.name in _SETTINGS and file.parent in above - packages
    }
    prefix, places = _find_prefix(suite.files, packed), {}
    for file in files:
        is_moved = file.is_relative_to(prefix) and file.relative_to(prefix) not in files
        places[file] = file.relative_to(prefix) if is_moved else file
        (folder / places[file]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(suite.root / file, folder / places[file])
    _mirror_wheel(packed, site, folder)
    # A file that only has a test's name, such as my_ops/test_utils.py, may be meant for the
    # package's users. So it is no helper, and an import of it fails if the wheel lacks it.
    modules = [places[file] for file in helpers if file.suffix == ".py"]
    modules += [up for one in modules for up in one.parents if discovery.is_test_helper(up / "any")]
    (folder / step_aside.HELPERS).write_text(json.dumps(list(map(name_module, modules))))
    shutil.copy(step_aside.__file__, folder / f"{_STEP_ASIDE}.py")
    return places
