"""Reads a compiler's output, and adds as notes the facts that only its wrapper can see.

tfop/logs explains a failure from that text, with the words of the catalogue. A remote worker has
no tfop, so there the notes stand alone, and each must make sense to a user.
"""

from __future__ import annotations

import os
import re

from . import agreement

LIMIT = 100_000  # Bazel hides the whole of an output that passes 1 MB.
ABSENT_HEADER = re.compile(
    r"(?m)^(\S+?):\d+:\d+: fatal error: '?(.+?)(?:: No such file or directory|' file not found)"
)
SHIPPED = re.compile(r"local_config_tf/(?:include|compat|moved\d+)/(?:tfop_external/)?(.*)")
STABLE_NOTE = "note: stable_abi is on, and has only a part of TensorFlow's headers."
STUB_NOTE = re.compile(r"(?m)^note: stable_abi has an empty header in place of (\S+)\.$")
UNDECLARED_NOTE = re.compile(r"(?m)^note: (.+) exists, but no BUILD file gives it to this compile")
MISSING_INCLUDE = re.compile(r'(?m)^(.*?)(?::\d+)*: error: (`.*`) needs (#include ".*")$')
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_FIRST_ERROR = re.compile(r"(?m)^.{0,1000}?\berror\b.{0,20}?:")
BRIDGE_FAILURE = (
    "tfop's XLA bridge does not build with this TensorFlow, this compiler and these options.",
    "If TensorFlow is newer than tfop, upgrade tfop. Otherwise try --hermetic. To build the ops "
    "without the bridge, turn `jit` off.",
)
# A name in one of the namespaces that the stable ABI's own headers declare.
_STABLE_NAME = r"(?:const |class |struct )*(?:tensorflow|tsl|absl|tfop)\b[\w:]*"
# How gcc and clang say that they do not know a name, less the quotes.
_LACKED = [
    rf"error: .*?{_STABLE_NAME}.* has no member named (?P<name>\w+)",
    rf"error: (?P<name>\w+) (?:is not a member of|in namespace) {_STABLE_NAME}",
    rf"error: (?P<name>{_STABLE_NAME}) has not been declared",
    rf"error: no (?:member|type|template) named (?P<name>\w+) in (?:namespace )?{_STABLE_NAME}",
    r"error: (?P<name>\w+) (?:was not declared|has not been declared|does not name a type)",
    r"error: (?:use of undeclared identifier|unknown (?:type|template) name) (?P<name>\w+)",
]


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


def add_stable_notes(output: str, stubbed: list[str]) -> str:
    """Says that the stable ABI is on, if that may be why a header or a name is unknown."""
    plain = _COLOUR.sub("", output)
    lacks_header = ABSENT_HEADER.search(plain) or MISSING_INCLUDE.search(plain)
    if not (lacks_header or stubbed or find_unknown_names(plain)):
        return output
    notes = [f"note: stable_abi has an empty header in place of {header}." for header in stubbed]
    return output + "".join(f"{note}\n" for note in [STABLE_NOTE, *notes])


def explain_newer_standard(source: str, newer: str, standard: str) -> tuple[str, str]:
    """Returns the cause and the fix when the wrapper refuses a source's newer C++ standard."""
    return (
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


def note_hidden_header(output: str) -> str:
    """Returns a note if the header that a compile misses may be one that Bazel hides from it."""
    match = ABSENT_HEADER.search(_skip_to_first_error(output))
    if not match or SHIPPED.search(match[1]):
        return ""
    includer, name = match.groups()
    if undeclared := _find_in_workspace(name, includer):
        return f"note: {undeclared} exists, but no BUILD file gives it to this compile.\n"
    # Only a build for a farm has no tfop to ask. On this machine, a source lies behind a link.
    # In the mirror of undeclared.py every input does, so the action's own folder is asked.
    source = os.path.abspath(os.path.join(os.environ.get("TFOP_ACTION_FOLDER", ""), includer))
    is_copy = os.path.realpath(source) == source and os.path.isfile(includer)
    if is_copy and "TFOP_PROGRAM" not in os.environ:
        return (
            f"note: The remote worker got no {name}: it has only the files that BUILD files "
            "declare. If that file is yours, list it in `srcs`, or its library in `deps`.\n"
        )
    return ""
