"""Maps the Bazel labels that ops used inside TensorFlow's source tree to tfop's targets."""

from __future__ import annotations

import re

# For each repository, the rule in repositories.bzl that makes a stub of it.
RULES = {
    "com_google_absl": "tensorflow_abseil",
    "com_google_protobuf": "tensorflow_protobuf",
    "cub_archive": "toolkit_cub",
    "eigen_archive": "tensorflow_eigen",
    "local_tsl": "tensorflow_aliases",
    "local_xla": "tensorflow_aliases",
    "org_tensorflow": "tensorflow_source",
    "protobuf_archive": "tensorflow_protobuf",
    "xla": "tensorflow_aliases",
}
# protobuf's own files, with those that each imports.
WELL_KNOWN: dict[str, list[str]] = {
    **{name: [] for name in ("any", "descriptor", "duration", "empty", "field_mask", "struct")},
    **{name: [] for name in ("source_context", "timestamp", "wrappers")},
    "api": ["source_context", "type"],
    "type": ["any", "source_context"],
}
_TF = "@local_config_tf//:"
FRAMEWORK = _TF + "framework"
_CORE = """feature_util framework framework_headers_lib framework_internal framework_lite lib
lib_internal portable_tensorflow_lib_lite protos_all_cc tflite_portable_logging"""
# The packages of Abseil that TensorFlow itself uses, and so ships. It has none such as `flags`.
_ABSEIL = """algorithm base cleanup container functional hash log memory meta numeric status strings
synchronization time types utility"""
_PROTOBUF = ["protobuf", "protobuf_headers", "protobuf_lite", "protobuf_python"]
# For each rule, the labels that it always has and the targets that they alias. Abseil is not here,
# because its labels come from the headers that TensorFlow ships.
ALIASES = {
    "tensorflow_aliases": {},
    "tensorflow_eigen": {f"//:{name}": _TF + "eigen" for name in ("eigen", "eigen3")},
    "tensorflow_protobuf": {f"//:{name}": _TF + "protobuf" for name in _PROTOBUF},
    "tensorflow_source": {
        **{f"//tensorflow/core:{name}": FRAMEWORK for name in _CORE.split()},
        "//tensorflow/compiler/tf2xla:xla_compiler": _TF + "xla",
        "//tensorflow/compiler/tf2xla:xla_op_registry": _TF + "xla",
        "//third_party/eigen3:eigen3": _TF + "eigen",
    },
    "toolkit_cub": {"//:cub": "@local_config_cuda//cuda:cub"},
}
# The config settings of TensorFlow's package //tensorflow, with their constraints in @platforms.
CONDITIONS = {
    **{name: [f"os:{name}"] for name in ("android", "freebsd", "ios", "linux", "windows")},
    **{name: ["os:osx"] for name in ("darwin", "macos")},
    **{f"linux_{cpu}": ["os:linux", f"cpu:{cpu}"] for cpu in ("aarch64", "s390x", "x86_64")},
    "android_arm": ["os:android", "cpu:armv7"],
    "android_arm64": ["os:android", "cpu:aarch64"],
    "linux_ppc64le": ["os:linux", "cpu:ppc"],
    "macos_arm64": ["os:osx", "cpu:aarch64"],
    "macos_x86_64": ["os:osx", "cpu:x86_64"],
    "mobile": ["os:android"],
}
# The source tree has a label for nearly every header. These patterns say which of them an
# installed TensorFlow can serve, and with which target. The first one that fits counts.
_FINE_GRAINED = [
    (r".*(test|benchmark)[^/]*", None),
    (r".*:.*(_proto|_srcs|_hdrs|_jni|_java)", None),
    (r"//tensorflow:libtensorflow_framework(\.so[.\d]*|_import_lib)?", FRAMEWORK),
    (r"//tensorflow:tensorflow_py\w*|//(tensorflow/python|third_party/py)[\w/]*:\w+", _TF + "pip"),
    (r".*:.*_py", None),
    (
        r"//tensorflow/core/(example|framework|lib/\w+|platform|protobuf|public|util[\w/]*):\w+",
        FRAMEWORK,
    ),
    (r"//tensorflow/c:(c_api\w*|kernels|ops|tf_\w+)", FRAMEWORK),
    (r"//(xla/|tensorflow/)?tsl/(framework|lib/\w+|platform|util):\w+", FRAMEWORK),
    (r"//tensorflow/compiler/tf2xla(/lib)?:\w+", _TF + "xla"),
    (r"//(tensorflow/compiler/)?xla(/client|/hlo/builder)?(/lib)?:\w+", _TF + "xla"),
]


def has_label(repository: str, label: str) -> bool:
    """Returns whether a stub repository has a label, such as //a:b, without any alias."""
    rule = RULES[repository]
    if rule == "tensorflow_abseil":
        package = label.partition(":")[0].removeprefix("//absl/")
        return package in _ABSEIL.split() and not label.endswith(".bzl")
    more = {
        "tensorflow_protobuf": ["//:protoc", "//:cc_toolchain", "//:protobuf.bzl"]
        + [f"//:{name}_proto" for name in WELL_KNOWN],
        "tensorflow_source": [f"//tensorflow:{name}" for name in CONDITIONS],
    }
    return label in [*ALIASES[rule], *more.get(rule, [])]


def choose_alias(repository: str, label: str) -> str | None:
    """Returns the target of tfop's that can stand for a label of TensorFlow's source tree."""
    if RULES[repository] not in ("tensorflow_aliases", "tensorflow_source"):
        return None
    return next((target for form, target in _FINE_GRAINED if re.fullmatch(form, label)), None)
