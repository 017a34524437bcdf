"""The headers that a stable source may include, and what it is told of names and headers."""

import pytest

from helpers import run, tfop, write

pytestmark = pytest.mark.releases

OP = '#include "tensorflow/core/framework/op.h"\n'
OLD_PATHS = """#include "third_party/tensorflow/core/framework/op.h"
#include "third_party/tensorflow/core/kernels/bounds_check.h"
#include "third_party/tensorflow/core/lib/gtl/cleanup.h"
#include "third_party/absl/strings/str_format.h"
#include "third_party/absl/strings/match.h"
#include "third_party/absl/types/span.h"
#include "tensorflow/tsl/platform/macros.h"
#include "tensorflow/core/platform/default/mutex.h"
#include "tensorflow/core/lib/core/blocking_counter.h"
#include "tensorflow/core/util/ptr_util.h"
REGISTER_OP("OldPaths").Input("x: float").Output("y: float");
auto counter = tensorflow::MakeUnique<tensorflow::BlockingCounter>(1);
bool found = absl::StrContains(absl::StrFormat("%d", 1), "1") && tensorflow::FastBoundsCheck(1, 2);
"""


def build(folder, sources, *flags, code=1):
    write(folder, sources)
    words = [*sources, "--stable-abi", "--copt=-O0", *flags]
    return tfop("build", *words, cwd=folder, code=code).stderr


def test_old_paths_compile_with_the_exported_flags(tmp_path):
    flags = tfop("flags", "--stable-abi", "--cflags", cwd=tmp_path).stdout.split()
    run("g++", *flags, "-fsyntax-only", write(tmp_path, {"a.cc": OLD_PATHS}) / "a.cc")


@pytest.mark.parametrize("flags", [pytest.param([], marks=pytest.mark.matrix), ["--hermetic"]])
def test_a_covered_name_gets_its_header_and_each_other_is_listed(tmp_path, flags):
    lacking = [f"Absent{number}" for number in range(25)]  # clang stops after 20 errors.
    source = """#include "third_party/tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/dataset.h"
REGISTER_OP("One").Output("y: float").SetShapeFn(tensorflow::shape_inference::ScalarShape);
tensorflow::sparse::SparseTensor* sparse;
"""
    source += "".join(f"int use{name} = tensorflow::{name}();\n" for name in lacking)
    source += "auto now = absl::Now();"  # Abseil's header has it, and only TensorFlow its code.
    *_, cause, fix = build(tmp_path, {"a.cc": source}, *flags).splitlines()
    listed = cause.partition("lacks them: ")[2].partition(".")[0]
    assert listed == ", ".join(f"`{name}`" for name in [*lacking, "Now"])
    assert '#include "tensorflow/core/framework/common_shape_fns.h"' in fix
    assert '#include "tensorflow/core/util/sparse/sparse_tensor.h"' in fix
    assert fix.count("#include") == 2


def test_a_library_that_tensorflow_bundles_is_not_offered(tmp_path):
    message = build(tmp_path, {"a.cc": '#include "re2/re2.h"\n' + OP}, "--hermetic")
    assert "stable_abi has no re2/re2.h" in message and "a copy of your own" in message


def test_the_check_lists_every_function_that_is_not_stable(tmp_path):
    names = [f"TF_Absent{number}" for number in range(5)]
    source = "".join(f"void {name}(void);\n" for name in names)
    calls = "".join(f"{name}();" for name in names)
    source += f"__attribute__((constructor)) void use(void) {{ {calls} }}"
    message = build(tmp_path, {"a.c": source})
    assert "[not-stable]" in message and all(name in message for name in names)
