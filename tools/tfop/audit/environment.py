"""Checks that this machine can build ops, by building and loading one."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

from tfop import bazel, marks, process, state
from tfop.audit.findings import FIXES, Finding, finding
from tfop.audit.tree import Report
from tfop.errors import TfopError
from tfop.facts import Compiler, Machine, TensorFlow
from tfop.plan import bazel as bazel_plan
from tfop.plan import cuda as cuda_plan
from tfop.plan import toolchain
from tfop.probe import compiler, cuda, python, tensorflow, workspace
from tfop.settings import Settings

_OP = """#include "tensorflow/core/framework/op.h"
REGISTER_OP("TfopDoctor").Input("x: float").Output("y: float");
"""


def _prove(target: TensorFlow, host: Compiler) -> str:
    fix = FIXES["compiler-unusable"]
    toolchain.make(target, host)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "op.cc").write_text(_OP)
        command = [*host.command, "-shared", "op.cc", "-o", "op.so"]
        command += toolchain.compile_flags(target) + toolchain.link_flags(target)
        command += [f"-fuse-ld={host.linker}"] if host.linker else []
        command += ["-lc++" if target.system == "darwin" else "-lstdc++"]
        result = process.run(command, fix=fix, timeout=600, cwd=folder)
        if result.code:
            raise TfopError(f"A tiny op does not compile.{result.tail()}", fix)
        answer = python.ask(target.python, "load", root=folder, libraries=["op.so"], modules=[])
    if answer["failure"] or not answer["libraries"]["op.so"]["ops"]:
        raise TfopError(answer["failure"] or "A tiny op loads but is not registered.", fix)
    return f"{host.family} {host.version}: compiled and loaded an op"


def _bazel(root: Path, chosen: Settings) -> str:
    version = bazel.version(root)
    bazel_plan.supported(version)
    wanted = chosen.bazel_version
    return version + (f" (the settings name {wanted})" if wanted and wanted != version else "")


def _configuration(root: Path, target: TensorFlow | None) -> str:
    if not (root / marks.FOLDER).exists():
        return "none here"
    stored = state.load(root / marks.FOLDER)
    stored.require_fresh()
    note = "" if not target or stored.tensorflow.python == target.python else ", for another Python"
    return f"current (TensorFlow {stored.tensorflow.version}{note})"


def _cuda(chosen: Settings, root: Path, target: TensorFlow, host: Compiler) -> str:
    try:
        cuda_plan.require_cuda_build(target)
        toolkits, native = cuda.probe(chosen, target), cuda.native_architectures()
        here = workspace.probe(root, target.python)
        gpu = cuda_plan.make(
            chosen, Machine(here, workspace.tool(), target, host, toolkits, native)
        )
    except TfopError as error:
        if chosen.cuda:
            raise
        return f"not usable, which matters only with --cuda: {error.cause}"
    return f"{gpu.toolkit.version} in {gpu.toolkit.root} ({gpu.reason})"


def check(chosen: Settings, root: Path) -> Report:
    facts: dict[str, str] = {}
    findings: list[Finding] = []

    def attempt(name: str, code: str, describe: Callable[[], str]) -> None:
        try:
            facts[name] = describe()
        except TfopError as error:
            findings.append(finding(code, error.cause, fix=error.fix))

    found: list[TensorFlow] = []
    hosts: list[Compiler] = []

    def find_tensorflow() -> str:
        found.append(tensorflow.probe(chosen))
        return f"{found[0].distribution} {found[0].version} for {found[0].python}"

    def find_compiler() -> str:
        hosts.append(compiler.probe(chosen.compiler))
        return _prove(found[0], hosts[0]) if found else f"{hosts[0].family} {hosts[0].version}"

    attempt("TensorFlow", "tensorflow-unusable", find_tensorflow)
    attempt("Compiler", "compiler-unusable", find_compiler)
    attempt("Bazel", "bazel-unusable", lambda: _bazel(root, chosen))
    attempt(
        "Workspace", "stale-configuration", lambda: _configuration(root, next(iter(found), None))
    )
    if found and hosts:
        attempt("CUDA", "cuda-unusable", lambda: _cuda(chosen, root, found[0], hosts[0]))
    return Report("environment", findings, facts=facts)
