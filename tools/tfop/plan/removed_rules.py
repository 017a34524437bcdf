"""Says what an offline build gets for each rule that Bazel 7 has built in and Bazel 8 has not."""

from __future__ import annotations

# tfop's stubs implement these.
_IMPLEMENTED = ["PyInfo", "py_binary", "py_library", "py_test"]
_IMPLEMENTED += ["sh_binary", "sh_library", "sh_test"]

_JAVA = ["java_binary", "java_import", "java_library", "java_plugin", "java_test"]
_PROTO = ["cc_proto_library", "java_lite_proto_library", "java_proto_library", "proto_library"]
# These need a download in any case, such as a JDK or protoc. By module, the files that Bazel and
# BUILD files load them from.
REFUSED_RULES = {
    "protobuf": {f"bazel/{rule}.bzl": [rule] for rule in _PROTO},
    "rules_java": {f"java/{rule}.bzl": [rule] for rule in _JAVA} | {"java/defs.bzl": _JAVA},
    "rules_proto": {"proto/defs.bzl": ["proto_library"]},
    "rules_python": {"python/py_runtime.bzl": ["py_runtime"]},
}
# The libraries that find runfiles, which @bazel_tools now takes from these modules.
REFUSED_RUNFILES = {"rules_cc": "cc/runfiles", "rules_python": "python/runfiles"}

_REAL = "run configure again with --no-offline, which lets Bazel download the real one."
RUNFILES_FIX = f"Pass the file's $(rootpath) in `args` or `env` instead, or {_REAL}"

# Bazel loads these into every BUILD file, so that they need no `load`. Its own list has many more,
# and it stops at the first one that a stub lacks.
AUTOLOADS = [*_IMPLEMENTED, *_JAVA, *_PROTO, "py_runtime"]


def choose_fix(rule: str) -> str:
    """Returns what to do about a rule that the stubs refuse."""
    if rule in ("cc_proto_library", "proto_library"):
        return f"Use op_proto_library, or {_REAL}"
    return f"Tag the target `manual` if you do not need it, or {_REAL}"
