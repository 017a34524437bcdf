"""What a BUILD file can use besides tfop's rules, with tfop's stubs in place of Bazel's modules."""

import re

import pytest

import helpers
import newer_bazels
import provide
from helpers import write
from tfop.releases import WORKSPACE_BAZEL

pytestmark = pytest.mark.bazels

LOADS = """load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")
"""
RULES = """
config_setting(name = "gcc", flag_values = {"@bazel_tools//tools/cpp:compiler": "gcc"})
cc_library(name = "one", srcs = ["one.cc"], copts = select({":gcc": ["-DONE=1"]}))
cc_binary(name = "print", srcs = ["print.cc"], deps = [":one"])
py_library(name = "words", srcs = ["lib/words.py"], imports = ["lib"])
py_binary(name = "say", srcs = ["speak.py"], main = "speak.py", deps = [":words"])
sh_library(name = "shared", srcs = ["shared.sh"])
sh_binary(name = "shout", srcs = ["shout.sh"])
genrule(
    name = "text",
    outs = ["text.txt"],
    cmd = "($(location print); $(location say); $(location shout); echo $(CC) | wc -w) >$@",
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
    tools = [":print", ":say", ":shout"],
)
[
    [
        cc_test(name = "cc_" + name, srcs = ["test.cc"], args = [code], deps = [":one"]),
        py_test(
            name = "py_" + name,
            srcs = ["test.py"],
            main = "test.py",
            args = [code],
            data = [":text"],
            env = {"TEXT": "$(rootpath :text)"},
            deps = [":words"],
        ),
        sh_test(
            name = "sh_" + name,
            srcs = ["test.sh"],
            args = [code],
            data = [":say"],
            deps = [":shared", "@bazel_tools//tools/bash/runfiles"],
        ),
    ]
    for name, code in [("passes", "0"), ("fails", "1")]
]
"""
FILES = {
    "one.cc": "int One() { return ONE; }\n",
    "print.cc": '#include <cstdio>\nint One();\nint main() { std::printf("%d\\n", One()); }\n',
    "lib/words.py": "TWO = 'two'\n",
    "speak.py": "import words\nprint(words.TWO)\n",
    "shout.sh": "#!/bin/sh\necho THREE\n",
    "shared.sh": "expected=two\n",
    "test.cc": "int One();\nint main(int, char** words) { return One() + *words[1] - '1'; }\n",
    "test.py": """import os, sys, words
assert open(os.environ["TEXT"]).read().split() == ["1", words.TWO, "THREE", "1"]
sys.exit(int(sys.argv[1]))
""",
    "test.sh": """#!/bin/bash -e
. "$TEST_SRCDIR/bazel_tools/tools/bash/runfiles/runfiles.bash"
. ./shared.sh
[ "$("$(rlocation "$TEST_WORKSPACE/say")")" = "$expected" ]
exit "$1"
""",
}
VERDICTS = {
    f"{language}_{name}": verdict
    for language in ("cc", "py", "sh")
    for name, verdict in [("passes", "PASSED"), ("fails", "FAILED")]
}


def read_verdicts(result):
    return dict(re.findall(r"^//:(\w+) +(?:\(cached\) )?([A-Z]+)", result.stdout, re.M))


@pytest.mark.matrix
@pytest.mark.parametrize("loads", [False, True])
@pytest.mark.parametrize("bazel", [WORKSPACE_BAZEL, provide.PINNED_BAZEL])
def test_plain_rules_run_and_can_fail(tmp_path, oldest, bazel, loads):
    files = FILES | {"BUILD": (LOADS if loads else "") + RULES}
    (tmp_path / "registry").mkdir()
    with helpers.warm_workspace(files, bazel) as space:
        assert "offline" in space.configure(oldest).stdout
        empty = f"--registry={(tmp_path / 'registry').as_uri()}"
        assert read_verdicts(space.bazel("test", empty, "//...", code=3)) == VERDICTS


@pytest.mark.matrix
@pytest.mark.parametrize("bazel", [WORKSPACE_BAZEL, provide.PINNED_BAZEL])
def test_plain_tests_are_measured(oldest, bazel):
    with helpers.warm_workspace(FILES | {"BUILD": RULES}, bazel) as space:
        space.configure(oldest)
        result = space.bazel("coverage", "--combined_report=lcov", "//...", code=3)
        report = (space.root / "bazel-out/_coverage/_coverage_report.dat").read_text()
    assert read_verdicts(result) == VERDICTS and re.search(r"SF:one.cc\nDA:1,[1-9]", report)


@pytest.mark.matrix
def test_a_rule_without_a_stub_fails_with_its_fix(oldest):
    rules = """
filegroup(name = "unaffected")
java_test(name = "java", srcs = ["A.java"])
test_suite(name = "suite")
proto_library(name = "proto", srcs = ["a.proto"])
py_library(name = "python", deps = ["@bazel_tools//tools/python/runfiles"])
cc_library(name = "cc", deps = ["@bazel_tools//tools/cpp/runfiles"])
"""
    causes = {
        "suite": "java_test",
        "proto": "proto_library",
        "python": "@rules_python//python/runfiles",
        "cc": "@rules_cc//cc/runfiles",
    }
    with helpers.warm_workspace({"BUILD": rules}) as space:
        space.configure(oldest)
        space.bazel("build", "unaffected")
        for name, cause in causes.items():
            log = space.bazel("build", name, code=1).stderr
            assert re.search(f"{cause} is not among tfop's offline stubs.*--no-offline", log), log


@pytest.mark.matrix
@pytest.mark.parametrize("version", newer_bazels.VERSIONS)
def test_the_real_rules_cc_builds_and_no_version_is_warned_of(tmp_path, oldest, version):
    with helpers.workspace(helpers.copy_samples(tmp_path), newer_bazels.bazel(version)) as space:
        assert "offline" not in space.configure(oldest, "--no-offline").stdout
        result = space.bazel("test", "//...")
        assert "2 tests pass" in result.stdout and "module version" not in result.stderr
        checked = space.bazel("build", "--nobuild", "--check_direct_dependencies=warning")
        assert "root module requires module version platforms" in checked.stderr


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("bazel", "flags"),
    [
        ("6.6.0", []),
        (WORKSPACE_BAZEL, []),
        (provide.PINNED_BAZEL, []),
        (provide.PINNED_BAZEL, ["--target=linux-aarch64"]),
    ],
)
def test_tools_get_the_standard_and_only_your_own_must_return(tmp_path, newest, bazel, flags):
    tool = """#include <cstdio>
#ifndef __STRICT_ANSI__
#error This is the default standard, with the extensions of GNU.
#endif
int Forgets() {}
int main() { std::printf("%ld", __cplusplus); }
"""
    binary = 'cc_binary(name = "tool", srcs = ["tool.cc"], visibility = ["//visibility:public"])\n'
    rules = """
genrule(name = "theirs", outs = ["a"], tools = ["@x//:tool"], cmd = "$(location @x//:tool) >$@")
genrule(name = "ours", outs = ["b"], tools = [":tool"], cmd = "$(location :tool) >$@")
"""
    write(tmp_path / "x", {"WORKSPACE": "", "BUILD": binary, "tool.cc": tool})
    root = write(tmp_path / "ops", {"BUILD": binary + rules, "tool.cc": tool})
    with helpers.workspace(root, bazel) as space:
        space.add_repository("x", tmp_path / "x")
        space.configure(newest, "--adopt", "--offline", "--hermetic", *flags)
        space.bazel("build", "theirs")
        assert (root / "bazel-bin/a").read_text() == "201703"
        if not flags:  # With --target, the tools are not compiled by tfop's toolchain.
            assert "-Werror,-Wreturn-type" in space.bazel("build", "ours", code=1).stderr


@pytest.mark.matrix
def test_a_local_folder_and_a_select_on_the_compiler_need_no_download(tmp_path, oldest):
    rule = """cc_library(name = "a", deps = ["@near//:near"], srcs = select({
        "@rules_cc//cc/compiler:gcc": ["a.cc"], "//conditions:default": ["absent.cc"]}))"""
    near = helpers.write(tmp_path / "near", {"near.h": ""})
    module = f"""
folder = use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "new_local_repository")
folder(name = "near", path = "{near}", build_file_content =
    'cc_library(name = "near", hdrs = ["near.h"], visibility = ["//visibility:public"])')
"""
    files = {"BUILD": rule, "a.cc": '#include "near.h"\n'}
    with helpers.warm_workspace(files) as space:
        space.configure(oldest)
        helpers.append(space.root / "MODULE.bazel", module)
        assert "offline" in space.configure(oldest).stdout
        space.bazel("build", "//:a")
