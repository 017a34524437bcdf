"""Finds the ops that a model needs and TensorFlow lacks, and who supplies them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from tfop.check import op_packages
from tfop.check.findings import Finding, make_finding
from tfop.doctor.report import Report
from tfop.facts import Kernel, Loaded, Model


def _takes(kernel: Kernel, types: Mapping[str, list[int]]) -> bool:
    return all({*types.get(name, [])} <= {*allowed} for name, allowed in kernel.types.items())


def _list_unserved_nodes(model: Model, libraries: list[Loaded], has_xla: bool) -> Iterator[str]:
    """Yields the uses of a supplied op for which no device has a kernel."""
    defaults = {op: types for library in libraries for op, types in library.default_types.items()}
    kernels = [kernel for library in libraries for kernel in library.kernels]
    for node in model.custom_nodes:
        types = defaults.get(node.op, {}) | node.types  # A SavedModel leaves defaults out.
        own = [kernel for kernel in kernels if (kernel.op, kernel.label) == (node.op, node.label)]
        if has_xla and not own:
            continue  # It may be for XLA alone, whose kernels TensorFlow does not list.
        if node.op in defaults and not any(_takes(kernel, types) for kernel in own):
            words = [
                f"{name}={','.join(model.type_names.get(number, '?') for number in numbers)}"
                for name, numbers in types.items()
                if numbers and not name.startswith("_")
            ]
            yield f"{node.op} with {', '.join(words)}" if words else node.op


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


def check_model(
    subject: str, model: Model, loaded: Mapping[str, Sequence[Loaded]], has_xla: bool
) -> Report:
    """Reports on a model. `loaded` has the libraries of each path that was named with it."""
    suppliers = {
        op: name for name in reversed([*loaded]) for library in loaded[name] for op in library.ops
    }
    lacking = sorted({node.op for node in model.custom_nodes})
    facts = {"Ops": f"{len(model.ops)}, of which TensorFlow lacks {len(lacking)}"}
    facts |= {op: f"from {suppliers[op]}" if op in suppliers else "MISSING" for op in lacking}
    if model.python_ops:
        facts["Python"] = (
            f"{', '.join(model.python_ops)} calls Python code, which the model does not hold. "
            "TensorFlow Serving and other processes cannot run that part."
        )
    findings = _explain_missing([op for op in lacking if op not in suppliers])
    libraries = [library for listed in loaded.values() for library in listed]
    if unserved := list(dict.fromkeys(_list_unserved_nodes(model, libraries, has_xla))):
        findings.append(make_finding("kernel-not-registered/model", unserved))
    return Report(subject, findings, facts=facts)
