"""Code for other releases, and BUILD files with their flags, build as they are."""

import os
import re
import shlex
from pathlib import Path

import pytest

import helpers
import testbed
from helpers import call, run, tfop
from tfop import releases

pytestmark = pytest.mark.releases

IDIOMS = helpers.ROOT / "tests/fixtures/idioms.cc"
CALL = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
print(tf.load_op_library("{}").idioms().numpy())
"""
RELEASES = [
    pytest.param(
        version, marks=[] if version in (testbed.OLDEST, testbed.NEWEST) else pytest.mark.matrix
    )
    for version in testbed.MATRIX
]
# Only a test would need `unused.cc`, and a genrule that ran would fail.
ONE_OP = """#include "tensorflow/core/framework/op.h"
REGISTER_OP("Nothing");
"""
DEPENDENCIES = """
package(default_visibility = ["//visibility:public"])
config_setting(name = "testing", define_values = {"testing": "1"})
genrule(name = "sound_table", outs = ["sound.cc"], cmd = "touch $@")
genrule(name = "table", srcs = ["gone.txt"], outs = ["table.cc"], cmd = "false")
cc_library(
    name = "sound",
    srcs = select({":testing": ["unused.cc"], "//conditions:default": ["sound.cc"]}),
)
cc_library(name = "no_header", hdrs = ["gone (1).h"])
cc_library(name = "no_input", srcs = ["table.cc"])
"""
# None of these may change a verdict or its cause.
OWN_OPTIONS = """
test --define testing=1
common --color=yes --curses=yes
query --output=label_kind
build --build_tag_filters=-gpu --build_tests_only --noanalyze --nobuild
"""
LEGACY = {
    "WORKSPACE": 'load("//tf:tf_configure.bzl", "tf_configure")\n\n'
    'tf_configure(name = "local_config_tf")\n',
    "tf/BUILD": "",
    "tf/tf_configure.bzl": "fail('needs the old configure')",
    ".bazelrc": 'build --action_env TF_HEADER_DIR="/gone"\nbuild --config=old\n'
    'build --linkopt="-lrt -lm"\n'
    "build:old --crosstool_top=//third_party/toolchains/gcc7:toolchain\n",
    "third_party/toolchains/gcc7/BUILD": 'cc_toolchain(name = "toolchain", removed = "/dt7/gcc")',
    "op/BUILD": """
config_setting(name = "windows", constraint_values = ["@bazel_tools//platforms:windows"])
cc_binary(
    name = "idioms.so",
    srcs = ["idioms.cc"],
    copts = select({
        ":windows": [],
        "@org_tensorflow//tensorflow:macos_arm64": ["-no-such-option"],
        "//conditions:default": ["-std=c++11", "-D_GLIBCXX_USE_CXX11_ABI=0"],
    }),
    linkshared = 1,
    deps = ["@local_config_tf//:libtensorflow_framework", "@local_config_tf//:tf_header_lib"],
)
[cc_library(
    name = name,
    srcs = [name + ".cc"],
    copts = copts,
    tags = ["manual"],
    deps = ["@local_config_tf//:absl"],
) for name, copts in [("lacking", []), ("meant", ["-std=c++11", "-DTFOP_KEEP_FLAGS"])]]
""",
    "protos/BUILD": """
load("@com_google_protobuf//:protobuf.bzl", "py_proto_library")
py_proto_library(name = "a_py", srcs = ["a.proto"])
proto_library(name = "a_proto", srcs = ["a.proto"], deps = ["@com_google_protobuf//:any_proto"])
cc_proto_library(name = "a_cc", deps = [":a_proto"])
cc_test(
    name = "a_test",
    srcs = ["a_test.cc"],
    deps = [
        ":a_cc",
        "@com_google_absl//absl/base:core_headers",
        "@org_tensorflow//tensorflow/core:lib",
        "@org_tensorflow//tensorflow/core/platform:status",
    ],
)
""",
    "protos/a.proto": 'syntax = "proto3"; import "google/protobuf/any.proto";\n'
    "message A { google.protobuf.Any a = 1; }",
    "protos/a_test.cc": '#include "protos/a.pb.h"\nint main() { return !A().ParseFromString(""); }',
    "op/lacking.cc": '#include "tensorflow/compiler/mlir/tensorflow/ir/tf_dialect.h"',
    "op/meant.cc": '#include "absl/status/status.h"',
}


def flags(python, *more):
    return shlex.split(tfop("flags", "--python", python, *more).stdout)


@pytest.mark.parametrize("version", RELEASES)
def test_old_and_new_idioms_with_tfop_flags(tmp_path, version):
    python = testbed.tensorflow(version)
    strict = ["-Wall", "-Wextra", "-Werror", "-Wno-deprecated-declarations", "-fuse-ld=gold"]
    run("g++", *strict, "-shared", IDIOMS, "-o", tmp_path / "op.so", *flags(python))
    assert call(python, CALL.format(tmp_path / "op.so")).stdout == "b'absent'\n"


@pytest.mark.parametrize("version", RELEASES)
def test_what_headers_include_from_external_is_on_the_path(version):
    words = flags(testbed.tensorflow(version), "--cflags")
    roots = [Path(b) for a, b in zip(words, words[1:]) if a in ("-isystem", "-idirafter")]
    include = Path(helpers.facts(version).include_dir)

    def files(folder):
        return [Path(top, name) for top, _, names in os.walk(include / folder) for name in names]

    headers = [path for top in ("tensorflow", "tsl", "xla") for path in files(top)]
    texts = (path.read_bytes() for path in headers if path.suffix == ".h")
    # The standard library's are in angle brackets. The rest need a GPU's toolkit, or are tests'.
    wanted = {name.decode() for text in texts for name in re.findall(rb'\n#include "(.*?)"', text)}
    wanted = {name for name in wanted if not re.match("cub/|cuda/|thrust/|rocm/|json/|gtest", name)}
    absent = {name for name in wanted if not any((root / name).exists() for root in roots)}
    endings = {"/".join(path.parts[-n:]) for path in files("external") for n in range(1, 9)}
    assert len(wanted) > 400 and absent & endings == set()


@pytest.mark.matrix
def test_a_migrated_repository_builds_with_its_old_flags(newest):
    files = LEGACY | {"op/idioms.cc": IDIOMS.read_text()}
    with helpers.warm_workspace(files, releases.WORKSPACE_BAZEL) as space:
        report = space.tfop("migrate", "--write", "--python", newest).stderr
        assert "Ready, which means built and loaded:\n  //op:idioms.so\n" in report
        space.configure(newest, "--fetch=protoc")
        log = space.bazel("test", "-c", "fastbuild", "//...").stderr
        assert log.count("warning: op/idioms.cc is compiled with TensorFlow's") == 1
        assert (
            call(newest, CALL.format(space.root / "bazel-bin/op/idioms.so")).stdout == "b'absent'\n"
        )
        assert (space.root / "bazel-bin/protos/a_pb2.py").exists()
        log = space.bazel("build", "-k", "//op:lacking", "//op:meant", code=1).stderr
    assert re.search(r"TensorFlow ships \S+, but not llvm/\S+, which that includes", log)
    assert "C++ versions less than C++17" in log and "more characters are left out" in log
    assert "[header-not-shipped]" in tfop("doctor", "-", stdin=log, code=1).stdout


@pytest.mark.parametrize(
    "bazel", [releases.WORKSPACE_BAZEL, pytest.param(testbed.BAZELS[0], marks=pytest.mark.matrix)]
)
def test_migrate_gives_the_cause_for_each_library_that_is_not_ready(tmp_path, oldest, bazel):
    rule = (
        'cc_binary(name = "{}.so", srcs = ["a.cc"], linkshared = 1, tags = ["gpu"], deps = [{}])\n'
    )
    rules = [("ready", '"@local_config_tf//:tf_header_lib", "//docs:sound"')]
    rules += [("far", '"@far//:lib"'), ("lost", '"//docs:nothing"'), ("near", '"@near//:lib"')]
    rules += [("no_header", '"//docs:no_header"'), ("no_input", '"//docs:no_input"')]
    prose = rule.format("prose", "").replace("a.cc", "prose.cc")
    files = {
        "WORKSPACE": 'load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
        f'http_archive(name = "far", urls = ["{(tmp_path / "absent.zip").as_uri()}"])\n'
        'local_repository(name = "near", path = "../near")\n',
        "../near/WORKSPACE": "",
        "../near/BUILD": DEPENDENCIES + 'cc_library(name = "lib", srcs = ["gone.cc"])',
        "BUILD": "".join(rule.format(*words) for words in rules) + prose,
        "prose.cc": "This is not C++.",
        ".bazelrc": OWN_OPTIONS,
        "docs/BUILD": DEPENDENCIES,
        "broken/BUILD": "unknown_macro()",
        "unrelated/BUILD": "unknown_macro()",
        **dict.fromkeys(["a.cc", "broken/a.cc"], ONE_OP),
    }
    with helpers.warm_workspace(files, bazel) as space:
        report = space.tfop("migrate", "--write", "--offline", "--python", oldest, code=1).stderr
    ready, far, lost, near, no_header, no_input, prose, broken = report.split("Not ready:\n")
    assert ready.endswith("Ready, which means built and loaded:\n  //:ready.so\n")
    assert "//:far.so" in far and "cannot download the repository @far" in far
    assert "//:lost.so" in lost and "no such target '//docs:nothing'" in lost
    assert "//:near.so" in near and "near//:gone.cc, which does not exist" in near
    assert "//:no_header.so" in no_header and "the file //docs:gone (1).h, which" in no_header
    assert "//:no_input.so" in no_input and "needs the file //docs:gone.txt, which" in no_input
    assert "//:prose.so" in prose and "prose.cc:1:1: error:" in prose
    assert "//broken:all" in broken and "'unknown_macro' is not defined" in broken


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("string_element", "scalar<tstring>()"),
        ("int64_long_long", "std::min<int64>"),
        ("old_stream", "eigen_gpu_device().stream()"),
    ],
)
@pytest.mark.parametrize("compiler", ["--hermetic", "--no-hermetic"])
@pytest.mark.matrix
def test_what_no_header_can_mend_gets_its_edit(tmp_path, newest, compiler, name, edit):
    source = helpers.ROOT / f"tests/fixtures/old_code/{name}.cc"
    message = tfop("build", source, compiler, "--python", newest, cwd=tmp_path, code=1).stderr
    assert "[old-code]" in message and edit in message.rpartition("fix: ")[2]


@pytest.mark.parametrize("version", RELEASES[1:])
def test_old_paths_of_headers_resolve(version):
    names = ["third_party/tensorflow/core/platform/errors.h", "tensorflow/core/kernels/dataset.h"]
    names += ["tensorflow/compiler/xla/client/xla_builder.h", "xla/hlo/builder/lib/math.h"]
    names = names[:2] if version == "2.8" else names
    source = "".join(f'#include "{name}"\n' for name in names)
    run("g++", "-M", "-xc++", "-", *flags(testbed.tensorflow(version), "--cflags"), stdin=source)
