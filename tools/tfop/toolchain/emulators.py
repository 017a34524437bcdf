"""Runs the Python of another platform under qemu-user or wine, where one is installed."""

from __future__ import annotations

import dataclasses
import shlex
import shutil
from pathlib import Path

from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.platforms import Emulator, Platform
from tfop.toolchain import user_cache
from tfop.util import events, locks, process
from tfop.util.files import read_if_present

_SETUP_SECONDS = 600


def find_program(platform: Platform) -> str | None:
    names = platform.emulator.programs if platform.emulator else []
    return next(filter(None, map(shutil.which, names)), None)


def explain_absence(platform: Platform) -> str:
    """Returns why nothing for the platform can be run here, as part of a sentence."""
    if not platform.emulator:
        return f"nothing here can run code for {platform.system.title}"
    emulator = platform.emulator
    return f"{emulator.programs[0]} is not installed (apt-get install {emulator.package})"


def describe(platform: Platform) -> str:
    """Says how a wheel for the platform is checked."""
    if program := find_program(platform):
        return f"a wheel is loaded under {Path(program).name}"
    return f"a wheel is audited and not loaded, since {explain_absence(platform)}"


def _render_script(emulator: Emulator, command: list[str], places: dict[str, str]) -> str:
    def quote(text: str) -> str:
        return shlex.quote(text.format_map(places))

    variables = emulator.variables | {"PYTHONHOME": "{runtime}", "PYTHONPATH": "{site}"}
    lines = ["#!/usr/bin/env bash", "set -o pipefail", "export PYTHONNOUSERSITE=1"]
    lines += [f"export {name}={quote(value)}" for name, value in variables.items()]
    for name, folder in emulator.search_paths.items():
        lines.append(f'export {name}={quote(folder)}"${{{name}:+:${name}}}"')
    if emulator.warm_up:
        lines.append(f"{shlex.join([command[0], *emulator.warm_up])} </dev/null >/dev/null 2>&1")
    call = f'{shlex.join(command)} "$@"'
    lines.append(f"{call} 2> >(cat >&2) | cat" if emulator.needs_pipes else f"exec {call}")
    return "".join(f"{line}\n" for line in lines)


def _set_up(emulator: Emulator, program: str, places: dict[str, str]) -> None:
    """Makes the emulator's own folder in the runtime, unless that is done."""
    state = Path(places["state"])
    with locks.lock_folder(state.parent):
        if not emulator.setup or (state / user_cache.COMPLETE).exists():
            return
        events.report("log", f"Setting {Path(program).name} up in {state}")
        fix = f"Check that {program} runs 64-bit programs, or pass --no-verify."
        script = _render_script(emulator, [program, *emulator.setup], places)
        result = process.run(["bash", "-c", script], fix=fix, timeout=_SETUP_SECONDS)
        if result.code:
            raise TfopError(f"{program} does not start.{result.format_tail()}", fix)
        (state / user_cache.COMPLETE).touch()


@user_cache.explain_write_errors()
def write_launcher(platform: Platform, python_version: str, site: Path, launcher: Path) -> bool:
    """Writes a script that runs the platform's Python with the packages in `site`.

    Returns False, and writes nothing, if there is no emulator for it.
    """
    from tfop.toolchain import conda, cross_bundles

    emulator, program = platform.emulator, find_program(platform)
    if not emulator or not program:
        return False
    runtime = conda.install(cross_bundles.describe_runtime(platform, python_version))
    paths = {"runtime": runtime, "state": runtime / "state", "site": site, "launcher": launcher}
    places = {name: str(path) for name, path in paths.items()}
    _set_up(emulator, program, places)
    options = [option.format_map(places) for option in emulator.options]
    script = _render_script(emulator, [program, *options, str(runtime / emulator.python)], places)
    if read_if_present(launcher) != script:
        with user_cache.open_scratch() as scratch:  # Another tfop may be running the old one.
            new = scratch / launcher.name
            new.write_text(script, encoding="utf-8")
            new.chmod(0o755)
            launcher.parent.mkdir(exist_ok=True)
            shutil.move(new, launcher)
    return True


def add_python(target: TensorFlow) -> TensorFlow:
    """Gives the TensorFlow of another platform a Python that runs here, if an emulator exists."""
    if not target.platform:
        return target
    site = Path(target.site_folders[0])
    launcher = site.with_name("bin") / "python"
    has_emulator = write_launcher(target.platform, target.python_version, site, launcher)
    return dataclasses.replace(target, python=str(launcher)) if has_emulator else target
