load("@tfop//:defs.bzl", "op_wheel")

op_wheel(
    name = "build_pip_pkg",
    exclude = ["liblicence.so.*"],
    metadata_files = ["//tally:version.py"],
    pyproject = "pyproject.toml",
    deps = ["//tally"],
)
