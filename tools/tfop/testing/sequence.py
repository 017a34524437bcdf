"""Runs the checks in order, shrinks the inputs that fail, and writes the report."""

from __future__ import annotations

import functools
import textwrap
from typing import Callable, Iterable, NamedTuple

from . import arrays, derived_inputs, gradient_check, kernel_checks, mode_checks, type_checks
from .derived_inputs import Inputs
from .faults import Crash, Fault, Hang, Refusal
from .subject import Subject

_Check = Callable[[Subject, Inputs], object]

_SAMPLE_CHECKS: dict[str, _Check] = {
    "shapes": kernel_checks.check_shapes,
    "types": type_checks.check_registrations,
    "inputs": kernel_checks.check_inputs,
    "memory": kernel_checks.check_memory,
    "state": kernel_checks.check_state,
    "graph": mode_checks.check_graph,
    "saved_model": mode_checks.check_saved_model,
    "vectorized_map": mode_checks.check_vectorized_map,
    "threads": mode_checks.check_threads,
    "xla": mode_checks.check_xla,
    "gpu": mode_checks.check_gpu,
    "gradient": gradient_check.check_gradient,
}
CHECKS = (*_SAMPLE_CHECKS, "odd_inputs", "eager")
_SHRINKING_ATTEMPTS = 16


class Failure(NamedTuple):
    check: str
    fault: Fault
    inputs: Inputs


def _find_fault(subject: Subject, check: _Check, inputs: Inputs) -> Fault | None:
    """Runs a check in a fresh process, where no earlier call can have damaged anything."""
    subject.worker.restart()
    try:
        check(subject, inputs)
    except Fault as fault:
        return fault
    except Refusal:
        pass
    return None


def _shrink(subject: Subject, check: _Check, failure: Failure) -> Failure:
    """Returns a failure of the same kind on the smallest inputs that a short search finds."""
    candidates = (
        [] if isinstance(failure.fault, Hang) else derived_inputs.list_smaller(failure.inputs)
    )
    for _ in range(_SHRINKING_ATTEMPTS):
        if not candidates:
            break
        inputs = candidates.pop(0)
        fault = _find_fault(subject, check, inputs)
        if fault and fault.fix == failure.fault.fix:
            failure = Failure(failure.check, fault, inputs)
            candidates = derived_inputs.list_smaller(inputs)
    return failure


def _try_cases(
    subject: Subject, name: str, check: _Check, cases: Iterable[Inputs]
) -> list[Failure]:
    """Returns the first failure of each kind among the cases. A hang ends the search."""
    failures: dict[str, Failure] = {}
    for inputs in cases:
        fault = _find_fault(subject, check, inputs)
        if fault and fault.fix not in failures:
            failures[fault.fix] = _shrink(subject, check, Failure(name, fault, inputs))
        if isinstance(fault, Hang):
            break
    return list(failures.values())


def _start(subject: Subject) -> list[Failure]:
    """Runs the sample, and returns its failure if no check can work with it."""
    fix = (
        "Correct the argument that this error names. opcheck calls the function inside "
        "tf.function, with each positional argument as a tensor: of int32 or float32, unless you "
        "give it a type."
    )
    try:
        subject.find_ops()
        fix = "Give opcheck a sample that the op accepts, or correct the kernel."
        subject.measure()
    except Refusal as refusal:
        fault = Fault(f"The function fails on the sample with {refusal}", fix)
        types = _try_cases(subject, "types", type_checks.check_registrations, [subject.sample])
        return [*types, Failure("sample", fault, subject.sample)]
    except Fault as fault:
        failure = Failure("sample", fault, subject.sample)
        return [_shrink(subject, Subject.compute, failure)]
    return []


def run_checks(subject: Subject, skipped: set[str]) -> list[Failure]:
    failures = _start(subject)
    if failures:
        return failures
    for name, check in _SAMPLE_CHECKS.items():
        if name not in skipped:
            failures += _try_cases(subject, name, check, [subject.sample])
    is_dangerous = any(isinstance(failure.fault, (Crash, Hang)) for failure in failures)

    # A check that the sample fails would fail again on most other inputs.
    settled = skipped | {failure.check for failure in failures}
    check_odd = functools.partial(kernel_checks.check_odd_input, skipped=settled)
    if "types" not in skipped:
        check_cast = functools.partial(type_checks.check_cast, skipped=settled)
        failures += _try_cases(subject, "types", check_cast, type_checks.derive_casts(subject))
    for family in [] if "odd_inputs" in skipped else derived_inputs.FAMILIES:
        cases = derived_inputs.derive(family, subject.sample)
        failures += _try_cases(subject, f"odd_inputs ({family})", check_odd, cases)
    if not {"gradient", "odd_inputs"} & settled:
        cases = derived_inputs.derive(derived_inputs.REPEATS, subject.sample)
        name = f"gradient ({derived_inputs.REPEATS})"
        failures += _try_cases(subject, name, gradient_check.check_gradient, cases)
    if "eager" not in skipped and not is_dangerous:
        failures += _try_cases(subject, "eager", mode_checks.check_eager, [subject.sample])
    return failures


def format_failures(subject: Subject, failures: list[Failure]) -> str:
    """Returns the report. A fix that several failures share stands with the first of them."""
    names = list(dict.fromkeys(failure.check.partition(" ")[0] for failure in failures))
    paragraphs = [f"{subject.name} fails opcheck: {', '.join(names)}."]
    first_with_fix: dict[str, Failure] = {}
    for failure in failures:
        first = first_with_fix.setdefault(failure.fault.fix, failure)
        cause, *details = failure.fault.cause.splitlines()
        lines = [f"| {line}" for line in details if line.strip()]
        lines += [f"{n}: {arrays.describe(a)}" for n, a in zip(subject.labels, failure.inputs)]
        lines.append("fix: " + (first.fault.fix if first is failure else f"As for {first.check}."))
        paragraphs.append(f"{failure.check}: {cause}\n" + textwrap.indent("\n".join(lines), "  "))
    return "\n\n".join(paragraphs)
