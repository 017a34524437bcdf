"""Proves that ops can be built for a TensorFlow that tfop does not know, by building one."""

from __future__ import annotations

from tfop import releases
from tfop.catalogue.findings import FindingsError
from tfop.errors import CompileError, TfopError
from tfop.facts import Machine
from tfop.library import tiny_op
from tfop.plan import compile_flags
from tfop.settings import Settings
from tfop.util import events, remembered


def _try_tiny_op(settings: Settings, machine: Machine, stable_abi: bool) -> TfopError | None:
    """Returns why a tiny op does not work. A success is kept for this TensorFlow and compiler."""
    target = machine.tensorflow

    def build() -> bool:
        events.report("step", f"{target.title} is new to tfop, so it tries a tiny op, once")
        tiny_op.build(settings, stable_abi)
        return True

    options = compile_flags.choose(target, stable_abi)
    key = [target.fingerprint, machine.compiler.fingerprint, options, machine.shipped.external]
    try:
        remembered.recall("proof", key, build)
    except (CompileError, FindingsError) as error:  # Any other error is not about TensorFlow.
        return _explain_failure(machine, error)
    return None


def _explain_failure(machine: Machine, error: TfopError) -> TfopError:
    """Returns an error with the real one inside, whose own fix would be about the tiny op."""
    target, newest = machine.tensorflow, releases.CXX_STANDARDS[-1][1]
    is_newer = releases.parse_release(target.version) > newest
    relation = "is newer than this tfop" if is_newer else "is not built as its release was"
    fix = f"Upgrade tfop, or build with --tensorflow {releases.format_release(newest)}."
    if not machine.compiler.sysroot:
        fix += f" If your {machine.compiler.family} is too old for it, --hermetic helps."
    cause = f"{target.title} {relation}, and a tiny op does not work on it."
    return TfopError(f"{cause}\n{error.cause}", fix)


def find_ordinary_refusal(settings: Settings, machine: Machine, may_build: bool) -> str:
    """Returns why only stable ops can be built here, or nothing. It warns of that too.

    It raises an error if not even a stable op can be built.
    """
    target = machine.tensorflow
    objection = compile_flags.find_objection(target, machine.compiler)
    refusal = f"{objection.cause}\n{objection.fix}" if objection else ""
    if may_build and not target.is_known:
        is_only_stable = bool(
            objection or (target.platform and "ordinary" in target.platform.lacks)
        )
        if failure := _try_tiny_op(settings, machine, is_only_stable):
            if is_only_stable or _try_tiny_op(settings, machine, stable_abi=True):
                raise failure
            refusal = f"{failure.cause}\n{failure.fix} Ops on the stable ABI do work on it."
    if refusal:
        events.report("warning", refusal)
    return refusal
