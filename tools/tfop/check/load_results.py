"""Reads a load test: why a library failed, and whether what was registered fits together."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection

from tfop.catalogue.findings import Finding, make_finding
from tfop.facts import Failure, Loaded, LoadTest

_DUPLICATE_PROTO = (
    "already exists in database|conflicts with the existing symbol|File is already registered"
)
# How the load ended, what its message holds, and the code. The first row that fits decides.
_FAILURES = [
    ("unwrapped", "", "bad-python-wrapper"),
    ("hung", "", "initialiser-hangs"),
    ("", "static TLS block", "static-tls"),
    ("", "cannot enable executable stack", "executable-stack"),
    ("", _DUPLICATE_PROTO, "duplicate-proto"),
    ("", "Op with name", "op-registered-twice"),
    ("invalid", "", "bad-op-definition"),
    ("died", "terminate called|terminating due to uncaught", "initialiser-throws"),
    ("died", "", "initialiser-aborts"),
    ("", "", "load-failed"),
]


def _explain_failure(failure: Failure) -> Finding:
    code = next(
        code
        for ending, pattern, code in _FAILURES
        if ending in ("", failure.ending) and re.search(pattern, failure.message)
    )
    return make_finding(code, quote=failure.message, library=failure.name)


def _explain_dropped_op(library: Loaded, test: LoadTest) -> Finding:
    op = library.dropped.split()[-1]
    first = next((other.name for other in test.libraries if op in other.ops), None)
    entry = "op-registered-twice/two-libraries" if first else "op-name-taken"
    return make_finding(entry, quote=library.dropped, library=library.name, first=first, op=op)


def check_loading(test: LoadTest) -> list[Finding]:
    """Returns why libraries did not load, or not whole."""
    findings = [_explain_dropped_op(library, test) for library in test.libraries if library.dropped]
    return findings + ([_explain_failure(test.load_failure)] if test.load_failure else [])


def check_ending(test: LoadTest) -> list[Finding]:
    """Returns a finding if the process crashed or hung as it ended."""
    names = [library.name for library in test.libraries]
    return [make_finding("fails-at-exit", names, quote=test.exit_fault)] if test.exit_fault else []


def check_not_empty(test: LoadTest, must_register: Collection[str]) -> list[Finding]:
    return [
        make_finding("registers-nothing", library=library.name)
        for library in test.libraries
        if library.name in must_register and not library.ops and not library.kernels
    ]


def check_kernels(test: LoadTest) -> list[Finding]:
    """Returns the kernels that could never run."""
    # By code, library, and the library that registered the same kernel first.
    examples: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    owners = dict.fromkeys(test.own_kernels, "TensorFlow")
    for library in test.libraries:
        for kernel in library.kernels:
            label, op_names = f"{kernel.op} ({kernel.device})", test.op_names.get(kernel.op)
            if first := owners.get(kernel.signature):
                examples["kernel-registered-twice", library.name, first].append(label)
            owners.setdefault(kernel.signature, library.name)
            if op_names is None:
                examples["kernel-without-op", library.name, ""].append(label)
            for name in kernel.names:
                # A node may carry attributes that start with an underscore besides its op's.
                if op_names and name not in op_names and not name.startswith("_"):
                    examples["kernel-mismatch", library.name, ""].append(f"{label}: {name}")
    findings = [
        make_finding(code, list(dict.fromkeys(labels)), library=name, first=first)
        for (code, name, first), labels in examples.items()
    ]
    if test.xla_fault:
        lacks_op = test.xla_fault.startswith("Op type not registered")
        entry = "kernel-without-op/xla" if lacks_op else "load-failed/xla"
        findings.append(make_finding(entry, quote=test.xla_fault))
    return findings


def list_devices(library: Loaded) -> dict[str, list[str]]:
    """Returns the ops that it defines or has kernels for, each with its kernels' devices."""
    ops = dict.fromkeys([*library.ops, *(kernel.op for kernel in library.kernels)])
    return {
        op: sorted({kernel.device for kernel in library.kernels if kernel.op == op}) for op in ops
    }


def format_ops(devices: dict[str, list[str]]) -> list[str]:
    """Returns each op with its devices, as in `Scale (CPU, GPU)`."""
    return [f"{op} ({', '.join(names) or 'no kernel'})" for op, names in devices.items()]
