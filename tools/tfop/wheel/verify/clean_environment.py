"""Makes a virtual environment that holds a wheel, what that requires, and nothing else."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from importlib.metadata import PathDistribution
from pathlib import Path

from tfop import pins
from tfop.errors import TfopError
from tfop.in_target.runner import discovery
from tfop.probe import load_test
from tfop.probe.package_index import Index
from tfop.toolchain import emulators, environments
from tfop.util import events, process, version_ranges
from tfop.wheel.verify import package_links
from tfop.wheel.verify.required_packages import Installation, Need, Requirements, list_installations

_STAND_IN = "tfop-stand-in"  # The file that marks a stand-in's .dist-info.
_LOOSEN = "Loosen the wheel's requirement, or build it for a TensorFlow that admits it."


def copy_as_installed(root: Path, site: Path) -> Path:
    """Copies an unpacked wheel's files to where an installer would put them."""
    shutil.copytree(root, site, symlinks=True)
    for folder in list(site.glob("*.data/p*lib")):
        shutil.copytree(folder, site, dirs_exist_ok=True)
        shutil.rmtree(folder)
    return site


def _write_stand_in(site: Path, name: str, version: str, headers: Sequence[str]) -> None:
    info = site / f"{name.replace('-', '_')}-{version.replace('-', '_')}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
    record = [f"{info.name}/{file},," for file in ("METADATA", "RECORD", _STAND_IN)]
    info.mkdir()
    for file, content in {"METADATA": lines, "RECORD": record, _STAND_IN: []}.items():
        (info / file).write_text("".join(f"{line}\n" for line in content), encoding="utf-8")


class CleanEnvironment:
    """An environment in the new `folder`, for the unpacked wheel at `root`. Call `fill` once."""

    def __init__(self, folder: Path, root: Path, requirements: Requirements) -> None:
        self._folder, self._requirements, self._target = folder, requirements, requirements.target
        # PYTHONPATH may name the project's sources, and pip isolates its builds with it.
        self.variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        # A requirement that `tfop develop` installed must keep building for its own environment.
        self.variables["TFOP_EDITABLE_PYTHON"] = self._target.python
        self.python = environments.locate_interpreter(folder)
        self._extras = folder / "extras"
        self._extras.mkdir(parents=True)
        self._replaced: list[Installation] = []  # What TensorFlow got in another version.
        self._clashes = ""
        self.has_fetched = False  # Whether the installer ran.
        self.unmet: list[Need] = []  # What neither a link nor the installer could supply.
        self.site = copy_as_installed(root, self._create())

    def _create(self) -> Path:
        """Makes the empty environment, and returns where its packages will lie."""
        target, site = self._target, self._folder / "site-packages"
        if target.platform and target.python:
            emulators.write_launcher(target.platform, target.python_version, site, self.python)
        elif target.python:
            site = self._make_venv(self._folder, "--without-pip")
            site.rmdir()
        return site

    def _make_venv(self, folder: Path, *options: str) -> Path:
        command = [self._target.python, "-m", "venv", *options, str(folder)]
        fix = "Correct what it reports, or pass --no-verify."
        result = process.run(
            command, fix=fix, timeout=120, env=self.variables, cwd=str(self._extras)
        )
        if result.code:
            cause = f"{self._target.python} cannot make an environment to verify the wheel in."
            raise TfopError(cause + result.format_tail(), fix)
        return next(folder.glob("lib/*/site-packages"))

    @functools.cached_property
    def _pip_folder(self) -> Path:
        """A folder that holds only pip, so that pip runs in this environment and is not in it."""
        pip = self._requirements.installed.get("pip")
        site = pip.info.parent if pip else self._make_venv(self._folder / "with-pip")
        folder = self._folder / "installer"
        folder.mkdir()
        (folder / "pip").symlink_to(site / "pip")
        return folder

    def _run_installer(self, *arguments: str) -> process.Result:
        """Installs wheels. It builds no sdist, which would run a stranger's setup.py."""
        target = self._target
        if target.platform:
            return environments.install_for(target.platform, target.version, self.site, arguments)
        arguments = ("--only-binary=:all:", *arguments)
        has_uv = importlib.util.find_spec("uv") or shutil.which("uv")
        if has_uv and "pip" not in self._requirements.installed:
            return Index(str(self.python)).install(*arguments)
        # The first three override settings with which pip would install somewhere else.
        options = ["--no-user", "--target=", f"--prefix={self._folder}"]
        options += ["--retries=1", "--no-compile", "--progress-bar=off"]
        options += ["--disable-pip-version-check", "--no-warn-conflicts"]
        result = process.run(
            [str(self.python), "-m", "pip", "install", *options, *arguments],
            fix=f"Install what the wheel requires for {target.python}.",
            timeout=1800,
            env=self.variables | {"PYTHONPATH": str(self._pip_folder)},
            cwd=str(self._extras),
        )
        # --quiet would hide which requirements conflict, so the progress and advice are cut here.
        verdict = re.search(
            r"^ERROR:.*?(?=^To fix this|\Z)", result.output, re.DOTALL | re.MULTILINE
        )
        return result._replace(output=verdict[0]) if verdict else result

    @contextlib.contextmanager
    def _stand_in(self) -> Iterator[None]:
        """Shows the installer what is installed, as distributions that have no files.

        It then fetches only what is missing. It must not see links instead: to replace a package
        it would delete the files behind them, which are the user's.
        """
        requirements, tensorflow = self._requirements, self._requirements.tensorflow
        closure = requirements.follow([])
        for name, one in (requirements.installed | {tensorflow.name: tensorflow}).items():
            needs = [need.wanted for need in closure.of_tensorflow if need.user is one]
            if name not in closure.present:
                needs = one.requirements
            else:  # Its extras' requirements stay, since the wheel may ask for one of those.
                needs += [wanted for wanted in one.requirements if "extra ==" in str(wanted.marker)]
            headers = [f"Provides-Extra: {extra}" for extra in one.extras]
            headers += [f"Requires-Dist: {wanted}" for wanted in needs]
            if one is tensorflow or (one.has_version and not pins.is_tensorflow(name)):
                _write_stand_in(self.site, name, one.version, headers)
        # A requirement may know TensorFlow by another of its names.
        for name in {"tensorflow", "tensorflow-cpu"} - {tensorflow.name}:
            _write_stand_in(self.site, name, tensorflow.version, [])
        try:
            yield
        finally:
            for mark in list(self.site.glob(f"*.dist-info/{_STAND_IN}")):
                shutil.rmtree(mark.parent)

    def _list_added(self) -> dict[str, Installation]:
        added = list_installations([self.site])
        return {name: one for name, one in added.items() if not (one.info / _STAND_IN).exists()}

    def _format(self, needs: list[Need]) -> list[str]:
        """Returns the installer's arguments. It would fetch a URL again, though that is there."""
        installed = self._requirements.installed
        return [need.format() for need in needs if not (need.wanted.url and need.name in installed)]

    def _install(self, needs: list[Need]) -> process.Result:
        """Installs `needs` so that the requirements of this very TensorFlow stay met."""
        tensorflow = self._requirements.tensorflow
        names = sorted({"tensorflow", "tensorflow-cpu", tensorflow.name})
        held = [f"{name}=={tensorflow.version}" for name in names]
        return self._run_installer(*held, *self._format(needs))

    def _describe_clashes(self, needs: list[Need]) -> str:
        """Says which of `needs` no version can meet together with the installed TensorFlow's."""
        requirements = self._requirements
        return "".join(
            f"The wheel requires {need.format()}, but "
            + ("TensorFlow" if own.user is requirements.tensorflow else f"TensorFlow's {own.user}")
            + f" requires {own.format()}. "
            for own in requirements.follow([]).of_tensorflow
            for need in needs
            if need.name == own.name
            and version_ranges.is_empty(need.wanted.specifier & own.wanted.specifier)
        )

    def _install_required(self, needs: list[Need]) -> list[Need]:
        """Installs as many of `needs` as can be had, and returns those. A conflict is an error."""
        if not self._install(needs).code:
            return needs
        requirements, title = self._requirements, self._target.title
        absent = [need for need in needs if requirements.follow([need]).unmet]
        accepted = [need for need in needs if need not in absent]
        for need in absent:
            result = self._install([*accepted, need])
            other = requirements.installed.get(need.name)
            if not result.code:
                accepted.append(need)
            elif clashes := self._describe_clashes([need]):
                cause = f"{clashes}The installer found no versions that fit both:"
                raise TfopError(cause + result.format_tail(), _LOOSEN)
            elif not self._run_installer("--dry-run", need.format()).code:
                cause = f"The wheel requires {need.format()}, which conflicts with {title}"
                cause += " or with its other requirements:" if accepted else ":"
                raise TfopError(cause + result.format_tail(), _LOOSEN)
            elif other and not other.meets(need.wanted):
                raise TfopError(
                    f"The wheel requires {need.format()}, but {other.version} is installed. No "
                    f"fitting version could be fetched to verify it:{result.format_tail()}",
                    "Correct `dependencies`, or install a version that fits.",
                )
        return accepted

    def fill(self, optional: Sequence[Need] = ()) -> None:
        """Adds what the wheel requires, and as much of `optional` as can be had."""
        requirements, needs = self._requirements, self._requirements.list_own()
        closure = requirements.follow([*needs, *optional])
        if closure.unmet:
            names = ", ".join(dict.fromkeys(need.format() for need in closure.unmet))
            events.report("step", f"Fetching {names}, to verify the wheel")
            self.has_fetched = True
            with self._stand_in():
                is_lacking = requirements.follow(needs).unmet
                accepted = self._install_required(needs) if is_lacking else list(needs)
                for need in optional:
                    accepted += [] if self._install([*accepted, need]).code else [need]
        added = self._list_added()
        self._replaced = [added[name] for name in requirements.follow([]).present if name in added]
        self._clashes = self._describe_clashes(needs) if self._replaced else ""
        closure = requirements.follow([*needs, *optional], added)
        linked = [one for name, one in closure.present.items() if name not in added]
        package_links.link(linked, self.site)
        whole = requirements.follow(requirements.list_own(requirements.wheel.extras), added)
        self.unmet = whole.unmet
        hidden = {*closure.present, *added, *(need.name for need in whole.unmet)}
        of_extras = [one for name, one in whole.present.items() if name not in hidden]
        package_links.link(of_extras, self._extras)

    def warn_of_differences(self) -> None:
        """Says where the wheel was verified with other packages than its users may have."""
        if self._clashes:
            versions = ", ".join(map(str, self._replaced))
            text = f"{self._clashes}So installing the wheel here would bring in {versions}."
            events.report("warning", text)
        required = self._requirements.follow(self._requirements.list_own()).unmet
        if absent := [need.format() for need in required if need in self.unmet]:
            text = (
                f"The wheel was verified without {', '.join(absent)}, which could not be fetched."
            )
            events.report("warning", text)

    def _explain_no_start(self, result: process.Result) -> TfopError:
        title = self._target.title
        if not self._target.platform:  # Under an emulator, another start would take minutes.
            with load_test.start(self._target, {}) as finish:
                finish()  # This raises the better error, if TensorFlow fails in its own place too.
        if self._replaced:
            replaced = {one.name for one in self._replaced}
            own = self._requirements.list_own()
            causes = [need for need in own if need.name in replaced] or own
            return TfopError(
                f"{self._clashes}The wheel's {', '.join(need.format() for need in causes)} brings "
                f"in {', '.join(map(str, self._replaced))}, and that breaks {title}:"
                + result.format_tail(),
                _LOOSEN,
            )
        return TfopError(
            f"{title} does not start with only the packages that it and the wheel require "
            f"(exit code {result.code}).{result.format_tail()}",
            "If it misses a package, list that in `dependencies`. Otherwise pass --no-verify.",
        )

    def describe_packages(self, sources: dict[str, str], modules: list[str]) -> load_test.Packages:
        """Returns what a load test needs to run here. See in_target/import_wheel.py."""
        root, extras = str(self.site), str(self._extras)
        tests = [name for name, file in sources.items() if discovery.is_for_tests(Path(file))]
        request = {
            "root": root,
            "sources": sources,
            "modules": modules,
            "tests": tests,
            "extras": extras,
            "commands": [
                (entry.name, entry.module, entry.attr.partition(".")[0])
                for entry in PathDistribution(self._requirements.wheel.info).entry_points
                if entry.group in ("console_scripts", "gui_scripts") and entry.attr
            ],
        }
        python, variables = str(self.python), dict(self.variables)
        return load_test.Packages(root, python, variables, request, self._explain_no_start)
