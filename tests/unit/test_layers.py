"""The layout of the package: which way imports point, and which parts may print."""

import ast
import sys

import pytest

from helpers import ROOT

PACKAGE = ROOT / "tools/tfop"
# Each part may import only those in the rows below its own.
ROWS = [
    "__main__",
    "cli",
    "actions backend",
    "commands",
    "api",
    "serving",
    "doctor migrate scaffold",
    "develop release sdist",
    "wheel",
    "configure",
    "library",
    "project workspace",
    "logs",
    "check toolchain",
    "catalogue",
    "plan probe",
    "binary",
    "formats pins settings",
    "facts",
    "platforms",
    "systems",
    "releases",
    "util",
    "errors __init__",
    "loader in_target cc_wrapper testing",
]
ROW = {name: index for index, row in enumerate(ROWS) for name in row.split()}
SOURCES = sorted(PACKAGE.rglob("*.py"))


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def list_imports(path):
    """Returns the absolute names that a file imports anywhere in it."""
    names = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1].relative_to(PACKAGE.parent) if node.level else ""
            module = ".".join(filter(None, [str(base).replace("/", "."), node.module]))
            names += [f"{module}.{alias.name}" for alias in node.names]
    return names


def list_imported_parts(path):
    names = [name.split(".") for name in list_imports(path)]
    parts = {name[1] for name in names if name[0] == "tfop" and name[1:]}
    return {part.replace("__version__", "__init__") for part in parts} - {part_of(path)}


def list_calls(path):
    nodes = ast.walk(ast.parse(path.read_text()))
    return {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}


def test_imports_point_down():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in SOURCES
        for part in list_imported_parts(path)
        if ROW[part] <= ROW[part_of(path)] and path != PACKAGE / "__init__.py"  # It offers `load`.
    ]
    assert upward == []
    assert "wheel" in list_imported_parts(PACKAGE / "backend.py")


@pytest.mark.parametrize(
    ("part", "allowed"),
    [
        ("in_target", {"tensorflow", "google"}),
        ("loader", {"tensorflow"}),
        ("cc_wrapper", {"tfop"}),
        ("testing", {"numpy", "tensorflow", "tfop"}),
    ],
)
def test_what_runs_elsewhere_needs_nothing_installed(part, allowed):
    names = {name for path in (PACKAGE / part).glob("*.py") for name in list_imports(path)}
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == allowed


def test_only_the_command_line_prints():
    writers = {"print", "sys.exit", "sys.stdout.write", "sys.stderr.write", "terminal.say"}
    printing = {part_of(path) for path in SOURCES if list_calls(path) & writers}
    run_elsewhere = {"in_target", "cc_wrapper"}
    assert printing - run_elsewhere - {"actions"} == {"__main__", "cli", "commands", "util"}
