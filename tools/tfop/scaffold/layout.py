"""Renders the files of a new project, a new op and CI, as text by path. It writes nothing."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Any

from tfop import releases
from tfop.scaffold.op_kinds import NewOp
from tfop.util import resources, templates


def _render(source: str, /, **values: Any) -> dict[str, str]:
    """Renders a folder of tfop's templates."""
    # Templates of dot files are named dot.NAME, so that they do not act on tfop's own tree.
    files = templates.render_folder(resources.BAZEL_FILES / source, **values)
    return {re.sub(r"^dot\.", ".", path): text for path, text in files.items()}


def name_op_folder(package: str, op: NewOp) -> str:
    return f"{package}/{op.function}_op"


def render_op(package: str, op: NewOp, package_rules: str) -> dict[str, str]:
    """Returns the files of one op's folder. `package_rules` is the package's BUILD file."""
    values = {"package": package, "op": op.name, "function": op.function, **asdict(op)}
    values["jit"] = op.template == "differentiable"
    values["has_pytest_files"] = 'name = "pytest_files"' in package_rules
    files = _render("op/common", **values) | _render(f"op/{op.template}", **values)
    is_wanted = {"gpu": op.cuda, "xla": op.xla}  # By the stem of a file's name.
    return {
        f"{name_op_folder(package, op)}/{path}": text
        for path, text in files.items()
        if is_wanted.get(path.partition(".")[0], True)
    }


def render_exports(op: NewOp) -> str:
    """Returns the lines that a package's __init__.py needs to offer an op."""
    return "".join(
        f"from .{op.function}_op import {name} as {name}\n" for name in op.list_exports()
    )


def render_project(
    package: str, op: NewOp, tfop_requirement: str, tensorflow_requirement: str | None
) -> dict[str, str]:
    """Returns the files of a new project that has one op."""
    tree = _render(
        "project",
        package=package,
        distribution=package.replace("_", "-"),
        example=op.format_example(package),
        cuda=op.cuda,
        tfop_requirement=tfop_requirement,
        tensorflow_requirement=tensorflow_requirement,
        bazel_version=releases.PINNED_BAZEL,
    )
    files = {path.replace("PACKAGE", package): text for path, text in tree.items()}
    files[f"{package}/__init__.py"] += render_exports(op)
    return files | render_op(package, op, files[f"{package}/BUILD"])


def render_ci(provider: str, cibuildwheel: bool, **values: Any) -> dict[str, str]:
    """Returns the files that build and release a project's wheels on a CI service."""
    files = _render("ci/common", **values) | _render(f"ci/{provider}", **values)
    is_wanted = {"ci/cibuildwheel.toml": cibuildwheel, "ci/cross.sh": values["targets"]}
    return {path: text for path, text in files.items() if is_wanted.get(path, True)}
