"""Tells whether a wheel's files fit every TensorFlow that has the stable ABI."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tfop.binary.contents import Contents
from tfop.check import import_audit, stable_symbols
from tfop.check.resolver import Resolver
from tfop.facts import TensorFlow
from tfop.util import events


def fits_every_release(contents: Contents, target: TensorFlow, supplied: Sequence[Path]) -> bool:
    """Tells by the files themselves, so that a library from any rule or tool counts."""
    images = contents.read_images(target)
    if any(map(import_audit.is_marked, images)):
        bound = [image.path for image in images if import_audit.list_unstable_imports(image)]
    elif any(map(stable_symbols.is_marked, contents.binaries)):
        resolver = Resolver(target, [*supplied, *(binary.path for binary in contents.binaries)])
        bound = [
            binary.path
            for binary in contents.binaries
            if stable_symbols.list_unstable_imports(resolver, binary)
        ]
    else:
        return False
    # protoc's modules need a protobuf at least as new, which older releases exclude.
    bound += [path for path in contents.files if path.name.endswith("_pb2.py")]
    if bound:
        name = bound[0].relative_to(contents.root)
        text = f"  {name} is not stable, so the whole wheel is for TensorFlow {target.version}."
        events.report("detail", text)
    return not bound
