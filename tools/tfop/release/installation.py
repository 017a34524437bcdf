"""Installs a wheel as its users would, in a new environment with one release of TensorFlow."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfop import pins, platforms
from tfop.binary.contents import scan
from tfop.errors import InputError, TfopError
from tfop.formats import Sources
from tfop.probe.package_index import Index
from tfop.project import requirement_lists
from tfop.toolchain import emulators, environments, mending, nightly
from tfop.util import process
from tfop.wheel import archive, dist_info, provenance

_INSTALL_SECONDS = 86400


class Candidate(NamedTuple):
    """A wheel that is to be tested."""

    path: Path
    name: str
    files: set[Path]
    releases: list[str]  # Those that it was built for.
    tensorflows: list[str]  # The distributions of TensorFlow that it requires.
    extras: list[str]
    platform: platforms.Platform | None  # If it is for another than this machine.
    sources: Sources | None


class Installed(NamedTuple):
    python: Path
    site: Path
    is_emulated: bool = False


def read_wheel(path: Path) -> Candidate:
    if not path.is_file():
        raise InputError(
            f"{path} is not a file.", "Name a wheel, such as one that `tfop wheel` wrote."
        )
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / "wheel"
        archive.unpack(path, root)
        contents = scan(root)
        info = archive.find_dist_info(root)
        headers = dist_info.read_headers(info / "METADATA")
        versions = [
            environments.name_release(version)
            for variant in contents.variants
            for version in (variant.tensorflow, *variant.also_for)
        ]
        required = (Requirement(text).name for text in headers.get_all("Requires-Dist", []))
        return Candidate(
            path,
            headers["Name"],
            {file.relative_to(root) for file in contents.files},
            environments.parse_versions(",".join(versions)) if versions else [],
            [canonicalize_name(name) for name in required if pins.is_tensorflow(name)],
            list(map(canonicalize_name, headers.get_all("Provides-Extra", []))),
            platforms.find_foreign([tag.platform for tag in dist_info.read_tags(info)]),
            provenance.read(info),
        )


def _require_installed(result: process.Result, installer: str, release: str) -> None:
    if result.code:
        raise TfopError(
            f"{installer} cannot install the wheel beside TensorFlow {release}:"
            + result.format_tail(12),
            "Name releases that the wheel admits with --tensorflow, or build it for this one with "
            f"`tfop wheel --tensorflow`. Otherwise correct what {installer} reports.",
        )


def _list_distributions(site: Path) -> set[str]:
    return {canonicalize_name(found.metadata["Name"]) for found in distributions(path=[str(site)])}


def _install(folder: Path, release: str, requirements: Sequence[str]) -> Installed:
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
        # The tests compile the few modules that they import. Compiling all doubles pip's time.
        command = [str(python), "-I", "-m", "pip", "install", "--quiet", "--no-compile", *wanted]
        _require_installed(process.run(command, fix=fix, timeout=_INSTALL_SECONDS), "pip", release)

    install([])
    # The base is known to work. That holds no longer if pip put a newer version over a part of it.
    if _list_distributions(site) & _list_distributions(base_site):
        mending.mend(Index(str(python)), tensorflow, requirements, install)
    return Installed(python, site)


def _install_for_emulator(
    platform: platforms.Platform, folder: Path, release: str, requirements: Sequence[str]
) -> Installed:
    installed = Installed(folder / "bin/python", folder / "site-packages", is_emulated=True)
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


@contextlib.contextmanager
def open_environment(
    wheel: Candidate, release: str, requirements: Sequence[str]
) -> Iterator[Installed]:
    """Yields an environment with the wheel, its extras for tests, and `requirements`."""
    extras = ",".join(sorted(requirement_lists.TEST_NAMES.intersection(wheel.extras)))
    own = f"{wheel.name}{f'[{extras}]' if extras else ''} @ {wheel.path.absolute().as_uri()}"
    replaced = sorted({"tensorflow", *wheel.tensorflows} - {nightly.DISTRIBUTION})
    with tempfile.TemporaryDirectory() as name, nightly.stand_in(release, replaced) as empty:
        folder, wanted = Path(name).resolve() / "env", [own, *requirements, *empty]
        if wheel.platform:
            yield _install_for_emulator(wheel.platform, folder, release, wanted)
        else:
            yield _install(folder, release, wanted)
