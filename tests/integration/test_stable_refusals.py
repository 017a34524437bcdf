"""What the compiler refuses with TensorFlow's headers, it refuses with the stable ABI's too."""

import re
import shlex

import pytest

import testbed
from helpers import run, tfop

pytestmark = pytest.mark.releases

PREAMBLE = """
#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "tensorflow/core/lib/strings/numbers.h"
#include "tensorflow/core/lib/strings/stringprintf.h"
#include "tensorflow/core/platform/threadpool.h"
using namespace tensorflow;
template <int> struct Mute {};
template <int> struct Loud {};
template <int n> std::ostream& operator<<(std::ostream&, const Loud<n>&);
extern OpKernelContext* c;
extern OpKernelConstruction* k;
extern shape_inference::InferenceContext* i;
extern Tensor t;
extern TensorShape shape;
extern std::string s;
extern mutex mu;
extern absl::Mutex am;
extern absl::flat_hash_map<int, int> table;
"""
# A compiler reports a template's error once, so no two lines may make the same instance.
REFUSED = """
t.scalar<std::string>();
t.flat<std::string>();
t.flat<const float>();
t.vec<char>();
t.unaligned_flat<long double>();
Tensor from_pointer(&shape);
Tensor from_other_integer(1LL);
Tensor implicit = 1.0f;
shape.AsEigenDSizesWithPadding<255>();
shape.AppendShape(PartialTensorShape({-1}));
shape = PartialTensorShape({1});
short sizes[] = {1}; (void)TensorShapeUtils::MakeShape(sizes, 1, &shape);
DataTypeToEnum<Mute<0>>::v();
absl::StrCat('c');
absl::StrCat(shape);
absl::StrCat(Loud<0>());
absl::StrCat(&t);
absl::StrCat(1.0L);
absl::StrCat(Eigen::half(1));
absl::StrCat(1, 2, 3, 4, 5, 'c');
absl::StrAppend(&s, 'c');
absl::StrJoin(std::vector<TensorShape>(), ",");
absl::StrJoin(std::vector<char>(), ",");
absl::AlphaNum one(1); absl::AlphaNum copy(one);
strings::StrCat('c');
strings::StrCat(shape);
strings::StrAppend(&s, Loud<1>());
errors::InvalidArgument("a", Mute<1>());
errors::Internal("a", std::make_unique<int>(), *c);
Status status; errors::AppendToMessage(&status, shape);
absl::StrFormat("%s", 5);
absl::StrFormat("%d", 1.5);
absl::StrFormat("%d %d", 1);
absl::StrFormat("%d", 1, 2);
absl::StrFormat("%y", 1);
absl::StrFormat("%s", shape);
absl::StrFormat("%s", tstring());
absl::StrFormat(s, 1);
absl::StrAppendFormat(&s, "%d", s);
s = absl::StreamFormat("%d", 1);
absl::Substitute("$0 $1", 1);
absl::Substitute("$0", 1, 2);
absl::Substitute("$x $0", 1);
absl::Substitute("$0", shape);
absl::Substitute(s, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
absl::SubstituteAndAppend(&s, "$1", 1);
float real; (void)absl::SimpleAtoi(s, &real);
int64_t wide; strings::safe_strto32(s, &wide);
LOG(INFO) << Mute<2>();
absl::StatusOr<int&&> reference(absl::UnknownError(""));
absl::Hash<Mute<3>>()({});
auto next = table.erase(table.begin());
table.bucket(1);
mutex_lock(mu);
tf_shared_lock(mu);
mutex_lock lock;
mutex_lock lock(mu); lock.unlock();
tf_shared_lock lock(mu); condition_variable().wait(lock);
absl::Mutex copy(am);
absl::MutexLock lock(&am); absl::MutexLock copy(std::move(lock));
auto count = [] { return 1; }; absl::Condition condition(&count);
OpKernelContext copy(*c);
OpKernelConstruction copy(*k);
thread::ThreadPool copy(*c->device()->tensorflow_cpu_worker_threads()->workers);
using P = thread::ThreadPool; P::SchedulingParams how = {P::SchedulingStrategy::kAdaptive, 1, 1};
i->input(0).IsSet();
shape_inference::ShapeHandle shape = nullptr;
i->attrs().name();
Tensor t; TryGetNodeAttr(k->def(), "a", &t);
absl::InlinedVector<DataType, 9> types; k->GetAttr("a", &types);
OpInputList list; list.begin() + 1;
const Tensor* t; std::as_const(*c).input("x", &t);
REGISTER_OP(std::string("A"));
""".strip().splitlines()
ACCEPTED = """
t.scalar<tstring>(); t.flat<float>(); t.bit_casted_tensor<char, 1>();
Tensor text("a"), number(int64_t{1});
shape.AppendShape({1}); PartialTensorShape().AppendShape(shape);
absl::StrCat(); absl::StrCat(1, 2u, 3.0, "a", s, true, DT_FLOAT, absl::Hex(1));
errors::InvalidArgument("a", 'c', shape, Loud<2>(), &t, 1.0L, Eigen::half(1));
absl::StrFormat("%s %*d %f %p", s, 1, 2, 3, &t); LOG(INFO) << absl::StreamFormat("%d", 1);
absl::Substitute("$1$0$$", 'c', &t); absl::Substitute(s, 1); absl::Substitute(s.c_str(), 1);
strings::Printf("%d", 1); strings::Appendf(&s, "%s", "a");
LOG(INFO) << std::hex << shape << Loud<3>() << DT_FLOAT << std::endl;
CHECK_EQ(s, "a") << t; CHECK_NE(c, nullptr); volatile int seen = 0; CHECK_LT(seen, s.size());
table.erase(table.begin()); table.erase(1); table.erase(table.begin(), table.end());
mutex_lock lock(mu, std::try_to_lock); if (lock) condition_variable().wait(lock);
auto test = [] { return true; }; absl::MutexLock lock(&am, absl::Condition(&test));
""".strip().splitlines()
STATEMENTS = REFUSED + ACCEPTED


def list_refused(folder, python, *options):
    """Compiles all statements at once, each in a function and on a line of its own."""
    functions = [f"void f{index}() {{ {text} }}" for index, text in enumerate(STATEMENTS)]
    source = folder / "statements.cc"
    source.write_text("\n".join([PREAMBLE, "#line 1", *functions]))
    command = tfop("flags", "--cxx", "--cflags", "--python", python, *options).stdout
    unlimited = ["-ferror-limit=0"] if "--hermetic" in options else []
    errors = run(*shlex.split(command), "-fsyntax-only", "-w", *unlimited, source, code=1).stderr
    place = r"statements\.cc:(\d+):\d+: +(?:error|required from here|note: in instantiation)"
    return {STATEMENTS[int(line) - 1] for line in re.findall(place, errors)}, errors


def test_clang_refuses_the_same_statements_both_ways(tmp_path, newest):
    ordinary, _ = list_refused(tmp_path, newest, "--hermetic")
    stable, errors = list_refused(tmp_path, newest, "--hermetic", "--stable-abi")
    assert ordinary == set(REFUSED)
    assert stable == ordinary
    assert "std::string is no longer a scalar type" in errors  # [old-code] knows these words.


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["2.16", testbed.NEWEST])
def test_gcc_refuses_the_same_statements_both_ways(tmp_path, version):
    """Abseil cannot check a format with gcc, so fewer are refused."""
    python = testbed.tensorflow(version)
    ordinary, _ = list_refused(tmp_path, python, "--no-hermetic")
    stable, _ = list_refused(tmp_path, python, "--no-hermetic", "--stable-abi")
    assert stable == ordinary | {'absl::StrFormat("%s", tstring());'}


def test_clang_checks_what_a_mutex_guards(tmp_path, newest):
    source = """#include "absl/synchronization/mutex.h"
absl::Mutex mutex;
int count ABSL_GUARDED_BY(mutex);
void Right() { absl::MutexLock lock(&mutex); ++count; }
void Wrong() { absl::ReaderMutexLock lock(&mutex); ++count; }
"""
    flags = tfop("flags", "--cxx", "--cflags", "--python", newest, "--hermetic", "--stable-abi")
    options = ["-fsyntax-only", "-Wthread-safety", "-xc++", "-"]
    warnings = run(*shlex.split(flags.stdout), *options, stdin=source).stderr
    assert re.findall(r":(\d+):\d+: warning", warnings) == ["5"]
