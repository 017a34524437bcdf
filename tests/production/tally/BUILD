load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_library")
load(
    "@tfop//:defs.bzl",
    "custom_op_library",
    "op_proto_library",
    "op_py_extension",
    "op_py_library",
    "op_py_test",
)

exports_files(["version.py"])

op_proto_library(
    name = "factor_proto",
    srcs = ["factor.proto"],
)

op_proto_library(
    name = "settings_proto",
    srcs = ["settings.proto"],
    deps = [":factor_proto"],
)

custom_op_library(
    name = "_scale.so",
    srcs = [
        "scale.cc",
        "scale_xla.cc",
    ],
    hdrs = ["scale.h"],
    deps = [
        ":settings_proto",
        "@local_config_tf//:xla",
    ],
)

custom_op_library(
    name = "_report.so",
    srcs = ["report.cc"],
    deps = [
        ":settings_proto",
        "//third_party:archive",
        "//third_party:driver",
        "//third_party:licence",
        "//third_party:shared",
        "//third_party:vendored",
        "@yaml",
    ],
)

op_py_extension(
    name = "_native",
    srcs = ["native.cc"],
    deps = [":factor_proto"],
)

op_py_library(
    name = "tally",
    srcs = [
        "__init__.py",
        "version.py",
    ],
    data = [":_native"],
    ops = [
        ":_report.so",
        ":_scale.so",
    ],
    visibility = ["//visibility:public"],
    deps = [":settings_proto"],
)

cc_binary(
    name = "consumer",
    srcs = ["consumer.cc"],
    deps = [
        ":_scale_static",
        "@local_config_tf//:libtensorflow_cc",
    ],
)

py_library(
    name = "samples",
    srcs = ["samples.py"],
    deps = [":tally"],
)

op_py_test(
    name = "tally_test",
    srcs = ["tally_test.py"],
    data = [":consumer"],
    deps = [":samples"],
)
