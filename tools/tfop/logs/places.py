"""Reads where a log's error happened: the stage, the tool, the file, the package and the host."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tfop.logs import op_packages
from tfop.logs.op_packages import Package

_READ = 200_000  # Characters from each end of the log.
_LINE = 1500
_PATH = r"(?<![^\s'\"(\[])((?:[A-Za-z]:)?[^\s:()'\"]+)"
# For each stage and tool, how an error's line looks. A group has the failing file.
_ERRORS = [
    ("compile", "msvc", rf"{_PATH}\(\d+(?:,\d+)?\) ?: (?:fatal )?error C\d+|error C\d{{4}}:"),
    ("compile", "nvcc", rf"{_PATH}\(\d+\): (?:catastrophic )?error"),
    ("compile", "gcc", rf"{_PATH}(?<!\.py)(?<!>):\d+(?::\d+)?: (?:fatal )?error"),
    ("configure", "cmake", rf"CMake Error(?: at {_PATH})?|Configuring incomplete"),
    ("run", "check", rf"{_PATH}:\d+\] Check failed"),
    (
        "run",
        "crash",
        r"Segmentation fault|SIGSEGV|\(core dumped\)|Fatal Python error|pure virtual method called",
    ),
    ("bazel", "bazel", r"^\W*ERROR: .*(?:BUILD|WORKSPACE|\.bzl|no such [pt]|[Aa]nalysis of)"),
    ("install", "pip", r"Failed building wheel|setup\.py\", line|subprocess-exited-with-error"),
    ("run", "python", r"\w(?:Error|Exception): "),
]
_FRAME = re.compile(
    r"""File ["']?([^"'\n]+?\.(?:py|bzl))["']?(?:, line |:)\d|^(\S+\.py) in """, re.M
)
_INSTALLED = re.compile(r"(?:site|dist)-packages/(\w+)")
# The first that fits counts: Lite's message may come through Java.
_HOSTS = {
    "lite": r"TfLite|tflite::(?!shim)|tensorflow[/.]lite[/.]|TFLiteConverter",
    "serving": r"tensorflow_(serving|model_server)|Loading servable|external/org_tensorflow|triton",
    "java": r"org\.tensorflow\.|java\.lang\.",
    "python": r"Traceback|errors_impl|\.py\b|\b(?:NotFound|Runtime|Key|Value|FileNotFound)Error\b",
}
_VERSION = re.compile(
    r"(?i)(?:you(?:'ll| will)? have |\btensorflow=(?!=)|currently using is |tensorflow version:? )"
    r"(?:tensorflow[\w-]* )?([12]\.\d+)"
)


@dataclass(frozen=True)
class Place:
    stage: str = ""  # bazel, configure, compile, install or run. Empty if no error shows.
    tool: str = ""
    line: str = ""  # The error itself.
    file: str = ""  # Where the tool, or the last frame of a traceback, says it is.
    raised_in: str = ""  # The installed package of that file, or of one in the error's line.
    package: Package | None = None  # A well-known op package, if the error is in its files.
    host: str = ""  # lite, serving, java or python. Empty if nothing tells.
    tensorflow: str | None = None  # The release that the log names.


def _find_error(lines: list[str]) -> tuple[str, str, str, str]:
    for stage, tool, pattern in _ERRORS:
        # A compiler's first error is the cause. Of Python's, the last one ended the program.
        for line in reversed(lines) if tool == "python" else lines:
            if match := re.search(pattern, line):
                return stage, tool, line.strip(), (match[1] if match.lastindex else "")
    return "", "", "", ""


def _find_package(error: str, frames: list[str]) -> Package | None:
    """Returns the installed op package that failed. A checkout of its source is no such package."""
    # The library in the error is what failed. Without one, it is the code that called TensorFlow.
    libraries = [word for word in error.split() if "/" in word and re.search(r"\.so\b", word)]
    callers = [frame for frame in frames if not re.search(r"/tensorflow(_core)?/python/", frame)]
    names = _INSTALLED.findall("".join(libraries[:1] or callers[-1:]))
    return op_packages.find_by_name(names[-1]) if names else None


def read(log: str) -> Place:
    ends = log if len(log) <= 2 * _READ else f"{log[:_READ]}\n{log[-_READ:]}"
    lines = [re.sub(r"\\+", "/", line[:_LINE]) for line in ends.splitlines()]
    text = "\n".join(lines)
    stage, tool, line, file = _find_error(lines)
    frames = ["".join(groups) for groups in _FRAME.findall(text)]
    file = file or (frames[-1] if frames else "")
    version = _VERSION.search(text)
    return Place(
        stage=stage,
        tool=tool,
        line=line,
        file=file,
        raised_in="".join(_INSTALLED.findall(f"{file} {line}")[-1:]),
        package=_find_package(line or text, frames) if stage in ("", "run") else None,
        host=next((host for host, signs in _HOSTS.items() if re.search(signs, text)), ""),
        tensorflow=version[1] if version else None,
    )
