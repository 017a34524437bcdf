"""Decides by its name whether a library, a symbol or a header is TensorFlow's.

Where TensorFlow's libraries are at hand, ask them whether they define a symbol. These functions
are for the rest: a symbol that is missing, a library that is only named, and the text of a log.
"""

from __future__ import annotations

import re

from tfop.binary import mangling

_FRAMEWORK = "libtensorflow_framework"
_LIBRARIES = [
    "libtensorflow",
    _FRAMEWORK,
    "libtensorflow_cc",
    "_pywrap_tensorflow_internal",
    "_pywrap_tensorflow_common",
    "lib_pywrap_tensorflow_common",
]
LIBRARY_GLOBS = [f"{stem}.so*" for stem in _LIBRARIES]  # On Linux, for tools such as auditwheel.
# auditwheel and its like add a hash to the name of a library that they copy.
_LIBRARY = re.compile(
    rf"({'|'.join(_LIBRARIES)})(-[0-9a-f]{{8}})*(\.so[\d.]*|[\d.]*\.dylib|\.dll|\.pyd)"
)

# Only TensorFlow has code in these namespaces, though the authors of ops write in the first too.
_OWN_NAMESPACES = ["tensorflow", "tsl", "xla", "stream_executor"]
# TensorFlow moves the classes of its API between these, as it did with Status.
API_NAMESPACES = [*_OWN_NAMESPACES, "absl"]
# Its libraries export all of these. Other packages, such as grpc, have Abseil and protobuf too.
# Of the namespace `google`, TensorFlow has protobuf alone: glog shares it.
_EXPORTED_NAMESPACES = [*API_NAMESPACES, "nsync", "google::protobuf"]
_C_API = re.compile(r"(TF|TFE|TSL)_\w+")

# The folders that TensorFlow's include folder has had in any release.
HEADER_FOLDERS = ["tensorflow", "tsl", "xla", "absl", "google/protobuf", "Eigen", "ml_dtypes"]
_HEADER_STARTS = (
    *(f"{folder}/" for folder in HEADER_FOLDERS),
    *(f"third_party/{folder}/" for folder in ("tensorflow", "eigen3", "absl")),
    "unsupported/Eigen/",
)


def _compile_mention(namespaces: list[str]) -> re.Pattern[str]:
    """Returns a pattern for a namespace as C++ writes it, and as each compiler mangles it."""
    forms = []
    for namespace in namespaces:
        parts = namespace.split("::")
        itanium = "".join(f"{len(part)}{part}" for part in parts)
        microsoft = "@".join(reversed(parts))
        forms += [rf"\b{namespace}::", f"N[rVKRO]*{itanium}", f"@{microsoft}@"]
    return re.compile("|".join(forms))


_MENTION_OF_OWN = _compile_mention(_OWN_NAMESPACES)
_MENTION_OF_EXPORTED = _compile_mention(_EXPORTED_NAMESPACES)
# Words such as "vtable for" or a return type may stand before a name that is written out.
_WRITTEN_OUT = re.compile(rf"([\w:<> ]*? )?({'|'.join(_EXPORTED_NAMESPACES)})::")


def is_library(file_name: str) -> bool:
    """Returns whether a file is one of TensorFlow's libraries, or a renamed copy of one."""
    return bool(_LIBRARY.fullmatch(file_name))


def is_framework(file_name: str) -> bool:
    """Returns whether a file is the library of TensorFlow's that every op links."""
    return is_library(file_name) and file_name.startswith(_FRAMEWORK)


def is_header(include_name: str) -> bool:
    return include_name.startswith(_HEADER_STARTS)


def is_c_api(symbol: str) -> bool:
    return bool(_C_API.fullmatch(symbol))


def is_symbol(symbol: str) -> bool:
    """Returns whether TensorFlow would be the one to define a symbol, mangled or written out."""
    name = mangling.parse(symbol)
    if not name.namespace and not name.parts:
        return is_c_api(symbol) or bool(_WRITTEN_OUT.match(mangling.demangle(symbol)))
    inner = name.parts[0].lstrip("0123456789") if name.parts else ""
    return not {name.namespace, f"{name.namespace}::{inner}"}.isdisjoint(_EXPORTED_NAMESPACES)


def mentions_export(symbol: str) -> bool:
    """Returns whether any part of a symbol names something that TensorFlow's libraries export."""
    return bool(_MENTION_OF_EXPORTED.search(symbol))


def mentions_own_code(symbol: str) -> bool:
    """Returns whether any part of a symbol names C++ that no other package than TensorFlow has."""
    return bool(_MENTION_OF_OWN.search(symbol))
