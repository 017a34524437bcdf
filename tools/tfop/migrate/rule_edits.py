"""Moves a repository's op libraries and Python tests to tfop's rules."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tfop.in_target.runner import discovery
from tfop.migrate import leftovers, starlark, survey
from tfop.migrate.starlark import Label
from tfop.migrate.starlark_edits import Editor
from tfop.migrate.survey import Files
from tfop.plan import mappings
from tfop.util.files import walk_project
from tfop.util.quoting import quote_starlark
from tfop.util.wording import list_few

RULES = "@tfop//:defs.bzl"
FOR_TESTS = "//:tested_package"  # wheel_rules.py declares it.
_TENSORFLOW = re.compile(rb"@\w*(local_config_tf|tensorflow|\btf_)")
_REGISTERS = re.compile(rb"(?i)regist|TF_Init")
_EXTENSION = re.compile(rb"(?i)pybind|python_headers|local_config_python|PyInit_")
# Attributes of a cc_binary that a library lacks, and that change what is built.
_ONLY_OF_BINARIES = {"dynamic_deps", "malloc"}
_WITHOUT_EFFECT = {"linkshared", "linkstatic", "stamp"}
_OF_ANOTHER_PYTHON = {"legacy_create_init", "python_version", "srcs_version", "stamp"}
_ON_PATH = "runs the python3 on PATH, which in CI has no TensorFlow. Call op_py_test in its place."


class Edited(NamedTuple):
    files: dict[str, bytes]
    notes: list[str]


def _map_keywords(call: ast.Call) -> dict[str | None, ast.keyword]:
    return {keyword.arg: keyword for keyword in call.keywords}


def is_test_only(call: ast.Call) -> bool:
    keyword = _map_keywords(call).get("testonly")
    return bool(keyword and getattr(keyword.value, "value", True))


def _find_scope(statements: list[ast.stmt], call: ast.Call) -> ast.stmt:
    """Returns the macro that holds a call, or the call's own statement."""
    return next(one for one in statements if one.lineno <= call.lineno <= (one.end_lineno or 0))


class _FileEdit:
    """The edits of one BUILD or .bzl file."""

    def __init__(self, root: Path, name: str, data: bytes, repositories: set[str]) -> None:
        """`repositories` are all that the workspace may have."""
        self._root, self._name, self._data, self._repositories = root, name, data, repositories
        self._editor, self._loads = Editor(name, data), dict[str, str]()
        self.notes: list[str] = []
        self.dropped: set[str] = set()

    def _call_rule(self, call: ast.Call, rule: str, without: set[str]) -> None:
        """Makes a call one of tfop's `rule`, under another name if the file has that one."""
        names = starlark.list_variables(self._editor.statements)
        names |= {one.name for one in self._editor.statements if isinstance(one, ast.FunctionDef)}
        for load in filter(None, map(starlark.read_load, self._editor.statements)):
            names |= load.names.keys()
        local = f"tfop_{rule}" if rule in names else rule
        self._loads[local] = rule
        self._editor.replace(call.func, local)
        for keyword in call.keywords:
            if keyword.arg in without:
                self._editor.remove(keyword)

    def _leave(self, call: ast.Call, reason: str) -> None:
        self.notes.append(
            f"{self._name}:{call.lineno}: this {starlark.name_function(call)} {reason}"
        )

    def _is_plain_library(self, call: ast.Call) -> bool:
        """Returns whether the call itself shows that this library registers no op."""
        keywords, folder = _map_keywords(call), (self._root / self._name).parent
        given = [keywords[key].value for key in ("srcs", "deps") if key in keywords]
        if None in keywords or starlark.list_variables(given):
            return False
        sources = [folder / name for name in starlark.list_arguments(call, "srcs")]
        deps = starlark.list_arguments(call, "deps")
        return all(label.startswith("@") for label in deps) and all(
            path.is_file() and not _REGISTERS.search(path.read_bytes()) for path in sources
        )

    def _edit_library(self, call: ast.Call) -> None:
        keywords = _map_keywords(call)
        shared = keywords.get("linkshared")
        if not shared or not getattr(shared.value, "value", False):
            return
        scope = self._editor.read(_find_scope(self._editor.statements, call))
        if _EXTENSION.search(scope) or not _TENSORFLOW.search(self._data):
            return
        if self._is_plain_library(call):
            return
        name = starlark.read_name(call)
        if odd := sorted(_ONLY_OF_BINARIES.intersection(keywords)):
            self._leave(call, f"stays, without tfop's checks: custom_op_library has no `{odd[0]}`.")
        elif name and not name.endswith(".so"):
            self._leave(call, "stays, without tfop's checks, since its name does not end in .so.")
        else:
            self._call_rule(call, "custom_op_library", _WITHOUT_EFFECT)

    def _is_absent(self, label: Label) -> bool:
        if label.repository:
            return label.repository not in self._repositories
        return not any((self._root / label.package / name).is_file() for name in survey.BUILDS)

    def _complete_main(self, main: ast.expr) -> None:
        """Gives `main` its whole path. py_test takes any of its sources whose path ends so."""
        folder, name = (self._root / self._name).parent, starlark.read_string(main)
        if name and ":" not in name and not (folder / name).exists():
            paths = (path.relative_to(folder).as_posix() for path in walk_project(folder))
            matches = [path for path in paths if path.endswith(f"/{name}")]
            if len(matches) == 1:
                self._editor.replace(main, quote_starlark(matches[0]))

    def _drop_absent_deps(self, call: ast.Call) -> None:
        """Drops what no Bazel could find. The interpreter has such packages, as `six`."""
        deps = _map_keywords(call).get("deps")
        for element in deps.value.elts if deps and isinstance(deps.value, ast.List) else []:
            text = starlark.read_string(element)
            label = starlark.parse_label(text, posixpath.dirname(self._name))
            if label and not text.startswith(":") and self._is_absent(label):
                self._editor.remove(element)
                self.dropped.add(text)

    def _note_differences(self, call: ast.Call) -> None:
        """Notes what `tfop test` would not do for a test, since that reads no BUILD file."""
        package = PurePosixPath(self._name).parent
        sources = [package / name for name in starlark.list_arguments(call, "srcs")]
        data = [package / name for name in starlark.list_arguments(call, "data")]
        lacked = [f"`{key}`" for key in ("args", "env") if key in _map_keywords(call)]
        lacked += [
            path.name
            for path in data
            if (self._root / path).is_file() and not discovery.is_test_helper(path)
        ]
        are_files = sources and all((self._root / path).is_file() for path in sources)
        if are_files and not any(map(discovery.is_test, sources)):
            self._leave(call, "is for Bazel alone: `tfop test` runs NAME_test.py and test_NAME.py.")
        elif lacked:
            self._leave(
                call,
                f"gets no {list_few(lacked, 3)} from `tfop test`. Give it defaults, and put its "
                "data into a folder named testdata. Or leave it out of `test-paths`.",
            )

    def _edit_test(self, call: ast.Call) -> None:
        keywords = _map_keywords(call)
        imports = keywords.get("imports")
        is_in_build = posixpath.basename(self._name) in survey.BUILDS
        if None in keywords or (
            imports and not (is_in_build and isinstance(imports.value, ast.List))
        ):
            self._leave(call, _ON_PATH)
            return
        self._call_rule(call, "op_py_test", _OF_ANOTHER_PYTHON)
        if is_in_build and "main" in keywords:
            self._complete_main(keywords["main"].value)
        self._note_differences(call)
        if imports:
            package = posixpath.dirname(self._name)
            folders = [posixpath.join(package, one) for one in starlark.list_strings([imports])]
            roots = ", ".join(quote_starlark(posixpath.normpath(folder)) for folder in folders)
            self._editor.replace(imports, f"import_roots = [{roots}]")
        self._editor.add_to_list(call, "deps", FOR_TESTS)
        self._drop_absent_deps(call)

    def run(self) -> bytes:
        edits = {
            "cc_binary": self._edit_library,
            "py_library": self._drop_absent_deps,
            "py_test": self._edit_test,
        }
        for call in starlark.list_calls(self._editor.statements):
            edit = edits.get(starlark.name_function(call))
            if edit and call.keywords:
                edit(call)
        if self._loads:
            self._editor.add_load(RULES, self._loads)
        return self._editor.finish()


def _list_rule_files(files: Files) -> list[str]:
    """Returns the BUILD files and the macros in use, and no file that describes a download."""
    return [
        name
        for name in survey.list_live_files(files)
        if posixpath.basename(name) in survey.BUILDS or name.endswith(".bzl")
    ]


def edit_all(files: Files, root: Path) -> Edited:
    """Returns the files with tfop's rules."""
    repositories = survey.list_declared(files) | leftovers.BUILT_IN | mappings.RULES.keys()
    # A macro may declare a repository by a name from a list.
    for name in filter(survey.is_starlark, survey.list_live_files(files)):
        if posixpath.basename(name) not in survey.BUILDS:
            repositories |= set(starlark.list_strings(survey.list_statements(files, name)))
    new, notes, dropped = dict(files), [], set()
    for name in _list_rule_files(files):
        edit = _FileEdit(root, name, files[name], repositories)
        new[name] = edit.run()
        notes += edit.notes
        dropped |= edit.dropped
    if dropped:
        notes.append(
            f"Python's rules lose {list_few(sorted(dropped), 4)}, which no file here declares. If "
            "a test needs such a package, add it to the dependency group `test`."
        )
    return Edited(new, notes)


def _evaluate_name(node: ast.AST, name: str) -> str | None:
    """Returns what a macro makes of its `name`, in an expression such as `name + ".so"`."""
    if isinstance(node, ast.Name):
        return name if node.id == "name" else None
    if isinstance(node, ast.BinOp):
        left, right = _evaluate_name(node.left, name), _evaluate_name(node.right, name)
        if left is None or right is None:
            return None
        return left.replace("%s", right) if isinstance(node.op, ast.Mod) else left + right
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and len(node.args) == 1:
        form, value = starlark.read_string(node.func.value), _evaluate_name(node.args[0], name)
        return form.replace("{}", value) if node.func.attr == "format" and value else None
    return starlark.read_string(node) or None


def _name_targets(
    files: Files, file: str, call: ast.Call, outer: str, rule: str, depth: int = 0
) -> Iterator[str]:
    """Yields the targets of tfop's `rule` that a call declares, by itself or through macros."""
    statements, function = survey.list_statements(files, file), starlark.name_function(call)
    given = _map_keywords(call).get("name")
    name = _evaluate_name(given.value, outer) if given else None
    for statement in statements if name and depth < 5 else []:
        load = starlark.read_load(statement, posixpath.dirname(file))
        if load and function in load.names:
            if (str(load.file), load.names[function]) == (RULES, rule):
                yield str(name)
                return
            file, function = load.file.path, load.names[function]
            break
    for macro in survey.list_statements(files, file) if name and depth < 5 else []:
        if isinstance(macro, ast.FunctionDef) and macro.name == function:
            for inner in starlark.list_calls([macro]):
                yield from _name_targets(files, file, inner, str(name), rule, depth + 1)


def list_targets(files: Files, rule: str) -> list[Label]:
    """Returns the targets of one of tfop's rules, as far as their names can be read.

    Those for tests alone are left out.
    """
    return [
        Label("", posixpath.dirname(file), name)
        for file in _list_rule_files(files)
        if posixpath.basename(file) in survey.BUILDS
        for call in starlark.list_calls(survey.list_statements(files, file))
        if not is_test_only(call)
        for name in _name_targets(files, file, call, "", rule)
    ]
