"""Moves a repository in the style of tensorflow/custom-op or addons to tfop."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfop.errors import InputError, translate_os_errors
from tfop.facts import Workspace
from tfop.migrate import leftovers, replacement, small_edits, survey, wheel_setup
from tfop.migrate.survey import Files
from tfop.plan import workspace_files
from tfop.project import git_files
from tfop.settings import Settings
from tfop.util import bazelrc, locks, marks, textfiles
from tfop.util.quoting import quote_starlark
from tfop.workspace import choices, render, write

_WITHOUT_BZLMOD = "# Bazel 7 would otherwise start a MODULE.bazel.\ncommon --noenable_bzlmod\n"
_IGNORED = (
    "{}: changes too. git ignores it, so it may hold secrets, and the diff leaves it out. It loses "
    "only the options that the old configure wrote."
)
_ABSENT_SUBMODULE = (
    "{}: this submodule is not checked out, so a library that uses it lacks sources. "
    "Run `git submodule update --init --recursive`."
)
_MENTIONS_TENSORFLOW = re.compile(rb"(?i)tensorflow|(?<![a-z])tf(op)?(?![a-z])")
_PY_TEST = re.compile(r"\bpy_test\(")
_FOR_PY_TEST = "# A plain py_test runs the python3 on PATH.\ntest --test_env=PATH\n"


@dataclass(frozen=True)
class Migration:
    changed: list[str]
    diff: bytes
    notes: list[str]  # What no edit can fix.


def _update_for_newer_bazel(files: Files) -> dict[str, bytes]:
    new = dict(files)
    for name in new.keys() & {".bazelversion", ".bazeliskrc"}:
        new[name] = small_edits.raise_bazel_version(new[name])
    if ".bazelversion" not in new and b"USE_BAZEL_VERSION" not in new.get(".bazeliskrc", b""):
        setups = {name: textfiles.decode(new[name]) for name in new.keys() & survey.SETUP}
        version = workspace_files.choose_unpinned_bazel(Settings(), setups)
        new[".bazelversion"] = f"{version}\n".encode()
    for name in filter(survey.is_starlark, survey.list_live_files(new)):
        new[name] = small_edits.edit_labels(new[name])
    if dead := survey.list_dead_folders(new):
        lines = "".join(f"{folder}\n" for folder in dead)
        ignored = new.get(".bazelignore", b"")
        new[".bazelignore"] = textfiles.add_lines(ignored, lines, ".bazelignore")
    return new


def _render_stubs(stubs: Mapping[str, tuple[str, dict[str, str]]], bzlmod: bool) -> str:
    rules, home = sorted({rule for rule, _ in stubs.values()}), '"@tfop//:repositories.bzl"'
    if bzlmod:
        lines = [f'{rule} = use_repo_rule({home}, "{rule}")' for rule in rules]
    else:
        lines = [f"load({', '.join([home, *map(quote_starlark, rules)])})"] if rules else []
    for name, (rule, aliases) in stubs.items():
        arguments = f"name = {quote_starlark(name)}"
        if aliases:
            arguments = f"\n    {arguments},\n    aliases = {quote_starlark(aliases, 1)},\n"
        lines.append(f"{rule}({arguments})")
    return "".join(f"\n{line}\n" for line in lines)


def _read_pin(files: Files) -> str | None:
    names = (".bazeliskrc", ".bazelversion")
    text = "\n".join(survey.read_code(files.get(name, b"")) for name in names)
    match = re.search(r"(?m)^\s*(?:USE_BAZEL_VERSION\s*=\s*)?(\d\S*)", text)
    return match[1] if match else None


def _add_tfop_lines(
    old: Files, files: Files, stubs: Mapping[str, tuple[str, dict[str, str]]], root: Path
) -> dict[str, bytes]:
    """Returns the files that get tfop's lines."""
    names = files.keys() & {*survey.SETUP, ".bazelrc"}
    texts = {name: textfiles.decode(files[name]) for name in sorted(names)}
    facts = Workspace(str(root), texts, _read_pin(files))
    plan = workspace_files.make(choices.resolve(Settings(), root).settings, facts)
    blocks = render.render_missing_lines(plan)
    blocks.pop(".bazelversion", None)  # It has a pin by now, if only one such as `latest`.
    setup = workspace_files.name_setup_file(files, plan.bzlmod)
    is_alone = not plan.bzlmod and not workspace_files.has_dependencies(texts.get(setup, ""))
    if setup in blocks and is_alone:
        blocks[setup] = f"{marks.OFFLINE}\n{blocks[setup]}"
    if stubs:
        blocks[setup] = blocks.get(setup, "") + _render_stubs(stubs, plan.bzlmod)
    if ".bazelrc" in blocks:
        if not (plan.bzlmod or is_alone) and _read_pin(old) != _read_pin(files):
            blocks[".bazelrc"] += _WITHOUT_BZLMOD
        if any(map(_PY_TEST.search, leftovers.read_texts_in_use(files).values())):
            blocks[".bazelrc"] += _FOR_PY_TEST
    new = {
        name: write.insert_block(files.get(name, b""), lines, name)
        for name, lines in blocks.items()
    }
    # A file that lost all its lines no longer shows which line ends it had.
    emptied = [name for name in new if not files.get(name) and b"\r\n" in old.get(name, b"")]
    return new | {name: new[name].replace(b"\n", b"\r\n") for name in emptied}


def _format_diff(name: str, old: bytes | None, new: bytes) -> bytes:
    before, after = (re.findall(rb"[^\n]*\n|[^\n]+", data) for data in (old or b"", new))
    names = os.fsencode("/dev/null" if old is None else f"a/{name}"), os.fsencode(f"b/{name}")
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, *names)
    ending = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + ending for line in lines)


def _plan_files(old: Files, root: Path) -> tuple[dict[str, bytes], list[str]]:
    """Returns all files as they should be, and what is left for the owner."""
    replaced = replacement.replace_old_setup(old, lambda name: textfiles.read_bytes(root / name))
    new = _update_for_newer_bazel(replaced.files)
    notes = replaced.notes + leftovers.list_dropped_choices(old, new)
    notes += leftovers.list_notes(new, replaced)
    return new | _add_tfop_lines(old, new, replacement.plan_stubs(replaced), root), notes


def _require_tensorflow(files: Files, root: Path) -> None:
    """Refuses a repository of another kind, which would only lose its own Abseil or protobuf."""
    if not any(map(_MENTIONS_TENSORFLOW.search, files.values())):
        raise InputError(
            f"No Bazel file or configure script in {root} names TensorFlow, so there is nothing "
            "to migrate.",
            "Run this in the repository that has your ops. To add a first op to this one, run "
            "`tfop configure --adopt`.",
        )


@translate_os_errors()
def migrate(root: Path, apply: bool, packaging: wheel_setup.Request | None = None) -> Migration:
    """Returns what changes, and with `apply` writes it. `packaging` also sets up the wheel."""
    if not any((root / name).is_file() for name in survey.SETUP):
        raise InputError(
            f"{root} has no WORKSPACE and no MODULE.bazel, so there is nothing to migrate.",
            "Run this in a Bazel repository. `tfop new` starts one, and `tfop flags` serves Make.",
        )
    git_files.require_answers(root)  # An ignored .bazelrc may hold secrets, and must not be shown.
    with locks.lock_folder(root):
        bazelrc.has_byte_order_mark(root)  # It refuses a file that Bazel cannot read.
        saved = survey.read(root)
        # The edits see no byte order mark, and each file gets its own back afterwards.
        parts = {
            name: (b"", data) if name in survey.SCRIPTS else textfiles.split_mark(data, name)
            for name, data in saved.items()
        }
        old = {name: body for name, (_, body) in parts.items()}
        _require_tensorflow(old, root)
        setup = wheel_setup.plan(old, root, packaging) if packaging else None
        new, notes = _plan_files(setup.files if setup else old, root)
        changed = {
            name: (parts[name][0] if name in parts else b"") + new[name]
            for name in sorted(new)
            if new[name] != old.get(name)
        }
        for name, data in setup.other_files.items() if setup else []:
            changed[name] = data
            if (root / name).is_file():
                saved[name] = textfiles.read_bytes(root / name)
        for name in changed:
            if not (root / name).resolve().is_relative_to(root):
                raise InputError(
                    f"{name} must change, and it links to a file outside the repository.",
                    "Put a copy of that file in the link's place. For .bazelrc, a file with the "
                    "line `import PATH` serves too.",
                )
        options = [name for name in changed if name in old and survey.is_rc(name)]
        private = git_files.find_ignored(root, options)
        notes += map(_IGNORED.format, private)
        notes += leftovers.list_readers_of_options(root)
        if setup:
            notes += setup.notes
        notes += map(_ABSENT_SUBMODULE.format, git_files.list_absent_submodules(root))
        if apply:
            write.replace_files(root, changed)
    shown = [name for name in changed if name not in private]
    diff = b"".join(_format_diff(name, saved.get(name), changed[name]) for name in shown)
    return Migration(list(changed), diff, notes)
