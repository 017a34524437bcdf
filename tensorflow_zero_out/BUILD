load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_py_test")

package(default_visibility = ["//visibility:public"])

custom_op_library(
    name = "_zero_out_ops.so",
    srcs = [
        "zero_out_kernels.cc",
        "zero_out_ops.cc",
    ],
)

op_py_library(
    name = "tensorflow_zero_out",
    srcs = ["__init__.py"],
    ops = [":_zero_out_ops.so"],
)

op_py_test(
    name = "zero_out_test",
    size = "small",
    srcs = ["zero_out_test.py"],
    deps = [":tensorflow_zero_out"],
)
