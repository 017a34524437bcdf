"""A package of the system, as a repository of the few files that are used."""

_YAML = """
cc_library(
    name = "yaml",
    srcs = glob(["lib/*-linux-gnu/libyaml-0.so.2"]),
    hdrs = ["include/yaml.h"],
    strip_include_prefix = "include",
    visibility = ["//visibility:public"],
)
"""

def repositories(name = None):
    """Declares @yaml.

    Args:
      name: unused.
    """
    native.new_local_repository(name = "yaml", path = "/usr", build_file_content = _YAML)
