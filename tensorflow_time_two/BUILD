load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_py_test")

package(default_visibility = ["//visibility:public"])

custom_op_library(
    name = "_time_two_ops.so",
    srcs = [
        "time_two_kernels.cc",
        "time_two_ops.cc",
    ],
    hdrs = ["time_two.h"],
    # New releases deprecate errors::Internal, and old ones lack what replaces it.
    copts = ["-Wno-deprecated-declarations"],
    cuda_srcs = ["time_two_kernels.cu.cc"],
)

op_py_library(
    name = "tensorflow_time_two",
    srcs = ["__init__.py"],
    ops = [":_time_two_ops.so"],
)

op_py_test(
    name = "time_two_test",
    size = "small",
    srcs = ["time_two_test.py"],
    deps = [":tensorflow_time_two"],
)
