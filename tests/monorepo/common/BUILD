load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_import.bzl", "cc_import")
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

cc_import(
    name = "imported",
    shared_library = ":libstep.so",
)

cc_library(
    name = "step",
    hdrs = [
        "step.h",
        "unary.h",
    ],
    deps = [
        ":imported",
        "@com_google_absl//absl/strings",
    ],
)
