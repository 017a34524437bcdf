"""Decides which repositories tfop replaces. One stays if anything would miss it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from tfop.errors import InputError
from tfop.migrate import own_rules, rc_edits, starlark, survey, workspace_edits
from tfop.migrate.starlark import Label
from tfop.migrate.survey import Files
from tfop.migrate.workspace_edits import CONFIGURED
from tfop.plan import mappings

# TensorFlow's source tree, and the repositories that set up its compilers and its Python.
_SOURCE_TREE = """cuda_redist_json local_config_android local_tsl local_xla nvshmem_redist_json
org_tensorflow python_version_repo rules_ml_toolchain xla"""
# The libraries that the macros of the source tree or of protobuf download, and projects rely on.
_FROM_SOURCE_TREE = """absl_py bazel_skylib boringssl com_github_grpc_grpc com_google_benchmark
com_google_googletest com_googlesource_code_re2 curl farmhash_archive flatbuffers highwayhash icu
jsoncpp_git llvm-project nsync pybind11 pybind11_abseil pybind11_bazel pypi six_archive snappy
zlib"""
_BAZELS_OWN = {"bazel_tools", "tfop"}
# How such a rule names TensorFlow's headers and library, as against NumPy's or a file.
_NAMES_TENSORFLOW = re.compile(r"(_|tf|tensorflow|framework|headers?|includes?|(so)?lib|core|pip)+")
_PATCHED_FILE = re.compile(rb"(?m)^\+\+\+ (\S+)")


@dataclass(frozen=True)
class Replacement:
    files: dict[str, bytes]  # All files, without what is replaced.
    gone: set[str] = field(default_factory=set)  # The repositories that were taken out.
    own: set[str] = field(default_factory=set)  # Those of them that a rule of the project's made.
    notes: list[str] = field(default_factory=list)

    @property
    def has_source_tree(self) -> bool:
        return "org_tensorflow" not in self.gone


def _remove(
    start: Replacement, repositories: set[str], macros: Collection[str] = ()
) -> Replacement:
    files, gone = dict(start.files), start.gone | repositories
    for name in files.keys() & survey.WORKSPACES:
        files[name], declared = workspace_edits.remove(name, files[name], repositories, macros)
        gone |= declared
    configured = repositories & CONFIGURED
    if configured and "MODULE.bazel" in files:
        files["MODULE.bazel"] = workspace_edits.remove(
            "MODULE.bazel", files["MODULE.bazel"], configured
        ).data
    return replace(start, files=files, gone=gone)


def _can_replace(label: Label) -> bool:
    return label.repository in mappings.RULES and (
        mappings.has_label(label.repository, label.in_repository)
        or bool(mappings.choose_alias(label.repository, label.in_repository))
    )


def _list_missed(result: Replacement, repositories: Collection[str]) -> list[str]:
    """Returns, for each of these repositories, one use that nothing would serve."""
    served = survey.list_declared(result.files) | CONFIGURED | result.own
    missed = {
        label.repository: f"{label} (in {name})"
        for label, name in survey.list_uses(result.files).items()
        if label.repository in {*repositories} - served and not _can_replace(label)
    }
    return list(missed.values())


def _list_loaded(files: Files) -> set[str]:
    """Returns the repositories from which WORKSPACE loads macros."""
    loads = map(starlark.read_load, survey.list_workspace_statements(files))
    return {load.file.repository for load in loads if load} - _BAZELS_OWN


def _list_patches_of_code(files: Files, repository: str, read: Callable[[str], bytes]) -> list[str]:
    """Returns the patches of a download that may change its code, and not only its BUILD files."""
    setup = survey.list_workspace_statements(files)
    calls = [call for call in starlark.list_calls(setup) if starlark.read_name(call) == repository]
    patches = ["its patch_cmds" for call in calls if starlark.list_arguments(call, "patch_cmds")]
    for text in (text for call in calls for text in starlark.list_arguments(call, "patches")):
        label = starlark.parse_label(text)
        changed = _PATCHED_FILE.findall(read(label.path if label else text))
        if not changed or not all(survey.is_starlark(name.decode("latin-1")) for name in changed):
            patches.append(f"the patch {text}")
    return patches


def _add_note(start: Replacement, note: str) -> Replacement:
    return replace(start, notes=[*start.notes, note])


def _keep(start: Replacement, repository: str, reasons: list[str], advice: str) -> Replacement:
    listed = "".join(f"\n  {reason}" for reason in reasons)
    return _add_note(start, f"@{repository} stays. {advice} tfop has no replacement for:{listed}")


def _replace_source_tree(start: Replacement, read: Callable[[str], bytes]) -> Replacement:
    """Takes out the old template's repositories and the source tree, with all that came with it."""
    result = _remove(start, {*CONFIGURED, *_SOURCE_TREE.split()})
    result = replace(result, files=rc_edits.edit_all(result.files, result.gone))
    has_macros = "org_tensorflow" in _list_loaded(start.files)
    supplied = {*_FROM_SOURCE_TREE.split(), *_list_loaded(result.files)} if has_macros else set()
    reasons = _list_patches_of_code(start.files, "org_tensorflow", read)
    reasons += _list_missed(result, result.gone | supplied)
    if not reasons or "org_tensorflow" not in survey.list_declared(start.files):
        return result
    # The source tree's macros need the rest of the old set-up, so that stays too.
    kept = _remove(start, {"local_config_tf"})
    advice = (
        "Bazel downloads TensorFlow's source until you do without the following, or declare their "
        "repositories yourself, and run `tfop migrate` again."
    )
    kept = replace(kept, files=rc_edits.edit_all(kept.files, set()))
    return _keep(kept, "org_tensorflow", reasons, advice)


def _replace_library(start: Replacement, name: str, read: Callable[[str], bytes]) -> Replacement:
    """Takes out a download of Abseil, protobuf, Eigen or CUB."""
    result = _remove(start, {name})
    if result.files == start.files:
        return start
    supplied = _FROM_SOURCE_TREE.split() if name in _list_loaded(start.files) else []
    reasons = _list_patches_of_code(start.files, name, read)
    reasons += _list_missed(result, [name, *supplied])
    advice = "An op may crash or not load if it is built with another copy than TensorFlow's."
    return _keep(start, name, reasons, advice) if reasons else result


def _replace_own_rule(start: Replacement, rule: own_rules.OwnRule) -> Replacement:
    uses = [label for label in survey.list_uses(start.files) if label.repository == rule.repository]
    names = {label.name for label in uses} - {rule.repository}
    if not rule.caller or not all(map(_NAMES_TENSORFLOW.fullmatch, names)):
        return _add_note(
            start,
            f"{rule.file}: looks for TensorFlow by itself to make @{rule.repository}, and may find "
            f"another than tfop. Remove that rule, and depend on {mappings.FRAMEWORK}.",
        )
    result = _remove(start, {rule.repository}, [rule.caller])
    return replace(result, own=start.own | {rule.repository})


def _check_macros(result: Replacement) -> Replacement:
    """Names what macros and module extensions still declare, since tfop edits neither."""
    for name in survey.list_live_files(result.files):
        calls = starlark.list_calls(survey.list_statements(result.files, name))
        declared = set(map(starlark.read_name, calls)) if name.endswith(".bzl") else set()
        for repository in sorted(declared & CONFIGURED & result.gone):
            raise InputError(
                f"{name} declares @{repository} in a macro, and tfop declares it too.",
                f"Remove that call from {name}, and run `tfop migrate` again. Nothing was changed.",
            )
        for repository in sorted(declared & mappings.RULES.keys()):
            note = (
                f"{name}: downloads @{repository} in a macro. An op needs TensorFlow's own "
                "copy: remove that call, and run `tfop migrate` again."
            )
            result = _add_note(result, note)
    return result


def replace_old_setup(files: Files, read: Callable[[str], bytes]) -> Replacement:
    """Takes out all that tfop can replace. `read` returns any other file of the repository."""
    result = Replacement(dict(files))
    for rule in own_rules.find(files):
        result = _replace_own_rule(result, rule)
    result = _replace_source_tree(result, read)
    for name in [] if result.has_source_tree else sorted(mappings.RULES.keys() - result.gone):
        result = _replace_library(result, name, read)
    return _check_macros(result)


def plan_stubs(result: Replacement) -> dict[str, tuple[str, dict[str, str]]]:
    """Returns the stub repositories to declare, each with its rule and its aliases."""
    declared, uses = survey.list_declared(result.files), survey.list_uses(result.files)
    if result.has_source_tree:
        declared |= mappings.RULES.keys()  # The source tree declares them.
    # Other downloads may need a library that was declared, though no file here names it.
    wanted = {label.repository for label in uses} | (result.gone - set(_SOURCE_TREE.split()))
    stubs = {}
    for name in sorted((wanted & (mappings.RULES.keys() | result.own)) - declared):
        labels = [label.in_repository for label in uses if label.repository == name]
        if name in result.own:
            stubs[name] = "tensorflow_aliases", dict.fromkeys(labels, mappings.FRAMEWORK)
            continue
        lacking = [label for label in labels if not mappings.has_label(name, label)]
        targets = {label: mappings.choose_alias(name, label) for label in lacking}
        stubs[name] = mappings.RULES[name], {label: to for label, to in targets.items() if to}
    return stubs
