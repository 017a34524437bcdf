"""What is said of a compile, besides the compiler's own words."""

from __future__ import annotations

import os
import re

LIMIT = 100_000  # Bazel hides the whole of an output that passes 1 MB.
_ABSENT = re.compile(
    r"(?m)^(\S+?):\d+:\d+: fatal error: '?(.+?)(?:: No such file or directory|' file not found)"
)
_SHIPPED = re.compile(r"local_config_tf/(?:include|compat|moved\d+)/(?:tfop_external/)?(.*)")


def shortened(output: bytes) -> bytes:
    if len(output) <= LIMIT:
        return output
    start = output[:LIMIT].rpartition(b"\n")[0]
    return start + f"\ntfop: {len(output) - len(start)} more bytes are left out.\n".encode()


def explanation(output: bytes, is_provided: bool) -> str:
    """Returns the cause and the fix of a missing header, where tfop knows them."""
    found = _ABSENT.search(re.sub(r"\x1b\[[\d;]*[mK]", "", os.fsdecode(output[:LIMIT])))
    if not found:
        return ""
    user, name = _SHIPPED.search(found[1]), found[2]
    if name.startswith(("third_party/gpus/cuda/", "cuda.h", "cuda_runtime")):
        cause = f"{name} is the CUDA toolkit's"
        fix = "Configure with --cuda, and depend on @local_config_cuda//cuda:cuda_headers."
    elif user:
        cause = f"TensorFlow ships {user[1]}, but not {name}, which that includes"
        fix = "Do without that header, or add that library's headers of the same release to `deps`."
    elif name.endswith(".pb.h") and not name.startswith(("tensorflow/", "google/", "xla/")):
        cause = f"No dependency of this target generates {name}"
        fix = "List its op_proto_library in `deps`, and include it by its import path."
    elif name == "Python.h":
        cause = "This target has no headers of Python"
        fix = (
            "Build it with op_py_extension, or depend on @local_config_tf//:python_headers. If "
            "it does, install the interpreter's development package and run configure again."
        )
    elif is_provided and os.path.isfile(f"/usr/include/{name}"):
        cause = f"{name} is in /usr/include, which --hermetic does not search"
        fix = "Build that library as a cc_library, or declare its files with new_local_repository."
    else:
        return ""
    return f"error: {cause}.\nfix: {fix}\n"
