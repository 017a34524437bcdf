"""The doctor and `tfop repair`, on what other tools built."""

import csv
import json
import os
import re
import sys
import zipfile
from pathlib import Path

import pytest

import helpers
import provide
import testbed
from helpers import doctor, findings, make_wheel, refused, run, shared_library, tfop
from tfop.binary import elf
from tfop.plan import compile_flags

pytestmark = pytest.mark.tools

LINES = (helpers.ROOT / "tests/fixtures/load-cases.tsv").read_text().splitlines()
CASES = [
    pytest.param(
        row,
        id=f"{row['wheel']}-on-{row['tensorflow']}",
        marks=[] if row["tensorflow"].startswith(testbed.NEWEST) else [pytest.mark.matrix],
    )
    for row in csv.DictReader([line for line in LINES if line[0] != "#"], delimiter="\t")
]
SOURCE = """#include "tensorflow/core/framework/op_kernel.h"
int helper() __attribute__((weak));
struct Kernel : tensorflow::OpKernel {
  using OpKernel::OpKernel;
  void Compute(tensorflow::OpKernelContext*) override {}
};
REGISTER_OP("Probe").Input("x: float");
REGISTER_KERNEL_BUILDER(Name("Probe").Device("CPU"), Kernel);
"""


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    """Links one real op for TensorFlow 1.15 in different ways."""
    target = helpers.facts(testbed.OLDEST)
    compiled = tmp_path_factory.mktemp("op") / "op.o"
    run(
        "g++",
        "-c",
        "-xc++",
        "-",
        "-o",
        compiled,
        *compile_flags.list_tensorflow_flags(target, [target.include_dir]),
        stdin=SOURCE,
    )

    def linked(path, *flags, tensorflow=True):
        flags = [*flags, *(compile_flags.list_link_flags(target) if tensorflow else [])]
        return shared_library(path, "", compiled, "-Wl,--no-as-needed", *flags)

    return linked


def really_load(python, path):
    """Returns the names of the ops that appear, or the error."""
    code = (
        "import sys, tensorflow as tf\n"
        "try: print([name for name in dir(tf.load_op_library(sys.argv[1])) if name == 'Probe'])\n"
        "except tf.errors.NotFoundError as error: print('error:', error)"
    )
    return run(python, "-c", code, path).stdout.strip()


def unpacked(wheel, folder):
    return helpers.write(folder, helpers.wheel_files(wheel))


@pytest.mark.parametrize("row", CASES)
def test_the_verdict_on_published_wheels_is_tensorflows(row, tmp_path):
    python = testbed.tensorflow(row["tensorflow"].rpartition(".")[0])
    wheel = provide.download_wheel(row["wheel"], "3.7" if "0.13" in row["wheel"] else "3.11")
    (path,) = unpacked(wheel, tmp_path).rglob(row["library"])
    loads = not really_load(python, path).startswith("error")
    assert loads == (row["result"] == "loads")
    report = doctor(python, path, code=0 if loads else 1)
    assert report["libraries"][0]["loads"] == loads
    if not loads:
        age = re.search("(an older|a newer) TensorFlow", row["cause"])[0]
        assert age in findings(report)["other-tensorflow"]["cause"]
        assert ("string-abi" in findings(report)) == ("string ABI" in row["cause"])
        # A symbol of Abseil's could be any library's, so the doctor needs TensorFlow's whole line.
        line = f"NotFoundError: {row['library']}: undefined symbol: {row['first missing symbol']}\n"
        pasted = doctor(python, "-", stdin=line)
        assert set(findings(pasted)) <= set(findings(report))


def test_plain_auditwheel_drops_the_ops_and_tfop_repair_keeps_them(link, oldest, tmp_path):
    wheel = make_wheel(tmp_path, {"other/op.so": link(tmp_path / "op.so")})
    env = {
        "LD_LIBRARY_PATH": Path(helpers.facts(testbed.OLDEST).framework).parent,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    run("auditwheel", "repair", wheel, "-w", tmp_path / "plain", env=env)
    (broken,) = tmp_path.glob("plain/*.whl")
    assert really_load(oldest, unpacked(broken, tmp_path / "a") / "other/op.so") == "[]"
    assert set(findings(doctor(oldest, broken))) == {"bundled-tensorflow"}
    assert "[bundled-tensorflow]" in refused("repair", broken, "--python", oldest, cwd=tmp_path)

    done = tfop("repair", wheel, "-w", tmp_path / "good", "--python", oldest, env=env)
    assert "other/op.so: Probe (CPU)" in done.stdout
    (good,) = tmp_path.glob("good/*manylinux*.whl")
    assert not [name for name in helpers.wheel_files(good) if "libtensorflow" in name]


def test_a_sibling_is_found_after_repair_and_a_third_party_is_bundled(link, oldest, tmp_path):
    sibling = shared_library(tmp_path / "build/libsibling.so", "int helper() { return 1; }")
    third = shared_library(tmp_path / "vendor/libthird.so", "int third;")
    op = link(tmp_path / "op.so", sibling, third, f"-Wl,-rpath,{third.parent}")
    wheel = make_wheel(tmp_path, {"other/ops/op.so": op, "other/lib/libsibling.so": sibling})
    path = unpacked(wheel, tmp_path / "a") / "other/ops/op.so"
    assert "libsibling.so: cannot open" in really_load(oldest, path)
    for subject in (wheel, path):
        examples = findings(doctor(oldest, subject))["missing-runpath"]["examples"]
        assert examples == ["libsibling.so, which lies in $ORIGIN/../lib"]

    tfop("repair", wheel, "-w", tmp_path / "good", "--python", oldest)
    third.unlink()
    path = unpacked(next(tmp_path.glob("good/*.whl")), tmp_path / "b") / "other/ops/op.so"
    assert really_load(oldest, path) == "['Probe']"
    assert sorted(elf.Library(path).runpath) == ["$ORIGIN/../../other.libs", "$ORIGIN/../lib"]
    assert str(tmp_path).encode() not in path.read_bytes()
    doctor(oldest, tmp_path / "b", code=0)


def test_a_wheel_that_links_a_sanitizer_s_runtime_is_loaded_too(link, oldest, tmp_path):
    """Only a build may skip the load of such a library."""
    runtime = shared_library(tmp_path / "lib/libtsan.so.9", "int helper() { return 1; }")
    op = link(tmp_path / "op.so", "-Wl,--no-as-needed", runtime)
    files = {"other/op.so": op, "other/libtsan.so.9": runtime}
    wheel = make_wheel(tmp_path, files | {"other/__init__.py": "raise ValueError('broken')"})
    assert "[import-failed]" in refused("repair", wheel, "--python", oldest, cwd=tmp_path)


def test_an_extension_finds_an_excluded_library_that_no_op_links(link, oldest, tmp_path):
    vendor = shared_library(tmp_path / "lib/libvendor.so.1", "int vendor;")
    linked = ["-Wl,--no-as-needed", vendor, f"-Wl,-rpath,{vendor.parent}"]
    native = shared_library(tmp_path / "native.so", "int native;", *linked)
    helper = shared_library(tmp_path / "libhelper.so", "int helper() { return 1; }")
    files = {"other/op.so": link(tmp_path / "op.so", helper), "other/libhelper.so": helper}
    files["other/native.so"] = native
    files["other/__init__.py"] = "import ctypes; ctypes.CDLL(__path__[0] + '/native.so')"
    flags = ["--python", oldest, "--exclude", vendor.name]
    assert "Probe (CPU)" in tfop("repair", make_wheel(tmp_path, files), *flags, cwd=tmp_path).stdout


def test_an_op_linked_without_tensorflow(link, oldest, tmp_path):
    path = link(tmp_path / "op.so", tensorflow=False)
    error = really_load(oldest, path)
    assert re.search("undefined symbol: _ZT[IV]N10tensorflow", error)
    (found,) = findings(doctor(oldest, path)).values()
    assert found["code"] == "tensorflow-not-linked" and found["count"] > len(found["examples"]) == 3
    assert set(findings(doctor(oldest, "-", stdin=error))) == {"tensorflow-not-linked"}
    wheel = make_wheel(tmp_path, {"other/op.so": path})
    message = refused("repair", wheel, "-w", tmp_path / "out", "--python", oldest)
    assert "[tensorflow-not-linked]" in message and not (tmp_path / "out").exists()


def test_so_1_against_so_2(link, newest, tmp_path):
    path = link(tmp_path / "op.so")
    assert "libtensorflow_framework.so.1: cannot open" in really_load(newest, path)
    report = doctor(newest, path)
    assert set(findings(report)) == {"wrong-soname"}
    assert report["libraries"][0]["built_for"] == "1.15 or older"


def test_a_library_that_registers_nothing_is_not_shipped(oldest, tmp_path):
    flags = compile_flags.list_link_flags(helpers.facts(testbed.OLDEST))
    wheel = make_wheel(tmp_path, {"other/op.so": shared_library(tmp_path / "op.so", "", *flags)})
    assert "registers no op" in refused("repair", wheel, "--python", oldest, cwd=tmp_path)
    assert not (tmp_path / "wheelhouse").exists()


@pytest.mark.parametrize(
    ("requires", "loose"),
    [("tensorflow>=1.15", True), ("numpy", True), ("tensorflow-cpu~=1.15.2", False)],
)
def test_a_loose_pin(link, oldest, tmp_path, requires, loose):
    wheel = make_wheel(tmp_path, {"other/op.so": link(tmp_path / "op.so")}, requires)
    assert ("loose-pin" in findings(doctor(oldest, wheel, code=int(loose)))) == loose


def test_another_cpu_and_a_newer_glibc(oldest, tmp_path):
    source = '#include <cstdio>\nvoid f() { std::puts("a"); }'
    data = shared_library(tmp_path / "a.so", source).read_bytes()
    changed = {
        "wrong-architecture": data[:18] + b"\xb7\0" + data[20:],
        "system-too-old": data.replace(b"GLIBC_2.2.5", b"GLIBC_9.9.9"),
    }
    for code, content in changed.items():
        path = helpers.write(tmp_path, {f"{code}.so": content}) / f"{code}.so"
        assert really_load(oldest, path).startswith("error")
        assert set(findings(doctor(oldest, path))) == {code}


def test_what_is_inspected_is_never_run(oldest, tmp_path):
    source = f'#include <cstdio>\nauto* file = std::fopen("{tmp_path}/ran", "w");'
    doctor(oldest, shared_library(tmp_path / "a.so", source), code=0)
    assert not (tmp_path / "ran").exists()


def test_unusable_input(oldest, tmp_path):
    library = shared_library(tmp_path / "a.so", "int a;").read_bytes()
    escaping = make_wheel(tmp_path / "e", {"../escaped": "x"}).read_bytes()
    huge = bytearray(make_wheel(tmp_path / "h", {"a": "x", "b": "x"}).read_bytes())
    for entry in re.finditer(b"PK\x01\x02", bytes(huge)):
        huge[entry.start() + 24 : entry.start() + 28] = b"\0\0\0\xf0"
    cases = {
        "cut.so": (library[:900], "truncated"),
        "text.so": (b"hello", "tfop doctor - <"),
        "lfs.so": (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        "empty.so": (b"", "not an ELF"),
        "corrupt.whl": (escaping[:100], "cannot be unpacked"),
        "escaping.whl": (escaping, "escapes its folder"),
        "huge.whl": (bytes(huge), "more than 4 GiB"),
    }
    for name, (data, message) in cases.items():
        helpers.write(tmp_path, {name: data})
        assert message in refused("doctor", "--python", oldest, tmp_path / name, code=2)
    with zipfile.ZipFile(tmp_path / "pure.whl", "w") as archive:
        archive.writestr("a.py", "")
    assert "no Linux shared library" in refused("doctor", tmp_path / "pure.whl", code=2)
    assert "no file or folder" in refused("doctor", tmp_path / "absent", code=2)
    assert "no error that" in refused("doctor", "-", stdin="all is well", code=2)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (
            "\x1b[31mNotFoundError\x1b[0m: Op type not\r\n registered 'Zero\nOut' in",
            "op-not-registered",
        ),
        ("a.so: \x1b[1mundefined symbol\x1b[0m: _Z6Helper\ni", "undefined-symbol"),
        ("libtensorflow_framework.so.1: cannot open shared object file", "wrong-soname"),
        ("libc.so.6: version `GLIBC_2.38' not found (required by a.so)", "system-too-old"),
        ("No OpKernel was registered to support Op 'TimeTwo'", "kernel-not-registered"),
    ],
)
def test_pasted_errors(oldest, text, code):
    assert set(findings(doctor(oldest, "-", stdin=text))) == {code}


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ('#include "absl/status/status.h"\nauto s = absl::Status::OK();', "status-ok"),
        ('#include "third_party/eigen3/Eigen/Core"', "moved-header"),
    ],
)
def test_real_compile_errors(newest, source, code):
    target = helpers.facts(testbed.NEWEST)
    flags = compile_flags.list_tensorflow_flags(target, [target.include_dir])
    command = ["g++", "-fsyntax-only", "-fdiagnostics-color=always", *flags, "-xc++", "-"]
    log = run(*command, stdin=source, code=1).stderr
    assert set(findings(doctor(newest, "-", stdin=log))) == {code}


def test_the_environment_check(tmp_path):
    env = {"TFOP_BAZEL": provide.conda_bazel(provide.PINNED_BAZEL), "CUDA_HOME": testbed.cuda()}
    tfop("configure", cwd=tmp_path)
    answer = json.loads(tfop("doctor", "--json", cwd=tmp_path, env=env).stdout)
    facts = answer["reports"][0]["facts"]
    assert answer["version"] == 1 and "compiled and loaded an op" in facts["Compiler"]
    assert facts["Workspace"].startswith("current") and facts["CUDA"].startswith("12.9")


def test_the_environment_check_names_each_fault(tmp_path):
    python = helpers.fake_tensorflow(tmp_path / "env")
    tfop("configure", "--python", python, cwd=tmp_path)
    (helpers.site_of(python) / "tensorflow/__init__.py").write_text("")
    report = doctor(python, cwd=tmp_path, env={"TFOP_BAZEL": "absent", "CC": "absent"})
    unusable = {f"{name}-unusable" for name in ("tensorflow", "compiler", "bazel")}
    assert set(findings(report)) == {"stale-configuration", *unusable}
