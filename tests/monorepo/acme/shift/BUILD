load("@rules_python//python:defs.bzl", "py_library")
load("@tfop//:defs.bzl", "op_wheel")
load("//build:ops.bzl", "acme_op")

acme_op(
    name = "_shift.so",
    srcs = ["shift.cc"],
    gpu_srcs = ["shift.cu.cc"],
    deps = ["//common:step"],
)

py_library(
    name = "shift",
    srcs = ["__init__.py"],
    data = [":_shift.so"],
)

# The helper ships in its own folder.
op_wheel(
    name = "wheel",
    data = [
        "note.txt",
        "//common:libstep.so",
    ],
    pyproject = "project.toml",
    deps = [":shift"],
)
