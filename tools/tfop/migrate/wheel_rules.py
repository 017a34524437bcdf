"""Declares a repository's wheel: the loader in each package, what the wheel packs, and op_wheel."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfop.configure.session import DEFAULT_TARGET
from tfop.errors import InputError
from tfop.migrate import old_content, rule_edits, starlark, survey
from tfop.migrate.old_content import Content
from tfop.migrate.starlark import Label
from tfop.migrate.starlark_edits import Editor
from tfop.migrate.survey import Files
from tfop.util import textfiles
from tfop.util.files import list_lineage
from tfop.util.quoting import quote_starlark

_USUAL_NAME = DEFAULT_TARGET.removeprefix("//:")
_WHOLE, _PART = "packed_package", "packed"
_PUBLIC = quote_starlark(["//visibility:public"])
_READ_BY_PYTEST = ["conftest.py", "pytest.ini", "setup.cfg", "tox.ini"]
_OLD_PACKER = re.compile(r"(^|_)pip_(pkg|package)$")


class Declared(NamedTuple):
    files: dict[str, bytes]
    label: str  # Of the op_wheel.
    content: Content


@dataclass
class _Part:
    """What one BUILD file gives to the wheel."""

    files: list[str] = field(default_factory=list)  # From its folder.
    ops: list[Label] = field(default_factory=list)
    deps: list[Label] = field(default_factory=list)


def _find_build_file(files: Files, package: str) -> str | None:
    names = (posixpath.join(package, name) for name in reversed(survey.BUILDS))
    return next((name for name in names if name in files), None)


def _format_label(label: Label, package: str) -> str:
    if label.package == package:
        return f":{label.name}"
    is_short = label.name == posixpath.basename(label.package)
    return f"//{label.package}" if is_short else label.in_repository


def _format_call(comment: str, name: str, rule: str = "op_py_library", **attributes: str) -> str:
    """`attributes` are Starlark. An empty one is left out."""
    lines = [f"# {comment}", f"{rule}(", f"    name = {quote_starlark(name)},"]
    lines += [f"    {key} = {text}," for key, text in attributes.items() if text not in ("", "[]")]
    return "\n".join([*lines, ")", ""])


def _format_labels(labels: Sequence[Label], package: str) -> str:
    texts = {_format_label(label, package) for label in labels}
    return quote_starlark(sorted(texts, key=lambda text: (text[0] != ":", text)), 1)


def _format_files(folder: Path, names: Sequence[str]) -> str:
    """Returns a glob for some files of a folder, so that a new file beside them is packed too."""
    groups, patterns = defaultdict[tuple[str, str], set[str]](set), set[str]()
    for name in names:
        groups[posixpath.dirname(name), posixpath.splitext(name)[1]].add(name)
    for (parent, suffix), group in groups.items():
        beside = {
            posixpath.join(parent, path.name) for path in (folder / parent).glob(f"*{suffix}")
        }
        has_all = suffix and all(map(old_content.is_for_tests, beside.difference(names)))
        patterns |= {posixpath.join(parent, f"*{suffix}")} if has_all else group
    listed = quote_starlark(sorted(patterns), 1)
    return listed if patterns <= set(names) else f"glob({listed}, exclude = TEST_FILES)"


def _format_part(root: Path, package: str, part: _Part, comment: str, name: str) -> str:
    modules = [one for one in part.files if one.endswith(".py")]
    return _format_call(
        comment + (" `ops` adds _tfop_loader.py to it." if part.ops else ""),
        name,
        srcs=_format_files(root / package, modules),
        data=_format_files(root / package, [one for one in part.files if not one.endswith(".py")]),
        ops=_format_labels(part.ops, package),
        visibility=_PUBLIC if package else "",
        deps=_format_labels(part.deps, package),
    )


def _list_names(files: Files, file: str) -> set[str]:
    return set(map(starlark.read_name, starlark.list_calls(survey.list_statements(files, file))))


def _append(files: dict[str, bytes], file: str, calls: dict[str, str], rules: list[str]) -> None:
    """Adds calls of tfop's `rules` to a BUILD file. They are given by their targets' names."""
    if taken := sorted(_list_names(files, file) & calls.keys()):
        cause = f"{file} has a target named {taken[0]}, and tfop needs that name."
        raise InputError(cause, "Rename it. Nothing was changed.")
    editor = Editor(file, files.get(file, b""))
    names = [*rules, *(["TEST_FILES"] if "= TEST_FILES" in "".join(calls.values()) else [])]
    editor.add_load(rule_edits.RULES, {name: name for name in names})
    files[file] = textfiles.add_lines(editor.finish(), "\n" + "\n".join(calls.values()), file)


def _list_packages(files: Files, folder: str) -> list[str]:
    """Returns the Bazel packages that are `folder` or hold it, the outermost first."""
    return [one for one in list_lineage(folder) if _find_build_file(files, one)]


def _choose_home(files: Files, root: Path, library: Label) -> str | None:
    """Returns the Bazel package that gets a library's loader, which must lie in a Python package.

    That is the outermost one, so that one loader serves many libraries, unless this one is private.
    """
    packages = _list_packages(files, posixpath.dirname(library.path))
    if b"visibility" not in files[str(_find_build_file(files, library.package))]:
        packages = packages[-1:]
    return next((one for one in packages if old_content.find_top_package(root, one)), None)


def _list_given_to_old_packer(files: Files, root: Path) -> Iterator[Label]:
    """Yields the targets that the old script got from Bazel. They may generate files."""
    statements = survey.list_statements(files, _find_build_file(files, "") or "")
    for call in starlark.list_calls(statements):
        is_packer = _OLD_PACKER.search(starlark.read_name(call))
        for text in starlark.list_arguments(call, "data") if is_packer else []:
            label = starlark.parse_label(text) or Label("", "", text)
            if not label.repository and not (root / label.path).is_file() and "*" not in text:
                yield label


def _map_python_libraries(files: Files) -> dict[Label, set[str]]:
    """Returns the folders of each py_library's modules. Those for tests are left out."""
    folders = {}
    for package, call in survey.list_build_calls(files):
        if starlark.name_function(call) != "py_library" or rule_edits.is_test_only(call):
            continue
        sources = [posixpath.join(package, one) for one in starlark.list_arguments(call, "srcs")]
        modules = [path for path in sources if not old_content.is_for_tests(path)]
        name = starlark.read_name(call)
        if modules and name:
            patterns = (re.sub(r"(^|/)\*\*/.*", r"\1*", path) for path in modules)
            folders[Label("", package, name)] = set(map(posixpath.dirname, patterns))
    return folders


def _divide(files: Files, root: Path, content: Content, ops: list[Label]) -> dict[str, _Part]:
    """Returns what each Bazel package gives to the wheel. Its own targets may be private."""
    parts: dict[str, _Part] = defaultdict(_Part)
    for name in sorted(set(content.files) - {library.path for library in ops}):
        around = _list_packages(files, posixpath.dirname(name))
        package = around[-1] if around else ""
        parts[package].files.append(posixpath.relpath(name, package or "."))
    for library in ops:
        if home := _choose_home(files, root, library):
            parts[home].ops.append(library)
        else:
            parts[library.package].deps.append(library)
    packed = set(map(posixpath.dirname, content.files))
    libraries = _map_python_libraries(files)
    for label, folders in libraries.items():
        if folders & packed:
            parts[label.package].deps.append(label)
    known = [*ops, *(label for part in parts.values() for label in part.deps)]
    parts[""].deps += [one for one in _list_given_to_old_packer(files, root) if one not in known]
    return parts


def declare(
    files: Files, root: Path, content: Content | None, metadata_files: Sequence[str]
) -> Declared:
    """Returns the files with the new targets.

    Args:
      files: the repository's, with tfop's rules for its op libraries.
      root: the repository.
      content: what the old wheel held, if that is known.
      metadata_files: those that [project] names.
    """
    new, top_file = dict(files), _find_build_file(files, "") or "BUILD"
    ops = rule_edits.list_targets(files, "custom_op_library")
    if not content:
        folders = [posixpath.dirname(library.path) for library in ops]
        folders += sorted(set[str]().union(*_map_python_libraries(files).values()))
        content = old_content.guess(root, folders)
    parts = _divide(files, root, content, ops)
    whole = parts.pop("")
    for package, part in parts.items():
        call = _format_part(root, package, part, "What the wheel gets from this folder.", _PART)
        _append(new, str(_find_build_file(files, package)), {_PART: call}, ["op_py_library"])
        whole.deps.append(Label("", package, _PART))

    wheel = "wheel" if _USUAL_NAME in _list_names(files, top_file) else _USUAL_NAME
    tested, deps = rule_edits.FOR_TESTS.removeprefix("//:"), quote_starlark([f":{_WHOLE}"])
    for_pytest = ["pyproject.toml", *(name for name in _READ_BY_PYTEST if (root / name).is_file())]
    calls = {
        _WHOLE: _format_part(root, "", whole, "All that the wheel holds.", _WHOLE),
        tested: _format_call(
            "Each test gets the whole package, as it does from the wheel, and what pytest reads.",
            tested,
            data=quote_starlark(sorted(for_pytest), 1),
            visibility=_PUBLIC,
            deps=deps,
        ),
        wheel: _format_call(
            "`tfop wheel` builds this.",
            wheel,
            "op_wheel",
            metadata_files=quote_starlark(list(metadata_files), 1),
            pyproject=quote_starlark("pyproject.toml"),
            strip_prefix=quote_starlark(content.prefix) if content.prefix else "",
            deps=deps,
        ),
    }
    _append(new, top_file, calls, ["op_py_library", "op_wheel"])
    return Declared(new, f"//:{wheel}", content)
