"""The options for each recorded TensorFlow and compiler."""

import pytest

import recorded
from tfop.errors import TfopError
from tfop.plan import compile_flags

ABI = "-D_GLIBCXX_USE_CXX11_ABI="


def list_flags(release, stable_abi=False):
    return compile_flags.list_tensorflow_flags(recorded.tensorflow(release), ["/h"], stable_abi)


@pytest.mark.parametrize(
    ("release", "standard", "abi"),
    [("1.15", 11, 0), ("2.8", 14, 0), ("2.16", 17, 1), ("conda", 17, 1), ("nightly", 20, 1)],
)
def test_an_op_gets_tensorflows_standard_and_string_abi_and_ndebug(release, standard, abi):
    flags = list_flags(release)
    assert [flag for flag in flags if flag.startswith("-std=")] == [f"-std=c++{standard}"]
    assert {f"{ABI}{abi}", "-DNDEBUG", "-fPIC"} <= set(flags)
    assert flags[:2] == ["-isystem", "/h"]


def test_version_macros_are_supplied_only_where_the_headers_lack_them():
    assert {"-DTF_MAJOR_VERSION=2", "-DTF_MINOR_VERSION=22"} <= set(list_flags("2.22"))
    assert not any("TF_MINOR_VERSION" in flag for flag in list_flags("2.16"))


@pytest.mark.parametrize(
    ("version", "parts"),
    [
        ("1.15.5", ["1", "15", "5", ""]),
        ("2.20.0rc1", ["2", "20", "0", "-rc1"]),
        ("2.23.0.dev20261202", ["2", "23", "0", "-dev20261202"]),
        ("2.16.2+nv24.7", ["2", "16", "2", ""]),
    ],
)
def test_versions_are_split(version, parts):
    assert compile_flags.split_version(recorded.tensorflow("2.16", version=version)) == parts


def test_beside_libcxx_only_an_ordinary_op_uses_it():
    nightly = recorded.tensorflow("nightly")
    assert "-stdlib=libc++" in list_flags("nightly")
    assert "-stdlib=libc++" in compile_flags.choose(nightly).tensorflow_needs
    stable = list_flags("nightly", stable_abi=True)
    assert "-std=c++17" in stable and "-stdlib=libc++" not in stable
    assert compile_flags.choose(nightly, stable_abi=True).tensorflow_needs == []


def test_only_a_compiler_with_libcxx_builds_ordinary_ops_for_the_nightly():
    nightly, gcc = recorded.tensorflow("nightly"), recorded.compiler("gcc")
    objection = compile_flags.find_objection(nightly, gcc)
    assert "gcc 12.2.0 cannot use it" in objection.cause and "--hermetic" in objection.fix
    assert not compile_flags.find_objection(nightly, recorded.compiler("hermetic-libcxx"))
    assert not compile_flags.find_objection(recorded.tensorflow("2.22"), gcc)


def test_what_an_unknown_release_reports_reaches_ordinary_ops_alone():
    target = recorded.tensorflow("2.22", compile_options=["-fnew"], link_options=["-lnew"])
    ordinary, stable = compile_flags.choose(target), compile_flags.choose(target, True)
    assert "-fnew" in ordinary.cxx and ordinary.tensorflow_needs == ["-lnew"]
    assert "-fnew" not in stable.cxx and stable.tensorflow_needs == []


def test_a_compiler_that_ignores_the_string_abi_serves_only_old_releases():
    centos = recorded.compiler("gcc", string_abis=[0])
    assert compile_flags.choose_for_compiler(recorded.tensorflow("2.8"), centos)
    with pytest.raises(TfopError, match="ignores -D_GLIBCXX_USE_CXX11_ABI=1"):
        compile_flags.choose_for_compiler(recorded.tensorflow("2.16"), centos)


@pytest.mark.parametrize("linker", ["gold", "lld", None])
def test_libraries_keep_their_own_statics_with_each_linker(linker):
    gcc = recorded.compiler("gcc", linker=linker)
    options = compile_flags.choose_for_compiler(recorded.tensorflow("2.16"), gcc)
    assert "-fno-gnu-unique" in options.every_source
    assert options.linking == ([f"-fuse-ld={linker}", "-Wl,--no-gnu-unique"] if linker else [])


@pytest.mark.parametrize(
    ("release", "xla", "names"),
    [
        ("2.16", False, ["-l:libtensorflow_framework.so.2"]),
        ("2.16", True, ["-l:libtensorflow_framework.so.2", "-l:libtensorflow_cc.so.2"]),
        ("1.15", True, ["-l:libtensorflow_framework.so.1", "-l:_pywrap_tensorflow_internal.so"]),
        ("macos-arm64", False, ["-ltensorflow_framework.2"]),
    ],
)
def test_tensorflows_libraries_are_linked_by_their_real_names(release, xla, names):
    flags = compile_flags.list_link_flags(recorded.tensorflow(release), xla)
    assert [flag for flag in flags if flag.startswith("-l")] == names


@pytest.mark.parametrize(
    ("name", "triple"),
    [("2.22", "x86_64"), ("linux-aarch64", "aarch64"), ("windows-x86_64", "mingw32")],
)
def test_the_hermetic_compiler_is_pointed_at_its_sysroot(name, triple):
    clang = recorded.compiler("hermetic")
    for flags in compile_flags.list_compiler_flags(recorded.tensorflow(name), clang):
        (target,) = [flag for flag in flags if flag.startswith("--target=")]
        assert triple in target and "--no-default-config" in flags
        assert any(flag.startswith(f"--sysroot={clang.sysroot}") for flag in flags)
        assert not any("{" in flag for flag in flags)


def test_each_cpu_has_its_own_feature_macros():
    assert compile_flags.list_cpu_macros(recorded.tensorflow("2.22"))["avx2"] == "__AVX2__"
    arm = compile_flags.list_cpu_macros(recorded.tensorflow("linux-aarch64"))
    assert arm and all(macro.startswith("__ARM_FEATURE_") for macro in arm.values())


def test_a_worker_runs_the_compiler_without_its_launcher():
    cached = recorded.compiler("gcc", command=["/usr/bin/ccache", "/opt/bin/gcc-13", "-m64"])
    assert compile_flags.name_on_worker(cached) == ["gcc-13", "-m64"]
