"""`tfop migrate`, on files alone."""

import random
import shlex
import sys

import pytest

import helpers
from helpers import run, tfop, write
from tfop.migrate import rc_edits, small_edits, workspace_edits
from tfop.migrate.workflow import Migration, migrate

KEPT = """# Caf\xe9
http_archive(
    name = "hiredis",
    build_file = "//deps/toolchains/redis:redis.BUILD",
)
"""
WORKSPACE = f"""load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
load("//deps/tf:tf_configure.bzl", configure = "tf_configure")

configure(
    name = "local_config_tf",  # (
)

{KEPT}
http_archive(name = "org_tensorflow", urls = ["https://example.com/tf.zip"])
load("@org_tensorflow//tensorflow:workspace3.bzl", "workspace")
workspace()
"""
FILES = {
    "WORKSPACE": WORKSPACE,
    ".bazelrc": 'build -c opt --cxxopt="-D_GLIBCXX_USE_CXX11_ABI=0" --copt=-mavx  # Fast.\n'
    'build --action_env TF_NEED_CUDA="1"\ntest --config=cuda\nbuild --config=cuda_like\n'
    "build:cuda --define=using_cuda=true \\\n  --crosstool_top=//deps/toolchains/gcc7:toolchain\n",
    ".bazelversion": "5.1.1\n",
    "configure.sh": "echo > .bazelrc\n",
    "deps/tf/BUILD": "",
    "deps/tf/tf_configure.bzl": 'x = "@org_tensorflow//:unused"\n',
    "deps/toolchains/gcc7/BUILD": 'cc_toolchain(cpu = "@bazel_tools//platforms:arm", g="/dt7/")',
    "deps/toolchains/redis/BUILD": 'exports_files(["redis.BUILD"])\n',
    "deps/toolchains/redis/redis.BUILD": "",
    "op/BUILD": 'a(x = ["@bazel_tools//platforms:osx", "@com_google_absl//absl/strings"])\n'
    '# @bazel_tools//platforms:osx\nnative.cc_proto_library(name = "c")\n'
    'b(x = ["@other//:common", "@local_config_tf//:tf_unknown", "@hiredis"])\n',
}


def saved(text, style):
    data = text.encode("latin-1")
    return {"plain": data, "crlf": data.replace(b"\n", b"\r\n"), "bom": b"\xef\xbb\xbf" + data}[
        style
    ]


def contents(root):
    paths = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(root)): path.read_bytes() for path in paths}


@pytest.mark.parametrize("style", ["plain", "crlf", "bom"])
def test_the_diff_is_what_write_does_and_it_does_that_once(tmp_path, style):
    files = {name: saved(text, style) for name, text in FILES.items()}
    ours, patched = write(tmp_path / "ours", files), write(tmp_path / "patched", files)
    before = helpers.snapshot(patched)
    run("sh", "-c", f"{shlex.quote(sys.executable)} -m tfop migrate >../diff", cwd=patched)
    assert helpers.snapshot(patched) == before
    run("git", "apply", "../diff", cwd=patched)
    left = migrate(ours, apply=True).notes
    new = contents(ours)
    assert new == contents(patched) and set(new) == {*files, ".bazelignore"}

    def has(name, text):
        return saved(text, style).removeprefix(b"\xef\xbb\xbf") in new[name]

    assert has("WORKSPACE", KEPT) and has(
        "WORKSPACE", 'tensorflow_abseil(name = "com_google_absl")'
    )
    assert not any(has("WORKSPACE", word) for word in ("configure", "org_tensorflow", "offline"))
    assert has(".bazelrc", "end\n\nbuild -c opt --copt=-mavx  # Fast.\nbuild --config=cuda_like\n")
    assert new[".bazelrc"].rstrip().endswith(b"cuda_like") and has("op/BUILD", "@platforms//os:osx")
    assert new[".bazelversion"] == saved("7.7.1\n", style)
    assert new[".bazelignore"] == b"deps/toolchains/gcc7\n"
    assert all(new[name] == files[name] for name in files if name.startswith(("deps", "conf")))
    expected = [
        "--cuda",
        "--config=cuda",
        "cc_proto_library",
        "tf_unknown",
        "@other",
        "configure.sh",
    ]
    assert len(left) == len(expected) and all(map(str.__contains__, left, expected))
    assert has("op/BUILD", "# @bazel_tools//platforms:osx")

    before = helpers.snapshot(ours)
    assert not migrate(ours, apply=True).diff and helpers.snapshot(ours) == before


def test_an_abseil_that_only_other_downloads_use_is_mapped_too(tmp_path):
    downloads = 'http_archive(name = "com_google_absl")\nhttp_archive(name = "re2")\n'
    diff = tfop("migrate", cwd=write(tmp_path, {"WORKSPACE": TEMPLATE + downloads})).stdout
    assert '-http_archive(name = "com_google_absl")' in diff and "+tensorflow_abseil(" in diff


TEMPLATE = 'load("//tf:tf.bzl", "tf_configure")\ntf_configure(name = "local_config_tf")\n'
SOURCE_TREE = """http_archive(name = "org_tensorflow")
load("@org_tensorflow//tensorflow:workspace3.bzl", "workspace")
workspace()
http_archive(name = "rules_ml_toolchain")
load("@rules_ml_toolchain//cc:deps.bzl", "PINS", "deps")
VERSION = PINS[0]
deps(VERSION)
register_toolchains("@rules_ml_toolchain//cc:linux")
"""


def apply(root, files):
    """Returns the text of the files after a migration, and its notes."""
    notes = migrate(write(root, {"WORKSPACE": TEMPLATE} | files), apply=True).notes
    return {name: data.decode() for name, data in contents(root).items()}, "\n".join(notes)


def test_a_definition_goes_with_all_its_uses(tmp_path):
    labels = ["core:framework", "core/platform:status", ":windows"]
    build = "".join(f'a(x = "@org_tensorflow//tensorflow/{label}")\n' for label in labels)
    rc = "common --@rules_ml_toolchain//common:hermetic=True -c opt\n"
    files = {"WORKSPACE": SOURCE_TREE, "BUILD": build.replace("/:", ":"), ".bazelrc": rc}
    new, notes = apply(tmp_path, files)
    assert new["WORKSPACE"].startswith("# tfop: begin") and not notes
    assert '"//tensorflow/core/platform:status": "@local_config_tf//:framework"' in new["WORKSPACE"]
    assert new[".bazelrc"].endswith("\ncommon -c opt\n")


@pytest.mark.parametrize(
    "label",
    [
        "@org_tensorflow//tensorflow/lite:framework",
        "@org_tensorflow//tensorflow/core/framework:tensor_testutil",
        "@com_google_googletest//:gtest",
    ],
)
def test_the_source_tree_stays_while_anything_needs_it(tmp_path, label):
    new, notes = apply(tmp_path, {"WORKSPACE": SOURCE_TREE, "BUILD": f'a(x = "{label}")'})
    assert new["WORKSPACE"].startswith(SOURCE_TREE) and f"{label} (in BUILD)" in notes
    new, notes = apply(
        tmp_path, {"WORKSPACE": new["WORKSPACE"], "BUILD": 'a(x = "@eigen_archive//:eigen")'}
    )
    assert "http_archive" not in new["WORKSPACE"] and "tensorflow_eigen(" in new["WORKSPACE"]


@pytest.mark.parametrize(("patched", "stays"), [("Eigen/Core.h", True), ("BUILD.bazel", False)])
def test_a_download_stays_if_its_code_is_patched(tmp_path, patched, stays):
    eigen = 'http_archive(name = "eigen_archive", patches = ["//x:a.patch"])\n'
    new, notes = apply(tmp_path, {"WORKSPACE": TEMPLATE + eigen, "x/a.patch": f"+++ b/{patched}\n"})
    assert (eigen in new["WORKSPACE"]) == ("//x:a.patch" in notes) == stays
    assert ("tensorflow_eigen(" in new["WORKSPACE"]) != stays


def test_what_is_not_the_old_set_up_stays(tmp_path):
    files = {
        ".bazelrc": "build:pi --crosstool_top=//toolchains/arm:suite\n"
        "build:old --cxxopt=-std=c++14\n"
        "build:android --crosstool_top=//external:android/crosstool\nimport %workspace%/team.rc\n",
        "team.rc": "build --platforms=//toolchains/manylinux:platform\n",
        "toolchains/arm/BUILD": 'cc_toolchain(name = "suite")',
        "toolchains/manylinux/BUILD": 'cc_toolchain(name = "cc")',
        "compiler/toolchain/BUILD": 'sh_test(name = "lower_test")',
        "BUILD": 'genrule(cmd = "echo @bazel_tools//platforms:linux", x = "@my_cuda//:lib")',
        "example/WORKSPACE": "",
        "example/BUILD": 'a(x = "@bazel_tools//platforms:linux")',
        ".gitignore": ".bazelrc\n",
    }
    own = 'load("//:cuda.bzl", "cuda_configure")\ncuda_configure(name = "my_cuda")\n'
    run("git", "init", "-q", tmp_path)
    new, notes = apply(tmp_path, files | {"WORKSPACE": TEMPLATE + own})
    assert new["WORKSPACE"].startswith(own) and new[".bazelrc"].endswith(files.pop(".bazelrc"))
    assert all(new[name] == text for name, text in files.items()) and ".bazelignore" not in new
    assert notes.startswith(".bazelrc: changes too. git ignores it")


def test_a_submodule_is_named_until_it_is_checked_out(tmp_path):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@b", "-c", "protocol.file.allow=always"]
    library = write(tmp_path / "library", {"a.cc": ""})
    origin = write(tmp_path / "origin", {"ops/WORKSPACE": TEMPLATE})
    for folder in (library, origin):
        run(*git, "init", cwd=folder)
        run(*git, "add", ".", cwd=folder)
        run(*git, "commit", "-m", "Start", cwd=folder)
    for path in ("ops/third party/lib", "docs"):  # The second is outside the workspace.
        run(*git, "submodule", "add", library, path, cwd=origin)
    run(*git, "commit", "-m", "Add submodules", cwd=origin)
    run(*git, "clone", origin, "clone", cwd=tmp_path)
    (note,) = migrate(tmp_path / "clone/ops", apply=False).notes
    assert note.startswith("third party/lib: this submodule is not checked out")
    run(*git, *note.split("`")[1].split()[1:], cwd=tmp_path / "clone/ops")
    assert migrate(tmp_path / "clone/ops", apply=False).notes == []


def test_no_file_outside_the_repository_changes(tmp_path):
    write(tmp_path, {"team.rc": "build --cxxopt=-std=c++14\n", "ops/WORKSPACE": TEMPLATE})
    (tmp_path / "ops/.bazelrc").symlink_to("../team.rc")
    before = helpers.snapshot(tmp_path)
    assert "outside the repository" in helpers.refused("migrate", "--write", cwd=tmp_path / "ops")
    assert helpers.snapshot(tmp_path) == before


@pytest.mark.parametrize("more", ["", '    other(name = "other")\n'])
def test_a_rule_that_finds_tensorflow_is_replaced_or_named(tmp_path, more):
    rule = """def _find(ctx):
    ctx.execute(["python3", "-c", "print(tf.sysconfig.get_include())"])
find = repository_rule(_find)
def set_up():
    find(name = "my_tf")
"""
    files = {"WORKSPACE": 'load("//:find.bzl", "set_up")\nset_up()\n', "find.bzl": rule + more}
    new, notes = apply(tmp_path, files | {"BUILD": 'a(deps = ["@my_tf//:tf"])'})
    assert ("set_up()" in new["WORKSPACE"]) == ("by itself to make @my_tf" in notes) == bool(more)
    assert ('"//:tf": "@local_config_tf//:framework"' in new["WORKSPACE"]) != bool(more)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('build --linkopt="-lrt -lm" -k', "build --linkopt=-lrt --linkopt=-lm -k"),
        ('build --linkopt="-L/a b"', None),
        ('# build --linkopt="-lrt -lm"', None),
    ],
)
def test_several_link_options_in_one_word_are_split(old, new):
    assert rc_edits.edit(old.encode()).decode() == (new or old)


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({"Makefile": ""}, "no WORKSPACE"),
        ({"WORKSPACE": "", ".bazelrc": "build -c opt\rtest -k\r"}, "CR alone"),
        ({"WORKSPACE": "load('@org_tensorflow\n"}, "not valid Starlark"),
        ({"WORKSPACE": 'x(name = "com_google_absl", url = "utf8.zip")'}, "names TensorFlow"),
        ({"WORKSPACE": "", "a/BUILD": "x = 1".encode("utf-16")}, "a/BUILD is UTF-16"),
        ({"WORKSPACE": 'x(name = "local_config_tf"); y()'}, "several statements"),
    ],
)
def test_what_cannot_be_migrated_is_left_whole(tmp_path, files, text):
    before = helpers.snapshot(write(tmp_path, files))
    assert text in helpers.refused("migrate", "--write", cwd=tmp_path, code=2)
    assert helpers.snapshot(tmp_path) == before


@pytest.mark.parametrize("version", ["6.5.0", "6.x", "7", "9.0.0", "latest", "# 5.0.0"])
def test_a_pin_that_works_stays(version):
    assert small_edits.raise_bazel_version(version.encode()) == version.encode()


def test_only_stale_options_leave_a_bazelrc():
    stale = [
        "--crosstool_top=//manylinux:b",
        '--action_env TF_HEADER_DIR="/a #b"',
        "--cxxopt -std=c++14",
    ]
    others = ["-c opt", "--copt='-DX --crosstool_top=y'", "--action_env TF_OWN=1", r"--x=a\ b"]
    others += ["--crosstool_top=//arm:b", "--host_cxxopt=-std=c++17"]
    stale += ["--distinct_host_configuration=false", "--nodistinct_host_configuration"]
    chance = random.Random(3)
    for _ in range(300):
        chosen = chance.choices(stale + others, k=chance.randrange(1, 5))
        gap, end = chance.choice([" ", "\t", " \\\n  "]), chance.choice(["", "\n", "\r\n"])
        kept = [piece for piece in chosen if piece in others]
        expected = gap.join(["build", *kept]) + end if kept else ""
        assert rc_edits.edit((gap.join(["build", *chosen]) + end).encode()) == expected.encode()


def test_only_replaced_statements_leave_a_workspace():
    gone = ['x(\n  name = "local_config_cuda",\n)\n', "http(name='org_tensorflow')  # Old.\n"]
    others = ['"""\ntf_configure()\n"""\n', "# tf_workspace3()\n", 'y(name = "a)")\n', "A = 1\n"]
    chance = random.Random(4)
    for _ in range(200):
        chosen = chance.choices(gone + others, k=6)
        expected = "".join(piece for piece in chosen if piece in others)
        assert (
            workspace_edits.remove(
                "WORKSPACE", "".join(chosen).encode(), ["local_config_cuda", "org_tensorflow"]
            ).data
            == expected.encode()
        )


@pytest.mark.parametrize(
    ("setup", "label"),
    [
        ('http_archive(name = "com_google_absl")\n', "@com_google_absl//absl/flags:parse"),
        (
            'http_archive(name = "com_google_protobuf")\n'
            'load("@com_google_protobuf//:deps.bzl", "deps")\ndeps()\n',
            "@zlib//:zlib",
        ),
    ],
)
def test_a_library_stays_while_it_supplies_more_than_tensorflow_does(tmp_path, setup, label):
    new, notes = apply(tmp_path, {"WORKSPACE": setup + TEMPLATE, "BUILD": f'a(x = "{label}")'})
    assert new["WORKSPACE"].startswith(setup) and f"{label} (in BUILD)" in notes


def test_the_old_rule_leaves_a_module_too(tmp_path):
    module = 'module(name = "m")\nfind = use_repo_rule("//:tf.bzl", "f")\n'
    new, notes = apply(
        tmp_path, {"WORKSPACE": "", "MODULE.bazel": module + 'find(name = "local_config_tf")'}
    )
    assert "find" not in new["MODULE.bazel"] and not notes
    assert migrate(tmp_path, apply=False) == Migration([], b"", [])


def test_a_macro_that_declares_what_tfop_does_stops_the_migration(tmp_path):
    macro = 'def deps():\n    tf_configure(name = "local_config_tf")\n'
    write(tmp_path, {"WORKSPACE": 'load("//:deps.bzl", "deps")\ndeps()\n', "deps.bzl": macro})
    before = helpers.snapshot(tmp_path)
    assert "deps.bzl declares" in helpers.refused("migrate", "--write", cwd=tmp_path)
    assert helpers.snapshot(tmp_path) == before


def test_a_variable_of_the_users_stays_and_a_secret_is_never_shown(tmp_path):
    own = "build --action_env=TF_CUDA_MINE=1 --remote_header=token=hunter2\n"
    files = {".bazelrc": own + "build --action_env TF_NEED_CUDA=0\n", ".gitignore": ".bazelrc\n"}
    run("git", "init", "-q", write(tmp_path, files | {"WORKSPACE": TEMPLATE}))
    assert "hunter2" not in tfop("migrate", cwd=tmp_path).text
    assert apply(tmp_path, files)[0][".bazelrc"].endswith(f"# tfop: end\n\n{own}")


def test_a_script_that_reads_a_removed_option_is_named(tmp_path):
    files = {
        ".bazelrc": "build --action_env TF_NEED_CUDA=0\n",
        "pack.sh": "set -e\ngrep TF_NEED_CUDA .bazelrc\n",
        "other.sh": "echo $TF_NEED_CUDA\n",
    }
    notes = apply(tmp_path, files)[1]
    assert notes.startswith("pack.sh: may read TF_NEED_CUDA") and "other.sh" not in notes


def test_nothing_is_shown_while_git_cannot_say_what_it_ignores(tmp_path):
    options = "build --remote_header=key=secret --nodistinct_host_configuration\n"
    write(tmp_path, {"WORKSPACE": "# tensorflow", ".bazelrc": options, ".gitignore": ".bazelrc"})
    run("git", "init", "-q", tmp_path)
    as_another_user = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": 1, "GIT_CONFIG_GLOBAL": "/dev/null"}
    result = tfop("migrate", cwd=tmp_path, env=as_another_user | {"GIT_CONFIG_NOSYSTEM": 1}, code=1)
    assert "safe.directory" in result.stderr and "secret" not in result.text
