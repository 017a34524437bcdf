"""Reports on a model: which ops TensorFlow lacks, who supplies them, and whether those fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tfop.catalogue.findings import Finding, make_finding
from tfop.doctor.report import Report
from tfop.facts import TensorFlow
from tfop.logs import op_packages
from tfop.probe import saved_models


class Supplier(NamedTuple):
    """A wheel, folder or library that was named with a model."""

    name: str
    target: TensorFlow  # The TensorFlow that loaded it, which may be another platform's.
    libraries: Mapping[Path, Sequence[str]]  # The ops that each defines, by its absolute path.
    in_python: bool = True  # Whether Python will load them, which alone has the XLA bridge.


def _explain_missing(ops: list[str]) -> list[Finding]:
    missing: dict[str | None, list[str]] = {}
    for op in ops:
        package = op_packages.find_by_op(op)
        missing.setdefault(package.name if package else None, []).append(op)
    return [
        make_finding(
            "op-not-registered/known-package" if package else "op-not-registered/model",
            names,
            package=package,
        )
        for package, names in missing.items()
    ]


def _choose_libraries(suppliers: Sequence[Supplier]) -> tuple[list[Path], dict[str, str]]:
    """Returns the libraries to load together, and the supplier of each op. The first one counts."""
    paths: list[Path] = []
    origins: dict[str, str] = {}
    for supplier in suppliers:
        for path, ops in supplier.libraries.items():
            if not ops or set(ops) - set(origins):
                paths.append(path)
                origins = dict.fromkeys(ops, supplier.name) | origins
    return paths, origins


def _check_on_platform(subject: str, file: Path, suppliers: Sequence[Supplier]) -> Report:
    paths, origins = _choose_libraries(suppliers)
    model = saved_models.read(file, suppliers[0].target, paths, suppliers[0].in_python)
    facts = {"Ops": f"{len(model.ops)}, of which TensorFlow lacks {len(model.custom_ops)}"}
    facts |= {op: f"from {origins[op]}" if op in origins else "MISSING" for op in model.custom_ops}
    if python_ops := saved_models.select_python_ops(model.ops):
        facts["Python"] = (
            f"{', '.join(python_ops)} calls Python code, which the model does not hold. "
            "TensorFlow Serving and other processes cannot run that part."
        )
    findings = _explain_missing([op for op in model.custom_ops if op not in origins])
    faults = {
        "model-does-not-fit": model.refused,
        "model-does-not-fit/attribute": model.changed,
        "kernel-not-registered/model": model.unserved,
    }
    findings += [make_finding(code, examples) for code, examples in faults.items() if examples]
    return Report(subject, findings, facts=facts)


def check_model(subject: str, file: Path, suppliers: Sequence[Supplier]) -> Report:
    """Loads the model in `file` once for each platform, with the libraries for that platform.

    There must be a supplier, since it names the TensorFlow. It need not have libraries.
    """
    by_python: dict[str, list[Supplier]] = {}
    for supplier in suppliers:
        by_python.setdefault(supplier.target.python, []).append(supplier)
    report, *others = (_check_on_platform(subject, file, group) for group in by_python.values())
    for other in others:
        report.findings.extend(item for item in other.findings if item not in report.findings)
        report.facts.update({op: fact for op, fact in other.facts.items() if fact == "MISSING"})
    return report
