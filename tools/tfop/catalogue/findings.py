"""A finding is an entry of the catalogue with values. It becomes text only when it is shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tfop.catalogue import entries
from tfop.errors import TfopError

# What builds the library. Some fixes speak of BUILD files, and others of `tfop build`'s options.
# CMake and `tfop bundle`, which only takes libraries, have fixes of their own too.
Builder = Literal["bazel", "bundle", "cmake", "direct", "unknown"]
_EXAMPLES = 3
_QUOTED_LINES = 12


@dataclass(frozen=True)
class Finding:
    entry: entries.Entry
    values: Mapping[str, object]  # For the entry's templates.
    items: Sequence[str] = ()  # The symbols, files or ops that have this fault.
    quote: str = ""  # What TensorFlow or Python said.
    advice: str = ""  # What is known of the op's package. It follows the fix.

    @property
    def code(self) -> str:
        return self.entry.code

    @property
    def cause(self) -> str:
        quoted = (f"\n    {line[:600]}" for line in self.quote.splitlines()[:_QUOTED_LINES])
        return self.entry.cause.format_map(self.values) + "".join(quoted)

    @property
    def fix(self) -> str:
        return self.format_fix("unknown")

    @property
    def examples(self) -> list[str]:
        return list(self.items if self.entry.lists_all else self.items[:_EXAMPLES])

    @property
    def count(self) -> int:
        return len(self.items)

    def format_fix(self, builder: Builder) -> str:
        special = {"bazel": self.entry.fix_in_bazel, "direct": self.entry.fix_without_bazel}
        special |= {"bundle": self.entry.fix_in_bundle, "cmake": self.entry.fix_in_cmake}
        fix = (special.get(builder) or self.entry.fix).format_map(self.values).strip()
        return f"{fix} {self.advice}".strip()

    def format_cause(self) -> str:
        """Returns the code and the cause, with the examples below them."""
        is_said = list(self.items) == [self.values.get("name")] and "{name}" in self.entry.cause
        examples = [] if is_said else self.examples
        heading = f"[{self.code}] {self.cause}" if self.code else self.cause
        lines = [heading, *(f"    {name}" for name in examples)]
        if left_out := self.count - len(self.examples):
            lines.append(f"    and {left_out} more")
        return "\n".join(lines)

    def format(self, builder: Builder = "unknown") -> str:
        return f"{self.format_cause()}\n  fix: {self.format_fix(builder)}"

    def __str__(self) -> str:
        return self.format()


def make_finding(
    name: str, items: Sequence[str] = (), /, *, quote: str = "", **values: object
) -> Finding:
    """Makes a finding of the catalogue's entry with this name."""
    return Finding(entries.look_up(name), values, items, quote)


def wrap_message(code: str, cause: str, fix: str) -> Finding:
    """Makes a finding of a message that is text already. A mere quotation has no code."""
    entry = entries.Entry(code, cause="{cause}", fix="{fix}")
    return Finding(entry, {"cause": cause, "fix": fix})


def join_findings(parts: Sequence[Finding], builder: Builder) -> Finding:
    """Makes one finding of several with the same code. A fix that they share is said once."""
    cause = " ".join(part.cause for part in parts)
    fix = " ".join(dict.fromkeys(part.format_fix(builder) for part in parts))
    return wrap_message(parts[0].code, cause, fix)


class FindingsError(TfopError):
    """A library or a wheel was checked, and has faults."""


def make_error(
    findings: Sequence[Finding], context: str = "", builder: Builder = "unknown"
) -> TfopError:
    """Makes one error of the findings, which come after the sentence `context`."""
    *others, last = findings
    parts = [context, *(finding.format(builder) for finding in others), last.format_cause()]
    return FindingsError("\n".join(filter(None, parts)), last.format_fix(builder))


def refuse(findings: Sequence[Finding], context: str = "", builder: Builder = "unknown") -> None:
    """Raises the findings as one error, if there are any."""
    if findings:
        raise make_error(findings, context, builder)
