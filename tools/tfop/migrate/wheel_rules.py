"""Declares a repository's wheel: the loader in each package, what the wheel packs, and op_wheel."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfop.errors import InputError
from tfop.migrate import rule_edits, starlark, survey
from tfop.migrate.starlark import Label
from tfop.migrate.starlark_edits import Editor
from tfop.migrate.survey import Files
from tfop.util import textfiles
from tfop.util.quoting import quote_starlark

USUAL_NAME = "build_pip_pkg"
_PACKAGE, _LOADER = "packed_package", "op_libraries"
_PUBLIC = ["//visibility:public"]
_READ_BY_PYTEST = ["conftest.py", "pytest.ini", "setup.cfg", "tox.ini"]


class Declared(NamedTuple):
    files: dict[str, bytes]
    label: str  # Of the op_wheel.
    top_packages: list[str]  # The folders of the Python packages that it packs.


def find_top_package(root: Path, folder: str) -> str | None:
    """Returns the outermost Python package that is `folder` or holds it."""
    parts = folder.split("/") if folder else []
    lineage = ("/".join(parts[: depth + 1]) for depth in range(len(parts)))
    return next((one for one in lineage if (root / one / "__init__.py").is_file()), None)


def _find_build_file(files: Files, package: str) -> str | None:
    names = (posixpath.join(package, name) for name in reversed(survey.BUILDS))
    return next((name for name in names if name in files), None)


def _format_label(label: Label, package: str) -> str:
    if label.package == package:
        return f":{label.name}"
    is_short = label.name == posixpath.basename(label.package)
    return f"//{label.package}" if is_short else label.in_repository


def _format_call(rule: str, comment: str, name: str, **attributes: Any) -> str:
    lines = [f"# {comment}", f"{rule}(", f"    name = {quote_starlark(name)},"]
    lines += [
        f"    {key} = {quote_starlark(value, 1)}," for key, value in attributes.items() if value
    ]
    return "\n".join([*lines, ")", ""])


def _list_names(files: Files, file: str) -> set[str]:
    return set(map(starlark.read_name, starlark.list_calls(survey.list_statements(files, file))))


def _append(files: dict[str, bytes], file: str, calls: dict[str, str], rules: list[str]) -> None:
    """Adds calls of tfop's `rules` to a BUILD file. They are given by their targets' names."""
    if taken := sorted(_list_names(files, file) & calls.keys()):
        cause = f"{file} has a target named {taken[0]}, and tfop needs that name."
        raise InputError(cause, "Rename it. Nothing was changed.")
    editor = Editor(file, files.get(file, b""))
    editor.add_load(rule_edits.RULES, {rule: rule for rule in rules})
    files[file] = textfiles.add_lines(editor.finish(), "\n" + "\n".join(calls.values()), file)


def _choose_homes(files: Files, root: Path, libraries: list[Label]) -> dict[str, list[Label]]:
    """Returns the op libraries by the Bazel package that gets their loader.

    The loader lies beside a BUILD file, and must lie in a Python package. So each library gets the
    outermost such file above it, and one for which there is none gets the package "".
    """
    homes = defaultdict(list)
    for library in libraries:
        parts = posixpath.dirname(library.path).split("/")
        lineage = ("/".join(parts[: depth + 1]) for depth in range(len(parts)))
        places = (
            one for one in lineage if _find_build_file(files, one) and find_top_package(root, one)
        )
        homes[next(places, "")].append(library)
    return homes


def _list_old_content(files: Files, root: Path) -> Iterator[Label]:
    """Yields what the old script that packs a wheel gets from Bazel, but for its own files."""
    for call in starlark.list_calls(
        survey.list_statements(files, _find_build_file(files, "") or "")
    ):
        if "pip" not in starlark.read_name(call):
            continue
        for text in starlark.list_arguments(call, "data"):
            label = starlark.parse_label(text) or Label("", "", text)
            is_file = (root / label.path).is_file()
            is_packed = not is_file or find_top_package(root, posixpath.dirname(label.path))
            if is_packed and not label.repository:
                yield label


def _list_python_libraries(files: Files, root: Path) -> Iterator[Label]:
    """Yields the py_library targets with a module of a package, but none for tests alone."""
    for file in filter(lambda name: posixpath.basename(name) in survey.BUILDS, files):
        package = posixpath.dirname(file)
        for call in starlark.list_calls(survey.list_statements(files, file)):
            sources = (
                posixpath.join(package, one) for one in starlark.list_arguments(call, "srcs")
            )
            if (
                starlark.name_function(call) == "py_library"
                and starlark.read_name(call)
                and all(keyword.arg != "testonly" for keyword in call.keywords)
                and any(find_top_package(root, posixpath.dirname(path)) for path in sources)
            ):
                yield Label("", package, starlark.read_name(call))


def declare(files: Files, root: Path, metadata_files: Sequence[str]) -> Declared:
    """Returns the files with the new targets. `metadata_files` are those that [project] names."""
    new, top_file = dict(files), _find_build_file(files, "") or "BUILD"
    libraries = rule_edits.list_targets(files, "custom_op_library")
    content = list(_list_old_content(files, root)) or list(_list_python_libraries(files, root))
    content = [label for label in content if label not in libraries]
    homes = _choose_homes(files, root, libraries)
    for home, listed in homes.items():
        if not home:
            content += listed
            continue
        comment = "It puts _tfop_loader.py into this folder, which loads these libraries."
        ops = sorted(_format_label(library, home) for library in listed)
        call = _format_call("op_py_library", comment, _LOADER, ops=ops, visibility=_PUBLIC)
        _append(new, str(_find_build_file(files, home)), {_LOADER: call}, ["op_py_library"])
        content.append(Label("", home, _LOADER))

    folders = (posixpath.dirname(label.path) for label in [*content, *libraries])
    tops = sorted(set(filter(None, (find_top_package(root, folder) for folder in folders))))
    prefixes = set(map(posixpath.dirname, tops))
    wheel = "wheel" if USUAL_NAME in _list_names(files, top_file) else USUAL_NAME
    tested = rule_edits.FOR_TESTS.removeprefix("//:")
    calls = {
        _PACKAGE: _format_call(
            "op_py_library",
            "All that the wheel holds.",
            _PACKAGE,
            deps=sorted({_format_label(label, "") for label in content}),
        ),
        tested: _format_call(
            "op_py_library",
            "Each test gets the whole package, as it does from the wheel, and what pytest reads.",
            tested,
            data=sorted(["pyproject.toml", *(n for n in _READ_BY_PYTEST if (root / n).is_file())]),
            visibility=_PUBLIC,
            deps=[f":{_PACKAGE}"],
        ),
        wheel: _format_call(
            "op_wheel",
            "`tfop wheel` builds this.",
            wheel,
            metadata_files=metadata_files,
            pyproject="pyproject.toml",
            strip_prefix=prefixes.pop() if len(prefixes) == 1 else "",
            deps=[f":{_PACKAGE}"],
        ),
    }
    _append(new, top_file, calls, ["op_py_library", "op_wheel"])
    return Declared(new, f"//:{wheel}", tops)
