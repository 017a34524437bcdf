"""The commands of a build without Bazel."""

import pytest

import recorded
from tfop.errors import InputError
from tfop.facts import Compilers
from tfop.plan import cuda_choice
from tfop.plan.direct_commands import BuildOptions, Commands, identify_language
from tfop.settings import Settings


def plan(release="2.16", host="gcc", cuda=False, **options):
    found = recorded.machine(release, host)
    machine = Compilers(found.tensorflow, found.compiler, found.toolkits, [], None)
    gpu = cuda_choice.choose(Settings(), machine) if cuda else None
    return Commands(machine, gpu, BuildOptions(**options), "/headers", ["include"])


def link(commands, runtime=()):
    return commands.link(["a.o"], list(runtime), "stub.so", "/out/op.so")


@pytest.mark.parametrize(
    ("name", "language"),
    [("a.cu.cc", "cuda"), ("a.c", "c"), ("a.C", "c++"), ("a.proto", "proto"), ("liba.so.1.2", "")],
)
def test_a_file_has_the_language_of_its_ending(name, language):
    assert identify_language(name) == language


def test_a_header_is_no_source():
    with pytest.raises(InputError) as caught:
        identify_language("kernel.h")
    assert "Leave headers out" in caught.value.fix


@pytest.mark.parametrize("host", ["gcc", "hermetic"])
@pytest.mark.parametrize("release", ["1.15", "2.22"])
def test_a_source_gets_each_option_that_decides_its_meaning_under_bazel(release, host):
    bazel = recorded.plan(recorded.machine(release, host))
    wanted = {*bazel.toolchain.flags["compile_flags"], *bazel.options.cxx, bazel.abi_flag}
    assert wanted - set(plan(release, host).list_shared_options("c++")) == {"-Wall"}


def test_the_users_options_come_last_and_c_gets_no_cxx_standard():
    commands = plan(copts=["-std=c++20", "-O3"])
    assert commands.list_shared_options("c++")[-2:] == ["-std=c++20", "-O3"]
    options = commands.list_shared_options("c")
    assert options[-1] == "-O3" and not any(word.startswith("-std=") for word in options)


def test_the_stub_stands_for_tensorflow_except_beside_libcxx_and_on_windows():
    assert "stub.so" in link(plan())
    nightly = plan("nightly", "hermetic-libcxx")
    assert nightly.machine.tensorflow.framework in link(nightly) and "stub.so" not in link(nightly)
    assert "stub.so" in link(plan("nightly", "hermetic-libcxx", stable_abi=True))
    windows = plan("windows-x86_64", "hermetic", stable_abi=True)
    assert {"stub.so", windows.machine.tensorflow.framework}.isdisjoint(link(windows))


def test_the_stable_runtime_lies_between_the_users_archives_and_tensorflow():
    words = link(plan(stable_abi=True, linkopts=["libmine.a"]), ["runtime.a"])
    assert words.index("libmine.a") < words.index("runtime.a") < words.index("stub.so")


def test_a_library_folder_with_a_comma_stays_one_runpath():
    words = link(plan(library_dirs=["/opt/a,b"], libraries=["x", "tensorflow_framework"]))
    assert any("/opt/a,b" in word for before, word in zip(words, words[1:]) if before == "-Xlinker")
    assert "-lx" in words and "-ltensorflow_framework" not in words


def test_cudas_runtime_is_linked_whole_and_hidden():
    words = link(plan(cuda=True))
    assert words[words.index("-Wl,--whole-archive") + 1].endswith("libcudart_static.a")
    assert "-Wl,--exclude-libs,libcudart_static.a" in words
    assert not any("cudart" in word for word in link(plan()))


def test_only_the_hermetic_compiler_needs_its_openmp_named():
    assert any(w.endswith("libomp.so") for w in link(plan(host="hermetic", copts=["-fopenmp"])))
    assert not any(w.endswith("libomp.so") for w in link(plan(copts=["-fopenmp"])))
