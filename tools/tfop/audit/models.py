"""Which ops a model needs that TensorFlow lacks, and who supplies them."""

from __future__ import annotations

from collections.abc import Collection

from tfop.audit import packages
from tfop.audit.findings import finding
from tfop.audit.tree import Report

_PYTHON_OPS = ["EagerPyFunc", "PyFunc", "PyFuncStateless"]


def audit(subject: str, ops: list[str], known: Collection[str], others: list[Report]) -> Report:
    """`others` are the reports on the wheels and libraries that were named and loaded."""
    suppliers = {
        op: report.subject
        for report in reversed(others)
        for each in report.libraries
        for op in each.defines
    }
    lacking = [op for op in ops if op not in known]
    facts = {"Ops": f"{len(ops)}, of which TensorFlow lacks {len(lacking)}"}
    facts |= {op: f"from {suppliers[op]}" if op in suppliers else "MISSING" for op in lacking}
    if in_python := [op for op in ops if op in _PYTHON_OPS]:
        facts["Python"] = (
            f"{', '.join(in_python)} calls Python code, which the model does not hold. "
            "TensorFlow Serving and other processes cannot run that part."
        )
    missing: dict[str | None, list[str]] = {}
    for op in (each for each in lacking if each not in suppliers):
        missing.setdefault(packages.with_op(op), []).append(op)
    findings = [
        finding(
            "op-not-registered",
            "Neither this TensorFlow nor a named library has these ops.",
            names,
            f"Install {package} for this TensorFlow, and import it before loading the model."
            if package
            else "Name the wheel or library that has them after the model. If they are "
            "TensorFlow's own, the model is from a newer or older release.",
        )
        for package, names in missing.items()
    ]
    return Report(subject, findings, facts=facts)
