"""Lays out the files that Bazel listed for a wheel."""

from __future__ import annotations

import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from tfop.audit.library import is_tensorflow
from tfop.binary import elf
from tfop.errors import TfopError
from tfop.facts import TensorFlow


@dataclass(frozen=True)
class Manifest:
    """What the op_wheel rule writes. Paths are relative to the runfiles of the workspace."""

    build_id: str
    files: list[str]
    sources: list[str]
    pyproject: str
    strip_prefix: str
    tensorflow_extra: str
    tensorflow_requirement: str


def tag(target: TensorFlow) -> str:
    """An op library does not use Python's C API, so one wheel serves every Python."""
    if target.system != "darwin":
        return f"py3-none-linux_{target.machine}"
    major, minor = (platform.mac_ver()[0] or "12.0").split(".")[:2]
    return f"py3-none-macosx_{major}_{minor if major == '10' else 0}_{target.machine}"


def stage(manifest: Manifest, runfiles: Path, folder: Path, link_sources: bool) -> list[Path]:
    """Fills `folder`, and returns the libraries that Bazel supplied from outside the wheel."""
    prefix = (manifest.strip_prefix.strip("/") + "/").lstrip("/")
    sources = set(manifest.sources) if link_sources else set()
    supplied = []
    for name in manifest.files:
        source = runfiles / name
        if is_tensorflow(source.name):
            continue
        if not source.exists():
            raise TfopError(
                f"{name} is declared for the wheel, but is missing.",
                "Build the wheel's target again, and check that the build succeeds.",
            )
        if name.startswith(("../", "_solib")):
            supplied += [source] if elf.is_elf(source) else []
            continue
        target = folder / name.removeprefix(prefix)
        if target.exists():
            raise TfopError(
                f"Two files would be {name.removeprefix(prefix)} in the wheel.",
                "Rename one, or change `strip_prefix`.",
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, copy_function=shutil.copyfile)
        elif name in sources and not elf.is_elf(source):
            target.symlink_to(source.resolve())
        else:
            shutil.copyfile(source, target)
            with target.open("rb") as file:
                # Bazel makes every output executable, so the content decides.
                target.chmod(0o755 if file.read(4).startswith((b"#!", elf.MAGIC)) else 0o644)
    return supplied
