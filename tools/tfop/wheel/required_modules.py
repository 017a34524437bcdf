"""Finds the modules that a wheel's requirements bring, in the metadata of their installations."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfop import pins
from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.probe import load_test, python
from tfop.toolchain import environments
from tfop.util import events, process


def _list_modules(distribution: metadata.Distribution) -> Iterator[str]:
    """Yields its outermost packages and modules, and the namespace packages that hold them."""
    files = {file.parts for file in distribution.files or []}
    modules = [parts for parts in files if parts[-1].endswith((".py", ".pyd", ".so"))]
    for parts in modules:
        for depth in range(1, len(parts) + 1):
            yield ".".join([*parts[: depth - 1], parts[depth - 1].partition(".")[0]])
            if (*parts[:depth], "__init__.py") in files:
                break
    yield from (distribution.read_text("top_level.txt") or "").split()
    for parts in files:  # An editable install names its folder of sources in such a file.
        if parts[-1].endswith(".pth"):
            path = Path(str(distribution.locate_file(parts[-1])))
            lines = path.read_text(errors="replace").splitlines() if path.is_file() else []
            for folder in filter(os.path.isdir, filter(os.path.isabs, lines)):
                yield from (name.partition(".")[0] for name in os.listdir(folder))


class Requirements:
    """The requirements of the wheel with the .dist-info folder `info`, and theirs in turn."""

    def __init__(self, info: Path, target: TensorFlow, scratch: Path) -> None:
        self._wheel, self._target = metadata.Distribution.at(info), target
        self.fetched = scratch  # Where `fetch` installs what the target lacks.
        self._tried: set[str] = set()
        scratch.mkdir(exist_ok=True)
        if target.platform:
            path, full = target.site_folders, f"{target.python_version}.0"
        else:
            where = python.ask(target.python, "locate")
            path, full = where["path"], ".".join(map(str, where["version"]))
        self._path = [str(scratch), *path]
        self._markers = {"python_full_version": full, "python_version": full.rpartition(".")[0]}
        self._markers |= target.platform.markers if target.platform else {}

    def _list_direct(self, user: metadata.Distribution, extras: set[str]) -> Iterator[Requirement]:
        for line in user.requires or []:
            try:
                wanted = Requirement(line)
            except InvalidRequirement:
                continue
            places = (self._markers | {"extra": extra} for extra in {"", *extras})
            if not wanted.marker or any(map(wanted.marker.evaluate, places)):
                yield wanted

    def _resolve(self, with_extras: bool) -> tuple[list[metadata.Distribution], list[Requirement]]:
        """Returns the installed requirements, and the absent ones of the wheel or a fetched one."""
        extras = set(self._wheel.metadata.get_all("Provides-Extra") or []) if with_extras else set()
        # TensorFlow is there whichever distribution or extra the wheel names.
        queue = [(Requirement(self._target.distribution), False)]
        queue += [(wanted, True) for wanted in self._list_direct(self._wheel, extras)]
        seen, installed, absent = set(), [], []
        for wanted, is_ours in queue:
            name = self._target.distribution if pins.is_tensorflow(wanted.name) else wanted.name
            if (key := (canonicalize_name(name), frozenset(wanted.extras))) in seen:
                continue
            seen.add(key)
            present = next(iter(metadata.distributions(name=name, path=self._path)), None)
            is_fitting = present and wanted.specifier.contains(present.version, prereleases=True)
            if present and (is_fitting or not is_ours or name == self._target.distribution):
                installed.append(present)
                is_fetched = Path(str(present.locate_file(""))) == self.fetched
                queue += [(more, is_fetched) for more in self._list_direct(present, wanted.extras)]
            elif is_ours:
                absent.append(wanted)
        return installed, absent

    def list_modules(self, with_extras: bool) -> list[str]:
        installed = self._resolve(with_extras)[0]
        return sorted({module for present in installed for module in _list_modules(present)})

    def describe_packages(self, root: Path, modules: list[str]) -> load_test.Packages:
        """Returns what a load test needs to import `modules` of the wheel at `root`."""
        required, optional = self.list_modules(False), self.list_modules(True)
        request = {
            "root": str(root),
            "modules": modules,
            "required": required,
            "optional": optional,
        }
        path = [str(self.fetched), self._target.python_path, os.environ.get("PYTHONPATH")]
        variables = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path))}

        def explain(result: process.Result) -> TfopError:
            return TfopError(f"TensorFlow does not start.{result.format_tail()}", self.advise())

        return load_test.Packages(str(root), self._target.python, variables, request, explain)

    def has_file_of(self, module: str) -> bool:
        stem = module.replace(".", "/")
        return any(
            str(file).startswith((f"{stem}.", f"{stem}/"))
            for present in self._resolve(with_extras=True)[0]
            for file in present.files or []
        ) or module in self.list_modules(with_extras=True)

    def fetch(self) -> bool:
        """Installs the absent ones into the scratch folder. Returns whether any came."""
        before = len(self._resolve(with_extras=False)[0])
        while True:
            absent = self._resolve(with_extras=False)[1]
            wanted = next((wanted for wanted in absent if wanted.name not in self._tried), None)
            if not wanted:
                return len(self._resolve(with_extras=False)[0]) > before
            self._tried.add(wanted.name)
            events.report("step", f"Fetching {wanted.name}, to verify the wheel with it")
            limits = [wanted, *self._list_limits_of_tensorflow(wanted)]
            self._install(
                wanted.url
                or wanted.name + ",".join(filter(None, (str(limit.specifier) for limit in limits)))
            )

    def _list_limits_of_tensorflow(self, wanted: Requirement) -> Iterator[Requirement]:
        for present in metadata.distributions(name=self._target.distribution, path=self._path):
            for limit in self._list_direct(present, set()):
                if canonicalize_name(limit.name) == canonicalize_name(wanted.name):
                    yield limit

    def _list_unmet(self) -> list[str]:
        """Describes the requirements of which the target has another version."""
        return [
            f"{wanted.name}{wanted.specifier}, but {present.version} is installed"
            + "".join(
                f" and TensorFlow requires {limit}"
                for limit in self._list_limits_of_tensorflow(wanted)
            )
            for wanted in self._resolve(with_extras=False)[1]
            for present in metadata.distributions(name=wanted.name, path=self._path)
        ]

    def require_fitting_versions(self) -> None:
        """Fetches the requirements of which the target has another version."""
        if self._list_unmet():
            self.fetch()
        if unmet := self._list_unmet():
            raise TfopError(
                f"The wheel requires {unmet[0]}. No fitting version could be fetched to verify it.",
                "Correct `dependencies`, or install a version that fits.",
            )

    def has_absent_extras(self) -> bool:
        return len(self._resolve(with_extras=True)[1]) > len(self._resolve(with_extras=False)[1])

    def _install(self, wanted: str) -> None:
        if platform := self._target.platform:
            environments.install_for(
                platform, self._target.version, self.fetched, ["--no-deps", wanted]
            )
            return
        # An isolated build hides pip with these variables.
        hiding = ("PYTHONPATH", "PYTHONNOUSERSITE")
        variables = {name: value for name, value in os.environ.items() if name not in hiding}
        options = ["--no-deps", "--only-binary=:all:", "--target", str(self.fetched), wanted]

        def succeeds(*command: str) -> bool:
            return not process.run(command, fix=self.advise(), timeout=1800, env=variables).code

        own, pip = self._target.python, ["-m", "pip", "install", "--retries=1", *options]
        uv, with_pip = os.environ.get("UV") or shutil.which("uv"), self.fetched.with_name("pip")
        if succeeds(own, *pip) or (
            uv and succeeds(uv, "pip", "install", "--python", own, *options)
        ):
            return
        # An environment may have no installer of its own, as under `pip --python`.
        if not succeeds(own, "-m", "pip", "--version") and succeeds(
            own, "-m", "venv", str(with_pip)
        ):
            succeeds(str(environments.locate_interpreter(with_pip)), *pip)

    def advise(self) -> str:
        """Returns a sentence on the absent requirements, whose modules nobody can know."""
        names = " or ".join(dict.fromkeys(wanted.name for wanted in self._resolve(True)[1]))
        if names and self._target.platform:
            return f"If {names} has it, that has no wheel for {self._target.platform_name}."
        return names and (
            f"If {names} has it, install that for {self._target.python}, so that the wheel can be "
            "verified."
        )
