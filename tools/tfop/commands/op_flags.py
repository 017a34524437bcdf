"""The flags that `tfop new` and `tfop add-op` share."""

from __future__ import annotations

import argparse

from tfop import releases, settings
from tfop.scaffold import names
from tfop.scaffold.op_kinds import TEMPLATES, NewOp


def add(parser: argparse.ArgumentParser) -> None:
    stable_since = releases.format_release(releases.STABLE_SINCE)
    parser.add_argument(
        "--template",
        choices=list(TEMPLATES),
        default="basic",
        metavar="NAME",
        help="what to start from: basic (the default) doubles a tensor; differentiable has a "
        "backward kernel and a Keras layer; resource is a lookup table",
    )
    parser.add_argument("--cuda", action="store_true", help="also write a GPU kernel")
    parser.add_argument(
        "--xla", action="store_true", help="also write a kernel for jit_compile=True"
    )
    parser.add_argument(
        "--stable-abi",
        action="store_true",
        help=f"build one binary for every TensorFlow from {stable_since} on",
    )
    settings.add_flags(parser, ["python"])


def read_op(arguments: argparse.Namespace) -> NewOp:
    name = names.name_op(arguments.op)
    return NewOp(name, arguments.template, arguments.cuda, arguments.xla, arguments.stable_abi)
