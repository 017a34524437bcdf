"""What the doctor makes of pasted errors."""

import random
import textwrap

import pytest

from tfop.catalogue import entries
from tfop.catalogue.findings import make_error
from tfop.logs import causes, patterns

KINDS = entries.list_log_entries()


def codes(text):
    return [finding.code for finding in causes.explain(text, None).findings]


def test_each_example_is_of_its_kind_alone_however_it_is_wrapped():
    chance = random.Random(1)
    for kind in KINDS:
        assert [hit.entry for hit in patterns.find(kind.example.replace("`", "'"))] == [kind]
        width = chance.randint(8, 60)
        wrapped = "\r\n".join(f"\x1b[31m{x}\x1b[0m" for x in textwrap.wrap(kind.example, width))
        assert codes(wrapped) == kind.code.split(), wrapped


def test_each_answer_is_complete():
    for example in [kind.example for kind in KINDS if kind.code]:
        (found,) = causes.explain(example, None).findings
        assert "{name" not in str(found) and "{package}" not in str(found)


@pytest.mark.parametrize(
    "log",
    [
        "(.text+0x20): undefined reference to `main'",
        "ld.lld: error: undefined symbol: main",
        '  "_main", referenced from:',
        "error LNK2019: unresolved external symbol main referenced in function invoke_main",
    ],
)
def test_a_missing_main_means_that_no_library_was_asked_for(log):
    (found,) = causes.explain(log, None).findings
    assert "-shared" in found.fix
    assert "-shared" not in causes.explain(log.replace("main", "main_loop"), None).findings[0].fix


def test_a_failed_build_quotes_what_tfop_s_action_printed():
    compiler = "a.h:1:1: fatal error: absl/b.h: No such file or directory"
    printed = "a.so would not load.\n[undefined-symbol] `f` is missing.\n    f()\nfix: Add {it}."
    log = f"\x1b[31mERROR: \x1b[0mIt failed\r\n{compiler}\r\nerror: {printed}\r\nINFO: Elapsed"
    findings = causes.explain(log, None, "bazel").findings
    assert str(make_error(findings, "Bazel failed.", "bazel")) == f"Bazel failed.\n{printed}"
    assert codes(f"error: {printed}") == []


def explain(log, builder="unknown"):
    return "".join(one.format(builder) for one in causes.explain(log, None, builder).findings)


def test_advice_on_a_published_package_is_only_for_its_users():
    error = "NotFoundError: {}/_ops.so: undefined symbol: _ZN3tsl6Status2okEv"
    installed = "/env/site-packages/tensorflow_addons"
    assert "development has ended" in explain(error.format(installed))
    for log, builder in [
        (error.format("/src/addons/tensorflow_addons"), "unknown"),
        (f'File "{installed}/a.py", line 1\n{error.format("/src/mine")}', "unknown"),
        (error.format(installed), "bazel"),
    ]:
        assert "another TensorFlow" in explain(log, builder)
        assert "addons" not in explain(log, builder)
    assert not explain(f'Fatal Python error: Segmentation fault\nFile "{installed}/a.py", line 1')


@pytest.mark.parametrize(
    "name", ["cuda_utils.h", "cublas_helper.h", "cuda/mine.h", "hvd/tensorflow/a.h"]
)
def test_a_header_that_only_resembles_cuda_s_or_tensorflow_s_is_the_project_s(name):
    assert "not TensorFlow's or CUDA's" in explain(f"a.cc:1:1: fatal error: {name}: No such file")


def test_a_header_s_own_includer_counts():
    log = "a.cc:1:1: error: oops\n"
    log += "/usr/include/c++/9/cstdlib:75:15: fatal error: stdlib.h: No such file"
    assert "The compiler's own /usr/include/c++/9/cstdlib" in explain(log)


def test_what_the_system_has_and_the_build_hides_is_not_to_be_installed():
    for log in ("a.cc:1:1: fatal error: stdio.h: No such file", "ld: cannot find -lm"):
        assert "--hermetic" in explain(log, "direct") and "nstall" not in explain(log, "direct")
        assert "--hermetic" not in explain(log)  # A pasted log may come from another machine.


@pytest.mark.parametrize("option", ["-Werror=return-type", "-Werror,-Wreturn-type"])
def test_tfop_s_own_werror_comes_with_the_way_out(option):
    assert "--copt=-Wno-error=return-type" in explain(f"a.cc:5:1: error: no [{option}]", "direct")


def test_a_flood_of_different_errors_hides_no_other():
    flood = [f"undefined symbol: _Z7f{n:06}v\nld: cannot find -lx{n}" for n in range(5000)]
    flood += [f"12:00:{n} {KINDS[0].example}" for n in range(1000)]
    flood.insert(5500, "/opt/größe/_ops.so: cannot open shared object file: No such file")
    flood.insert(2500, "undefined symbol: _ZTIN10tensorflow8OpKernelE\nrecompile with -fPIC")
    wanted = {"undefined-symbol", "link-library", "tensorflow-not-linked", "not-pic"}
    found = {finding.code: finding for finding in causes.explain("\n".join(flood), None).findings}
    assert found.pop("op-file-absent").examples == ["/opt/größe/_ops.so"] and set(found) == wanted


def test_options_that_bazel_only_announces_are_no_cause():
    trap = "=tfop configured this workspace for Bazel 8 and this Bazel is older."
    common = f"  Inherited 'common' options: --incompatible_autoload_externally{trap}"
    startup = f"INFO: Reading 'startup' options from /p/.tfop/bazelrc: --host_jvm_profile{trap}"
    assert "stale-configuration" not in codes(f"{startup}\n{common}\n")
    assert codes(f"ERROR: --incompatible_autoload_externally{trap}") == ["stale-configuration"]


MEMBER_ERRORS = [
    "a.cc:3:1: error: 'class {0}' has no member named '{1}'",
    "a.cc:3:1: error: 'Alias' {{aka 'const class {0}'}} has no member named '{1}'",
    "a.cc:3:1: error: '{1}' is not a member of '{0}'",
    "a.cc:3:1: error: '{1}' is not a member of 'Alias' {{aka '{0}'}}",
    "a.cc:3:1: error: no member named '{1}' in '{0}'",
    "a.cc(3): error C2039: '{1}': is not a member of '{0}'",
    'a.cu(3): error: class "{0}" has no member "{1}"',
]
NAMESPACE_ERRORS = [
    "a.cc:3:1: error: '{1}' is not a member of '{0}'",
    "a.cc:3:1: error: no member named '{1}' in namespace '{0}'",
    "a.cc(3): error C2039: '{1}': is not a member of '{0}'",
]


@pytest.mark.parametrize(
    ("forms", "owner", "name", "cause"),
    [
        (MEMBER_ERRORS[2:], "absl::lts_20230802::Status", "OK", "Status::OK() is gone"),
        (MEMBER_ERRORS, "tsl::Status", "error_message", "became message()"),
        (MEMBER_ERRORS, "tensorflow::OpKernelContext", "allocate_persistent", "2.6 removed"),
        (MEMBER_ERRORS, "stream_executor::Stream", "implementation", "from StreamExecutor"),
        (NAMESPACE_ERRORS, "tensorflow", "OkStatus", "OkStatus() is missing"),
        (NAMESPACE_ERRORS, "tensorflow", "PersistentTensor", "2.6 removed"),
    ],
)
def test_a_missing_member_is_tensorflow_s_only_in_its_own_class(forms, owner, name, cause):
    for form in forms:
        assert cause in explain(form.format(owner, name)), form
        for other in ("MyConfig", "leveldb::Status", f"my_{owner}", f"mine::{owner}"):
            assert codes(form.format(other, name)) == [], (form, other)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (":3:1: error: 'optional' is not a member of 'std'", "cxx-standard"),
        (":3:1: error: 'optional' in namespace 'std' does not name a type", "cxx-standard"),
        (":3:1: error: no template named 'optional' in namespace 'std'", "cxx-standard"),
        ('(3): error: namespace "std" has no member "optional"', "cxx-standard"),
        ('(3): error: identifier "h2exp" is undefined', "cuda-mismatch"),
    ],
)
def test_a_name_that_one_s_own_file_misses_is_not_blamed_on_tensorflow(error, code):
    assert codes(f"/env/tensorflow/include/tsl/platform/a.h{error}") == [code]
    assert codes(f"src/mine.h{error}") == []


def test_long_long_is_blamed_on_int64_only_beside_one():
    for error in [
        "error: no matching function for call to 'min({}&, long long int)'",
        "note: deduced conflicting types for parameter '_Tp' ('{}' vs. 'long long')",
    ]:
        assert codes(error.format("int64")) == ["old-code"] and codes(error.format("int")) == []


@pytest.mark.parametrize(
    "symbol", ["_ZN4absl12lts_202301255MutexD1Ev", "_ZN6google8protobuf7MessageD2Ev"]
)
def test_a_symbol_of_abseil_or_protobuf_does_not_show_tensorflow(symbol):
    error = f"undefined symbol: {symbol}"
    grpc = f"ImportError: /env/site-packages/grpc/_cython/cygrpc.so: {error}"
    frame = 'File "/env/site-packages/tensorflow/__init__.py", line 1'
    for log in (grpc, f"{frame}\n{grpc}", f"./server: symbol lookup error: a.so: {error}"):
        assert codes(log) == []
    assert codes(f"NotFoundError: /env/site-packages/my_ops/_ops.so: {error}")
    assert explain(f"a.so: {error}", "direct")
