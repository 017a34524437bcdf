"""Explains why a compile or a link without Bazel failed."""

from __future__ import annotations

from collections.abc import Sequence

from tfop.catalogue.findings import Builder
from tfop.cc_wrapper import messages
from tfop.cc_wrapper.main import Outcome
from tfop.errors import CompileError
from tfop.facts import TensorFlow
from tfop.logs import causes


def explain(
    target: TensorFlow,
    stable_abi: bool,
    what: str,
    failed: Sequence[Outcome],
    builder: Builder = "direct",
) -> CompileError:
    """Returns an error with `what`, the tools' own words, and the cause if tfop knows it."""
    output = "".join(outcome.output for outcome in failed)
    stubbed = [header for outcome in failed for header in outcome.stubbed]
    explanation = next(filter(None, (outcome.refusal for outcome in failed)), None)
    explanation = explanation or messages.explain(
        output,
        stubbed,
        stable_abi,
        is_hermetic=False,
        in_bazel=False,
        platform=target.platform_name,
    )
    for finding in [] if explanation else causes.explain(output, target, builder).findings[:1]:
        explanation = f"[{finding.code}] {finding.cause}", finding.format_fix(builder)
    first_error = next((line for line in output.splitlines() if "error" in line), "")
    cause, fix = explanation or ("", f"Correct the first error: {first_error[:300]}")
    return CompileError(f"{what}\n{messages.shorten(output).rstrip()}\n{cause}".rstrip(), fix)
