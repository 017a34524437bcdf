"""The whole plan for each recorded machine: its build ID, its links and its refusals."""

from dataclasses import replace

import pytest

import recorded
from recorded import machine, plan
from tfop.errors import InputError


def test_the_build_id_follows_what_is_built_with_and_not_where_it_lies():
    plans = [plan(machine(name, "hermetic")) for name in recorded.RELEASES + recorded.PLATFORMS]
    plans += [plan(machine()), plan(machine(), for_tf_serving=True)]
    plans += [plan(machine(), cuda=True, cuda_archs=names) for names in ("8.0", "9.0")]
    plans += [plan(machine(compiler=recorded.compiler("gcc", fingerprint="a patched one")))]
    plans += [plan(machine(tensorflow=recorded.tensorflow("2.16", fingerprint="rebuilt")))]
    assert len({one.build_id for one in plans}) == len(plans)
    moved = machine("2.16", "hermetic", cache="/elsewhere", root="/other/ops")
    assert plan(moved).build_id == plan(machine("2.16", "hermetic")).build_id


@pytest.mark.parametrize("name", ["2.16", "conda", *recorded.PLATFORMS])
def test_no_file_that_bazel_reads_into_an_action_key_holds_a_local_path(name):
    """Machines can then share a cache."""
    here = recorded.generate(machine(name, "hermetic"))
    there = recorded.generate(machine(name, "hermetic", cache="/elsewhere"))
    texts = {path for path, content in here.items() if isinstance(content, str)}
    differing = {path for path in texts if here[path] != there[path]}
    assert "local_config_tf/machine.sh" in differing
    keyed = [path for path in texts if "/toolchain/" in path or path.endswith((".h", "BUILD"))]
    assert keyed and differing.isdisjoint(keyed)


def test_a_server_gets_the_old_string_abi():
    assert plan(machine()).abi_flag == "-D_GLIBCXX_USE_CXX11_ABI=1"
    assert plan(machine(), for_tf_serving=True).abi_flag == "-D_GLIBCXX_USE_CXX11_ABI=0"


def test_where_only_stable_ops_can_be_built_the_build_has_no_libcxx():
    assert plan(machine("nightly", "hermetic-libcxx")).uses_libcxx
    limited = plan(machine("nightly", ordinary_refusal="gcc cannot."))
    assert not limited.uses_libcxx and limited.standard_flag == "-std=c++17"
    assert limited.refusals == {"ordinary": "gcc cannot."}


@pytest.mark.parametrize(
    ("name", "libraries"),
    [
        ("2.8", "libtensorflow_framework pywrap_tensorflow_internal"),
        ("2.16", "libtensorflow_cc libtensorflow_framework pywrap_tensorflow_internal"),
        ("windows-x86_64", ""),
    ],
)
def test_the_libraries_that_a_build_can_link(name, libraries):
    assert sorted(plan(machine(name, "hermetic")).library_links) == libraries.split()


@pytest.mark.parametrize("name", recorded.PLATFORMS)
def test_a_platform_refuses_by_name_what_it_lacks(name):
    refusals = plan(machine(name, "hermetic")).refusals
    assert all(name in message for message in refusals.values()) and "extension" in refusals
    assert ("ordinary" in refusals) == (name == "windows-x86_64")


@pytest.mark.parametrize(("release", "is_refused"), [("1.15", 1), ("2.8", 1), ("2.16", 0)])
def test_the_stable_abi_needs_2_9(release, is_refused):
    assert ("2.9 or newer" in plan(machine(release)).stable_objection) == is_refused


def test_each_part_that_a_reinstall_changes_is_watched():
    owners = {file.owner for file in plan(machine(), cuda=True).watched}
    assert owners == {"TensorFlow", "The compiler", "The CUDA toolkit"}
    assert "The CUDA toolkit" not in {file.owner for file in plan(machine()).watched}


def test_the_wheel_records_its_gpu_code():
    (variant,) = plan(machine("2.22"), cuda=True, cuda_archs="8.0+PTX").variants.builds
    assert variant.cuda.architectures == ["sm_80", "compute_80"]
    assert plan(machine("2.22")).variants.builds[0].cuda is None


def test_the_sandbox_sees_tmp_only_if_the_configuration_lies_there():
    assert plan(machine(cache="/tmp/cache")).shares_tmp and plan(machine(root="/tmp/a")).shares_tmp
    assert not plan(machine(cache="/tmpfs/cache")).shares_tmp


def test_an_environment_in_the_workspace_is_hidden_where_bazel_can_name_it():
    workspace = replace(machine().workspace, environment_packages=["env/a", "env/b,c", "env/é"])
    assert plan(machine(workspace=workspace)).hidden_packages == ["env/a"]


@pytest.mark.parametrize(
    ("given", "settings", "cause"),
    [
        (machine(root="/my ops"), {"bazel_version": "6.6.0"}, "holds ' ', which Bazel 6"),
        (machine(root="/josé"), {"bazel_version": "7.7.1"}, "holds 'é', which Bazel 7"),
        (machine(root="/a:b"), {}, "holds ':'"),
        (machine(), {"bazel_version": "5.4.1"}, "5.4.1 is not supported"),
        (machine(), {"bazel_version": "10.0.0"}, "10.0.0 is not supported"),
        (machine(), {"bazel_version": "latest"}, "Cannot tell which Bazel"),
        (machine(), {"bazel_version": "6.6.0", "bzlmod": True}, "only without Bzlmod"),
        (machine(), {"bazel_version": "8.7.0", "bzlmod": False}, "only with Bzlmod"),
        (machine("macos-arm64", "hermetic"), {"bazel_version": "6.6.0"}, "for macos-arm64"),
        (machine("nightly", "hermetic-libcxx"), {"for_tf_serving": True}, "built with libc"),
    ],
)
def test_refused_before_bazel_starts(given, settings, cause):
    with pytest.raises(InputError, match=cause):
        plan(given, **settings)


def test_a_newer_bazel_takes_the_paths_that_an_older_one_refuses():
    assert plan(machine(root="/my ops"), bazel_version="7.7.1").bazel.major == 7
    assert plan(machine(root="/josé"), bazel_version="8.7.0").bazel.major == 8


@pytest.mark.parametrize(
    ("name", "host", "settings", "is_forced"),
    [
        ("2.16", "hermetic", {}, True),
        ("2.16", "gcc", {"cuda": True}, True),
        ("2.16", "gcc", {}, False),
    ],
)
def test_tfops_toolchain_is_forced_only_where_no_other_would_do(name, host, settings, is_forced):
    bazelrc = recorded.generate(machine(name, host), **settings)["bazelrc"]
    assert ("--extra_toolchains" in bazelrc) == is_forced


@pytest.mark.parametrize(
    ("name", "system", "cpu"),
    [
        ("2.22", "linux", "x86_64"),
        ("linux-aarch64", "linux", "aarch64"),
        ("macos-arm64", "osx", "aarch64"),
        ("windows-x86_64", "windows", "x86_64"),
    ],
)
def test_the_toolchain_runs_on_linux_and_builds_for_the_platform(name, system, cpu):
    toolchain = plan(machine(name, "hermetic")).toolchain
    assert (toolchain.os, toolchain.cpu, toolchain.host_os) == (system, cpu, "linux")
