"""Explains a failed compile, where tfop knows more than the compiler's own words say."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from . import agreement

LIMIT = 100_000  # Bazel hides the whole of an output that passes 1 MB.
_ABSENT = re.compile(
    r"(?m)^(\S+?):\d+:\d+: fatal error: '?(.+?)(?:: No such file or directory|' file not found)"
)
SHIPPED = re.compile(r"local_config_tf/(?:include|compat|moved\d+)/(?:tfop_external/)?(.*)")
STABLE_NOTE = "note: stable_abi is on, and has only a part of TensorFlow's headers."
_MISSING_INCLUDE = re.compile(r'(?m)^(.*?)(?::\d+)*: error: (`.*`) needs (#include ".*")$')
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_FIRST_ERROR = re.compile(r"(?m)^.{0,1000}?\berror\b.{0,20}?:")
_OTHER_CPU = re.compile(
    r"error: .*(only meant to be used on x86|__builtin_(ia32|neon)_|NEON (support|intrinsics) not)"
    r"|unsupported option '-m[\w.=-]+' for target"
)
BRIDGE_FAILURE = (
    "tfop's XLA bridge does not build with this TensorFlow, this compiler and these options.",
    "If TensorFlow is newer than tfop, upgrade tfop. Otherwise try --hermetic. To build the ops "
    "without the bridge, turn `jit` off.",
)
_THEIR_HEADERS = ("tensorflow/", "tsl/", "xla/", "absl/", "google/protobuf/", "third_party/gpus/")
# How gcc and clang say that they do not know a name, less the quotes.
_THEIRS = r"(?:const |class |struct )*(?:tensorflow|tsl|absl|tfop)\b[\w:]*"
_LACKED = [
    rf"error: .*?{_THEIRS}.* has no member named (?P<name>\w+)",
    rf"error: (?P<name>\w+) (?:is not a member of|in namespace) {_THEIRS}",
    rf"error: (?P<name>{_THEIRS}) has not been declared",
    rf"error: no (?:member|type|template) named (?P<name>\w+) in (?:namespace )?{_THEIRS}",
    r"error: (?P<name>\w+) (?:was not declared|has not been declared|does not name a type)",
    r"error: (?:use of undeclared identifier|unknown (?:type|template) name) (?P<name>\w+)",
]


class Explanation(NamedTuple):
    cause: str
    fix: str


def shorten(output: str) -> str:
    """Keeps the start, and the first error if warnings have pushed it out of that."""
    if len(output) <= LIMIT:
        return output
    start = output[:LIMIT].rpartition("\n")[0]
    error = _FIRST_ERROR.search(output)
    late = output[error.start() :][:LIMIT] if error and error.end() > len(start) else ""
    return f"{start}\ntfop: {len(output) - len(start)} more characters are left out.\n{late}"


def _skip_to_first_error(output: str) -> str:
    start = output.rfind("\n", 0, max(output.find("error:"), 0)) + 1
    return _COLOUR.sub("", output[start : start + LIMIT])


def find_unknown_names(output: str) -> dict[str, str]:
    """Returns each name that the compiler does not know, with the place of its first use."""
    places: dict[str, str] = {}
    for line in re.sub("['\u2018\u2019]", "", _COLOUR.sub("", output)).splitlines():
        if "DataTypeToEnum" in line or "tfop::Nothing" in line:  # It follows from an earlier error.
            continue
        if match := next(filter(None, (re.search(pattern, line) for pattern in _LACKED)), None):
            places.setdefault(match["name"], line[: match.start()].rstrip(": "))
    return places


def describe_missing_include(place: str, name: str, header: str) -> str:
    """Returns an error in the compilers' format, so that editors find its place."""
    return f'{place}: error: `{name}` needs #include "{header}"\n'


def add_stable_note(output: str) -> str:
    """Says why a header may be absent. tfop and its doctor get only this text to explain."""
    return f"{output}{STABLE_NOTE}\n" if _ABSENT.search(_COLOUR.sub("", output)) else output


def _join_once(words: Iterable[str | None], separator: str = ", ") -> str:
    return separator.join(dict.fromkeys(filter(None, words)))


def _explain_stable_gaps(output: str, stubbed: list[str], in_bazel: bool) -> Explanation | None:
    """Lists all that the errors show the stable ABI to lack, and the headers that were stubs."""
    output = _COLOUR.sub("", output)
    if said := re.search(r"error: .*(stable_abi needs .*?\.) ([A-Z].*\.)", output):
        return Explanation(said[1], said[2])
    # Before gcc 12, the words come in a warning beside the error.
    gaps = re.findall(r"(?:error|warning): .*stable_abi has no (.*?)\. Turn stable_abi off", output)
    absent = [name for _, name in _ABSENT.findall(output)]
    gaps += ["GPU kernels" for name in absent if name.startswith("cuda")]
    causes = [f"stable_abi has no {_join_once(gaps, '; no ')}."] if gaps else []
    if headers := _join_once(name for name in absent if name.startswith(_THEIR_HEADERS)):
        causes.append(f"This TensorFlow has no {headers}.")
    if names := _join_once(f"`{name}`" for name in find_unknown_names(output)):
        causes.append(f"These names are misspelt, or stable_abi lacks them: {names}.")
    if stubbed and (causes or "expected class-name" in output):
        causes.append(f"With stable_abi, these headers are empty: {_join_once(stubbed)}.")
    fix = (
        "Check the spelling of each name. Do without what TensorFlow has and docs/stable-abi.md "
        "in tfop does not list, or turn stable_abi off."
    )
    fix += " `bazel build --keep_going` lists what the other sources lack too." * in_bazel
    return Explanation(" ".join(causes), fix) if causes else None


def _explain_stable_failure(output: str, stubbed: list[str], in_bazel: bool) -> Explanation | None:
    """Names the headers to include for what the stable ABI has, and then what it lacks."""
    gaps = _explain_stable_gaps(output, stubbed, in_bazel)
    if not (missing := _MISSING_INCLUDE.findall(output)):
        return gaps
    names = _join_once(name for _, name, _ in missing)
    by_file: dict[str, list[str]] = {}
    for file, _, line in missing:
        by_file.setdefault(file, []).append(line)
    fix = " ".join(f"In {file}, add {_join_once(lines)}." for file, lines in by_file.items())
    cause = f"No included header declares {names}: with stable_abi, headers include fewer others."
    if gaps:
        return Explanation(f"{cause} {gaps.cause}", f"{fix} {gaps.fix}")
    return Explanation(cause, fix)


def explain_newer_standard(source: str, newer: str, standard: str) -> Explanation:
    """Explains why a source that includes TensorFlow's headers cannot have its newer standard."""
    return Explanation(
        f"{source} compiles only with {newer}, and this TensorFlow is built with -std={standard}. "
        "From C++17 on, TensorFlow's headers declare other types than its library has.",
        "Move that code into a source without TensorFlow's headers, or use TensorFlow 2.10 or "
        f"newer. To take the risk, add {agreement.KEEP}.",
    )


def _find_in_workspace(header: str, includer: str) -> str | None:
    """Returns the path of a header that the sandbox hides, by following the includer's link."""
    if os.path.exists(os.path.join(os.path.dirname(includer), header)) or os.path.exists(header):
        return None
    real = os.path.realpath(includer)
    workspace = real.removesuffix(os.path.normpath(includer))
    paths = (os.path.join(folder, header) for folder in (os.path.dirname(real), workspace))
    return next(filter(os.path.isfile, paths), None)


def _explain_missing_header(output: str, is_hermetic: bool) -> Explanation | None:
    """Explains a header that Bazel's sandbox hides. tfop itself looks any other up."""
    match = _ABSENT.search(_skip_to_first_error(output))
    if not match or SHIPPED.search(match[1]):
        return None
    # Only a build for a farm has no tfop to ask. On this machine, a source lies behind a link.
    # In the mirror of undeclared.py every input does, so the action's own folder is asked.
    source = os.path.abspath(os.path.join(os.environ.get("TFOP_ACTION_FOLDER", ""), match[1]))
    name, is_copy = match[2], os.path.realpath(source) == source
    is_remote = "TFOP_PROGRAM" not in os.environ and is_copy and os.path.isfile(match[1])
    if undeclared := _find_in_workspace(name, match[1]):
        cause = f"{undeclared} exists, but no BUILD file gives it to this compile"
        fix = "List it in `srcs` beside the source, or list the library that has it in `deps`."
    elif name == "Python.h":
        cause = "Python's headers are not among this rule's `deps`"
        fix = (
            "Build it with op_py_extension, or depend on @local_config_tf//:python_headers. If "
            "it does, install the interpreter's development package and run configure again."
        )
    elif is_hermetic and os.path.isfile(f"/usr/include/{name}"):
        cause = f"{name} is in /usr/include, which --hermetic does not search"
        fix = "Build that library as a cc_library, or declare its files with new_local_repository."
    elif is_remote and not name.startswith(_THEIR_HEADERS):
        cause = f"The remote worker got no {name}: it has only the files that BUILD files declare"
        fix = "If that file exists, list it in `srcs`, or list the library that has it in `deps`."
    else:
        return None
    return Explanation(f"{cause}.", fix)


def _explain_platform_gap(output: str, platform: str) -> Explanation | None:
    """Explains code for this machine, or for another CPU, in a build for `platform`."""
    fix = "Put that code under an #if, or leave its source out there with a `select` on @platforms."
    if _OTHER_CPU.search(output):
        return Explanation(f"The source uses instructions that {platform} lacks.", fix)
    match = _ABSENT.search(_skip_to_first_error(output))
    folders = ["/usr/include", *glob.glob("/usr/include/*-linux-gnu")]
    if match and any(os.path.isfile(os.path.join(folder, match[2])) for folder in folders):
        cause = f"{match[2]} is a header of this machine, and {platform} does not have it."
        return Explanation(cause, f"{fix} If it is a library's, build that from source.")
    return None


def explain(
    output: str,
    stubbed: list[str],
    is_stable: bool,
    is_hermetic: bool,
    in_bazel: bool = True,
    platform: str | None = None,
) -> Explanation | None:
    """Returns the cause and the fix of a failed compile, where tfop knows them.

    `platform` is that of --target, if it is another than this machine.
    """
    if platform and (of_platform := _explain_platform_gap(output, platform)):
        return of_platform
    gaps = _explain_stable_failure(output, stubbed, in_bazel) if is_stable else None
    if gaps and platform:
        other = f" If it compiles for this machine, {platform} lacks those names: use an #if."
        return gaps._replace(fix=gaps.fix + other)
    return gaps or (_explain_missing_header(output, is_hermetic) if in_bazel else None)
