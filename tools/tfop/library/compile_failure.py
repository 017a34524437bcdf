"""Makes the error for a compile or a link that failed without Bazel. tfop/logs finds its cause."""

from __future__ import annotations

from collections.abc import Sequence

from tfop.catalogue.findings import Builder
from tfop.cc_wrapper import messages
from tfop.cc_wrapper.main import Outcome
from tfop.errors import CompileError
from tfop.facts import TensorFlow
from tfop.logs import causes


def make_error(
    target: TensorFlow, what: str, failed: Sequence[Outcome], builder: Builder = "direct"
) -> CompileError:
    """Returns an error with `what`, the tools' own words, and the cause if tfop knows it."""
    output = "".join(outcome.output for outcome in failed)
    quoted = f"{what}\n{messages.shorten(output)}".rstrip()
    if refusals := [outcome.refusal for outcome in failed if outcome.refusal]:
        cause, fix = refusals[0]
        return CompileError(f"{quoted}\n{cause}", fix)
    if findings := causes.explain(output, target, builder).findings:
        first = findings[0]
        return CompileError(f"{quoted}\n[{first.code}] {first.cause}", first.format_fix(builder))
    first_error = next((line for line in output.splitlines() if "error" in line), "")
    return CompileError(quoted, f"Correct the first error: {first_error[:300]}")
