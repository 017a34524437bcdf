"""The op that `tfop new` or `tfop add-op` is to write, and the names that its template takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from tfop import releases
from tfop.errors import InputError
from tfop.scaffold import names


class Template(NamedTuple):
    """A folder in third_party/tf/op. Its texts have the fields {op}, {function} and {package}."""

    op_suffixes: list[str]  # What follows the name in each op that it registers.
    exports: list[str]  # What the package offers of it.
    example: str  # A line of Python that uses it.
    oldest_tensorflow: releases.Release
    options: list[str]  # Those that it can be combined with.


TEMPLATES = {
    "basic": Template(
        [""],
        ["{function}"],
        "print({package}.{function}([1.0, 2.0]))",
        releases.OLDEST_TENSORFLOW,
        ["--cuda", "--xla", "--stable-abi"],
    ),
    "differentiable": Template(
        ["", "Grad"],
        ["{op}Layer", "{function}"],
        "print({package}.{function}([1.0, 2.0]))",
        (2, 16),  # The first with Keras 3.
        ["--stable-abi"],
    ),
    "resource": Template(
        ["Handle", "Insert", "Find", "Export"],
        ["{op}"],
        "table = {package}.{op}(); table.insert([7], [0.5]); print(table.lookup([7, 8]))",
        (2, 16),
        [],
    ),
}


@dataclass(frozen=True)
class NewOp:
    name: str  # In CamelCase.
    template: str = "basic"
    cuda: bool = False
    xla: bool = False
    stable_abi: bool = False

    def __post_init__(self) -> None:
        given = {"--cuda": self.cuda, "--xla": self.xla, "--stable-abi": self.stable_abi}
        for flag in filter(given.get, given):
            if flag not in TEMPLATES[self.template].options:
                cause = f"The template `{self.template}` cannot be combined with {flag}."
                raise InputError(cause, f"Leave out {flag} or --template.")
        if self.stable_abi and (self.cuda or self.xla):
            flag, kind = ("--cuda", "GPU") if self.cuda else ("--xla", "XLA")
            cause = f"The stable ABI has no {kind} kernels."
            raise InputError(cause, f"Leave out {flag} or --stable-abi.")

    @property
    def function(self) -> str:
        return names.convert_to_snake_case(self.name)

    def list_ops(self) -> list[str]:
        return [self.name + suffix for suffix in TEMPLATES[self.template].op_suffixes]

    def list_exports(self) -> list[str]:
        patterns = TEMPLATES[self.template].exports
        return [pattern.format(op=self.name, function=self.function) for pattern in patterns]

    def format_example(self, package: str) -> str:
        line = TEMPLATES[self.template].example
        return f"import {package}; " + line.format(
            op=self.name, function=self.function, package=package
        )
