"""Runs protoc, with TensorFlow's own .proto files importable."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfop.errors import TfopError
from tfop.facts import Protoc, TensorFlow
from tfop.probe import descriptors
from tfop.util import events, process, textfiles
from tfop.util.files import make_absolute, read_if_present

_IMPORT = re.compile(r"""\bimport\s*(?:public|weak)?\s*["']([\w./-]+)["']""")
_VERSION_CHECK = re.compile(rb"(?<=#if PROTOBUF_VERSION != )\d+")
# It has messages, a oneof, a map, repeated fields and strings.
_SAMPLE = "tensorflow/core/framework/attr_value.proto"
# What differs though the generator is the same: comments, the version, and an export mark.
_NOT_CODE = re.compile(r"//.*|#if PROTOBUF_VERSION.*|\bPROTOBUF_EXPORT\b")


def _require_protoc(protoc: Protoc, target: TensorFlow, in_bazel: bool) -> str:
    if protoc.program:
        return protoc.program
    others = "".join(f" {path} is {version}." for path, version in protoc.unsuitable.items())
    raise TfopError(
        f"TensorFlow {target.version} needs the protoc of protobuf {target.protobuf}, and "
        f"{'configure' if in_bazel else 'tfop'} did not find that version.{others}",
        "Run configure again with --fetch protoc, or with --protoc PATH."
        if in_bazel
        else "Add --hermetic, --fetch protoc or --protoc PATH. For tfop.load, pass hermetic=True.",
    )


def _suggest_fix(output: str, version: str, in_bazel: bool) -> str:
    if "File not found" not in output:
        return (
            f"Correct the line that protoc names. It may use only features of protobuf {version}."
        )
    if in_bazel:
        return (
            "Import each file by its path from the project's root or `import_root`, and list its "
            "op_proto_library in `deps`."
        )
    return "Name the imported file as a source too, and the folder where its path starts with -I."


def choose_import_path(source: str, roots: Sequence[str | os.PathLike[str]]) -> str:
    """Returns a file's path from the first root that has it, as protoc does, or else its name."""
    above = [
        root for root in map(make_absolute, [*roots, "."]) if Path(source).is_relative_to(root)
    ]
    return os.path.relpath(source, above[0]) if above else os.path.basename(source)


def _run_protoc(command: list[str], folder: Path) -> process.Result:
    return process.run(
        command, fix="Name a working one with --protoc.", timeout=600, cwd=str(folder)
    )


def _require_same_generator(program: str, target: TensorFlow) -> None:
    """Checks that a protoc of another patch release writes the code that TensorFlow's own wrote."""
    header = _SAMPLE.replace(".proto", ".pb.h")
    with tempfile.TemporaryDirectory() as name:
        Path(name, "known.pb").write_bytes(descriptors.read_descriptor_set(target, [_SAMPLE]))
        _run_protoc([program, "--descriptor_set_in=known.pb", "--cpp_out=.", _SAMPLE], Path(name))
        texts = [read_if_present(Path(folder, header)) for folder in (name, target.include_dir)]
    ours, theirs = (_NOT_CODE.sub("", text).split() for text in texts)
    if ours != theirs:
        raise TfopError(
            f"TensorFlow {target.version} needs the protoc of protobuf {target.protobuf}. "
            f"{program} is of another patch release, and writes other code.",
            "Install that version of protoc, and name it with --protoc.",
        )


def _adapt_version_check(header: Path, program: str, target: TensorFlow) -> None:
    """Lets a header compile with TensorFlow's protobuf, which demands its own patch release."""
    major, minor, patch = map(int, str(target.protobuf).split("."))
    text = header.read_bytes()
    adapted = _VERSION_CHECK.sub(b"%d%03d%03d" % (major, minor, patch), text)
    if adapted != text:
        _require_same_generator(program, target)
        header.write_bytes(adapted)


def generate(
    target: TensorFlow,
    protoc: Protoc,
    sources: dict[str, str],
    outputs: dict[str, dict[str, str]],
    in_bazel: bool,
) -> None:
    """Generates the C++ and Python code of some .proto files.

    Args:
        target: The TensorFlow whose protobuf the code is for.
        protoc: What was found for it.
        sources: The files to compile and those that they import, by import path.
        outputs: For the import path of each file to compile, where each result goes, by suffix.
        in_bazel: Whether a fix should speak of BUILD files.
    """
    program = _require_protoc(protoc, target, in_bazel)
    command = [program, "--proto_path=.", "--cpp_out=.", "--python_out=."]
    with tempfile.TemporaryDirectory() as name:
        scratch, imported = Path(name), set()
        for import_path, path in sources.items():
            (scratch / import_path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, scratch / import_path)
            imported |= set(_IMPORT.findall(textfiles.read_text(Path(path))))
        installed = sorted(imported - set(sources))
        if descriptor_set := descriptors.read_descriptor_set(target, installed):
            (scratch / "known.pb").write_bytes(descriptor_set)
            command.append("--descriptor_set_in=known.pb")
        command += [f"./{import_path}" for import_path in outputs]
        result = _run_protoc(command, scratch)
        if result.code:
            fix = _suggest_fix(result.output, str(target.protobuf), in_bazel)
            raise TfopError(f"protoc failed.{result.format_tail(30)}", fix)
        for line in result.output.splitlines():
            events.report("log", line)
        for import_path, files in outputs.items():
            for suffix, path in files.items():
                stem = import_path.removesuffix(".proto")
                if suffix == "_pb2.py":  # protoc turns the path into a valid module name.
                    stem = stem.replace("-", "_").replace(".", "/")
                if suffix == ".pb.h":
                    _adapt_version_check(scratch / (stem + suffix), program, target)
                shutil.copyfile(scratch / (stem + suffix), path)
