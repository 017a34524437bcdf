load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_wheel")

custom_op_library(
    name = "_scale.so",
    srcs = ["scale.cc"],
    deps = ["//common:step"],
)

op_py_library(
    name = "scale",
    srcs = ["__init__.py"],
    ops = [":_scale.so"],
)

# The helper is left for auditwheel to bundle.
op_wheel(
    name = "wheel",
    pyproject = "project.toml",
    strip_prefix = "acme",
    deps = [":scale"],
)
