"""--hermetic: the hermetic toolchain, on a PATH without one."""

import re
import shlex
import shutil
import sys

import pytest

import helpers
import provide
import testbed
from helpers import call, run, tfop, write

IMPORT = "try-import %workspace%/.tfop/bazelrc\n"
PROGRAMS = "basename bash cat dirname env ln mkdir readlink rm sh sha256sum uname"
MACRO = {
    "own/BUILD": """
cc_library(
    name = "kernel",
    srcs = ["kernel.cc", "plain.c"],
    copts = ["-pthread"],
    deps = ["@local_config_tf//:tf_header_lib"],
    alwayslink = True,
)
cc_test(
    name = "consumer",
    srcs = ["consumer.cc"],
    deps = [":kernel", "@local_config_tf//:libtensorflow_framework"],
)
""",
    "own/plain.c": "#include <stdlib.h>\nint Plain(void) { return abs(-1); }\n",
    "own/kernel.cc": """#include <cmath>
#include "tensorflow/core/framework/op.h"
REGISTER_OP("Own");
absl::Cord Wrap(std::string text) { return absl::Cord(std::move(text)); }
""",
    "own/consumer.cc": """#include <filesystem>
#include "tensorflow/core/framework/op.h"
int main() {
  const tensorflow::OpDef* found;
  if (!std::filesystem::exists(".")) return 2;
  return !tensorflow::OpRegistry::Global()->LookUpOpDef("Own", &found).ok();
}
""",
}


def bare(folder):
    """Returns the variables of a machine with no compiler, Bazel or conda client on PATH."""
    folder.mkdir()
    for name in PROGRAMS.split():
        (folder / name).symlink_to(shutil.which(name))
    # Beside an environment's own interpreter, tfop would find the Bazel that `make` put there.
    python = helpers.overlay(folder / "venv", sys.executable)
    (helpers.site_of(python) / "tfop.pth").write_text(str(helpers.ROOT / "tools"))
    return python, {"PATH": folder, "TFOP_BAZEL": ""}


def copied_cache(folder, cuda):
    folder.mkdir()
    names = ["clang", "sysroot", *(["cuda"] if cuda else [])]
    run("cp", "-a", *map(provide.conda, names), folder)
    return folder


def glibc(wheel):
    return min(int(minor) for minor in re.findall(r"manylinux_2_(\d+)", wheel.name))


@pytest.mark.parametrize(
    "version",
    [
        testbed.NEWEST,
        *(pytest.param(version, marks=pytest.mark.matrix) for version in ("2.8", "conda")),
    ],
)
@pytest.mark.platforms
def test_a_portable_wheel_with_nothing_on_path(tmp_path, version):
    python, env = bare(tmp_path / "bin")
    target = testbed.tensorflow(version)
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples")) as space:
        options = "--copt=-DTFOP_PCH_EXPLAIN --per_file_copt=^//@-Wall,-Wextra,-Werror"
        write(space.root, {".bazelrc": f"{IMPORT}build {options}\n"})
        command = [python, "-m", "tfop", "wheel", "--hermetic", "--python", target]
        log = run(*command, cwd=space.root, env=env).text
        env["PATH"] = f"{env['PATH']}:{space.root}/.tfop"  # As in the tutorial.
        run(python, "-m", "tfop", "configure", *command[4:], cwd=space.root, env=env)
        assert run("bazel", "--version", env=env).stdout.startswith("bazel 8.7.0")
    assert "fetched as .tfop/bazel" in log and log.count("is compiled with the header") == 4
    (wheel,) = tmp_path.glob("samples/dist/*.whl")
    installed = helpers.install(wheel, target, tmp_path / "env")
    assert call(installed, helpers.CALL_SAMPLES).stdout.strip() == helpers.SAMPLE_RESULTS
    assert glibc(wheel) <= 24


@pytest.mark.matrix
@pytest.mark.platforms
def test_plain_rules_get_the_header_and_link_with_tensorflow(tmp_path, newest):
    with helpers.workspace(write(tmp_path, MACRO)) as space:
        space.configure(newest, "--hermetic")
        log = space.bazel("test", "--copt=-DTFOP_PCH_EXPLAIN", "//own:consumer").text
        assert "1 test passes" in log and "kernel.cc is compiled with the header" in log
        assert "WARNING" not in log
        space.tfop("compile-commands")
        check = [testbed.find_tool("clangd-16"), "--check=own/kernel.cc", "--tweaks=none"]
        log = run(*check, cwd=tmp_path).stderr
    assert "0 errors" in log and "include/c++/8.5.0" in log


@pytest.mark.matrix
@pytest.mark.parametrize("cuda", [False, True])
@pytest.mark.bazels
def test_another_checkout_and_cache_give_the_same_bytes_and_hit_the_remote_cache(
    tmp_path, http_cache, cuda
):
    python = testbed.tensorflow("2.16" if cuda else testbed.OLDEST)
    flags = ["--cuda", "--cuda-archs", "8.0,9.0"] if cuda else []
    other = copied_cache(tmp_path / ("cache" if cuda else "a 'cache'"), cuda)

    def packed(space, *options):
        log = space.bazel("build", "--copt=-DTFOP_PCH_EXPLAIN", *options, "build_pip_pkg").stderr
        return space.pack(space.root / "out", "--no-verify").read_bytes(), log

    with helpers.workspace(helpers.copy_samples(tmp_path / "first"), cache=False) as space:
        space.configure(python, "--hermetic", *flags)
        first, _ = packed(space, http_cache)
        assert glibc(next(space.root.glob("out/*.whl"))) <= 24
    with helpers.workspace(helpers.copy_samples(tmp_path / "second"), cache=False) as space:
        space.env["TFOP_CACHE"] = other
        space.configure(python, "--hermetic", *flags)
        assert packed(space)[0] == first
        space.bazel("clean")
        cached, log = packed(space, http_cache)
        (strategies,) = re.findall(r"INFO: \d+ processes: (.*)", log)
        assert cached == first and "remote cache hit" in strategies and "sandbox" not in strategies
        # The header came from the other cache's build, and serves this one.
        helpers.append(space.root / "tensorflow_zero_out/zero_out_ops.cc", "int edited;\n")
        assert "zero_out_ops.cc is compiled with the header" in packed(space, http_cache)[1]

        space.tfop("cache", "clean")
        assert "run configure again" in space.bazel("build", "build_pip_pkg", code=1).stderr


@pytest.mark.matrix
@pytest.mark.platforms
def test_a_system_library_that_raises_the_tag_is_named(tmp_path, oldest):
    source = '#include <thread>\nextern "C" void Run() { std::thread([] {}).detach(); }'
    source += "\n#include <stdlib.h>\nvoid* grown = reallocarray(nullptr, 1, 1);"
    helpers.shared_library(tmp_path / "libsystem.so", source)
    files = {
        "BUILD": """
load("@tfop//:defs.bzl", "custom_op_library", "op_wheel")
cc_import(name = "system", shared_library = "libsystem.so")
custom_op_library(name = "op", srcs = ["op.cc"], deps = [":system"])
op_wheel(name = "build_pip_pkg", pyproject = "pyproject.toml", deps = ["op"])
""",
        "op.cc": 'extern "C" void Run(); void Use() { Run(); }',
        "pyproject.toml": '[project]\nname = "op"\nversion = "1"\n[tool.tfop]\nhermetic = true\n',
    }
    with helpers.workspace(write(tmp_path, files)) as space:
        space.configure(oldest)
        space.bazel("build", "--copt=-DTFOP_NO_PCH", "build_pip_pkg")
        pack = [tmp_path / "bazel-bin/build_pip_pkg", tmp_path / "out", "--no-verify"]
        assert re.search(r"The tag is \S+ because \S*libsystem\S* needs GLIBC_2", run(*pack).stderr)
        refusal = run(*pack, "--plat=manylinux_2_24", code=1).stderr
        assert "libsystem.so needs GLIBC_2" in refusal

        helpers.append(tmp_path / "op.cc", "\n#include <threads.h>")  # glibc 2.17 lacks it.
        assert "--hermetic keeps the system" in space.bazel("build", "op", code=1).stderr


def test_flags_name_the_hermetic_compiler(tmp_path, oldest):
    printed = tfop("flags", "--hermetic", "--cxx", "--cflags", "--ldflags", "--python", oldest)
    source = helpers.ROOT / "tensorflow_zero_out/zero_out_ops.cc"
    command = [*shlex.split(printed.stdout), "-shared", source, "-o", tmp_path / "op.so"]
    assert run(*command, env={"PATH": tmp_path}).stderr == ""
    call(oldest, f"import tensorflow as tf; tf.load_op_library('{tmp_path}/op.so').zero_out")


def test_nothing_is_fetched_unasked(tmp_path, oldest):
    env = {"TFOP_CACHE": tmp_path / "cache", "TFOP_CONDA_FORGE": (tmp_path / "none").as_uri()}
    options = {"cwd": tmp_path, "env": env | {"PYTHON_BIN_PATH": oldest}}
    tfop("configure", **options)
    assert "fetches nothing" in helpers.refused("configure", "--hermetic", "--dry-run", **options)
    assert "CPU-only" in helpers.refused("configure", "--hermetic", "--cuda", **options)
    # These hold what tfop found out, and what builds will compile.
    assert {path.name for path in tmp_path.glob("cache/*")} == {"answers", "compiled"}


@pytest.mark.matrix
@pytest.mark.platforms
def test_cuda_with_a_fetched_toolkit_and_host(tmp_path, newest):
    python, env = bare(tmp_path / "bin")
    with helpers.workspace(helpers.copy_samples(tmp_path / "samples")) as space:
        command = [python, "-m", "tfop", "wheel", "--hermetic", "--cuda", "--cuda-archs", "8.0,9.0"]
        log = run(*command, cwd=space.root, env=env).stdout
    assert "TimeTwo (CPU, GPU)" in log and "conda-linux-gnu-gcc" in log
    (wheel,) = tmp_path.glob("samples/dist/*.whl")
    installed = helpers.install(wheel, newest, tmp_path / "env")
    assert call(installed, helpers.CALL_SAMPLES).stdout.strip() == helpers.SAMPLE_RESULTS
    assert glibc(wheel) <= 24
