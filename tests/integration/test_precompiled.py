"""With TensorFlow's real headers, a source means the same with the precompiled ones and without."""

import pytest

import helpers
import testbed

pytestmark = pytest.mark.releases

KERNEL = '#include "tensorflow/core/framework/op_kernel.h"\n'
SOURCES = {
    "overload": """#include "tensorflow/core/framework/tensor.h"
constexpr int Pick(const void*) { return 0; }
constexpr int Pick(const google::protobuf::MessageLite*) { return 1; }
namespace tensorflow { class NodeDef; }
static_assert(Pick(static_cast<tensorflow::NodeDef*>(nullptr)) == 0, "NodeDef is complete");
""",
    "keeps_macro": KERNEL + "#ifndef EIGEN_USE_THREADS\n#error It is undefined.\n#endif\n",
    "needs_macro": KERNEL + "int size = sizeof(Eigen::ThreadPoolDevice);\n",
}
RULE = """cc_library(
    name = "{0}",
    srcs = ["{0}.cc"],
    local_defines = ["EIGEN_USE_THREADS"] if "{0}" == "keeps_macro" else [],
    deps = ["@local_config_tf//:tf_header_lib"],
)
"""


@pytest.mark.matrix
@pytest.mark.parametrize("version", [testbed.OLDEST, testbed.NEWEST])
def test_the_header_changes_no_overload_and_no_macro(version):
    files = {f"{name}.cc": source for name, source in SOURCES.items()}
    files["BUILD"] = "".join(map(RULE.format, SOURCES))
    with helpers.warm_workspace(files) as space:
        space.configure(testbed.tensorflow(version), "--hermetic")
        log = space.bazel("build", "-k", "--copt=-DTFOP_PCH_EXPLAIN", *SOURCES).stderr
        space.bazel("build", "-k", "--copt=-DTFOP_NO_PCH", *SOURCES)
    assert "needs_macro.cc is compiled with the header op_kernel.h" in log
    assert "overload.cc is compiled with the header" in log
