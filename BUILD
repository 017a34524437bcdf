load("@tfop//:defs.bzl", "op_wheel")

op_wheel(
    name = "build_pip_pkg",
    metadata_files = ["LICENSE"],
    pyproject = "samples.toml",
    deps = [
        "//tensorflow_time_two",
        "//tensorflow_zero_out",
    ],
)
