"""The check in the build: each cause is really provoked, and sound libraries raise no alarm."""

import pytest

import helpers

OP = '#include "tensorflow/core/framework/op.h"\nREGISTER_OP("Probe").Input("x: float");\n'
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
# Name to source and further attributes.
OLDEST = {
    "abi": (OP, 'copts = ["-U_GLIBCXX_USE_CXX11_ABI", "-D_GLIBCXX_USE_CXX11_ABI=1"]'),
    "standard": (
        '#include "absl/strings/ascii.h"\n#include "tensorflow/core/lib/io/path.h"\n'
        'auto name = tensorflow::io::Basename("a");',
        'copts = ["-std=c++17"]',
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
}


def build_all(folder, python, cases):
    rules = ['load("@tfop//:defs.bzl", "custom_op_library")']
    for name, (source, attributes) in cases.items():
        helpers.write(folder, {f"{name}.cc": source})
        rules.append(f'custom_op_library(name = "{name}", srcs = ["{name}.cc"], {attributes})')
    with helpers.workspace(helpers.write(folder, {"BUILD": "\n".join(rules)})) as space:
        space.configure(python)
        log = space.bazel("build", "-k", *cases, code=1).stderr
        built = {name for name in cases if (folder / f"bazel-bin/{name}.so").exists()}
    reports = [part.split("To build it anyway")[0] for part in log.split("\nerror: ")[1:]]
    return built, {report.split(".so")[0]: report for report in reports}


@pytest.fixture(scope="module")
def results(tmp_path_factory, oldest, newest):
    built, reports = build_all(tmp_path_factory.mktemp("old"), oldest, OLDEST)
    more = build_all(tmp_path_factory.mktemp("new"), newest, NEWEST)
    return built | more[0], reports | more[1]


@pytest.mark.parametrize(
    ("name", "code", "text"),
    [
        ("abi", "string-abi", "the compiler ignored it"),
        ("standard", "cxx-standard", "tensorflow::io::Basename(std::basic_string_view"),
        ("pywrap", "needs-tensorflow-library", "@local_config_tf//:pywrap_tensorflow_internal"),
        ("own", "undefined-symbol", "Helper(int)"),
        ("functor", "undefined-symbol", "tensorflow::functor::Mine<float>::operator()()"),
        ("abseil", "other-tensorflow", "an older TensorFlow (2.16 to 2.19)"),
        ("moved", "other-tensorflow", "tensorflow::Env::Default()"),
        ("signature", "other-tensorflow", "a signature changed"),
        ("cc", "needs-tensorflow-library", "@local_config_tf//:libtensorflow_cc"),
        ("mangling", "compiler-mangling", "clang 18"),
    ],
)
def test_the_build_fails_with_the_cause(results, name, code, text):
    report = results[1][name]
    assert f"[{code}]" in report and text in report and report.count("fix:") == 1


def test_only_sound_and_excused_libraries_are_built(results):
    assert results[0] == {"sound", "excused", "linked"}
