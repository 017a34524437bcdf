"""Proves that ops can be built for a TensorFlow that tfop does not know, by building one."""

from __future__ import annotations

from tfop import releases
from tfop.errors import TfopError
from tfop.facts import Machine
from tfop.library import tiny_op
from tfop.plan import compile_flags
from tfop.settings import Settings
from tfop.util import events, remembered

_UPGRADE = "Upgrade tfop, or build for an earlier release, as with `--tensorflow {}`."


def _prove(settings: Settings, machine: Machine, stable_abi: bool) -> None:
    """Builds and loads a tiny op, unless that has worked for this TensorFlow and compiler."""
    target = machine.tensorflow

    def build() -> bool:
        events.report("step", f"{target.title} is new to tfop, so it tries a tiny op, once")
        tiny_op.build(settings, stable_abi)
        return True

    options = compile_flags.choose(target, stable_abi)
    key = [target.fingerprint, machine.compiler.fingerprint, options, machine.shipped.external]
    remembered.recall("proof", key, build)


def _explain_failure(machine: Machine, error: TfopError) -> TfopError:
    """Returns an error with the real one inside, whose own fix would be about the tiny op."""
    fix = _UPGRADE.format(releases.format_release(releases.CXX_STANDARDS[-1][1]))
    if not machine.compiler.sysroot:
        fix = f"Try --hermetic, if {machine.compiler.family} is too old for it. Otherwise: {fix}"
    cause = (
        f"{machine.tensorflow.title} is newer than this tfop, and a tiny op does not work on it."
    )
    return TfopError(f"{cause}\n{error.cause}", fix)


def find_ordinary_refusal(settings: Settings, machine: Machine, may_build: bool) -> str:
    """Returns why only stable ops can be built here, or nothing. It warns of that too.

    It raises an error if not even a stable op can be built.
    """
    target = machine.tensorflow
    objection = compile_flags.find_objection(target, machine.compiler)
    if may_build and not target.is_known:
        lacks_ordinary = objection or (target.platform and "ordinary" in target.platform.lacks)
        try:
            _prove(settings, machine, stable_abi=bool(lacks_ordinary))
        except TfopError as error:
            objection = _explain_failure(machine, error)
            if lacks_ordinary or not _can_build_stable(settings, machine):
                raise objection from None
            fix = f"{objection.fix} Ops on the stable ABI do work on this TensorFlow."
            objection = TfopError(objection.cause, fix)
    if not objection:
        return ""
    events.report("warning", f"{objection.cause}\n{objection.fix}")
    return f"{objection.cause}\n{objection.fix}"


def _can_build_stable(settings: Settings, machine: Machine) -> bool:
    try:
        _prove(settings, machine, stable_abi=True)
    except TfopError:
        return False
    return True
