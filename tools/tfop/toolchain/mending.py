"""Makes TensorFlow work in an environment whose dependencies are too new for it."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Callable, Sequence

from tfop.errors import InputError, TfopError
from tfop.probe import trial
from tfop.probe.package_index import Index, anchor_path
from tfop.util import events


def mend(
    index: Index, tensorflow: str, others: Sequence[str], install: Callable[[list[str]], None]
) -> None:
    """Tries TensorFlow, and if it fails, gives it the dependencies of the day of its release.

    Args:
      index: That of the environment's interpreter.
      tensorflow: The requirement by which TensorFlow was installed.
      others: The other requirements of the environment, which stay met.
      install: Installs these pins, together with `tensorflow` and `others`.
    """
    fault = trial.find_fault(index.python)
    if not fault:
        return
    if dated := index.resolve_as_of_release(tensorflow, others):
        events.report(
            "warning",
            f"{tensorflow} {fault.describe()} with its newest dependencies, so it gets those of "
            f"{dated.day}, the day of its release.",
        )
        install(dated.pins)
        fault = trial.find_fault(index.python)
        if not fault:
            return
        cause = f"{tensorflow} {fault.describe()} with the dependencies of {dated.day} either."
        fix = (
            "If one of your requirements needs a newer version of a package in that message, "
            "loosen it. Or use another release of TensorFlow."
        )
    else:
        cause = (
            f"{tensorflow} {fault.describe()} with its newest dependencies. tfop would take those "
            "of the day of its release, but the index gives no upload times, or does not answer."
        )
        fix = (
            "Use an index that gives upload times, as PyPI does. Or add an upper bound on the "
            "dependency, such as numpy<2, to your requirements, or to a file that UV_CONSTRAINT "
            "names."
        )
    if not fault.imports:
        raise TfopError(cause + fault.result.format_tail(), fix)
    # Ops can be built and called without Keras, so this must not stop the work.
    events.report("warning", f"{cause}{fault.result.format_tail(2)}\n{fix}")


def install(index: Index, tensorflow: str, others: Sequence[str]) -> None:
    """Installs a TensorFlow that works, and `others`, for the interpreter of `index`."""

    def install_with(pins: list[str]) -> None:
        result = index.install("--compile-bytecode", tensorflow, *others, *pins)
        if result.code:
            raise TfopError(
                f"uv could not make an environment with {tensorflow}:{result.format_tail(30)}",
                "Fix what uv reports, or make an environment and name it with --python.",
            )

    install_with([])
    mend(index, tensorflow, others, install_with)


def install_beside_tfop(tensorflow: str, others: Sequence[str] = ()) -> None:
    """Installs a TensorFlow that works beside tfop, whose own requirements stay met."""
    try:
        own = [text for text in importlib.metadata.requires("tfop") or [] if "extra ==" not in text]
    except importlib.metadata.PackageNotFoundError:  # It runs from a checkout.
        own = []
    if not tensorflow.strip() or tensorflow.startswith("-"):
        raise InputError(f"{tensorflow!r} is not a requirement.", "Write, say, tensorflow==2.22.*.")
    install(Index(), anchor_path(tensorflow), [*others, *own])
