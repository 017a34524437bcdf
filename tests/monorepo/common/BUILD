load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "libstep.so",
    srcs = [
        "step.cc",
        "step.h",
    ],
    linkshared = True,
)

cc_library(
    name = "step",
    srcs = [":libstep.so"],
    hdrs = [
        "step.h",
        "unary.h",
    ],
    deps = ["@com_google_absl//absl/strings"],
)
