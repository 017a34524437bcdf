"""Rewrites requirements.lock, from which `make` installs. Run it as `make lock`.

The tools get their newest versions, and TensorFlow's dependencies those of the day of its release.
The file is replaced only once TensorFlow works with it on every Python that it has wheels for.
"""

from __future__ import annotations

import itertools
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import bootstrap
import provide
from tfop.errors import TfopError
from tfop.probe import trial
from tfop.probe.package_index import Dated, Index
from tfop.toolchain import environments
from tfop.util import events, process, terminal, textfiles

_FIX = "Correct pyproject.toml, or TENSORFLOW in tools/dev/bootstrap.py."
# Where `make` runs: uv's name for each platform, and its marker.
_PLATFORMS = {
    "x86_64-manylinux_2_28": "sys_platform == 'linux' and platform_machine == 'x86_64'",
    "aarch64-manylinux_2_28": "sys_platform == 'linux' and platform_machine == 'aarch64'",
    "aarch64-apple-darwin": "sys_platform == 'darwin'",
}


def list_requirements() -> list[str]:
    """Returns what .venv needs besides TensorFlow and tfop itself."""
    pyproject = textfiles.read_toml(provide.ROOT / "pyproject.toml")
    project = pyproject["project"]
    extras = [text for name in bootstrap.EXTRAS for text in project["optional-dependencies"][name]]
    return [*pyproject["build-system"]["requires"], *project["dependencies"], *extras]


def _require_success(result: process.Result) -> None:
    if result.code:
        raise TfopError(f"uv failed:{result.format_tail(30)}", _FIX)


def resolve(platform: str, minor: int) -> Dated:
    options = [
        f"--python-platform={platform}",
        f"--python-version=3.{minor}",
        "--only-binary=:all:",
    ]
    index, others = Index(options=options), list_requirements()
    if not (dated := index.resolve_as_of_release(bootstrap.TENSORFLOW, others)):
        _require_success(index.resolve([bootstrap.TENSORFLOW, *others]).result)
        raise TfopError("The index gives no upload times.", "Use one that does, such as PyPI.")
    return dated


def format_marker(users: dict[str, list[int]], minors: list[int]) -> str:
    """Returns the marker for a version that these Pythons of these platforms get."""

    def list_conditions(listed: list[int]) -> list[str]:
        if listed == minors:
            return []
        versions = " or ".join(f"python_version == '3.{minor}'" for minor in listed)
        return [f"({versions})" if len(listed) > 1 else versions]

    first = next(iter(users.values()))
    if users == dict.fromkeys(_PLATFORMS, first):
        return "".join(list_conditions(first))
    cases = ([_PLATFORMS[name], *list_conditions(listed)] for name, listed in users.items())
    return " or ".join(map(" and ".join, cases))


def render_lock(minors: list[int]) -> str:
    """Resolves for each platform and Python, and merges the results.

    uv's --universal cannot do that: it takes one wheel's requirements for those of all, and
    TensorFlow's wheels for different Pythons require different versions of h5py.
    """
    users: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for platform, minor in itertools.product(_PLATFORMS, minors):
        dated = resolve(platform, minor)
        for package in (dated.versions | dated.others).items():
            users[package][platform].append(minor)
    lines = [
        f"# `make lock` writes this. TensorFlow's dependencies are those of {dated.day}.",
        bootstrap.PYTHONS_LINE + " ".join(f"3.{minor}" for minor in minors),
    ]
    for (name, version), listed in sorted(users.items()):
        marker = format_marker(listed, minors)
        lines.append(f"{name}=={version} ; {marker}" if marker else f"{name}=={version}")
    return "".join(f"{line}\n" for line in lines)


def try_lock(path: Path, minor: int) -> None:
    print(f"Trying it on Python 3.{minor}", flush=True)
    base = environments.find_python(bootstrap.TENSORFLOW, minor, minor)
    with tempfile.TemporaryDirectory() as folder:
        index = Index(str(environments.locate_interpreter(Path(folder))))
        _require_success(index.run_uv("-q", "venv", "--python", base, folder))
        _require_success(index.install("--requirement", str(path)))
        if fault := trial.find_fault(index.python):
            cause = f"On Python 3.{minor}, TensorFlow {fault.describe()} with the new lock."
            raise TfopError(
                cause + fault.result.format_tail(),
                "Put an upper bound on the dependency at fault into pyproject.toml's `dev` extra.",
            )


def main() -> None:
    if not (offer := Index().find_offer(bootstrap.TENSORFLOW)):
        raise TfopError(f"The index has no wheel of {bootstrap.TENSORFLOW}.", _FIX)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "requirements.txt")
        path.write_text(render_lock(offer.minors))
        for minor in offer.minors:
            try_lock(path, minor)
        bootstrap.LOCK.write_text(path.read_text())
    print(f"Wrote {bootstrap.LOCK}")


if __name__ == "__main__":
    try:
        with events.send_to(terminal.show):
            main()
    except TfopError as error:
        sys.exit(f"error: {error}")
