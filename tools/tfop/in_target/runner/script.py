"""A test file: what its text says, and how it runs as a script."""

from __future__ import annotations

import ast
import os
import sys
import types


def _get_last_name(node: ast.AST | None) -> str:
    """Returns `c` for the expressions `c`, `a.b.c` and `a.b.c()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _is_main_block(statement: ast.stmt) -> bool:
    """Returns whether a statement is `if __name__ == "__main__"`, or a bare main() or exit()."""
    if isinstance(statement, ast.If):
        return "'__main__'" in ast.dump(statement.test) and "NotEq" not in ast.dump(statement.test)
    if isinstance(statement, ast.Raise):
        return _get_last_name(statement.exc) == "SystemExit"
    return isinstance(statement, ast.Expr) and _get_last_name(statement.value) in ("exit", "main")


class Script:
    def __init__(self, path: str) -> None:
        self.path = path
        self.absolute_path = os.path.abspath(path)  # The file may change the working folder.
        with open(path, "rb") as file:
            self._tree = ast.parse(file.read(), path)
        self.has_main_block = any(map(_is_main_block, self._tree.body))
        nodes = list(ast.walk(self._tree))
        self._used_names = {node.id for node in nodes if isinstance(node, ast.Name)}
        self._functions = [
            node for node in nodes if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        ]
        # A function such as `test_size(n)`, which the file calls with arguments of its own.
        self.helpers = {
            function.name
            for function in self._functions
            if function.name in self._used_names
            and len(function.args.args) > len(function.args.defaults)
        }
        self.has_load_tests = any(function.name == "load_tests" for function in self._functions)
        classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
        self.seems_to_test = (
            any(_get_last_name(base).endswith("TestCase") for one in classes for base in one.bases)
            or any(one.name.endswith("Test") for one in classes)
            or any(
                function.name.startswith("test") and function.name not in self.helpers
                for function in self._functions
            )
        )
        self.unreached: list[ast.stmt] = []  # What an import would run, but the exit cut off.

    def run(self, module: types.ModuleType) -> object:
        """Runs the file in `module`, which becomes `__main__`, and returns its exit code."""
        sys.modules["__main__"] = module
        module.__file__ = self.path
        folder = os.path.dirname(self.path)
        if os.path.exists(os.path.join(folder, "__init__.py")):
            module.__package__ = folder.replace(os.sep, ".")
        try:
            exec(compile(self._tree, self.path, "exec", dont_inherit=True), vars(module))
        except SystemExit as stop:
            line = stop.__traceback__.tb_next.tb_lineno  # type: ignore[union-attr]
            later = [statement for statement in self._tree.body if statement.lineno > line]
            self.unreached = [statement for statement in later if not _is_main_block(statement)]
            return stop.code
        return None

    def list_unreached_tests(self) -> list[str]:
        first = self.unreached[0].lineno
        names = [function.name for function in self._functions if function.lineno >= first]
        return [name for name in names if name.startswith("test")]
