"""The monorepo's own macro, written against the labels that addons-style repositories use."""

load("@local_config_cuda//cuda:build_defs.bzl", "if_cuda", "if_cuda_is_configured")
load("@local_config_tf//:build_defs.bzl", "CPLUSPLUS_VERSION", "DTF_VERSION_INTEGER", "D_GLIBCXX_USE_CXX11_ABI")
load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

def acme_op(name, srcs, gpu_srcs = [], deps = []):
    """Builds an op library.

    Args:
      name: the library.
      srcs: its sources.
      gpu_srcs: sources for nvcc.
      deps: what else it links.
    """
    flags = [CPLUSPLUS_VERSION, D_GLIBCXX_USE_CXX11_ABI, DTF_VERSION_INTEGER] + if_cuda(["-DGOOGLE_CUDA=1"])
    cc_library(
        name = name + "_gpu",
        srcs = if_cuda_is_configured(gpu_srcs),
        copts = flags + ["-x cuda", "-nvcc_options=relaxed-constexpr"],
        deps = ["@local_config_cuda//cuda:cudart_static"],
        alwayslink = True,
    )
    cc_binary(
        name = name,
        srcs = srcs,
        copts = flags,
        linkshared = True,
        deps = deps + [
            name + "_gpu",
            "@local_config_tf//:libtensorflow_framework",
            "@local_config_tf//:tf_header_lib",
        ],
    )
