"""`tfop develop`: builds a project, and installs it in place into the user's environment."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tfop.develop import first_build
from tfop.errors import translate_os_errors
from tfop.probe import python, repository
from tfop.settings import Settings
from tfop.util import background

if TYPE_CHECKING:
    from tfop.develop.editable_wheel import Editable


def find_python(named: str | None) -> str:
    """Returns the interpreter that --python names, or the active environment's, or tfop's own."""
    if named:
        return python.find(os.path.expanduser(named))
    # conda activates its base environment in every shell, so that is nobody's choice.
    conda = os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else ""
    active = os.environ.get("VIRTUAL_ENV") or conda
    return python.find(os.path.join(active, "bin", "python") if active else None)


@translate_os_errors()
def develop(workspace: str | None, flags: Settings, configs: list[str]) -> tuple[Editable, str]:
    """Builds and installs the op_wheel. Returns the install, and the interpreter that has it."""
    interpreter = find_python(flags.python)
    answers = []

    def prepare() -> None:
        background.import_module("tfop.develop.installing")
        answers.append(background.start(lambda: python.ask(interpreter, "locate")))

    built = first_build.build(repository.find_root(workspace), flags, interpreter, configs, prepare)
    from tfop.develop import editable_wheel, installing

    editable = editable_wheel.describe(*built)
    installing.install(editable, interpreter, answers[0]()["path"])
    return editable, interpreter
