"""Checks that this machine can build ops, by building one."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from pathlib import Path

from tfop.catalogue.findings import wrap_message
from tfop.doctor.report import Report
from tfop.errors import CompileError, TfopError
from tfop.facts import TensorFlow
from tfop.library import tiny_op
from tfop.plan import cuda_choice, workspace_files
from tfop.probe import bazel, load_test, repository, tensorflow
from tfop.settings import Settings
from tfop.toolchain.selection import ToolFinder
from tfop.util import marks
from tfop.workspace import state


def _build_tiny_op(settings: Settings) -> None:
    try:
        tiny_op.build(settings)
    except CompileError as error:
        fix = "Install a C++ compiler, name one with --compiler, or use --hermetic."
        raise TfopError(f"A tiny op does not compile: {error.cause}", fix) from None


def _describe_configuration(root: Path, target: TensorFlow | None) -> str:
    if not (root / marks.FOLDER).exists():
        return "none here"
    stored = state.load(root / marks.FOLDER)
    stored.require_fresh()
    note = "" if not target or stored.tensorflow.python == target.python else ", for another Python"
    return f"current (TensorFlow {stored.tensorflow.version}{note})"


def _describe_cuda(settings: Settings) -> str:
    with_cuda = dataclasses.replace(settings, cuda=True)
    try:
        gpu = cuda_choice.choose(with_cuda, ToolFinder(with_cuda, may_fetch=False).find_compilers())
    except TfopError as error:
        if settings.cuda:
            raise
        return f"not usable, which matters only with --cuda: {error.cause}"
    return f"{gpu.toolkit.version} in {gpu.toolkit.root} ({gpu.reason})"


def check_machine(settings: Settings, root: Path) -> Report:
    report = Report("environment", [])

    @contextlib.contextmanager
    def report_errors_as(code: str) -> Iterator[None]:
        try:
            yield
        except TfopError as error:
            report.findings.append(wrap_message(code, error.cause, error.fix))

    target = host = None
    tools = ToolFinder(settings, may_fetch=False)
    with report_errors_as("tensorflow-unusable"):
        probed = tensorflow.probe(settings)
        report.facts["TensorFlow"] = f"{probed.distribution} {probed.version} for {probed.python}"
        if probed.holds_libcxx:
            report.facts["TensorFlow"] += ", built with libc++"
        with load_test.start(probed, {}) as finish:
            finish()  # A build never imports TensorFlow, but its users do.
        target = probed
    with report_errors_as("compiler-unusable"):
        host = tools.find_compiler()
        report.facts["Compiler"] = f"{host.family} {host.version}"
        if target:
            _build_tiny_op(settings)
            report.facts["Compiler"] += ": compiled and loaded an op"
    with report_errors_as("bazel-unusable"):
        launcher = None
        if tools.needs_bazel():
            launcher, _ = tools.fetch_bazel(repository.probe(root, sys.executable, None, False))
        report.facts["Bazel"] = workspace_files.require_supported(bazel.ask_version(root, launcher))
    with report_errors_as("stale-configuration"):
        report.facts["Workspace"] = _describe_configuration(root, target)
    if target and host:
        with report_errors_as("cuda-unusable"):
            report.facts["CUDA"] = _describe_cuda(settings)
    return report
