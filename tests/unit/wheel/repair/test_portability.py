"""Which bundled libraries are blamed for a wheel's tag."""

from types import SimpleNamespace

from tfop.wheel.repair import portability


def describe_library(label, machine, *versions):
    needed = {index: ("libc.so.6", version) for index, version in enumerate(versions)}
    return SimpleNamespace(label=label, machine=machine, needed_versions=needed)


def test_only_what_is_newer_than_the_baseline_and_the_ops_is_blamed():
    own = [describe_library("op.so", "x86_64", "GLIBCXX_3.4.29")]
    old = describe_library("old.so", "x86_64", "GLIBC_2.24", "GLIBCXX_3.4.26", "GLIBC_PRIVATE")
    new = describe_library("new.so", "x86_64", "GLIBC_2.25", "CXXABI_1.3.11")
    assert portability.describe_demands(own, [old, new]) == (
        "new.so needs GLIBC_2.25 and CXXABI_1.3.11"
    )


def test_the_baseline_is_that_of_the_librarys_cpu():
    for machine, demands in {"x86_64": "", "aarch64": "a.so needs GCC_4.8.0"}.items():
        library = describe_library("a.so", machine, "GCC_4.8.0")
        assert portability.describe_demands([], [library]) == demands
