"""The check in the build: each cause is really provoked, and sound libraries raise no alarm."""

import pytest

import helpers
from helpers import run, tfop

pytestmark = pytest.mark.tools

HEADER = '#include "tensorflow/core/framework/op.h"\n'
OP = HEADER + 'REGISTER_OP("Probe").Input("x: float");\n'
COUNTED = 'extern "C" int* Counter(); int* counter = Counter();'
# What protoc's code does with a file's descriptor, here one that has only a name.
SECOND_DESCRIPTOR = r"""#include "google/protobuf/descriptor.h"
const char file[] = "\n(tensorflow/core/framework/versions.proto";
int x = (google::protobuf::DescriptorPool::InternalAddGeneratedFile(file, sizeof file - 1), 0);
"""
SOUND = """#include <cmath>
#include <cstring>
#include <thread>
extern "C" void optional() __attribute__((weak));
double f(char* a, char* b, int n) {
  if (optional) optional();
  std::thread([] {}).join();
  std::memcpy(a, b, n);
  return std::pow(n, n);
}
"""
UNWRAPPABLE = (
    HEADER
    + r"""
REGISTER_OP("Fine").Input("input: float").Attr("type: int").Output("list: float");
REGISTER_OP("OpA").Attr("lambda: float = 0.1").Output("y: int32");
REGISTER_OP("OpB").Attr("name: string").Output("y: int32");
REGISTER_OP("OpC").Output("class: float").Output("y: float");
REGISTER_OP("OpD").Output("y: float").Doc("Reads \"\"\"this\"\"\".");
"""
)
FAULTS = ["A: the attribute `lambda`", "B: the attribute `name`", "C: the output `class`"]
FAULTS += ["D: the Doc text"]
KERNELS = """#include "tensorflow/core/framework/op_kernel.h"
struct Kernel : tensorflow::OpKernel {
  using OpKernel::OpKernel;
  void Compute(tensorflow::OpKernelContext*) override {}
};
REGISTER_KERNEL_BUILDER(Name("Probe").Device("CPU"), Kernel);
"""
LIBRARIES = """
cc_library(name = "kernels", srcs = ["kernels.cc"], deps = ["@local_config_tf//:tf_header_lib"])
cc_library(name = "kept_kernels", srcs = ["kernels.cc"], deps = [":kernels"], alwayslink = True)
"""
# Name to source and further attributes.
OLDEST = {
    "abi": (OP, 'copts = ["-DTFOP_KEEP_FLAGS", "-D_GLIBCXX_USE_CXX11_ABI=1"]'),
    "standard": (
        '#include "absl/strings/ascii.h"\n#include "tensorflow/core/lib/io/path.h"\n'
        'auto name = tensorflow::io::Basename("a");',
        'copts = ["-DTFOP_KEEP_FLAGS", "-std=c++17"]',
    ),
    "pywrap": ('extern "C" void* TF_NewGraph(); void* graph = TF_NewGraph();', ""),
    "own": ("int Helper(int); int x = Helper(1);", ""),
    "functor": (
        "namespace tensorflow { namespace functor {\n"
        "template <class T> struct Mine { int operator()(); };\nint x = Mine<float>()(); } }",
        "",
    ),
    "excused": ("int Helper(int); int x = Helper(1);", "check_symbols = False"),
    "sound": (SOUND, ""),
    "linked": (
        'extern "C" void* TF_NewGraph(); void* graph = TF_NewGraph();',
        'deps = ["@local_config_tf//:pywrap_tensorflow_internal"]',
    ),
    "type": (HEADER + 'REGISTER_OP("Bad").Input("x: flaot");', ""),
    "attribute": (HEADER + 'REGISTER_OP("Bad").Attr("n: itn");', ""),
    "keyword": (HEADER + 'REGISTER_OP("Bad").Attr("lambda: float = 0.1").Output("y: int32");', ""),
    "latin": (HEADER + r'REGISTER_OP("Bad").Output("y: int32").Doc("In \xb5m.");', ""),
    "fact": (HEADER + 'REGISTER_OP("Fact").Output("y: string");', ""),
    "twice": (OP + 'REGISTER_OP("Probe");', ""),
    "throws": ('#include <stdexcept>\nint x = (throw std::runtime_error("no model"), 0);', ""),
    "aborts": ("#include <cstdlib>\nint x = (std::abort(), 0);", ""),
    "exits": ("#include <cstdlib>\nint x = (std::exit(0), 0);", ""),
    "hangs": ("#include <unistd.h>\nint x = pause();", ""),
    "excused_abort": ("#include <cstdlib>\nint x = (std::abort(), 0);", "check_symbols = False"),
    "tls": (
        '__attribute__((tls_model("initial-exec"))) __thread char scratch[1 << 16];\n'
        "char* Scratch() { return scratch; }",
        "",
    ),
    "old_proto": (SECOND_DESCRIPTOR, ""),
    "glog": (
        "namespace google { struct LogMessage { LogMessage(const char*, int); }; }\n"
        'void f() { google::LogMessage message("f", 1); }',
        "",
    ),
    "dropped": (OP, 'deps = [":kernels"]'),
    "kept": (OP, 'deps = [":kept_kernels"]'),
    "at_exit": ("#include <cstdlib>\nint x = std::atexit(std::abort);", ""),
    "assembly": ("", 'srcs = ["assembly.cc", "seven.s"]'),
    "archive": (COUNTED, 'srcs = ["archive.cc", "vendor/libcounter.a"]'),
    "prebuilt": (COUNTED, 'srcs = ["prebuilt.cc", "vendor/libvendor.so"]'),
    "linkopts": (COUNTED, 'linkopts = ["-LVENDOR", "-lvendor"]'),
    "runpath": (COUNTED, 'linkopts = ["-LVENDOR", "-lvendor", "-Wl,-rpath,VENDOR"]'),
}
NEWEST = {
    "abseil": (
        "namespace absl { inline namespace lts_20230802 { struct Mutex { void Lock(); }; } }\n"
        "void f(absl::Mutex* m) { m->Lock(); }",
        "",
    ),
    "moved": (
        "namespace tensorflow { struct Env { static Env* Default(); }; }\n"
        "auto* env = tensorflow::Env::Default();",
        "",
    ),
    "signature": (
        "namespace tensorflow { struct OpKernelContext { void CtxFailure(int); }; }\n"
        "void f(tensorflow::OpKernelContext* c) { c->CtxFailure(1); }",
        "",
    ),
    "cc": (
        "namespace tensorflow { struct Scope { static Scope NewRootScope(); }; }\n"
        "auto scope = tensorflow::Scope::NewRootScope();",
        "",
    ),
    "mangling": (
        '#include "absl/strings/cord.h"\n'
        "absl::Cord f(std::string s) { return absl::Cord(std::move(s)); }",
        "",
    ),
    "relu": (HEADER + 'REGISTER_OP("Relu").Input("x: float");', ""),
    "proto": (SECOND_DESCRIPTOR, ""),
}


def vendor(folder):
    source = 'extern "C" int* Counter() { static int count; return &count; }'
    helpers.shared_library(folder / "libvendor.so", source)
    run("g++", "-fPIC", "-c", "-xc++", "-", "-o", folder / "counter.o", stdin=source)
    run("ar", "rc", folder / "libcounter.a", folder / "counter.o")
    return str(folder)


def build_all(space, python, cases):
    folder = space.root
    rules = ['load("@tfop//:defs.bzl", "custom_op_library")', LIBRARIES]
    helpers.write(folder, {"kernels.cc": KERNELS, "seven.s": ".text\n.globl seven\nseven: ret\n"})
    for name, (source, attributes) in cases.items():
        helpers.write(folder, {f"{name}.cc": source})
        sources = "" if "srcs" in attributes else f'srcs = ["{name}.cc"], '
        rules.append(f'custom_op_library(name = "{name}", {sources}{attributes})')
    helpers.write(folder, {"BUILD": "\n".join(rules).replace("VENDOR", vendor(folder / "vendor"))})
    space.configure(python)
    log = space.bazel("build", "-k", "--action_env=TFOP_TIMEOUT=5", *cases, code=1).stderr
    built = {name for name in cases if (folder / f"bazel-bin/{name}.so").exists()}
    reports = [part.split("To build it anyway")[0] for part in log.split("\nerror: ")[1:]]
    return built, {report.split(".so")[0]: report for report in reports}


@pytest.fixture(scope="module")
def results(oldest, newest):
    with helpers.warm_workspace() as space:
        built, reports = build_all(space, oldest, OLDEST)
    with helpers.warm_workspace() as space:
        more = build_all(space, newest, NEWEST)
    return built | more[0], reports | more[1]


@pytest.mark.parametrize(
    ("name", "code", "text"),
    [
        ("abi", "string-abi", "the compiler ignored the flag"),
        ("standard", "cxx-standard", "tensorflow::io::Basename(std::basic_string_view"),
        ("pywrap", "needs-tensorflow-library", "@local_config_tf//:pywrap_tensorflow_internal"),
        ("own", "undefined-symbol", "Helper(int)"),
        ("functor", "undefined-symbol", "tensorflow::functor::Mine<float>::operator()()"),
        ("abseil", "other-tensorflow", "an older TensorFlow (2.16 to 2.19)"),
        ("moved", "other-tensorflow", "tensorflow::Env::Default()"),
        ("signature", "other-tensorflow", "has moved or changed"),
        ("cc", "needs-tensorflow-library", "@local_config_tf//:libtensorflow_cc"),
        ("mangling", "compiler-mangling", "clang 18"),
        ("type", "bad-op-definition", "flaot"),
        ("attribute", "bad-op-definition", "itn"),
        ("keyword", "bad-python-wrapper", "In the op Bad: the attribute `lambda`"),
        ("latin", "bad-python-wrapper", "A Doc text is not UTF-8"),
        ("fact", "op-name-taken", "Op with name Fact"),
        ("relu", "op-name-taken", "Op with name Relu"),
        ("twice", "op-registered-twice", "Op with name Probe"),
        ("throws", "initialiser-throws", "no model"),
        ("aborts", "initialiser-aborts", "Aborted"),
        ("exits", "initialiser-aborts", "Exit code 0"),
        ("hangs", "initialiser-hangs", "within 5 seconds"),
        ("tls", "static-tls", "cannot allocate memory in static TLS block"),
        ("old_proto", "duplicate-proto", "tensorflow/core/framework/versions.proto"),
        ("proto", "duplicate-proto", "tensorflow/core/framework/versions.proto"),
        ("glog", "undefined-symbol", "google::LogMessage::LogMessage"),
        ("dropped", "registration-dropped", "//:kernels (kernels.pic.o)\nfix: Set `alwayslink"),
        ("at_exit", "fails-at-exit", "Aborted"),
        ("linkopts", "missing-library", "cc_import"),
    ],
)
def test_the_build_fails_with_the_cause(results, name, code, text):
    report = results[1][name]
    assert f"[{code}]" in report and text in report and report.count("fix:") == 1


def test_only_sound_and_excused_libraries_are_built(results):
    sound = {"sound", "linked", "archive", "prebuilt", "runpath", "kept", "assembly"}
    assert results[0] == sound | {"excused", "excused_abort"}


@pytest.mark.matrix
def test_every_check_names_the_parts_that_python_cannot_take(space, newest, tmp_path):
    _, reports = build_all(space, newest, {"unwrappable": (UNWRAPPABLE, "")})
    helpers.write(tmp_path, {"op.cc": UNWRAPPABLE})
    built = tfop("build", "op.cc", cwd=tmp_path, code=1).stderr
    flags = tfop("flags", "--cflags", "--ldflags").stdout
    run("sh", "-c", f"g++ -shared op.cc -o op.so {flags}", cwd=tmp_path)
    examined = tfop("doctor", "--load", "--verbose", "op.so", cwd=tmp_path, code=1).stdout
    for report in (reports["unwrappable"], built, examined):
        assert "[bad-python-wrapper]" in report and "Fine" not in report
        assert [fault for fault in FAULTS if fault not in report] == [], report
    load = "import tensorflow as tf; tf.load_op_library('./op.so')"
    assert "SyntaxError" in helpers.call(newest, load, cwd=tmp_path, code=1).stderr


@pytest.mark.matrix
@pytest.mark.parametrize("flag", ["--no-hermetic", "--hermetic"])
def test_a_missing_return_is_an_error_in_the_project_s_own_sources(oldest, flag):
    source = "int Shape(int* rank) { *rank = 1; }\n"
    rule = 'cc_library(name = "{}", srcs = ["shape.cc"], {})\n'
    files = {
        "BUILD": rule.format("own", "")
        + rule.format("meant", 'copts = ["-Wno-error=return-type"]'),
        "vendor/BUILD": rule.format("theirs", ""),
        "vendor/WORKSPACE": "",
    }
    with helpers.warm_workspace(files | {"shape.cc": source, "vendor/shape.cc": source}) as space:
        space.add_repository("vendor", "vendor")
        space.configure(oldest, flag, "--adopt", "--offline")
        space.bazel("build", "meant", "@vendor//:theirs")
        assert "return-type]" in space.bazel("build", "own", code=1).stderr
        assert "return-type]" in space.tfop("build", "shape.cc", code=1).stderr
