"""Finds what a repository still needs from its owner after the edits."""

from __future__ import annotations

import re
from pathlib import Path

from tfop.migrate import rc_edits, survey
from tfop.migrate.replacement import Replacement
from tfop.migrate.survey import Files
from tfop.plan import mappings
from tfop.plan.configuration import LABELS
from tfop.util import textfiles
from tfop.util.files import walk_project
from tfop.util.wording import list_few

BUILT_IN = {
    "bazel_tools",
    "local_jdk",
    "platforms",
    "rules_cc",
    "rules_java",
    "rules_python",
    "tfop",
}
BUILT_IN |= {f"local_config_{name}" for name in ("cc", "cuda", "platform", "tf")}
_SCRIPT_SUFFIXES = (
    "",
    ".bash",
    ".bat",
    ".cmake",
    ".dockerfile",
    ".mk",
    ".py",
    ".sh",
    ".yaml",
    ".yml",
)
_CHOICES = {"TF_NEED_CUDA": "--cuda", "FOR_TF_SERVING": "--for-tf-serving"}
# What a file holds, and what to do about it.
_NOTES = {
    r"(?s)(?:\A(?!.*protobuf\.bzl[^)]*cc_proto).*|native\.)\bcc_proto_library\(": "has a "
    "cc_proto_library, which aborts the process if two op libraries link it. For such a one, use "
    "op_proto_library",
    r"""["']@bazel_tools//platforms""": "names a label of @bazel_tools//platforms. Use one of "
    "@platforms",
}


def read_texts_in_use(files: Files) -> dict[str, str]:
    return {name: survey.read_code(files[name]) for name in survey.list_live_files(files)}


def list_dropped_choices(old: Files, new: Files) -> list[str]:
    """Returns the choices that the old rc files held, and that are configure's now."""
    text = "\n".join(survey.read_code(data) for name, data in old.items() if survey.is_rc(name))
    notes = [
        f".bazelrc: set {variable}. Configure with {flag} for the same."
        for variable, flag in _CHOICES.items()
        if re.search(rf"""{variable}=["']?1""", text)
    ]
    if configs := sorted(rc_edits.list_configs(old) - rc_edits.list_configs(new)):
        names = _abbreviate([f"--config={config}" for config in configs])
        notes.append(f".bazelrc: {names} only served the old set-up. Take it out of your scripts.")
    return notes


def list_readers_of_options(root: Path) -> list[str]:
    """Returns the scripts that look into .bazelrc for an option of the old configure's."""
    notes = []
    for path in [*walk_project(root), *sorted(root.glob(".github/**/*"))]:
        name = path.relative_to(root).as_posix()
        is_script = path.suffix.lower() in _SCRIPT_SUFFIXES and not path.name.startswith(".")
        if not is_script or name in survey.SCRIPTS or not path.is_file():
            continue
        code = (
            survey.read_code(path.read_bytes()) if path.stat().st_size < textfiles.MAX_BYTES else ""
        )
        if ".bazelrc" not in code:
            continue
        if variables := rc_edits.list_variables(code):
            notes.append(
                f"{name}: may read {_abbreviate(variables)} from .bazelrc, which holds no such "
                "setting now. `tfop configure --json` prints what tfop found."
            )
    return notes


def _abbreviate(names: list[str]) -> str:
    return list_few(names, 3)


def _list_label_notes(files: Files, replaced: Replacement) -> list[str]:
    """Returns the uses of labels that nothing has."""
    declared = survey.list_declared(files) | BUILT_IN | replaced.own
    notes: dict[str, str] = {}
    for label, name in survey.list_uses(files).items():
        repository, inner = label.repository, label.in_repository
        if repository in ("local_config_cuda", "local_config_tf"):
            known = [*LABELS.get(f"{repository}//{label.package}", []), "toolchain"]
            if label.name not in known or label.package == "crosstool":
                notes[str(label)] = f"{name}: uses {label}, which tfop does not have."
        elif repository in declared:
            continue
        elif repository not in mappings.RULES:
            advice = "Declare it, unless a dependency's macro does."
            notes.setdefault(repository, f"{name}: uses @{repository}. {advice}")
        elif not (
            mappings.has_label(repository, inner) or mappings.choose_alias(repository, inner)
        ):
            notes[str(label)] = f"{name}: uses {label}, for which tfop has no replacement."
    return list(notes.values())


def list_notes(files: Files, replaced: Replacement) -> list[str]:
    """Returns what the owner must do."""
    texts, notes = read_texts_in_use(files), []
    for pattern, advice in _NOTES.items():
        if names := [name for name, text in texts.items() if re.search(pattern, text)]:
            notes.append(f"{_abbreviate(names)}: {advice}.")
    notes += [] if replaced.has_source_tree else _list_label_notes(files, replaced)
    notes += [
        f"{name}: writes .bazelrc, and would undo this. Run `tfop configure` in its place."
        for name in survey.SCRIPTS
        if re.search(rb"""["'\s/]\.bazelrc""", files.get(name, b"")) and b"tfop" not in files[name]
    ]
    return notes
