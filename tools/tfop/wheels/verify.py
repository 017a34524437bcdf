"""Loads a finished wheel in a fresh process, away from the source tree."""

from __future__ import annotations

import graphlib
import shutil
import tempfile
from pathlib import Path

from tfop.audit import library as single
from tfop.audit import tree
from tfop.binary import contents
from tfop.errors import TfopError
from tfop.facts import TensorFlow
from tfop.probe import python
from tfop.wheels import archive


def _op_libraries(root: Path, target: TensorFlow) -> list[str]:
    """Returns the libraries that should register something, each after those that it needs."""
    if target.system == "darwin":
        paths = [path for path in contents.files(root) if path.suffix == ".so"]
        return [str(path.relative_to(root)) for path in paths if b"OpRegistry" in path.read_bytes()]
    libraries = contents.libraries(root, target)
    needed = {name for library in libraries for name in library.needed}
    ops = [
        library
        for library in libraries
        # Python extensions and file system plugins link TensorFlow for other ends.
        if not library.exports_containing("PyInit_", 1)
        and not library.defines("TF_InitPlugin")
        and (
            single.registers_ops(library)
            or (any(map(single.is_tensorflow, library.needed)) and library.path.name not in needed)
        )
    ]
    graph = {
        library.label: [
            other.label
            for other in ops
            if other is not library and other.path.name in library.needed
        ]
        for library in ops
    }
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError:
        return list(graph)


def _modules(root: Path) -> list[str]:
    """Returns the top-level packages, and those that load op libraries."""
    folders = [path.parent for path in (*root.glob("*/__init__.py"), *contents.records(root))]
    names = [folder.relative_to(root).parts for folder in folders]
    return sorted({".".join(name) for name in names if name and all(map(str.isidentifier, name))})


def folder(root: Path, target: TensorFlow) -> list[str]:
    """Loads the packages at `root`, and returns lines that list their ops."""
    libraries = _op_libraries(root, target)
    if not libraries:
        raise TfopError(
            "The wheel holds no op library.", "List one in the `ops` or `deps` that it packs."
        )
    answer = python.ask(
        target.python,
        "load",
        str(root),
        root=str(root),
        libraries=libraries,
        modules=_modules(root),
    )
    if answer["failure"]:
        cause = f"On TensorFlow {target.version}, {answer['failure']}".replace(f"{root}/", "")
        findings = tree.audit(target, root, "", False).all_findings if target.soname else []
        fix = "\n".join(["Mend this:", *map(str, findings)])
        raise TfopError(
            cause, fix if findings else "Pack every file that it needs, and build again."
        )
    lines = []
    for name, found in answer["libraries"].items():
        devices: dict[str, list[str]] = {op: [] for op in found["ops"]}
        for op, device in found["kernels"]:
            devices.setdefault(op, []).append(device)
        if not devices:
            raise TfopError(
                f"{name} loads, but registers no op and no kernel.",
                "Put the sources with REGISTER_OP in its `srcs`, or set `alwayslink = True` on "
                "the library that holds them.",
            )
        ops = [f"{op} ({', '.join(kinds) or 'no kernel'})" for op, kinds in devices.items()]
        lines.append(f"{name}: {', '.join(ops)}")
    absent = [f"not imported in full: {name} is not installed" for name in answer["absent"]]
    return lines + absent


def wheel(path: Path, target: TensorFlow) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        archive.unpack(path, root)
        for installed in list(root.glob("*.data/p*lib")):
            shutil.copytree(installed, root, dirs_exist_ok=True)
            shutil.rmtree(installed)
        return folder(root, target)
