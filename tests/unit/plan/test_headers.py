"""Where each spelling of a header leads, on each recorded TensorFlow."""

import pytest

import recorded
from tfop import releases
from tfop.facts import ShippedHeaders
from tfop.plan import idioms, include_tree, mappings, stable_headers


def lay_out(release, toolkit=None):
    target = recorded.tensorflow(release)
    return include_tree.lay_out_tensorflow(target, recorded.shipped(release), toolkit)


def list_destinations(headers, name):
    """Returns the paths at which a compiler would look for a header, in order."""
    return [
        destination + f"{root}/{name}".removeprefix(link)
        for root in headers.roots
        for link, destination in headers.links.items()
        if f"{root}/{name}".startswith(f"{link}/")
    ]


@pytest.mark.parametrize(
    ("release", "written", "meant"),
    [
        ("2.22", "third_party/eigen3/Eigen/Core", "Eigen/Core"),
        ("2.22", "tensorflow/stream_executor/stream.h", "xla/stream_executor/stream.h"),
        ("2.22", "tensorflow/tsl/platform/env.h", "xla/tsl/platform/env.h"),
        ("2.16", "xla/tsl/platform/env.h", "tsl/platform/env.h"),
        ("2.8", "xla/shape.h", "tensorflow/compiler/xla/shape.h"),
        ("2.16", "third_party/absl/types/span.h", "absl/types/span.h"),
    ],
)
def test_a_header_is_found_by_its_path_in_another_release(release, written, meant):
    include = recorded.tensorflow(release).include_dir
    places = list_destinations(lay_out(release), written)
    assert places[0] == f"{include}/{written}" and f"{include}/{meant}" in places


@pytest.mark.parametrize("release", recorded.RELEASES)
def test_no_link_lies_inside_another_and_no_file_inside_a_link(release):
    """Writing such a one would change TensorFlow's own folder."""
    ordinary = lay_out(release, recorded.toolkit("cuda-12"))
    stable = stable_headers.lay_out(recorded.tensorflow(release), recorded.shipped(release).stable)
    for headers in [ordinary] + ([] if release in ("1.15", "2.8") else [stable]):
        folders = tuple(f"{link}/" for link in headers.links)
        assert not [name for name in [*headers.links, *headers.files] if name.startswith(folders)]


def test_condas_abseil_is_found_beside_tensorflow():
    abseil = recorded.tensorflow("conda").separate_headers["absl"]
    assert f"{abseil}/types/span.h" in list_destinations(lay_out("conda"), "absl/types/span.h")


def test_the_toolkits_headers_come_before_tensorflows_copy():
    toolkit = recorded.toolkit("cuda-12")
    places = list_destinations(lay_out("2.16", toolkit), "third_party/gpus/cuda/include/cub/a.h")
    assert places[0] == f"{toolkit.headers['cub']}/a.h"


def test_a_renamed_header_forwards_to_the_name_that_the_release_has():
    old, new = (
        "tensorflow/core/util/cuda_kernel_helper.h",
        "tensorflow/core/util/gpu_kernel_helper.h",
    )
    files = idioms.render_headers(recorded.shipped("2.22"))
    assert files[old] == f'#include "{new}"\n' and new not in files


def test_an_amended_header_gains_only_what_it_lacks_and_keeps_its_line_numbers():
    name = releases.STATUS_HEADERS[0]
    text = "#ifndef S\nclass Status {\n public:\n  static Status OK();\n};\n#endif\n"
    amended = idioms.render_headers(ShippedHeaders({name: text}))[name]
    assert amended.count("Status OK()") == 1 and "OkStatus()" in amended and "message()" in amended
    assert amended.splitlines()[3] == text.splitlines()[3] and amended.endswith("#endif\n")


def test_the_stable_headers_report_the_release_and_bind_functions_only_for_windows():
    def list_files(name):
        sources = recorded.shipped(name).stable
        return stable_headers.lay_out(recorded.tensorflow(name), sources).files

    version = list_files("2.16")["stable/tensorflow/core/public/version.h"]
    assert "#define TF_MINOR_VERSION 16\n" in version
    assert "stable/tfop/stable_functions.h" in list_files("windows-x86_64")
    assert "stable/tfop/stable_functions.h" not in list_files("2.22")


@pytest.mark.parametrize(
    ("label", "target"),
    [
        ("//tensorflow/core/framework:bounds_check", "framework"),
        ("//tensorflow:libtensorflow_framework.so.2", "framework"),
        ("//tensorflow/compiler/tf2xla:xla_helpers", "xla"),
        ("//third_party/py/numpy:numpy", "pip"),
        ("//tensorflow/core/framework:tensor_testutil", None),
        ("//tensorflow/core/kernels:conv_ops", None),
    ],
)
def test_a_label_of_tensorflows_tree_gets_an_alias_only_if_the_wheel_can_serve_it(label, target):
    expected = target and f"@local_config_tf//:{target}"
    assert mappings.choose_alias("org_tensorflow", label) == expected
