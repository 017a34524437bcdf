"""Installs a TensorFlow release with uv, for this machine or another, into the cache."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfop import releases
from tfop.errors import InputError, TfopError
from tfop.platforms import Platform
from tfop.probe.package_index import Index
from tfop.toolchain import conda, cross_bundles, mending, nightly, user_cache
from tfop.util import events, locks, process
from tfop.util.files import read_if_present


def parse_versions(text: str) -> list[str]:
    """Returns the versions in a list such as `2.16,2.20,nightly`, oldest first."""
    versions = list(dict.fromkeys(re.split(r"[,;\s]+", text.strip(",; \t\r\n"))))
    for version in versions:
        if nightly.is_nightly(version):
            continue
        if not re.fullmatch(r"\d{1,2}\.\d{1,3}(\.\d{1,3}(rc\d+)?)?", version):
            fix = "Write, say, 2.16,2.20 or nightly."
            raise InputError(f"{version!r} is not a TensorFlow release.", fix)
        if releases.parse_release(version) < releases.OLDEST_TENSORFLOW:
            raise InputError(f"TensorFlow {version} is too old.", "Name 1.15 or newer.")
    return sorted(versions, key=lambda one: (one == nightly.NAME, releases.parse_release(one)))


def name_release(version: str) -> str:
    """Returns what --tensorflow calls an installed version: its minor release, or one nightly."""
    public = version.partition("+")[0]
    if nightly.is_nightly(public):
        return public
    return releases.format_release(releases.parse_release(public))


def format_requirement(version: str) -> str:
    if version == nightly.NAME:
        return nightly.DISTRIBUTION
    if nightly.is_build(version):
        return f"{nightly.DISTRIBUTION}=={version}"
    return f"tensorflow=={version}" + (".*" if version.count(".") == 1 else "")


def locate_interpreter(environment: Path) -> Path:
    """Returns the Python of a virtual environment."""
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def find_python(version: str, first: int, last: int) -> str:
    """Returns a Python from 3.`first` to 3.`last`: the machine's, conda-forge's or uv's."""
    run_uv = Index().run_uv
    result = run_uv("python", "find", "--system", "--no-project", f">=3.{first},<3.{last + 1}")
    if not result.code:
        return result.output.strip().splitlines()[-1]  # Any warnings come first.
    try:
        bundle = conda.Bundle(f"python-3.{last}", [f"python 3.{last}.*", "pip"])
        return str(conda.install(bundle) / ("python.exe" if os.name == "nt" else "bin/python"))
    except TfopError as error:
        if not run_uv("python", "install", "--no-bin", f"3.{last}").code:
            return f"3.{last}"
        span = f"3.{last}" if first == last else f"3.{first} to 3.{last}"
        raise TfopError(
            f"TensorFlow {version} needs Python {span}. This machine has none, uv cannot "
            f"download one, and fetching one from conda-forge failed too: {error.cause}",
            f"{error.fix}\n  Or install such a Python yourself, and put it on PATH.",
        ) from None


def _explain_absence(index: Index, version: str, where: str, *options: str) -> TfopError:
    """Returns the error for a version of which the index has no wheel that fits."""
    requirement = format_requirement(version)
    result = index.resolve([requirement], "--no-deps", "--only-binary=:all:", *options).result
    cause = f"The index has no wheel of {requirement} for {where}:{result.format_tail(12)}"
    fix = "Fix what uv reports, or name another release with --tensorflow."
    if nightly.is_build(version):  # Some platforms miss some nights, and PyPI deletes old builds.
        earlier = index.find_offer(f"{nightly.DISTRIBUTION}<{version}")
        if earlier and releases.parse_release(earlier.version) == releases.parse_release(version):
            fix = (
                f"Build for the last nightly before it that has one: --tensorflow {earlier.version}"
            )
    return TfopError(cause, fix)


def _choose_python(version: str) -> str:
    """Returns a Python for which the index has a wheel of this TensorFlow."""
    index = Index()
    if not (offer := index.find_offer(format_requirement(version))):
        raise _explain_absence(index, version, "this machine")
    return find_python(version, offer.minors[0], offer.minors[-1])


@user_cache.explain_write_errors()
def fetch(version: str, base_python: str | None = None, requirements: Sequence[str] = ()) -> str:
    """Returns the interpreter of an environment with this TensorFlow, which it makes if need be.

    Each set of other `requirements` has an environment of its own, and so has each nightly.
    """
    version = nightly.resolve(version)
    digest = hashlib.sha256(repr(sorted(requirements)).encode()).hexdigest()[:8]
    name = f"tensorflow-{version}-{digest}" if requirements else f"tensorflow-{version}"
    folder = user_cache.locate() / name
    python, complete_mark = locate_interpreter(folder), folder / user_cache.COMPLETE
    folder.mkdir(parents=True, exist_ok=True)
    with locks.lock_folder(folder):
        if complete_mark.exists() and python.exists():
            return str(python)
        index, requirement = Index(str(python)), format_requirement(version)
        complete_mark.unlink(missing_ok=True)  # It is left if the interpreter was removed.
        base_python = base_python or _choose_python(version)
        command = ["venv", "--allow-existing", "--python", base_python, str(folder)]
        result = index.run_uv("--quiet", *command)
        if result.code:
            raise TfopError(
                f"uv could not make an environment for {requirement}:{result.format_tail(30)}",
                "Fix what uv reports, or make an environment and name it with --python.",
            )
        with nightly.stand_in(version, ["tensorflow"] if requirements else []) as stand_ins:
            mending.install(index, requirement, ["pip", *requirements, *stand_ins])
        complete_mark.touch()
    return str(python)


def _locate_foreign(platform: Platform, version: str) -> Path:
    return user_cache.locate() / f"tensorflow-{version}-{platform.name}"


def choose_emulated_python(platform: Platform, version: str) -> str:
    """Returns the version of Python for which a release is installed for another platform."""
    version = name_release(nightly.resolve(version))
    folder = _locate_foreign(platform, version)
    if (folder / user_cache.COMPLETE).exists():  # Its wheels tell, so no network is needed.
        for path in sorted(folder.glob("site-packages/*.dist-info/WHEEL")):
            if tag := re.search(r"(?m)^Tag: cp3(\d+)-cp3", read_if_present(path)):
                return f"3.{tag[1]}"
    index, pythons = Index(platform=platform), cross_bundles.PYTHONS
    minors = [releases.parse_release(python)[1] for python in pythons]
    if not (offer := index.find_offer(format_requirement(version), minors)):
        where = f"{platform.name} and Python {' or '.join(pythons)}"
        raise _explain_absence(index, version, where, f"--python-version={pythons[-1]}")
    return f"3.{offer.minors[-1]}"


def _open_foreign_index(platform: Platform, version: str) -> Index:
    minor = releases.parse_release(choose_emulated_python(platform, version))[1]
    return Index(find_python(version, minor, minor), platform)


def _install_into(
    site: Path, index: Index, platform: Platform, requirements: Sequence[str]
) -> process.Result:
    # Bytecode is the same on all platforms, and an emulator would take minutes to make it.
    options = ["--compile-bytecode"] if platform.emulator else []
    return index.install("--target", str(site), *options, *requirements)


def install_for(
    platform: Platform, version: str, site: Path, requirements: Sequence[str]
) -> process.Result:
    """Installs another platform's packages, for the Python of this TensorFlow, into `site`."""
    return _install_into(site, _open_foreign_index(platform, version), platform, requirements)


def install_tensorflow_for(
    platform: Platform, version: str, site: Path, others: Sequence[str] = ()
) -> process.Result:
    """Installs another platform's TensorFlow and `others` into `site`.

    Trying it would take an emulator and a minute, so it always gets the dependencies of its day.
    """
    index, requirement = _open_foreign_index(platform, version), format_requirement(version)
    if dated := index.resolve_as_of_release(requirement, others):
        events.report("log", f"It gets the dependencies of {dated.day}, the day of its release.")
    pins = dated.pins if dated else []
    return _install_into(site, index, platform, [requirement, *pins, *others])


def require_release(platform: Platform, version: str) -> None:
    if version != nightly.NAME and releases.parse_release(version) < platform.oldest_tensorflow:
        oldest = releases.format_release(platform.oldest_tensorflow)
        raise InputError(
            f"For {platform.name}, tfop needs TensorFlow {oldest} or newer, and this is {version}.",
            f"Name only releases from {oldest} on with --tensorflow.",
        )


@user_cache.explain_write_errors()
def fetch_for(platform: Platform, version: str, may_fetch: bool = True) -> Path:
    """Returns a folder with the packages of this TensorFlow for another platform."""
    version = nightly.resolve(version)
    require_release(platform, version)
    folder = _locate_foreign(platform, version)
    site, complete_mark = folder / "site-packages", folder / user_cache.COMPLETE
    if complete_mark.exists():
        return site
    if not may_fetch:
        raise TfopError(
            f"The cache does not hold TensorFlow {version} for {platform.name} yet, and this "
            "command fetches nothing.",
            f"Run `tfop configure --target {platform.name}` once.",
        )
    folder.mkdir(parents=True, exist_ok=True)
    with locks.lock_folder(folder):
        if not complete_mark.exists():
            events.report("log", f"Fetching TensorFlow {version} for {platform.name} into {folder}")
            shutil.rmtree(site, ignore_errors=True)  # What an interrupted run left.
            result = install_tensorflow_for(platform, version, site)
            if result.code:
                raise TfopError(
                    f"uv could not install TensorFlow {version} for {platform.name}:"
                    + result.format_tail(30),
                    "Fix what uv reports, or name another release with --tensorflow.",
                )
            complete_mark.touch()
    return site
