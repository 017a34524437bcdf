"""The stable ABI's include path: tfop's own headers under TensorFlow's names, and Eigen."""

from __future__ import annotations

from tfop import releases
from tfop.facts import TensorFlow
from tfop.plan import toolchain
from tfop.plan.headers import Headers

ROOT = "stable"
EXPORTS = f"{ROOT}/exports.lds"  # The linker's version script.

# Below tensorflow/core/: a header of tfop's, and the others that it answers for.
_ANSWERS = {
    "framework/op": "framework/op_def_builder",
    "framework/op_kernel": "framework/allocator framework/device_base framework/kernel_def_builder "
    "framework/op_requires lib/core/threadpool",
    "framework/types": "framework/numeric_types framework/type_traits framework/types.pb "
    "lib/bfloat16/bfloat16 platform/bfloat16",
    "framework/bounds_check": "kernels/bounds_check",
    "platform/errors": "lib/core/errors lib/core/status platform/status",
    "platform/logging": "platform/default/logging",
    "platform/macros": "platform/thread_annotations",
    "platform/types": "lib/core/stringpiece lib/gtl/array_slice lib/gtl/inlined_vector "
    "lib/strings/strcat platform/default/integral_types platform/strcat platform/stringpiece",
}
_OTHER_ANSWERS = {
    "absl/status/statusor": "tensorflow/core/platform/statusor",
    "absl/strings/str_cat": "absl/memory/memory absl/strings/str_join absl/strings/string_view",
    "absl/types/span": "absl/container/inlined_vector",
    "tensorflow/core/platform/logging": "absl/log/check absl/log/log",
}
# What the C API cannot give, and the headers below tensorflow/core/ that are about it.
_LACKING = {
    "resources": "framework/lookup_interface framework/resource_base framework/resource_handle "
    "framework/resource_mgr framework/resource_op_kernel framework/resource_var",
    "variants": "framework/variant framework/variant_encode_decode framework/variant_op_registry "
    "framework/variant_tensor_data",
    "datasets": "framework/dataset",
    "functions": "framework/function",
    "GPU kernels": "platform/stream_executor util/cuda_kernel_helper util/gpu_device_functions "
    "util/gpu_kernel_helper util/gpu_launch_config",
    "random generators of TensorFlow's": "lib/random/philox_random lib/random/random_distributions "
    "lib/random/simple_philox util/guarded_philox_random",
}


def objection(tensorflow: TensorFlow) -> str:
    """Says why no stable library can be built with this TensorFlow, if that is so."""
    if releases.release(tensorflow.version) >= releases.STABLE_SINCE:
        return ""
    oldest = releases.dotted(releases.STABLE_SINCE)
    return f"The stable ABI needs TensorFlow {oldest} or newer, and this is {tensorflow.version}."


def _version_header(tensorflow: TensorFlow) -> str:
    """A source takes the same `#if` branches as with TensorFlow's own headers."""
    numbers = zip(["MAJOR", "MINOR", "PATCH"], toolchain.version_numbers(tensorflow))
    return "".join(
        f"#ifndef TF_{name}_VERSION\n#define TF_{name}_VERSION {number}\n#endif\n"
        for name, number in numbers
    )


def headers(tensorflow: TensorFlow, own: dict[str, str]) -> Headers:
    """`own` holds the files of third_party/tf/include."""
    core = "tensorflow/core/"
    files = dict(own)
    for prefix, table in ((core, _ANSWERS), ("", _OTHER_ANSWERS)):
        for home, names in table.items():
            files |= {
                f"{prefix}{name}.h": f'#include "{prefix}{home}.h"\n' for name in names.split()
            }
    for feature, names in _LACKING.items():
        error = f'#error "stable_abi has no {feature}. Turn stable_abi off."\n'
        files |= {f"{core}{name}.h": error for name in names.split()}
    for name in ("version", "release_version"):
        files[f"{core}public/{name}.h"] = _version_header(tensorflow)
    script = f"{{\n  global: {releases.STABLE_MARK}*;\n  local: *;\n}};\n"
    return Headers(
        roots=[ROOT],
        links={
            f"{ROOT}/{parent}{name}": f"{tensorflow.include_dir}/{name}"
            for parent in ("", "third_party/eigen3/")
            for name in ("Eigen", "unsupported")
        },
        files={f"{ROOT}/{name}": text for name, text in files.items()} | {EXPORTS: script},
    )
